"""The nodes of a model's graph: the few operations that a language must have."""

import math
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from deapx.trees import operations as ops
from deapx.trees.operation import Operation

OTHER_SPACES = "\t\r\n\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
_MOST_KEYS = 25


class Form(Enum):
    """What a node does, if it is no built-in `Operation`."""

    #: The node's ``value``: a number, a text or a label. NaN stands for an undefined number.
    LITERAL = auto()
    #: The row's cell in the column that ``value`` names.
    CELL = auto()
    #: A cell as text, which is empty for a gap.
    TEXT = auto()
    #: (text, the same with plain spaces for `OTHER_SPACES`): the text without outer spaces.
    STRIP = auto()
    #: A text with at least its ASCII letters in lower case.
    LOWER = auto()
    #: (text, old, new).
    REPLACE = auto()
    #: (cell, fill): its number; ``fill`` if it marks a gap; undefined if it is other text.
    NUMBER = auto()
    #: 1 if a cell marks a gap, and otherwise 0.
    IS_GAP = auto()
    #: (a, b, yes, no): ``yes`` if ``a`` and ``b`` are defined and compare as ``value`` says.
    CHOICE = auto()
    #: (subject, default, key, result, key, result, ...). ``value`` is the type of the keys.
    LOOKUP = auto()
    #: (number, fallback), as ``np.nan_to_num``.
    FINITE = auto()


class Node:
    """A value on each row. Python's arithmetic operators join nodes and numbers.

    A node that ``is_guarded`` may be computed only inside the choice that holds it, since some
    databases stop at a division by zero or the logarithm of a negative number.
    """

    def __init__(
        self, meaning: Operation | Form, *operands: Any, value: Any = None, is_guarded: bool = False
    ) -> None:
        self.meaning, self.value, self.is_guarded = meaning, value, is_guarded
        self.operands: tuple[Node, ...] = tuple(map(as_node, operands))
        self.may_be_undefined: bool = (isinstance(value, float) and math.isnan(value)) or (
            meaning is not Form.FINITE and any(each.may_be_undefined for each in self.operands)
        )

    @property
    def number(self) -> float | None:
        """The number, if the node is one."""
        return self.value if isinstance(self.value, float) else None

    def __add__(self, other: "Node | float") -> "Node":
        return Node(ops.ADD, self, other)

    def __sub__(self, other: "Node | float") -> "Node":
        return Node(ops.SUB, self, other)

    def __mul__(self, other: "Node | float") -> "Node":
        return Node(ops.MUL, self, other)

    def __truediv__(self, other: "Node | float") -> "Node":
        return Node(ops.DIVIDE, self, other)

    def __neg__(self) -> "Node":
        return Node(ops.NEG, self)

    def __abs__(self) -> "Node":
        return Node(ops.ABS, self)


def as_node(operand: Node | float | str) -> Node:
    """Return a node as it is, and a text or a number as a literal. No number stays an integer."""
    if isinstance(operand, Node):
        return operand
    return Node(Form.LITERAL, value=operand if isinstance(operand, str) else float(operand))


def choose(a: Node, sign: str, b: Node | float, yes: Node | float, no: Node | float) -> Node:
    """Return ``yes`` where ``a`` is ``<``, ``<=``, ``=``, ``>=`` or ``>`` ``b``, or else ``no``."""
    return Node(Form.CHOICE, a, b, yes, no, value=sign)


def look_up(subject: Node, table: Mapping[Any, Any], default: Node | float) -> Node:
    """Return the entry whose key is exactly ``subject``. Keys are all texts or all numbers."""
    entries, result = list(table.items()), as_node(default)
    for start in range(0, len(entries), _MOST_KEYS):
        pairs = [part for entry in entries[start : start + _MOST_KEYS] for part in entry]
        kind = str if isinstance(pairs[0], str) else float
        result = Node(Form.LOOKUP, subject, result, *pairs, value=kind)
    return result


def least(a: Node, b: Node | float) -> Node:
    """Return the smaller of two."""
    return Node(ops.MIN, a, b)


def most(a: Node, b: Node | float) -> Node:
    """Return the larger of two."""
    return Node(ops.MAX, a, b)
