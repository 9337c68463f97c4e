"""Classification: a formula for the second of two classes, or for each of more against the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, softmax

from deapx.arrays import Floats, Positions
from deapx.metrics import Calibration
from deapx.tasks.classes import encode_labels, positive_classes
from deapx.tasks.task import Task


@dataclass(frozen=True, eq=False)
class ClassLink:
    """Turns the values of formulas into log-odds, probabilities and labels.

    Attributes
    ----------
    classes
        The labels, in rising order.
    calibrations
        Each formula's map to log-odds. Without them, the values are log-odds already.
    """

    classes: NDArray[Any]
    calibrations: tuple[Calibration, ...] = ()

    @property
    def labels(self) -> list[Any]:
        """The class that each formula sets against the rest."""
        return list(self.classes.tolist()[positive_classes(len(self.classes)).start :])

    def scores(self, values: Floats) -> Floats:
        """Return the log-odds."""
        if not self.calibrations:
            return np.nan_to_num(values)
        pairs = zip(self.calibrations, values.T, strict=True)
        return np.column_stack([calibration.log_odds(column) for calibration, column in pairs])

    def probabilities(self, values: Floats) -> Floats:
        """Return the probability of each class, as a (rows, classes) array."""
        is_binary = values.shape[1] == 1
        if not self.calibrations:
            odds = self.scores(values)
            shares = expit(np.hstack((-odds, odds))) if is_binary else softmax(log_expit(odds), 1)
            return np.asarray(shares)
        pairs = zip(self.calibrations, values.T, strict=True)
        shares = np.column_stack([calibration.probabilities(row) for calibration, row in pairs])
        if is_binary:
            return np.hstack((1 - shares, shares))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, values: Floats) -> NDArray[Any]:
        """Return the most probable label for each row."""
        return np.asarray(self.classes[self.probabilities(values).argmax(axis=1)])


class Classification(Task):
    """Targets are positions among the classes, scores are log-odds, and the loss is logistic.

    A response is 0 or 1, or else a probability.
    """

    name = "classification"

    def encode(self, y: ArrayLike) -> tuple[NDArray[Any], Positions]:
        return encode_labels(y)

    def strata(self, targets: Positions) -> Positions:
        return targets

    def responses(self, targets: Positions) -> list[Floats]:
        return [1.0 * (targets == positive) for positive in positive_classes(targets.max() + 1)]

    def baseline(self, response: Floats) -> float:
        share = response.mean()
        return float(np.log(share / (1 - share)))

    def expected(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores))

    def loss(self, response: Floats, scores: Floats) -> float:
        return float((np.logaddexp(0, scores) - response * scores).sum())

    def derivatives(self, response: Floats, scores: Floats) -> tuple[Floats, Floats]:
        probabilities = expit(scores)
        return probabilities - response, np.maximum(probabilities * (1 - probabilities), 1e-6)


CLASSIFICATION = Classification()
