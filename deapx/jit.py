"""Compiler options for every numba kernel."""

import functools
import logging
import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
#: Whether NUMBA_DISABLE_JIT is set. Trees then run through NumPy.
DISABLED = bool(getattr(numba.config, "DISABLE_JIT", False))

# No fastmath: it changes rounding, and with it AUC ties, and makes NaN undetectable.
# numba's cache ignores this file: after changing these or `call_block`, edit each kernel's file.
_OPTIONS = {"error_model": "numpy", "nogil": True}


class _CompileNotice(event.Listener):
    """Tells the user, once, that kernels are compiling. Loading from the cache is silent."""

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
    return cast(F, cached(function, **_OPTIONS))


def summing_kernel(function: F) -> F:
    """A `kernel` that may add terms in any order, so that its sums vectorise.

    Results repeat exactly on one machine, but may differ in their last bits on another.
    """
    return cast(F, cached(function, fastmath={"reassoc"}, **_OPTIONS))


class BlockKernel:
    """A loop ``function(out, a, b, c, n)`` over pointers to ``n`` floats, called by its address.

    So the evaluator needs no list of operations, and only those in use are ever compiled.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function

    @functools.cached_property
    def address(self) -> int:
        """Where the compiled loop is, in this process."""
        pointer = numba.types.CPointer(numba.float64)
        signature = numba.void(pointer, pointer, pointer, pointer, numba.int64)
        compiler = functools.partial(numba.cfunc, signature, error_model="numpy")
        try:
            self._compiled = compiler(cache=True)(self.function)
        except Exception:  # the cache is damaged, full or read-only
            with suppress(OSError, RuntimeError):
                FunctionCache(self.function).flush()
            self._compiled = compiler()(self.function)
        return int(self._compiled.address)


@intrinsic  # type: ignore[untyped-decorator]
def call_block(typing_context: Any, address: Any, out: Any, a: Any, b: Any, c: Any, n: Any) -> Any:
    """Call the `BlockKernel` at an address, on the floats at four other addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = ir.DoubleType().as_pointer()
        function = ir.FunctionType(ir.VoidType(), [pointer] * 4 + [ir.IntType(64)])
        pointers = [builder.inttoptr(each, pointer) for each in arguments[1:5]]
        builder.call(
            builder.inttoptr(arguments[0], function.as_pointer()), [*pointers, arguments[5]]
        )

    return numba.void(*[numba.int64] * 6), generate


def inline(function: F) -> F:
    """Mark a small helper that is compiled into the kernels that call it."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """Return ``numba.njit`` of a function, kept on disk where that is possible."""
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no writable cache folder
        # numba has no public way to survive a damaged cache.
        compiled._cache = _ForgivingCache(function)
    return compiled


class _ForgivingCache(FunctionCache):
    """A cache whose faults, such as a full disk or a truncated file, only cost a compilation."""

    def load_overload(self, *args: Any) -> Any:
        try:
            return super().load_overload(*args)
        except Exception:
            with suppress(OSError):
                self.flush()  # so that the next save repairs it
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            super().save_overload(*args)
