"""Rounding a formula's constants. For display, it goes only as far as the scores stay alike."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.checks import check_count
from deapx.formulas.steps import Kind, Scaling, Step, fold, literal_text
from deapx.trees import operations as ops
from deapx.trees.operation import Operation

T = TypeVar("T")
EXACT_DIGITS = 17
#: How far rounding may move rows in the ranking, as shares of all rows: on average, and at most.
_MEAN_SHIFT, _LARGEST_SHIFT = 0.002, 0.02
#: More digits for the ``c`` of ``x - c``, where nothing says how closely ``x`` keeps to it.
_FOR_UNKNOWN_SPREAD = 4
_TRIAL_ROWS = 256


def rounded(value: float, digits: int) -> float:
    """Round to significant digits."""
    return float(f"{value:.{digits}g}")


def check_digits(digits: int | None) -> None:
    """Refuse a count of significant digits that a float cannot have."""
    if digits is not None:
        check_count("digits", digits, 1, EXACT_DIGITS)


def fold_rounded(
    tree: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    combine: Callable[[Step, list[T]], T],
    scaling: Scaling,
    digits: int | None,
) -> T:
    """`fold`, with constants rounded to ``digits``, or to more if trial rows would rank apart."""
    check_digits(digits)
    if digits is None:
        return fold(tree, pset, combine, scaling)
    formula = _Formula(tree, pset, scaling)
    # Ordinary values; columns that agree; and whole numbers, which meet a pole or a cut exactly.
    normal = np.random.default_rng(0).normal(size=(_TRIAL_ROWS, len(pset.arguments)))
    trials = [normal, np.broadcast_to(normal[:, :1], normal.shape), normal.round()]
    steps = iter(formula.steps(formula.least_digits(trials, digits, _MEAN_SHIFT)))
    return fold(tree, pset, lambda _, operands: combine(next(steps), operands), scaling)


def least_digits(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, scaling: Scaling, features: Floats
) -> int:
    """Return the fewest digits with which a tree scores these rows, already scaled, as it did."""
    # A stricter limit, since the rows are a sample.
    return _Formula(tree, pset, scaling).least_digits([features], 1, _MEAN_SHIFT / 4)


class _Formula:
    """A tree's steps in the order of `fold`, to be evaluated with rounded constants."""

    def __init__(self, tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, scaling: Scaling):
        self._scaling = scaling
        self._steps: list[Step] = []
        self._operands: list[list[int]] = []
        self._extra_digits: dict[int, int] = {}
        fold(tree, pset, self._add, scaling)

    def _add(self, step: Step, operands: list[int]) -> int:
        by_kind = {self._steps[at].meaning: at for at in operands}
        if step.meaning in (ops.ADD, ops.SUB) and by_kind.keys() == {Kind.COLUMN, Kind.LITERAL}:
            if self._scaling is None:
                self._extra_digits[by_kind[Kind.LITERAL]] = _FOR_UNKNOWN_SPREAD
            elif step.node is None:  # a center, whose digits count from the first of the spread
                pair = self._scaling[self._steps[by_kind[Kind.COLUMN]].value]
                center, spread = (math.floor(math.log10(abs(number))) for number in pair)
                self._extra_digits[by_kind[Kind.LITERAL]] = max(center - spread, 0)
        self._steps.append(step)
        self._operands.append(operands)
        return len(self._steps) - 1

    def steps(self, digits: int) -> list[Step]:
        """Return the steps with their constants rounded."""
        steps = self._steps.copy()
        for at, step in enumerate(steps):
            if step.meaning is Kind.LITERAL and step.name not in ("True", "False"):
                value = rounded(float(step.value), digits + self._extra_digits.get(at, 0))
                steps[at] = step._replace(name=literal_text(value).removesuffix(".0"), value=value)
        return steps

    def least_digits(self, tables: list[Floats], digits: int, mean_shift: float) -> int:
        """Return the first count from ``digits`` up that leaves the ranking of each table alike.

        The scores of the first two must also stay close, so that one cut-off serves both.
        """
        if any(step.meaning is Kind.OWN for step in self._steps):
            return EXACT_DIGITS  # the user's own function may turn on any digit
        exact = [self._values(self._steps, table) for table in tables]

        def is_enough(count: int) -> bool:
            steps = self.steps(count)
            scores = [self._values(steps, table) for table in tables]
            shifts = [*map(_moved, exact[:2], scores), *map(_reordered, exact, scores)]
            return all(s.mean() <= mean_shift and s.max() <= _LARGEST_SHIFT for s in shifts)

        # One count can pass by luck, so the next must pass too.
        passed = False
        for count in range(digits, EXACT_DIGITS):
            passed, passed_before = is_enough(count), passed
            if passed and passed_before:
                return count - 1
        return EXACT_DIGITS

    def _values(self, steps: list[Step], features: Floats) -> Floats:
        values: dict[int, Any] = {}
        with np.errstate(all="ignore"):
            for at, (step, operands) in enumerate(zip(steps, self._operands, strict=True)):
                if isinstance(step.meaning, Operation):
                    values[at] = step.meaning(*map(values.pop, operands))
                elif step.meaning is Kind.COLUMN:
                    center, spread = (0, 1) if self._scaling is None else self._scaling[step.value]
                    values[at] = features[:, step.value] * spread + center
                else:
                    values[at] = np.float64(step.value)
        result = np.nan_to_num(np.full(len(features), values[len(steps) - 1], dtype=np.float64))
        return np.asarray(result.clip(-1e300, 1e300))


def _reordered(exact: Floats, rounded: Floats) -> Floats:
    """How far each row moves in the ranking."""
    return np.abs(_ranks(rounded, np.sort(rounded)) - _ranks(exact, np.sort(exact)))


def _moved(exact: Floats, rounded: Floats) -> Floats:
    """How far each score moves along the quantiles of the exact ones."""
    ordered = np.sort(exact)
    marks = np.unique(ordered[np.linspace(0, len(exact) - 1, 9).astype(np.intp)])
    span = marks[-1] - marks[0] or 4 * abs(marks[0]) or 1.0
    scale = np.r_[marks[0] - span, marks, marks[-1] + span], np.r_[-1, _ranks(marks, ordered), 2]
    return np.asarray(np.abs(np.interp(rounded, *scale) - np.interp(exact, *scale)))


def _ranks(scores: Floats, ordered: Floats) -> Floats:
    """The share of ``ordered`` below each score, with ties counted half."""
    return (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / 2 / len(ordered)
