"""Saying how a primitive is meant to be called, where its code can be read in two ways."""

from collections.abc import Callable
from functools import partial
from typing import Any


class Declared(partial[Any]):
    """A function that takes whole ``columns``, or else single numbers."""

    columns: bool


def by_rows(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return ``function``, declared to take one row's numbers at a time. It may still compile."""
    return _declared(function, columns=False)


def by_columns(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return ``function``, declared to take whole columns as arrays. It may still compile."""
    return _declared(function, columns=True)


def _declared(function: Callable[..., Any], columns: bool) -> Declared:
    declared = Declared(function)
    vars(declared).update(columns=columns, __name__=getattr(function, "__name__", "primitive"))
    return declared
