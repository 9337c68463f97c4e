"""Founders for the evolution of terms: boxes, ``min(x - c, d - (y + z), ...)``.

Random trees seldom describe the small regions that clustered classes need. A box is grown
greedily, a condition at a time, for a small part of the cost of evolving it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from deapx.additive.gain import GainFitness
from deapx.arrays import Floats, Ints, Positions
from deapx.gp.leaves import variables
from deapx.jit import inline, summing_kernel
from deapx.trees import Tree, constant

# A condition is ``side * (first + join * second - cut) > 0``. An unused one is all zeros.
_FIRST, _JOIN, _SECOND, _SIDE, _CUT = range(5)
#: There are many more pairs than columns, so a pair more often gains by chance.
_PAIR_DISCOUNT = 0.95
#: Cuts lie on a grid over the range of a few random rows, so they differ from box to box.
_BINS, _RANGE_ROWS = 16, 8
_STEEPNESSES = (1.0, 3.0, 9.0)
_RIDGE, _LEAST_TRIES = 1.0, 12
#: Up to this many columns, all are drawn equally often.
_NARROW = 40


class _Choices(NamedTuple):
    """What conditions may be made of."""

    columns: Positions
    #: Each is as likely: 0 for a lone column, 1 for a sum and -1 for a difference.
    joins: Floats
    #: Each column's monotone constraint.
    directions: Floats
    #: How many are drawn for each condition.
    tries: int


@inline
def _draw(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@inline
def _grid(values: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """Return the low edge of the first bin, and the width of each."""
    low, high = np.inf, -np.inf
    for _ in range(_RANGE_ROWS):
        value = values[_draw(rng, len(values))]
        low, high = min(low, value), max(high, value)
    if low == high:  # a rare flag, perhaps
        for value in values:
            low, high = min(low, value), max(high, value)
    width = max(high - low, 1e-9) / (_BINS - 3)
    return low - 1.5 * width, width


@summing_kernel
def _best_cut(
    values: Floats,
    descent: Floats,
    hessian: Floats,
    total_hessian: float,
    sides: tuple[bool, bool],
    rng: np.random.Generator,
) -> tuple[float, float, float]:
    """Return twice the gain of the best cut, the side of it that is kept, and the cut.

    The rows are those in a box so far, and ``sides`` allow keeping the low and the high ones.
    """
    low, width = _grid(values, rng)
    bins, sums, scale = np.empty(len(values), np.uint32), np.zeros((_BINS, 2)), 1 / width
    for row in range(len(values)):
        bins[row] = np.uint32(min(max((values[row] - low) * scale, 0.0), _BINS - 1.0))
    for row in range(len(values)):
        sums[bins[row], 0] += descent[row]
        sums[bins[row], 1] += hessian[row]
    below, above, last, best = (0.0, 0.0), (0.0, 0.0), -1, (0.0, 0.0, 0.0)
    for at in range(_BINS):
        above = above[0] + sums[at, 0], above[1] + sums[at, 1]
    for at in range(_BINS):
        if not sums[at, 1]:
            continue
        for side in range(2 if last >= 0 else 0):
            descent_sum, hessian_sum = above if side else below
            gain = descent_sum**2 / (hessian_sum * (1 - hessian_sum / total_hessian) + _RIDGE)
            if sides[side] and descent_sum > 0 and gain > best[0]:
                # Midway through empty bins, and rounded, so that it is no training row's value.
                cut = np.rint(100 * (low + width * (last + 1 + at) / 2)) / 100
                best = gain, 2.0 * side - 1, cut
        below, last = (below[0] + sums[at, 0], below[1] + sums[at, 1]), at
        above = above[0] - sums[at, 0], above[1] - sums[at, 1]
    return best


@summing_kernel
def _grow(
    X: Floats,
    gradient: Floats,
    hessian: Floats,
    choices: _Choices,
    cost: float,
    rng: np.random.Generator,
    box: Floats,
) -> Floats:
    """Add conditions to ``box`` while each gains over ``cost``. Return its value on each row."""
    count, total_hessian = len(gradient), hessian.sum()
    sign = 1.0 if rng.random() < 0.5 else -1.0  # of the weight that the box is grown for
    # Unsigned positions spare numba a test for negative ones.
    rows, values, margins = np.empty(count, np.uint32), np.empty(count), np.empty(count)
    descent, inner_hessian, best = np.empty(count), np.empty(count), 0.0
    for row in range(count):
        rows[row], margins[row] = row, np.inf
        descent[row], inner_hessian[row] = -sign * gradient[row], hessian[row]
    for depth in range(len(box)):
        for _ in range(choices.tries if count > 1 else 0):
            first = choices.columns[_draw(rng, len(choices.columns))]
            second = choices.columns[_draw(rng, len(choices.columns))]
            join = choices.joins[_draw(rng, len(choices.joins))] * (first != second)
            for at in range(count):
                values[at] = X[first, rows[at]] + join * X[second, rows[at]]
            ways = sign * choices.directions[first], sign * join * choices.directions[second]
            sides = max(ways) <= 0, min(ways) >= 0
            gain, side, cut = _best_cut(
                values[:count], descent, inner_hessian, total_hessian, sides, rng
            )
            gain *= _PAIR_DISCOUNT if join else 1.0
            if gain > best:
                best, box[depth, _SIDE], box[depth, _CUT] = gain, side, cut
                box[depth, _FIRST], box[depth, _JOIN], box[depth, _SECOND] = first, join, second
        join, side, cut = box[depth, _JOIN], box[depth, _SIDE], box[depth, _CUT]
        if not side:
            break
        first, second, kept = int(box[depth, _FIRST]), int(box[depth, _SECOND]), 0
        for row in range(len(margins)):
            margins[row] = min(margins[row], side * (X[first, row] + join * X[second, row] - cut))
        for at in range(count):
            rows[kept], descent[kept], inner_hessian[kept] = (
                rows[at],
                descent[at],
                inner_hessian[at],
            )
            kept += margins[rows[at]] > 0
        count, best = kept, best + 2 * cost
    return margins


@summing_kernel
def _step_along(margins: Floats, gradient: Floats, hessian: Floats, rate: float) -> float:
    """Return a box's best steepness, and move ``gradient`` as a short step along it would."""
    total_hessian, best = hessian.sum(), (-1.0, 1.0, 0.0, 0.0)
    for steepness in _STEEPNESSES:
        gradient_sum = mean = hessian_sum = 0.0
        for row in range(len(margins)):
            value = margins[row] / (1 / steepness + abs(margins[row]))
            gradient_sum += value * gradient[row]
            mean += value * hessian[row]
            hessian_sum += value * value * hessian[row]
        mean /= total_hessian
        step = -gradient_sum / (hessian_sum - mean * mean * total_hessian + _RIDGE)
        if -step * gradient_sum > best[0]:
            best = -step * gradient_sum, steepness, rate * step, mean
    _, steepness, weight, mean = best
    for row in range(len(margins)):
        value = margins[row] / (1 / steepness + abs(margins[row]))
        gradient[row] += weight * (value - mean) * hessian[row]
    return steepness


@summing_kernel
def _grow_in_turn(
    X: Floats,
    gradient: Floats,
    hessian: Floats,
    choices: _Choices,
    cost: float,
    rate: float,
    rng: np.random.Generator,
    boxes: Floats,
) -> Floats:
    steepnesses = np.zeros(len(boxes))
    for at in range(len(boxes)):
        margins = _grow(X, gradient, hessian, choices, cost, rng, boxes[at])
        if boxes[at, 0, _SIDE]:
            steepnesses[at] = _step_along(margins, gradient, hessian, rate)
    return steepnesses


class BoxGrower:
    """Grows boxes from the columns and the functions that a primitive set offers.

    They need ``sub``. A second condition needs ``min`` or ``max``, and a sum of columns ``add``.
    ``monotone`` has -1, 0 or 1 for each argument, and every box is monotone to match.
    """

    def __init__(self, pset: gp.PrimitiveSet, monotone: Ints | None) -> None:
        self._functions = {primitive.name: primitive for primitive in pset.primitives[object]}
        self._leaves = [pset.mapping[name] for name in pset.arguments]
        offered = set(map(id, variables(pset)))
        self._choices = _Choices(
            np.flatnonzero([id(leaf) in offered for leaf in self._leaves]),
            np.array([0.0, 0.0, -1.0, "add" in self._functions]),
            np.zeros(len(self._leaves)) if monotone is None else monotone.astype(np.float64),
            max(int(3 * len(offered) ** 0.5), _LEAST_TRIES),
        )
        self._positions = {leaf.name: at for at, leaf in enumerate(self._leaves)}
        self._meet = self._functions.get("min") or self._functions.get("max")

    def grow(
        self,
        fitness: GainFitness,
        count: int,
        depth: int,
        rate: float,
        rng: np.random.Generator,
        recent: Sequence[Tree],
    ) -> list[tuple[float, list[Any]]]:
        """Return the steepness and the nodes of up to ``count`` boxes of ``depth`` conditions.

        Each is grown on the fitness's rows, for what is left after a step along those before it.
        ``recent`` are the sum's latest terms.
        """
        if "sub" not in self._functions or not len(self._choices.columns):
            return []
        choices = self._favouring(recent, rng)
        boxes = np.zeros((count, depth if self._meet else 1, _CUT + 1))
        X, cost = fitness.evaluator.table.T, fitness.noise / 4
        steepnesses = _grow_in_turn(
            X, fitness.gradient.copy(), fitness.hessian, choices, cost, rate, rng, boxes
        )
        grown = zip(steepnesses.tolist(), boxes.tolist(), strict=True)
        return [(steepness, self._nodes(box)) for steepness, box in grown if steepness]

    def _favouring(self, trees: Sequence[Tree], rng: np.random.Generator) -> _Choices:
        """On a wide table, give up to half of the draws to the columns of these trees."""
        columns, positions = self._choices.columns, self._positions
        if len(columns) <= _NARROW:
            return self._choices
        used = [positions[node.name] for tree in trees for node in tree if node.name in positions]
        favoured = rng.choice(used or columns, len(columns) - _NARROW)
        return self._choices._replace(columns=np.append(columns, favoured))

    def _nodes(self, box: list[list[float]]) -> list[Any]:
        """With ``max`` in place of ``min`` this is minus the box, which a weight makes up for."""
        conditions = [condition for condition in box if condition[_SIDE]]
        nodes, sub = [self._meet] * (len(conditions) - 1), self._functions["sub"]
        inside = 1 if "min" in self._functions else -1
        for first, join, second, side, cut in conditions:
            value = [self._leaves[int(first)]]
            if join:
                joint = self._functions["add"] if join > 0 else sub
                value = [joint, *value, self._leaves[int(second)]]
            nodes += (
                [sub, *value, constant(cut)] if side == inside else [sub, constant(cut), *value]
            )
        return nodes
