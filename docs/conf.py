"""Sphinx settings for the manual. architecture.md gives the command that builds it."""

import sys
from pathlib import Path

import deapx

sys.path.insert(0, str(Path(__file__).parent / "_site"))

project = "deapx"
release = deapx.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
    "api_pages",
    "recipe_pages",
    "repository_links",
]
exclude_patterns = ["_build", "_site"]
myst_heading_anchors = 4
smartquotes = False  # they would turn --option into a dash

default_role = "py:obj"
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autosummary_generate = False
numpydoc_show_class_members = False
# Unknown sections, and parameters that the signature lacks.
numpydoc_validation_checks = {"GL06", "PR02"}
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "_build/recipes",  # written by recipe_pages
    "gallery_dirs": "gallery",
    "filename_pattern": r"[/\\]1_scripts[/\\]",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "image_srcset": ["2x"],
}

html_theme = "pydata_sphinx_theme"
html_title = f"deapx {release}"
html_static_path = ["_site/static"]
html_css_files = ["manual.css"]
html_show_search_summary = False  # a page opened as a file cannot fetch them
html_copy_source = False
html_show_copyright = False
html_sidebars = {"index": [], "repository/CHANGELOG": []}
html_theme_options = {"secondary_sidebar_items": ["page-toc"]}
