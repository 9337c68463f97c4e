"""Trees as bytes, which compiled code can read and which splice as cheaply as lists.

A node is four int32 words: its symbol, its arity, and the two halves of a literal's float64.
A symbol stands for a name, not for a meaning, so one code serves under any primitive set.
Symbols are numbered as this process meets them: a code must never be stored or sent.
"""

import struct
import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from deap.gp import Terminal
from numpy.typing import NDArray

from deapx.jit import inline, kernel

NODE_BYTES = 16
FLOAT, INTEGER, BOOLEAN, OTHER_LITERAL = range(4)
#: The name and arity behind each symbol. The first four are the kinds of literal.
SYMBOLS: list[tuple[str, int]] = [("", 0)] * 4

_pack = struct.Struct("=iid").pack
_numbering = threading.Lock()


class _NamedNodes(dict[str, bytes]):
    """The encoded node for each name of one arity."""

    def __init__(self, arity: int) -> None:
        self.arity = arity

    def __missing__(self, name: str) -> bytes:
        with _numbering:
            SYMBOLS.append((name, self.arity))
            return self.setdefault(name, _pack(len(SYMBOLS) - 1, self.arity, 0.0))


class _ByArity(defaultdict[int, _NamedNodes]):
    def __missing__(self, arity: int) -> _NamedNodes:
        return self.setdefault(arity, _NamedNodes(arity))


_named = _ByArity()
_leaves = _named[0]


def _literal(value: Any) -> bytes:
    if isinstance(value, float | np.floating):
        return _pack(FLOAT, 0, value)
    if isinstance(value, bool | np.bool_):
        return _pack(BOOLEAN, 0, float(value))
    if isinstance(value, int | np.integer) and abs(int(value)) <= 2**53:
        return _pack(INTEGER, 0, value)
    # The same object is the same value for as long as the tree that holds it lives.
    return struct.pack("=iiQ", OTHER_LITERAL, 0, id(value))


def encode(nodes: Iterable[Any]) -> bytes:
    """Return the code of one complete tree, given in prefix order."""
    try:
        code = b"".join(
            [
                _named[node.arity][node.name]
                if not isinstance(node, Terminal)
                else _pack(FLOAT, 0, value)
                if (kind := type(value := node.value)) is float
                else _leaves[value]
                if kind is str and node.conv_fct is str  # a name, and not a literal string
                else _literal(value)
                for node in nodes
            ]
        )
    except (AttributeError, TypeError) as error:
        raise TypeError(
            "A tree must be a list of DEAP primitives and terminals, such as a gp.PrimitiveTree."
        ) from error
    if not _is_one_tree(code):
        raise ValueError(
            "These nodes do not form one tree: an operand is missing or is left over. "
            "Check the code that built or edited it."
        )
    return code


def as_array(code: bytes) -> NDArray[np.int32]:
    """View a code, or several joined, as int32 words."""
    return np.frombuffer(code, np.int32)


@inline
def _arities(code: Any) -> NDArray[np.int32]:
    return np.frombuffer(code, np.int32)[1::4]


@inline
def _subtree_end(arities: NDArray[np.int32], start: int) -> int:
    """One past the subtree's last node; past the tree's end if the subtree is incomplete."""
    end, wanted = start, 1
    while wanted > 0 and end < arities.size:
        wanted += arities[end] - 1
        end += 1
    return end + wanted


@kernel
def _is_one_tree(code: bytes) -> bool:
    arities = _arities(code)
    return _subtree_end(arities, 0) == arities.size


@kernel
def locate(code: bytes, start: int) -> tuple[int, int, int]:
    """Return the end, the depth and the height of the subtree whose root is node ``start``."""
    arities = _arities(code)
    if not 0 <= start < arities.size:
        raise IndexError("The tree has no such node.")
    end = min(_subtree_end(arities, start), arities.size)

    # Going backwards, a node is an ancestor if it has more operands than lie between.
    depth = between = 0
    for node in range(start - 1, -1, -1):
        between -= arities[node]
        depth += between < 0
        between = max(between + 1, 0)

    heights = np.empty(end - start + 1, np.int32)
    top = 0
    for node in range(end - 1, start - 1, -1):
        height = 0
        for _ in range(min(arities[node], top)):
            top -= 1
            height = max(height, heights[top] + 1)
        heights[top] = height
        top += 1
    return end, depth, heights[0]


@kernel
def measure_swap(code1: bytes, start1: int, code2: bytes, start2: int) -> tuple[int, int, int, int]:
    """Return where two subtrees end, and how deep each tree would reach with the other's."""
    end1, depth1, height1 = locate(code1, start1)
    end2, depth2, height2 = locate(code2, start2)
    return end1, end2, depth1 + height2, depth2 + height1


@kernel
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
