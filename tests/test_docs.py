"""Runs the Python blocks of each page, in order and in one namespace."""

import inspect
import re
import sys
import types
from pathlib import Path

import pytest

import deapx

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def run_page(page, monkeypatch):
    # A real module, so that the functions and classes of a page can be pickled.
    module = types.ModuleType("documentation_page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # tracebacks give the page's lines
        exec(compile(padding + block[1], str(page), "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page, monkeypatch)


def test_the_readme_is_among_the_pages():
    assert ROOT / "README.md" in PAGES


def test_a_broken_example_fails_at_its_own_line(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("```python\nzero = 0\n```\nText.\n```python\n1 / zero\n```\n")
    with pytest.raises(ZeroDivisionError) as caught:
        run_page(page, monkeypatch)
    assert caught.traceback[-1].lineno + 1 == 6


def test_the_reference_lists_every_public_subpackage():
    listed = re.findall(r"<api/(\w+)>", (ROOT / "docs/reference.md").read_text(encoding="utf-8"))
    assert set(listed) == {name for name in deapx.__all__ if inspect.ismodule(getattr(deapx, name))}


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / target
        for page in pages
        for prose in [BLOCK.sub("", page.read_text(encoding="utf-8"))]
        for target in re.findall(r"\]\((?!http)([^)#\s]+)", prose)
    ]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []
