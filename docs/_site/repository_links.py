"""Makes the pages' links to the rest of the repository work in the site.

A recipe leads to its page of the gallery, and a Markdown file to a copy among the pages. MyST
offers any other file as a download.
"""

import os
import re
from pathlib import Path

from generated import write_folder
from recipe_pages import ROOT, gallery_pages

DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
COPIES = {
    path: f"repository/{path.relative_to(ROOT).as_posix()}"
    for path in [ROOT / "CHANGELOG.md", *ROOT.glob("figures/**/*.md")]
}
PAGES = COPIES | gallery_pages()
ORIGINALS = {DOCS / copy: path for path, copy in COPIES.items()}


def copy_pages(app, config):
    texts = {}
    for path in COPIES:
        # Only the changelog is in a table of contents.
        front_matter = "" if path.parent == ROOT else "---\norphan: true\n---\n"
        texts[path.relative_to(ROOT)] = front_matter + path.read_text(encoding="utf-8")
    write_folder(DOCS / "repository", texts)


def redirect_links(app, docname, source):
    page = Path(app.env.doc2path(docname)).resolve()
    if page.suffix != ".md":
        return

    def redirect(link):
        target = (ORIGINALS.get(page, page).parent / link[0]).resolve()
        if not target.exists():  # code that looks like a link, or a broken one for MyST to report
            return link[0]
        target = DOCS / PAGES[target] if target in PAGES else target
        return Path(os.path.relpath(target, page.parent)).as_posix()

    source[0] = LINK.sub(redirect, source[0])


def setup(app):
    app.connect("config-inited", copy_pages)
    app.connect("source-read", redirect_links)
