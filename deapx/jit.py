"""Compiler options for every numba kernel."""

import logging
import multiprocessing
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# No fastmath: it changes rounding, and with it AUC ties, and makes NaN undetectable.
# numba's cache ignores these options: after changing one, edit every file that has a kernel.
_OPTIONS = {"error_model": "numpy", "nogil": True}


class _CompileNotice(event.Listener):
    """Explains the pause of a first-ever call, once. Loading from the cache is no compilation."""

    said = False

    def on_start(self, started: Any) -> None:
        # Every compilation in the process comes here, and a generated function has no module.
        module = getattr(started.data["dispatcher"].py_func, "__module__", None) or ""
        if not self.said and module.startswith("deapx."):
            self.said = True
            if multiprocessing.parent_process() is None:
                logging.getLogger("deapx").warning(
                    "deapx is compiling its kernels. This takes some seconds, the first time only."
                )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: F) -> F:
    """Compile ``function`` on first use, and keep the result on disk where that is possible.

    numba judges its cache by the function's own file alone, so a kernel must share a file
    with every helper and constant that it uses.
    """
    return _compiled(function)


def summing_kernel(function: F) -> F:
    """A `kernel` that may add terms in any order, so that its sums vectorise.

    Results repeat exactly on one machine, but may differ in their last bits on another.
    """
    return _compiled(function, fastmath={"reassoc"})


def inline(function: F) -> F:
    """Mark a small helper that is compiled into the kernels that call it."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def _compiled(function: F, **options: Any) -> F:
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # no writable cache folder
        return cast(F, numba.njit(**_OPTIONS, **options)(function))
