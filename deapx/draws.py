"""Where deapx's operators get their random numbers."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_generator: ContextVar[Any] = ContextVar("generator", default=random)
#: Returns the generator to draw from: the ``random`` module, except within `drawing_from`.
generator = _generator.get


@contextmanager
def drawing_from(source: Any) -> Iterator[None]:
    """Have this thread's operators draw from a ``random.Random``, or from the module."""
    outer = _generator.set(source)
    try:
        yield
    finally:
        _generator.reset(outer)
