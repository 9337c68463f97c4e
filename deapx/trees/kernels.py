"""Compiled loops over a block of rows, for the operations that need no polynomial."""

import math
from typing import Any

import numpy as np

from deapx.jit import BlockKernel


def of_ufunc(ufunc: np.ufunc) -> BlockKernel:
    """Return the loop for one of NumPy's functions of one or two operands."""

    def unary(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
        for i in range(n):
            out[i] = ufunc(a[i])

    def binary(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
        for i in range(n):
            out[i] = ufunc(a[i], b[i])

    loop = unary if ufunc.nin == 1 else binary
    loop.__qualname__ = ufunc.__name__  # numba names its cache files and symbols after this
    return BlockKernel(loop)


@BlockKernel
def protected_div(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        quotient = a[i] / b[i]
        out[i] = quotient if b[i] != 0 else 1.0


@BlockKernel
def protected_sqrt(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        out[i] = math.sqrt(abs(a[i]))


@BlockKernel
def softsign(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        out[i] = a[i] / (1.0 + abs(a[i]))


@BlockKernel
def minimum(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        x, y = a[i], b[i]
        out[i] = y if (y < x) | (y != y) else x


@BlockKernel
def maximum(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        x, y = a[i], b[i]
        out[i] = y if (y > x) | (y != y) else x


@BlockKernel
def first_min(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        x, y = a[i], b[i]
        out[i] = y if y < x else x


@BlockKernel
def first_max(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        x, y = a[i], b[i]
        out[i] = y if y > x else x


@BlockKernel
def if_positive(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        x, y = b[i], c[i]
        out[i] = x if a[i] > 0 else y


@BlockKernel
def where(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        x, y = b[i], c[i]
        out[i] = x if a[i] != 0 else y


@BlockKernel
def floor_divide(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        out[i] = a[i] // b[i]  # numba's np.floor_divide is wrong for infinite operands


@BlockKernel
def bitwise_and(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        out[i] = np.int64(a[i]) & np.int64(b[i])


@BlockKernel
def bitwise_or(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        out[i] = np.int64(a[i]) | np.int64(b[i])


@BlockKernel
def bitwise_xor(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        out[i] = np.int64(a[i]) ^ np.int64(b[i])
