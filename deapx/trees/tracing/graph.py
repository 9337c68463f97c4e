"""The values that a traced function computes, each distinct one a single node."""

import math
from dataclasses import dataclass
from typing import Any

from deapx.trees import operations as ops
from deapx.trees.expressions import Expression
from deapx.trees.intervals import ANYTHING, Interval, point
from deapx.trees.operation import Operation

_LOGICAL = {ops.BIT_AND: ops.AND, ops.BIT_OR: ops.OR, ops.BIT_XOR: ops.XOR}


@dataclass(eq=False, slots=True)
class Node:
    """An operation on earlier nodes, a constant, or a value from outside such as an operand."""

    operation: Operation | None = None
    operands: tuple["Node", ...] = ()
    number: float | None = None
    is_truth: bool = False
    bounds: Interval = ANYTHING


class Graph:
    """Makes nodes, leaving out work whose outcome is known."""

    def __init__(self, truth_valued: list[bool]) -> None:
        self.operands = [Node(is_truth=each) for each in truth_valued]
        self._nodes: dict[Any, Node] = {}

    def constant(self, value: float) -> Node:
        """Return the node of a number."""
        number = float(value)
        node = Node(number=number, is_truth=number in (0, 1), bounds=point(number))
        return self._nodes.setdefault(number.hex(), node)

    def apply(self, operation: Operation, *operands: Node) -> Node:
        """Return the node of an operation's result."""
        if operation in _LOGICAL and all(operand.is_truth for operand in operands):
            operation = _LOGICAL[operation]
        if (key := (operation, *operands)) not in self._nodes:
            node = self._shortcut(operation, *operands) or self._new(operation, *operands)
            self._nodes[key] = node
        return self._nodes[key]

    def _new(self, operation: Operation, *operands: Node) -> Node:
        bounds = operation.bounds(*(operand.bounds for operand in operands))
        if operation.is_test and bounds.high == 0:
            return self.constant(0)
        chooses_truth = operation is ops.WHERE and operands[1].is_truth and operands[2].is_truth
        return Node(operation, operands, None, operation.is_test or chooses_truth, bounds)

    def _shortcut(self, operation: Operation, *operands: Node) -> Node | None:
        """Return a cheaper node with the very same values, if there is one."""
        numbers = [operand.number for operand in operands]
        if None not in numbers:
            return self.constant(Expression.of(operation)(*numbers))
        if operation is ops.WHERE:
            return self._choice(*operands)
        if operation is ops.POWER and numbers[1] == 2:
            return self.apply(ops.SQUARE, operands[0])
        if operation is ops.POWER and numbers[1] == 0.5:  # sqrt, except at -0.0 and -inf
            is_infinite, root = (self.apply(each, operands[0]) for each in (ops.IS_INF, ops.SQRT))
            positive_root = self.apply(ops.ABS, root)
            return self.apply(ops.WHERE, is_infinite, self.constant(math.inf), positive_root)
        if operation is ops.SQRT and operands[0].operation is ops.ABS:
            return self.apply(ops.PROTECTED_SQRT, *operands[0].operands)
        if operation in (ops.AND, ops.OR):
            for known, other in (operands, operands[::-1]):
                if known.number is not None and bool(known.number) == (operation is ops.OR):
                    return self.constant(operation is ops.OR)
                if known.number is not None and other.is_truth:
                    return other
        return None

    def _choice(self, condition: Node, yes: Node, no: Node) -> Node | None:
        if yes is no or condition.number is not None:
            return no if condition.number == 0 else yes
        if condition.operation is ops.NOT:
            return self.apply(ops.WHERE, *condition.operands, no, yes)
        if condition.operation in (ops.EQUAL, ops.NOT_EQUAL) and condition.operands[1].number == 0:
            choices = (no, yes) if condition.operation is ops.EQUAL else (yes, no)
            return self.apply(ops.WHERE, condition.operands[0], *choices)
        if yes.operation is ops.DIVIDE and yes.operands[1] is condition and no.number == 1:
            return self.apply(ops.PROTECTED_DIV, *yes.operands)
        one, zero = self.constant(1), self.constant(0)
        if yes is one and no is zero and condition.is_truth:
            return condition
        return self.apply(ops.NOT, condition) if yes is zero and no is one else None

    def expression(self, result: Node) -> Expression:
        """Return the steps that ``result`` needs."""
        # Nodes were made operands first, and a shortcut lists an earlier node again.
        nodes, needed = list(dict.fromkeys(self._nodes.values())), {result}
        for node in reversed(nodes):
            if node in needed:
                needed.update(node.operands)
        numbers = {node: number for number, node in enumerate(self.operands)}
        steps: list[Any] = []
        for node in nodes:
            if node in needed and node not in numbers:
                numbers[node] = len(numbers)
                inputs = tuple(numbers[operand] for operand in node.operands)
                steps.append(node.number if node.operation is None else (node.operation, inputs))
        return Expression(len(self.operands), tuple(steps), numbers[result])
