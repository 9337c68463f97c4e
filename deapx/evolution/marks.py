"""Attributes by which deapx's own operators declare shortcuts that change no result.

``lets_children_wait``
    The operator never reads the fitness of a child that waits for its evaluation.
``is_deepcopy``
    This ``clone`` gives what ``copy.deepcopy`` gives.
``from_parents``
    Called with this crossover's keywords, it returns ``cross(parent1, parent2)``, which builds
    unevaluated children without cloning or changing the parents.
``marked``
    The function or class that the marks describe. Decorators and subclasses inherit attributes
    but may behave differently, so marks count only on this very object.
"""

import copy
from functools import partial
from typing import Any


def bare(function: Any) -> Any:
    """Return the function that was registered, unless arguments were bound to it."""
    while type(function) is partial and not function.args and not function.keywords:
        function = function.func
    return function


def unbound(function: Any) -> Any:
    """Return the function that was registered, whatever arguments were bound to it."""
    while type(function) is partial:
        function = function.func
    return function


def mark(operator: Any, name: str) -> Any:
    """Return a registered operator's mark, or None."""
    operator = unbound(operator)
    marked = getattr(operator, "marked", None)
    return getattr(marked, name, None) if marked is operator or marked is type(operator) else None


def is_deepcopy(clone: Any) -> bool:
    """Tell whether a registered ``clone`` does no more than copy."""
    clone = bare(clone)
    return clone is copy.deepcopy or bool(type(clone) is not partial and mark(clone, "is_deepcopy"))
