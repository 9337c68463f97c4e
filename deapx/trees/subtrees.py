"""Measuring and exchanging the subtrees of encoded trees."""

from collections.abc import Callable
from functools import reduce
from typing import Any, Generic, ParamSpec, TypeVar

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from deapx.jit import cached, inline

NODE_BYTES = 16

P = ParamSpec("P")
R = TypeVar("R")


class _Walk(Generic[P, R]):
    """A kernel whose ``run`` is its compiled function itself, from the second call on.

    numba otherwise works out the arguments' types at each call, which takes longer than the walk.
    So each must always be called with the same types. They keep the GIL, as `_spliced` needs.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._kernel: Any = cached(function)
        self.run: Callable[P, R] = self._compile_and_run if self._kernel != function else function

    def _compile_and_run(self, *args: P.args, **kwargs: P.kwargs) -> R:
        self.run = self._kernel.compile(tuple(map(numba.typeof, args)))
        result: R = self.run(*args, **kwargs)
        return result


@inline
def _arities(encoding: Any) -> NDArray[np.int32]:
    return np.frombuffer(encoding, np.int32)[1::4]


@inline
def _end(arities: NDArray[np.int32], start: int) -> int:
    """One past the subtree's last node; past the tree's end if the subtree is incomplete."""
    end, wanted = start, 1
    while wanted > 0 and end < arities.size:
        wanted += arities[end] - 1
        end += 1
    return int(end + wanted)


@inline
def _checked_end(arities: NDArray[np.int32], start: int) -> int:
    if not 0 <= start < arities.size:
        raise IndexError("The tree has no such node.")
    return min(_end(arities, start), arities.size)


@inline
def _depth(arities: NDArray[np.int32], start: int) -> int:
    # Going backwards, a node is an ancestor if it has more operands than lie between.
    depth = between = 0
    for node in range(start - 1, -1, -1):
        between -= arities[node]
        depth += between < 0
        between = max(between + 1, 0)
    return depth


@inline
def _height(arities: NDArray[np.int32], start: int, end: int) -> int:
    if end - start <= 2:
        return end - start - 1
    heights = np.empty(end - start + 1, np.int32)
    top = 0
    for node in range(end - 1, start - 1, -1):
        height = 0
        for _ in range(min(arities[node], top)):
            top -= 1
            height = max(height, heights[top] + 1)
        heights[top] = height
        top += 1
    return int(heights[0])


def _spliced(encoding: bytes, start: int, end: int, other: bytes, first: int, last: int) -> bytes:
    """Return ``encoding`` with its nodes ``start:end`` replaced by ``other``'s ``first:last``."""
    branch = other[first * NODE_BYTES : last * NODE_BYTES]
    return encoding[: start * NODE_BYTES] + branch + encoding[end * NODE_BYTES :]


@intrinsic  # type: ignore[untyped-decorator]
def _write_spliced(
    typing_context: Any, encoding: Any, start: Any, end: Any, other: Any, first: Any, last: Any
) -> Any:
    """The compiled form of `_spliced`. It fills a Python bytes object, which saves two copies."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old, new = (context.make_helper(builder, encoding, arguments[at]) for at in (0, 3))
        width = context.get_constant(numba.intp, NODE_BYTES)
        start, end, first, last = (builder.mul(arguments[at], width) for at in (1, 2, 4, 5))
        pieces = [
            (old.data, start),
            (builder.gep(new.data, [first]), builder.sub(last, first)),
            (builder.gep(old.data, [end]), builder.sub(old.nitems, end)),
        ]
        python = context.get_python_api(builder)
        total = reduce(builder.add, [size for _, size in pieces])
        result = python.bytes_from_string_and_size(python.cstring(None), total)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        target = python.bytes_as_string(result)
        for source, size in pieces:
            cgutils.raw_memcpy(builder, target, source, size, 1)
            target = builder.gep(target, [size])
        return result

    index = numba.intp
    return numba.types.Object(bytes)(encoding, index, index, other, index, index), generate


@overload(_spliced)
def _compile_spliced(encoding, start, end, other, first, last):  # type: ignore[no-untyped-def]
    return lambda encoding, start, end, other, first, last: _write_spliced(
        encoding, start, end, other, first, last
    )


@_Walk
def is_one_tree(encoding: bytes) -> bool:
    """Tell whether no operand is missing or left over."""
    arities = _arities(encoding)
    return _end(arities, 0) == arities.size


@_Walk
def splice(encoding: bytes, start: int, end: int, branch: bytes) -> bytes:
    """Return the encoding with ``branch`` in place of a subtree; empty unless both are whole."""
    old, new = _arities(encoding), _arities(branch)
    if _checked_end(old, start) != end or _end(new, 0) != new.size:
        return _spliced(branch, 0, new.size, branch, 0, 0)
    return _spliced(encoding, start, end, branch, 0, new.size)


@_Walk
def tree_height(encoding: bytes) -> int:
    """Return the depth of the deepest leaf."""
    arities = _arities(encoding)
    return _height(arities, 0, _checked_end(arities, 0))


@_Walk
def locate(encoding: bytes, start: int) -> tuple[int, int]:
    """Return the end and the depth of the subtree whose root is node ``start``."""
    arities = _arities(encoding)
    return _checked_end(arities, start), _depth(arities, start)


@_Walk
def swap(
    encoding1: bytes, start1: int, encoding2: bytes, start2: int
) -> tuple[int, int, bytes, int, int, bytes]:
    """Exchange two subtrees.

    Returns three values for each tree: where its subtree ended, how deep the other's reaches in
    its place, and the new encoding.
    """
    first, second = _arities(encoding1), _arities(encoding2)
    end1, end2 = _checked_end(first, start1), _checked_end(second, start2)
    return (
        end1,
        _depth(first, start1) + _height(second, start2, end2),
        _spliced(encoding1, start1, end1, encoding2, start2, end2),
        end2,
        _depth(second, start2) + _height(first, start1, end1),
        _spliced(encoding2, start2, end2, encoding1, start1, end1),
    )


@_Walk
def pick_node(encoding: bytes, leaf: bool, draw: float) -> int:
    """Return the leaf, or the function, that a uniform ``draw`` selects; else the root."""
    arities = _arities(encoding)
    count = 0
    for arity in arities:
        count += (arity == 0) == leaf
    skip = int(draw * count)
    for node in range(arities.size):
        skip -= (arities[node] == 0) == leaf
        if skip < 0:
            return node
    return 0
