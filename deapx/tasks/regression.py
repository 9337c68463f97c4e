"""Regression: one formula for a quantity."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from deapx.arrays import Floats, Positions
from deapx.tasks.metric import Metric, Outputs, Scorer
from deapx.tasks.task import Task

R2 = Metric("r2", "R\N{SUPERSCRIPT TWO}", scale="0 is as good as their mean, 1 is perfect")
RMSE = Metric("rmse", "RMSE", "lower")
MAE = Metric("mae", "MAE", "lower")


@dataclass(frozen=True)
class IdentityLink:
    """The formula's value is the prediction, or ``fallback`` on a row where it has none."""

    fallback: float = 0.0

    @property
    def labels(self) -> list[Any]:
        """The one formula is for no class."""
        return [None]

    def scores(self, values: Floats) -> Floats:
        """Return the values, kept finite."""
        if count := np.isnan(values).sum():
            warnings.warn(
                f"The formula is undefined on {count} of the rows, which lie outside the training "
                f"range. They get the training mean, {self.fallback:.6g}.",
                stacklevel=2,
            )
        return np.nan_to_num(values, nan=self.fallback)

    def predict(self, values: Floats) -> Floats:
        """Return a number for each row."""
        return self.scores(values)[:, 0]


def _rmse(targets: Floats, outputs: Outputs) -> Floats:
    # hypot keeps the squares of an evolved formula's huge values from overflowing.
    norms = np.hypot.reduce(outputs.scores[..., 0] - targets, axis=1, initial=0)
    return np.asarray(norms / np.sqrt(len(targets)))


def _r2(targets: Floats, outputs: Outputs) -> Floats:
    if not np.ptp(targets):  # there is no variance to explain
        return np.full(len(outputs.scores), np.nan)
    with np.errstate(over="ignore"):
        return np.asarray(1 - np.square(_rmse(targets, outputs) / targets.std()))


def _mae(targets: Floats, outputs: Outputs) -> Floats:
    return np.asarray(np.abs(outputs.predictions - targets).mean(axis=1))


class Regression(Task):
    """Targets and scores are in the same units, and the loss is half the squared error."""

    name = "regression"
    loss_name = "squared"
    metrics: ClassVar[dict[Metric, Scorer]] = {R2: _r2, RMSE: _rmse, MAE: _mae}
    overfit_metric = R2

    def encode(self, y: ArrayLike) -> tuple[None, Floats]:
        column = column_or_1d(y, warn=True)
        try:
            targets = np.array(column, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"y must hold a number for each row ({error}). For labels, use a classifier."
            ) from None
        if not (finite := np.isfinite(targets)).all():
            raise ValueError(
                f"y has missing (NaN) or infinite values, the first in row {finite.argmin()} "
                "(counting from 0). Drop those rows or correct them."
            )
        return None, targets

    def strata(self, targets: Floats) -> Positions:
        middle = np.median(targets)
        is_high = targets > middle if middle < targets.max() else targets > targets.min()
        return is_high.astype(np.intp)

    def responses(self, targets: Floats) -> list[Floats]:
        return [targets]

    def baseline(self, response: Floats, weights: Floats | None = None) -> float:
        return float(np.average(response, weights=weights))

    def expected(self, scores: Floats) -> Floats:
        return scores

    def loss(self, response: Floats, scores: Floats, weights: Floats | float = 1.0) -> float:
        return float((weights * np.square(scores - response)).sum() / 2)

    def derivatives(self, response: Floats, scores: Floats) -> tuple[Floats, Floats]:
        return scores - response, np.ones(len(scores))

    def outputs(self, model: Any, X: Any, classes: NDArray[Any] | None) -> Outputs:
        values = np.asarray(model.predict(X.copy()), dtype=np.float64).reshape(1, len(X))
        if np.isnan(values).any():
            raise ValueError("The model's predict gave NaN.")
        return Outputs(values[..., None], values)

    def copies(self, X: Any, y: Floats) -> Positions | None:
        # A repeated measurement has an outcome of its own, so it is a separate case.
        columns = [pd.DataFrame(X).reset_index(drop=True), pd.Series(y, name="")]
        return super().copies(pd.concat(columns, axis=1), y)


REGRESSION = Regression()
