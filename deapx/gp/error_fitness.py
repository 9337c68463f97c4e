"""Errors of regression as DEAP fitness functions."""

import functools
import math
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.gp.batch_fitness import BatchFitness, Values, training_table
from deapx.gp.kept_outputs import reads_outputs
from deapx.gp.residuals import fit_line, to_errors
from deapx.metrics.labels import checked_weights
from deapx.trees.evaluation import Trees
from deapx.trees.expressions import Expression
from deapx.trees.tracing import spelt_out

ERRORS = ("mse", "rmse", "sse", "nmse", "r2", "mae", "sae")
_ABSOLUTE = ("mae", "sae")
_LOSSES = {
    "squared": lambda value, y: (value - y) ** 2,
    "absolute": lambda value, y: abs(value - y),
    "value": lambda value, y: value,
    "square": lambda value, y: value * value,
    "product": lambda value, y: value * y,
}
# Sums of squares give a scaled error by subtraction. With less than this share left, too few of
# its digits are right, and the residuals are computed instead.
_LEAST_SHARE = 1e-6


class ErrorFitness(BatchFitness):
    """Maps a tree to ``(error,)`` on training rows. Register it as ``evaluate``.

    The error is summed as the tree is evaluated, as exactly as ``math.fsum`` would. A tree that
    gives inf or NaN on any row gets the worst value. The individuals' fitness must have the
    weight -1.0, or 1.0 for ``"r2"``: a run with the wrong sign is stopped.

    Parameters
    ----------
    pset
        The primitive set of the trees.
    X
        Finite numbers, with a column for each of ``pset``'s arguments. It is copied.
    y
        A finite target for each row.
    measure
        ``"mse"``, ``"rmse"`` or ``"sse"``: the mean squared error, its root, or the sum.
        ``"mae"`` or ``"sae"``: the mean or the sum of absolute errors. ``"nmse"``: the mean
        squared error over the variance of ``y``. ``"r2"``: 1 less that, so higher is better.
    scaled
        Whether to judge ``slope * output + intercept``, with the least-squares line of each tree.
        `scaling` returns that line.
    sample_weight
        How many rows each one counts as.
    n_jobs
        Threads that share a large batch; -1 is one for each core. Results do not depend on it.
    """

    __slots__ = ("_losses", "_measure", "_scaled", "_targets", "_total", "_tss", "_weights", "_y")

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        X: ArrayLike,
        y: ArrayLike,
        measure: str = "mse",
        scaled: bool = False,
        *,
        sample_weight: ArrayLike | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        check_choice("measure", measure, ERRORS)
        check_choice("scaled", scaled, (False, True))
        self._measure, self._scaled, self._y = measure, scaled, checked_targets(y)
        table, weighted = training_table(X, pset, len(self._y)), sample_weight is not None
        self._weights = checked_weights(sample_weight, len(table))
        self._total = float(self._weights.sum())
        centred = self._y - np.average(self._y, weights=self._weights)
        constant = not np.ptp(self._y[self._weights > 0])
        #: The total sum of squares.
        self._tss = 0.0 if constant else float(self._weights @ centred**2)
        if constant and measure in ("nmse", "r2"):
            raise ValueError(f"y is the same on every row, so {measure!r} has no value. Use 'mse'.")
        kinds = ["absolute" if measure in _ABSOLUTE else "squared"]
        kinds = ["value", "square", "product"] if scaled else kinds
        self._losses = tuple(_loss(kind, weighted) for kind in kinds)
        self._targets = np.array([centred if scaled else self._y, *[self._weights] * weighted])
        super().__init__(pset, table, n_jobs=n_jobs, stores_values=False)

    @property
    def better(self) -> str:
        """Whether "higher" or "lower" values are better."""
        return "higher" if self._measure == "r2" else "lower"

    @reads_outputs
    def case_errors(self, trees: Trees) -> Floats:
        """Return each tree's squared error on each row, or absolute error if the measure is one.

        The shape is (trees, rows). Weights play no part, and inf stands for NaN.
        """
        return self._errors(self._evaluator.recall(list(trees)))

    def scaling(self, tree: gp.PrimitiveTree) -> tuple[float, float]:
        """Return the slope and the intercept that turn a tree's outputs into its predictions."""
        if not self._scaled:
            return 1.0, 0.0
        return fit_line(self._evaluator.values([tree])[0], self._y, self._weights / self._total)

    def _errors(self, values: Floats) -> Floats:
        """Overwrite a (trees, rows) array of values with their errors."""
        shares = self._weights / self._total if self._scaled else self._weights[:0]
        to_errors(values, self._y, shares, self._measure in _ABSOLUTE)
        return values

    def _settings(self) -> str:
        return f"(scaled {self._measure})" if self._scaled else f"({self._measure})"

    def _score(self, trees: Trees) -> list[Values]:
        if self._scaled:
            sums = self._scaled_sums(trees)
        else:
            sums = self._evaluator.sums(trees, self._losses, self._targets).ravel()
        measure = self._measure
        whole = 1.0 if measure in ("sse", "sae") else self._total
        whole = self._tss if measure in ("nmse", "r2") else whole
        # In plain Python, since NumPy's calls would double the cost of a single tree.
        errors = [each / whole if each == each else math.inf for each in sums.tolist()]
        if measure == "r2":
            return [(1 - error,) for error in errors]
        return list(zip(map(math.sqrt, errors) if measure == "rmse" else errors))

    def _scaled_sums(self, trees: Trees) -> Floats:
        sums, again = np.empty(len(trees)), np.arange(len(trees))
        with np.errstate(all="ignore"):
            if self._measure not in _ABSOLUTE and not self._evaluator.interpreted:
                total, squares, products = self._evaluator.sums(
                    trees, self._losses, self._targets
                ).T
                spread = squares - total * (total / self._total)
                sums = self._tss - products * (products / spread)
                precise = (spread / squares) * (sums / self._tss) > _LEAST_SHARE
                again = np.flatnonzero(~(precise & (spread > 1e-250)) & ~np.isnan(squares))
            step, counted = max(2**19 // len(self._y), 1), self._weights > 0
            for start in range(0, len(again), step):
                part = again[start : start + step]
                values = self._evaluator.recall([trees[at] for at in part], forget=False)
                errors = self._errors(values)
                sums[part] = (np.where(counted, errors, 0) * self._weights).sum(axis=1)
        return sums


@functools.cache
def _loss(kind: str, weighted: bool) -> Expression:
    loss: Any = _LOSSES[kind]
    if not weighted:
        return spelt_out(loss, 2)
    return spelt_out(lambda value, y, weight: np.where(weight, weight * loss(value, y), 0), 3)


def checked_targets(y: ArrayLike) -> Floats:
    """Return ``y`` as a new array, if it has one finite number for each row."""
    try:
        targets = np.array(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold a number for each row: {error}.") from None
    if targets.ndim == 0 or targets.shape[1:] not in ((), (1,)) or not len(targets):
        raise ValueError(f"y has shape {targets.shape}. Give one column, with a target a row.")
    if not np.isfinite(targets).all():
        raise ValueError("y has missing (NaN) or infinite targets. Drop those rows.")
    return targets.ravel()
