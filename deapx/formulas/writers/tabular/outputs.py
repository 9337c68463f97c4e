"""A whole model as nodes: from a row's cells to the columns that ``deapx predict`` writes."""

import itertools
import math
import sys
from functools import reduce

from deapx.data import NumberColumn
from deapx.formulas.formula import Formula
from deapx.formulas.writers.tabular.arithmetic import tree_node
from deapx.formulas.writers.tabular.features import feature_nodes, number_node
from deapx.formulas.writers.tabular.nodes import Form, Node, as_node, choose, least, look_up, most
from deapx.metrics import Calibration
from deapx.tasks import ClassLink, IdentityLink
from deapx.trees import operations as ops

_LEAST_EXPONENT, _MOST_EXPONENT = sys.float_info.min_exp - 1, sys.float_info.max_exp - 1
_FLOAT_STEP = sys.float_info.epsilon


def output_nodes(formula: Formula) -> dict[str, Node]:
    """Return each output by name. All are undefined on a row with text in place of a number."""
    columns, link = formula.encoder.columns, formula.link
    features = [node for each in columns for node in feature_nodes(each, formula.feature_limit)]
    values = [tree_node(tree, formula.pset, features) for tree in formula.trees]
    if isinstance(link, ClassLink):
        outputs = _class_outputs(link, values)
    elif isinstance(link, IdentityLink):
        outputs = {"prediction": Node(Form.FINITE, values[0], link.fallback)}
    else:
        outputs = {
            name: Node(Form.FINITE, v, 0) for name, v in zip(link.labels, values, strict=True)
        }
    used = formula.feature_counts()
    unreadable = [
        Node(ops.IS_NAN, number_node(column))
        for column in columns
        if isinstance(column, NumberColumn) and column.name in used
    ]
    if not unreadable:
        return outputs
    count = reduce(Node.__add__, unreadable)
    return {name: choose(count, "=", 0, node, math.nan) for name, node in outputs.items()}


def _class_outputs(link: ClassLink, values: list[Node]) -> dict[str, Node]:
    if link.calibrations:
        odds = list(itertools.starmap(_calibrated, zip(values, link.calibrations, strict=True)))
    else:
        odds = [Node(Form.FINITE, value, 0) for value in values]
    if len(odds) == 1:
        shares = [as_node(1) / (_exp(z) + 1) for z in (odds[0], -odds[0])]
        position = choose(shares[1], ">", 0.5 if link.threshold is None else link.threshold, 1, 0)
    else:
        # Each class's logistic is divided by exp(top), so that they cannot all vanish.
        top = least(reduce(most, odds), 0)
        sizes = [as_node(1) / (_exp(top) + _exp(top - z)) for z in odds]
        total = reduce(Node.__add__, sizes)
        shares = [size / total for size in sizes]
        best, position = reduce(most, shares), as_node(len(shares) - 1)
        for at in reversed(range(len(shares) - 1)):
            position = choose(shares[at], ">=", best, at, position)
    labels = link.classes.tolist()
    first, *rest = (Node(Form.LITERAL, value=label) for label in labels)
    return {
        "prediction": look_up(position, dict(enumerate(rest, 1)), first),
        **{f"probability_{label}": share for label, share in zip(labels, shares, strict=True)},
    }


def _exp(a: Node) -> Node:
    return Node(ops.EXP, most(least(a, 700), -700))


def _calibrated(value: Node, calibration: Calibration) -> Node:
    """Follow `calibrated_log_odds`, whose scale is the sum of a float's exponent and mantissa."""
    score = Node(Form.FINITE, value, calibration.median)
    size = most(abs(score), 1.5 * sys.float_info.min)
    power = least(Node(ops.FLOOR, Node(ops.LOG, size) / math.log(2)), _MOST_EXPONENT)
    exponent = choose(score, "<", 0, -1, 1) * (power - _LEAST_EXPONENT)
    mantissa = score / Node(ops.POWER, 2, power)

    def past(knot: float) -> Node:
        # The parts are subtracted apart, or knots that are a few floats apart would merge.
        whole, part = _place(knot)
        return (exponent - whole) + (mantissa - part)

    def tail(distance: Node) -> Node:
        unit = min(max(_distance(knots[0], knots[-1]), _FLOAT_STEP), 1)
        return Node(ops.LOG, most(distance, 0) / unit + 1) * 0.1

    knots, odds = calibration.knots, calibration.knot_log_odds
    pieces = [(knots[0], -tail(-past(knots[0])) + odds[0])]
    for (left, low), (right, high) in itertools.pairwise(zip(knots, odds, strict=True)):
        # The jump after the cut-off is one float wide, and the next piece starts at its top.
        if right != math.nextafter(left, math.inf):
            pieces.append((right, past(left) * ((high - low) / _distance(left, right)) + low))
    pieces.append((math.inf, tail(past(knots[-1])) + odds[-1]))
    z = _piecewise(score, pieces)
    return choose(score, ">", calibration.threshold, most(z, 1e-6), least(z, 0))


def _place(number: float) -> tuple[float, float]:
    """A float's exponent, counted from the least, and its mantissa. Both have its sign."""
    power = math.frexp(max(abs(number), sys.float_info.min))[1] - 1
    return math.copysign(power - _LEAST_EXPONENT, number), math.ldexp(number, -power)


def _distance(left: float, right: float) -> float:
    return sum(end - start for start, end in zip(_place(left), _place(right), strict=True))


def _piecewise(score: Node, pieces: list[tuple[float, Node]]) -> Node:
    """Find by bisection the first piece whose upper end is at least the score."""
    if len(pieces) == 1:
        return pieces[0][1]
    lower, upper = pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]
    return choose(score, "<=", lower[-1][0], _piecewise(score, lower), _piecewise(score, upper))
