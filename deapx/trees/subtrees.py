"""Where the subtrees of an encoded tree end, and how deep they lie."""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

from deapx.jit import inline, kernel

P = ParamSpec("P")
R = TypeVar("R")


class _Walk(Generic[P, R]):
    """A kernel whose ``run`` is its compiled code itself, from the second call on.

    numba otherwise works out the arguments' types at each call, which takes longer than the walk.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._kernel: Any = kernel(function)
        self.run: Callable[P, R] = self._compile_and_run if self._kernel != function else function

    def _compile_and_run(self, *args: P.args, **kwargs: P.kwargs) -> R:
        self.run = self._kernel.compile(tuple(map(numba.typeof, args)))
        return self.run(*args, **kwargs)


@inline
def _arities(code: Any) -> NDArray[np.int32]:
    return np.frombuffer(code, np.int32)[1::4]


@inline
def _end(arities: NDArray[np.int32], start: int) -> int:
    """One past the subtree's last node; past the tree's end if the subtree is incomplete."""
    end, wanted = start, 1
    while wanted > 0 and end < arities.size:
        wanted += arities[end] - 1
        end += 1
    return end + wanted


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


@_Walk
def is_one_tree(code: bytes) -> bool:
    """Tell whether no operand is missing or left over."""
    arities = _arities(code)
    return _end(arities, 0) == arities.size


@_Walk
def swaps_subtrees(code: bytes, start: int, end: int, branch: bytes) -> bool:
    """Tell whether the nodes from ``start`` to ``end`` are one subtree, and ``branch`` is too."""
    old, new = _arities(code), _arities(branch)
    return _end(old, start) == end and _end(new, 0) == new.size


@_Walk
def tree_height(code: bytes) -> int:
    """Return the depth of the deepest leaf."""
    arities = _arities(code)
    return _height(arities, 0, _checked_end(arities, 0))


@_Walk
def locate(code: bytes, start: int) -> tuple[int, int]:
    """Return the end and the depth of the subtree whose root is node ``start``."""
    arities = _arities(code)
    return _checked_end(arities, start), _depth(arities, start)


@_Walk
def measure_swap(code1: bytes, start1: int, code2: bytes, start2: int) -> tuple[int, int, int, int]:
    """Return where two subtrees end, and how deep each tree would reach with the other's."""
    first, second = _arities(code1), _arities(code2)
    end1, end2 = _checked_end(first, start1), _checked_end(second, start2)
    depth1 = _depth(first, start1) + _height(second, start2, end2)
    depth2 = _depth(second, start2) + _height(first, start1, end1)
    return end1, end2, depth1, depth2


@_Walk
def pick_node(code: bytes, leaf: bool, draw: float) -> int:
    """Return the leaf, or the function, that a uniform ``draw`` selects; else the root."""
    arities = _arities(code)
    count = 0
    for arity in arities:
        count += (arity == 0) == leaf
    skip = int(draw * count)
    for node in range(arities.size):
        skip -= (arities[node] == 0) == leaf
        if skip < 0:
            return node
    return 0
