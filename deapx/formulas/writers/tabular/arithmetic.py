"""A tree as nodes. Protection and NumPy's answers outside a function's domain are spelt out."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from math import inf, nan

from deap import gp

from deapx.formulas.steps import Kind, Step, fold
from deapx.formulas.writers.tabular.nodes import Form, Node, as_node, choose, least
from deapx.trees import operations as ops
from deapx.trees.expressions import Expression
from deapx.trees.operation import Operation
from deapx.trees.report import why_not_compiled

# Beyond these, exp gives 0 or infinity, which some databases refuse to compute.
_EXP_LOW, _EXP_HIGH = -745.13, 709.78
_guarded = partial(Node, is_guarded=True)


def tree_node(tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, features: Sequence[Node]) -> Node:
    """Return a tree's value, given a node for each of the set's arguments."""

    def node(step: Step, operands: list[Node]) -> Node:
        if step.meaning is Kind.COLUMN:
            return features[int(step.value)]
        if step.meaning in (Kind.LITERAL, Kind.NAMED_NUMBER):
            return as_node(step.value)
        if isinstance(step.meaning, Operation):
            return apply(step.meaning, *operands)
        if isinstance(step.value, Expression):
            return step.value.fold(operands, as_node, apply)
        raise ValueError(
            f"The tree uses your own {step.node.name!r}, which only Python can run: "
            f"{why_not_compiled(pset, step.node)}. Rewrite it, or predict in Python."
        )

    return fold(tree, pset, node)


def apply(operation: Operation, *operands: Node) -> Node:
    """Return an operation's result. One with no rule here is left to the language."""
    if operation in _ON_TRUTHS and all(map(_is_truth, operands)):
        operation = _ON_TRUTHS[operation]
    return _RULES[operation](*operands) if operation in _RULES else Node(operation, *operands)


def _is_truth(node: Node) -> bool:
    results = node.operands[2:] if node.meaning is Form.CHOICE else [node]
    return all(result.number in (0, 1) for result in results)


def _divide(a: Node, b: Node, at_zero: Node | float) -> Node:
    return a / b if b.number else choose(b, "=", 0, at_zero, _guarded(ops.DIVIDE, a, b))


def _over_zero(a: Node) -> Node:
    return choose(a, ">", 0, inf, choose(a, "<", 0, -inf, nan))


def _power(a: Node, b: Node) -> Node:
    if b.number and b.number > 0 and b.number.is_integer():
        return Node(ops.POWER, a, b)
    base = choose(Node(ops.FLOOR, b), "=", b, abs(a), a)  # only a whole power takes a negative one
    at_zero = choose(b, ">", 0, 0, choose(b, "<", 0, inf, nan))
    power = choose(base, ">", 0, _guarded(ops.POWER, a, b), choose(a, "=", 0, at_zero, nan))
    return choose(b, "=", 0, 1, power)


def _exp(a: Node) -> Node:
    return choose(a, "<", _EXP_LOW, 0, _guarded(ops.EXP, a))


def _plain_exp(a: Node) -> Node:
    return choose(a, ">", _EXP_HIGH, inf, _exp(least(a, _EXP_HIGH)))


def _log(a: Node) -> Node:
    return choose(a, ">", 0, _guarded(ops.LOG, a), choose(a, "=", 0, -inf, nan))


def _sign(a: Node) -> Node:
    return choose(a, ">", 0, 1, choose(a, "<", 0, -1, a))


def _rint(a: Node) -> Node:
    below = Node(ops.FLOOR, a)
    even = Node(ops.FLOOR, (below + 1) / 2) * 2
    return choose(a - below, "<", 0.5, below, choose(a - below, "=", 0.5, even, below + 1))


def _within_one(operation: Operation, a: Node) -> Node:
    return choose(abs(a), "<=", 1, _guarded(operation, a), nan)


def _truth(a: Node) -> Node:
    return choose(a, "=", 0, 0, 1)


_ON_TRUTHS = {ops.BIT_AND: ops.AND, ops.BIT_OR: ops.OR, ops.BIT_XOR: ops.XOR}
_RULES: dict[Operation, Callable[..., Node]] = {
    ops.PROTECTED_DIV: lambda a, b: _divide(a, b, 1),
    ops.PROTECTED_SQRT: lambda a: Node(ops.SQRT, abs(a)),
    ops.PROTECTED_LOG: lambda a: choose(a, "=", 0, 0, _guarded(ops.LOG, abs(a))),
    ops.PROTECTED_EXP: lambda a: _exp(least(a, 700)),
    ops.SOFTSIGN: lambda a: a / (abs(a) + 1),
    ops.IF_POSITIVE: lambda test, a, b: choose(test, ">", 0, a, b),
    ops.WHERE: lambda test, a, b: choose(test, "=", 0, b, a),
    ops.FIRST_MIN: lambda a, b: choose(b, "<", a, b, a),
    ops.FIRST_MAX: lambda a, b: choose(b, ">", a, b, a),
    ops.DIVIDE: lambda a, b: _divide(a, b, _over_zero(a)),
    ops.SQUARE: lambda a: a * a,
    ops.POWER: _power,
    ops.SQRT: lambda a: choose(a, ">=", 0, _guarded(ops.SQRT, a), nan),
    ops.CBRT: lambda a: _sign(a) * Node(ops.POWER, abs(a), 1 / 3),
    ops.HYPOT: lambda a, b: Node(ops.SQRT, a * a + b * b),
    ops.EXP: _plain_exp,
    ops.EXP2: lambda a: Node(ops.POWER, 2, a),
    ops.EXPM1: lambda a: choose(abs(a), "<", 1e-5, a + a * a / 2, _plain_exp(a) - 1),
    ops.LOG: _log,
    ops.LOG1P: lambda a: choose(abs(a), "<", 1e-5, a - a * a / 2, _log(a + 1)),
    ops.LOG2: lambda a: _log(a) / math.log(2),
    ops.LOG10: lambda a: _log(a) / math.log(10),
    ops.ARCSIN: partial(_within_one, ops.ARCSIN),
    ops.ARCCOS: partial(_within_one, ops.ARCCOS),
    ops.ARCTANH: lambda a: (_log(a + 1) - _log(-a + 1)) / 2,
    ops.SIGN: _sign,
    ops.COPYSIGN: lambda a, b: choose(b, "<", 0, -abs(a), abs(a)),
    ops.CEIL: lambda a: -Node(ops.FLOOR, -a),
    ops.TRUNC: lambda a: _sign(a) * Node(ops.FLOOR, abs(a)),
    ops.RINT: _rint,
    ops.LESS: lambda a, b: choose(a, "<", b, 1, 0),
    ops.LESS_EQUAL: lambda a, b: choose(a, "<=", b, 1, 0),
    ops.GREATER: lambda a, b: choose(a, ">", b, 1, 0),
    ops.GREATER_EQUAL: lambda a, b: choose(a, ">=", b, 1, 0),
    ops.EQUAL: lambda a, b: choose(a, "=", b, 1, 0),
    ops.NOT_EQUAL: lambda a, b: choose(a, "=", b, 0, 1),
    ops.NOT: lambda a: choose(a, "=", 0, 1, 0),
    ops.AND: lambda a, b: _truth(_truth(a) * _truth(b)),
    ops.OR: lambda a, b: _truth(_truth(a) + _truth(b)),
    ops.XOR: lambda a, b: _truth(_truth(a) - _truth(b)),
    ops.IS_FINITE: lambda a: choose(Node(ops.IS_NAN, a) + Node(ops.IS_INF, a), "=", 0, 1, 0),
}
