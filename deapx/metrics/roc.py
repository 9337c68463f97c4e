"""The area under the ROC curve, and its confidence interval."""

import math
from numbers import Real
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Ints
from deapx.metrics.labels import labelled_scores, smaller_class_first, tally, weighted_scores
from deapx.metrics.pair_counts import auc_rows
from deapx.metrics.weighted import measure_rows


class AUCInterval(NamedTuple):
    """An AUC, the ends of its confidence interval, and its standard error."""

    auc: float
    low: float
    high: float
    standard_error: float


def auc(y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Return the exact area under the ROC curve.

    This is the share of (positive, negative) pairs in which the positive row has the higher
    score, with a tie counting half.

    Parameters
    ----------
    y_true : array-like of shape (rows,)
        Labels of two classes. The greater label is the positive class.
    y_score : array-like of shape (rows,)
        Finite scores, compared as float64.
    sample_weight : array-like of shape (rows,), optional
        How many rows each one counts as.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.875
    """
    if sample_weight is not None:
        positive, scores, weights = weighted_scores(y_true, y_score, sample_weight)
        return float(measure_rows("auc", scores[None], positive, weights)[0])
    positive, scores = labelled_scores(y_true, y_score)
    order, n_first, first_is_positive = smaller_class_first(positive)
    return float(auc_rows(scores[order][None], n_first, first_is_positive)[0])


def auc_interval(y_true: ArrayLike, y_score: ArrayLike, *, confidence: float = 0.95) -> AUCInterval:
    """Return the AUC with the interval of DeLong, DeLong and Clarke-Pearson (1988).

    Parameters
    ----------
    y_true, y_score : array-like of shape (rows,)
        As for :func:`auc`. Use rows that the model was not fitted on.
    confidence : float
        The level of the two-sided interval, between 0 and 1.

    Returns
    -------
    AUCInterval
        The AUC plus and minus a multiple of its standard error, cut to [0, 1]. A class of one
        row has no variance to estimate: the interval is then [0, 1], and the standard error
        is 0.5, the most that it can be.
    """
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1 (0.95 is 95%), not {confidence!r}.")
    _, positives, negatives = tally(y_true, y_score)
    n_positive, n_negative = int(positives.sum()), int(negatives.sum())
    # Twice the pairs that one row at each score gets right, so that ties stay whole.
    positive_wins = 2 * negatives.cumsum() - negatives
    negative_wins = 2 * (n_positive - positives.cumsum()) + positives
    area = int(positives @ positive_wins) / (2 * n_positive * n_negative)
    if min(n_positive, n_negative) == 1:
        return AUCInterval(area, 0.0, 1.0, 0.5)
    error = math.sqrt(
        _variance_of_mean(positive_wins / (2 * n_negative) - area, positives)
        + _variance_of_mean(negative_wins / (2 * n_positive) - area, negatives)
    )
    margin = -NormalDist().inv_cdf((1 - float(confidence)) / 2) * error
    return AUCInterval(area, max(area - margin, 0.0), min(area + margin, 1.0), error)


def _variance_of_mean(deviations: NDArray[np.floating], counts: Ints) -> float:
    rows = int(counts.sum())
    return float((counts * deviations**2).sum()) / (rows * (rows - 1))
