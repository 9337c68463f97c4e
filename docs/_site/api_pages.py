"""Writes a page of the API reference for each public subpackage, and links the guides to it."""

import inspect
from importlib import import_module
from pathlib import Path
from types import UnionType

from docutils import nodes
from generated import write_folder
from sklearn.base import BaseEstimator, is_classifier
from sphinx.addnodes import pending_xref

import deapx

SUBPACKAGES = [name for name in deapx.__all__ if inspect.ismodule(getattr(deapx, name))]
PLUMBING = {"model_config", "text_choices"}  # for pydantic, and for checking a study
GUIDES = {
    "data": "data-files",
    "estimators": "regression gp-ensemble gp-classifier features pdi-bagging explaining",
    "evolution": "evolution baselines",
    "formulas": "formulas",
    "fuzzy": "pdi-bagging",
    "gp": "trees fitness baselines",
    "metrics": "metrics",
    "model_files": "file-formats",
    "pdi": "pdi-bagging",
    "plots": "figures explaining",
    "study": "studies statistics papers",
    "tasks": "architecture",
    "trees": "trees primitives",
}


def public_names(subpackage):
    """Map each name of a subpackage to the shortest module that offers it, `deapx`'s first."""
    module = getattr(deapx, subpackage)
    offered = [name for name in deapx.__all__ if name not in SUBPACKAGES]
    # A few names of deapx come straight from a file of the subpackage.
    top = [
        name
        for name in offered
        if name in module.__all__
        or getattr(getattr(deapx, name), "__module__", "").startswith(f"{module.__name__}.")
    ]
    return dict.fromkeys(top, "deapx") | {
        n: module.__name__ for n in module.__all__ if n not in top
    }


def hidden_members(cls):
    """Return the members that are other libraries', or that the class does not offer."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("deapx")]
    shown = {name for base in bases for name in vars(base)} - PLUMBING
    shown -= set(getattr(cls, "_fields", ()))  # the docstring describes a named tuple's
    if issubclass(cls, list):
        shown -= set(dir(list))
    if issubclass(cls, BaseEstimator) and not inspect.isabstract(cls):
        # An instance lacks the methods that are only for another task.
        instance = cls(None) if cls is deapx.ToolboxClassifier else cls()
        shown -= {n for n in shown if callable(getattr(cls, n)) and not hasattr(instance, n)}
        shown -= set() if is_classifier(instance) else {"calibrations_"}
    return [
        name
        for name in dir(cls)
        if not name.startswith("_") and (name not in shown or name.endswith("_request"))
    ]


def entry(module, name):
    """Return the directive that documents a name."""
    value = getattr(import_module(module), name)
    if inspect.isclass(value):
        hidden = hidden_members(value)
        body = f".. autoclass:: {name}\n   :members:\n   :inherited-members:\n"
        body += f"   :exclude-members: {', '.join(hidden)}\n" if hidden else ""
    elif inspect.isroutine(value):
        body = f".. autofunction:: {name}\n"
    else:
        body = f".. py:data:: {name}\n\n   {describe(value)}\n"
    return f".. currentmodule:: {module}\n\n{body}"


def describe(constant):
    """Return what a constant holds, since it has no docstring of its own."""
    if isinstance(constant, int):
        return f"{constant:,}"
    if isinstance(constant, tuple) or hasattr(constant, "keys"):
        kind = "A tuple of" if isinstance(constant, tuple) else "A mapping with the keys"
        return f"{kind} {', '.join(f'``{key!r}``' for key in constant)}."
    if isinstance(constant, UnionType):
        return f"The type ``{constant}``."
    return inspect.getdoc(constant).splitlines()[0]


def page(subpackage):
    module = getattr(deapx, subpackage)
    names = public_names(subpackage)
    parts = [f"{module.__name__}\n{'=' * len(module.__name__)}", inspect.getdoc(module)]
    guides = " | ".join(f":doc:`/{guide}`" for guide in GUIDES[subpackage].split())
    parts.append(f"See {guides}")
    described = [
        f"   ~{home}.{name}"
        for name, home in names.items()
        if inspect.isclass(value := getattr(import_module(home), name)) or inspect.isroutine(value)
    ]
    parts.append(".. autosummary::\n   :nosignatures:\n\n" + "\n".join(described))
    return "\n\n".join(parts + [entry(home, name) for name, home in names.items()])


def write_pages(app, config):
    write_folder(Path(app.srcdir, "api"), {f"{name}.rst": page(name) for name in SUBPACKAGES})


def link_targets():
    """Map each spelling that can only mean one public name to that name."""
    targets = {}
    for subpackage in SUBPACKAGES:
        for name, home in public_names(subpackage).items():
            spellings = [f"{home}.{name}", f"{subpackage}.{name}", f"deapx.{subpackage}.{name}"]
            # A plain word, such as `clone` or `vote`, may be a toolbox's alias or a value.
            if "_" in name or not name.islower():
                spellings.append(name)
            targets |= dict.fromkeys(spellings, f"{home}.{name}")
    return targets


TARGETS = link_targets()


def link_names(app, doctree):
    """Turn inline code that starts with a public name into a link to its entry."""
    for code in list(doctree.findall(nodes.literal)):
        target = TARGETS.get(code.astext().partition("(")[0])
        if target and isinstance(code.parent, pending_xref):
            if code.parent["refdomain"] == "py":  # a docstring may name another module's object
                code.parent["reftarget"] = target
        elif target and not isinstance(code.parent, nodes.reference | nodes.title):
            link = pending_xref(
                "", code.deepcopy(), refdomain="py", reftype="obj", reftarget=target
            )
            code.replace_self(link)


def setup(app):
    app.connect("config-inited", write_pages)
    app.connect("doctree-read", link_names)
