"""Attributes by which deapx's own parts allow the loop a shortcut that changes no result.

``lets_children_wait``
    The part never reads the fitness of a child that waits for its evaluation.
``is_deepcopy``
    This ``clone`` gives what ``copy.deepcopy`` gives.
``from_parents``
    Called with this crossover's keywords, it returns ``cross(parent1, parent2)``. That leaves the
    parents alone, and gives what crossing their deep copies and deleting their fitness would.
"""

import copy
from functools import partial
from types import FunctionType
from typing import Any


def bare(function: Any) -> Any:
    """Return what was registered, unless arguments were bound to it."""
    while type(function) is partial and not function.args and not function.keywords:
        function = function.func
    return function


def mark(part: Any, name: str) -> Any:
    """Return a part's mark, or None. A decorator or a subclass does not inherit it."""
    while type(part) is partial:
        part = part.func
    if not isinstance(part, FunctionType):
        return vars(type(part)).get(name)
    # A decorator copies attributes, __module__ among them, but not globals.
    return (
        vars(part).get(name) if part.__globals__.get("__name__", "").startswith("deapx.") else None
    )


def is_deepcopy(clone: Any) -> bool:
    """Tell whether a registered ``clone`` does no more than copy."""
    clone = bare(clone)
    return clone is copy.deepcopy or (
        type(clone) is not partial and bool(mark(clone, "is_deepcopy"))
    )
