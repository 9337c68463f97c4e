"""Trees as bytes, which compiled code can read and which splice as cheaply as lists.

A node is four int32 words: its symbol, its arity, and the two halves of a literal's float64.
A symbol stands for a name, not for a meaning, so an encoding suits any primitive set.
Symbols are numbered as this process meets them: an encoding must never be stored or sent.
"""

import struct
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
from deap.gp import Primitive, Terminal

from deapx.trees.subtrees import NODE_BYTES as NODE_BYTES, is_one_tree

FLOAT, INTEGER, BOOLEAN, OTHER_LITERAL = range(4)
#: The name and arity behind each symbol. The first four are the kinds of literal.
SYMBOLS: list[tuple[str, int]] = [("", 0)] * 4

_pack = struct.Struct("=iid").pack
_numbering = threading.Lock()
_named: dict[tuple[str, int], bytes] = {}
# The same encodings under keys that are quicker to look up: a primitive's ``seq``, which spells out
# its name and arity; a named leaf's name; and the value of a small whole number.
_primitives: dict[str, bytes] = {}
_leaves: dict[str, bytes] = {}
_integers = {value: _pack(INTEGER, 0, value) for value in range(-128, 129)}


def _symbol(name: str, arity: int) -> bytes:
    with _numbering:
        if (name, arity) not in _named:
            SYMBOLS.append((name, arity))
            _named[name, arity] = _pack(len(SYMBOLS) - 1, arity, 0.0)
        return _named[name, arity]


def _literal(value: Any) -> bytes:
    if isinstance(value, float | np.floating):
        return _pack(FLOAT, 0, value)
    if isinstance(value, bool | np.bool_):
        return _pack(BOOLEAN, 0, float(value))
    if isinstance(value, int | np.integer) and abs(int(value)) <= 2**53:
        return _pack(INTEGER, 0, value)
    # The id identifies the value, since the tree keeps the object alive.
    return struct.pack("=iiQ", OTHER_LITERAL, 0, id(value))


def _encode_node(node: Any) -> bytes:
    """Encode any node, and note its encoding for `encode_nodes` if it has a name."""
    if type(node) is Primitive:
        return _primitives.setdefault(node.seq, _symbol(node.name, node.arity))
    if not isinstance(node, Terminal):
        return _symbol(node.name, node.arity)
    if type(node.value) is str and node.conv_fct is str:  # a name, and not a literal string
        return _leaves.setdefault(node.value, _symbol(node.value, 0))
    return _literal(node.value)


def encode_nodes(nodes: Iterable[Any]) -> bytes:
    """Return the encoding of any nodes, which need not form a tree."""
    parts = []
    for node in nodes:
        try:
            if type(node) is Primitive:
                parts.append(_primitives[node.seq])
            elif node.conv_fct is str:
                parts.append(_leaves[node.value])
            elif type(value := node.value) is float:
                parts.append(_pack(FLOAT, 0, value))
            elif type(value) is int and -128 <= value <= 128:
                parts.append(_integers[value])
            else:
                parts.append(_literal(value))
        except (KeyError, AttributeError, TypeError):
            parts.append(_encode_node(node))
    return b"".join(parts)


def encode(nodes: Iterable[Any]) -> bytes:
    """Return the encoding of one complete tree, given in prefix order."""
    try:
        encoding = encode_nodes(nodes)
    except (AttributeError, TypeError) as error:
        raise TypeError(
            "A tree must be a list of DEAP primitives and terminals, such as a gp.PrimitiveTree."
        ) from error
    if not is_one_tree.run(encoding):
        raise ValueError(
            "These nodes do not form one tree: an operand is missing or is left over. "
            "Check the code that built or edited it."
        )
    return encoding


def symbols_of(encoding: bytes) -> list[int]:
    """Return the symbol of each node."""
    return memoryview(encoding).cast("i")[::4].tolist()
