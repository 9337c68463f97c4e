"""Lays out recipes/ as sphinx-gallery's examples. Scripts are run; folders are only shown."""

import ast
import re
import tomllib
from pathlib import Path

from generated import write_folder

ROOT = Path(__file__).resolve().parents[2]
RECIPES = ROOT / "recipes"
HELPERS = {"redraw.py", "reproduction.py"}  # of the reruns
FIGURE_FOLDERS = {"pdi_paper": "pdi_bagging"}  # where it is not the recipe's name

HEADERS = {
    "": ("Recipes", "Scripts and study files to copy and edit. They are in ``recipes/``."),
    "1_scripts": ("Scripts", "Each runs offline, in seconds."),
    "2_studies": ("Study files", "Each is a :doc:`study </studies>` of a user's own code."),
    "3_reruns": ("Long studies", "These take minutes or hours, and show their committed figures."),
}


def heading(text, rule="="):
    return f"{text}\n{rule * len(text)}"


def section(recipe):
    if recipe.is_file():
        return "1_scripts"
    return "3_reruns" if (recipe / "__main__.py").exists() else "2_studies"


def recipes():
    scripts = [path for path in RECIPES.glob("*.py") if path.name not in HELPERS]
    folders = {path.parent for path in RECIPES.glob("*/*.py")}
    return sorted([*scripts, *folders])


def gallery_pages():
    """Map each recipe, and each file of one, to its page."""
    return {
        path: f"gallery/{section(recipe)}/{recipe.stem}.rst"
        for recipe in recipes()
        for path in [recipe, *recipe.glob("*.py"), *recipe.glob("*.toml")]
    } | {RECIPES: "gallery/index.rst"}


def introduction(folder):
    """Return a folder's title and opening, from its main module or else its study file."""
    if section(folder) == "2_studies":
        study = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
        opening = f"The files of ``recipes/{folder.name}``. A study file starts with its commands."
        return [heading(study["title"]), opening]
    docstring = ast.get_docstring(ast.parse((folder / "__main__.py").read_text(encoding="utf-8")))
    title, command, rest = re.fullmatch(r"(.*?): (.*?)\n\n(.*)", docstring, re.DOTALL).groups()
    return [heading(title), rest, f".. code-block:: sh\n\n   {command}"]


def folder_example(folder):
    """Return an example without code, which shows a folder's committed figures and its files."""
    figures = ROOT / "figures" / FIGURE_FOLDERS.get(folder.name, folder.name)
    images = [f"../{path.relative_to(ROOT).as_posix()}" for path in sorted(figures.glob("*.png"))]
    parts = introduction(folder) + [f".. image:: /{image}" for image in images]
    files = sorted(folder.glob("*.py"), key=lambda path: (path.stem != "design", path.name))
    for path in [*sorted(folder.glob("*.toml"), reverse=True), *files]:
        language = "toml" if path.suffix == ".toml" else "python"
        source = f"/../{path.relative_to(ROOT).as_posix()}"
        parts += [
            heading(path.name, "-"),
            f".. literalinclude:: {source}\n   :language: {language}",
        ]
    text = "\n\n".join(parts)
    thumbnail = f'# sphinx_gallery_thumbnail_path = "{images[-1]}"\n' if images else ""
    return f'"""\n{text}\n"""\n{thumbnail}'


def write_examples(app, config):
    texts = {
        Path(name, "GALLERY_HEADER.rst"): heading(title, "-" if name else "=") + f"\n\n{text}\n"
        for name, (title, text) in HEADERS.items()
    }
    for recipe in recipes():
        text = recipe.read_text(encoding="utf-8") if recipe.is_file() else folder_example(recipe)
        texts[Path(section(recipe), f"{recipe.stem}.py")] = text
    write_folder(Path(app.srcdir, config.sphinx_gallery_conf["examples_dirs"]), texts)


def setup(app):
    app.connect("config-inited", write_examples, priority=1)  # before sphinx-gallery looks
