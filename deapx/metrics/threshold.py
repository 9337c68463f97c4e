"""The cut-off that turns scores into classes."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from deapx.checks import check_choice
from deapx.metrics.labels import Tally, tally

CRITERIA = ("accuracy", "balanced_accuracy")


def fit_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    criterion: str = "accuracy",
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the best cut-off for the rule "positive where ``score > threshold``".

    Parameters
    ----------
    y_true, y_score : array-like of shape (rows,)
        Training labels and scores, as for :func:`auc`.
    criterion : {"accuracy", "balanced_accuracy"}
        What to maximise. Of equally good cut-offs, the best by the other criterion is taken,
        and of those the middle one.
    sample_weight : array-like of shape (rows,), optional
        How many rows each one counts as.

    Returns
    -------
    float
        A finite number midway between two neighbouring scores. If one class for every row is
        best, it is the highest score, or the float just below the lowest. So a score of
        ``-sys.float_info.max`` is always called negative.
    """
    return best_threshold(tally(y_true, y_score, sample_weight), criterion)


def best_threshold(counts: Tally, criterion: str) -> float:
    """Return what :func:`fit_threshold` does, from a tally."""
    check_choice("criterion", criterion, CRITERIA)
    scores, positives, negatives = counts
    # Cut k calls the k lowest scores negative. With whole weights or none, ties of merit are exact.
    missed = np.append(0, positives.cumsum())
    rejected = np.append(0, negatives.cumsum())
    merits = [rejected - missed, rejected * missed[-1] - missed * rejected[-1]]
    # No finite threshold lies below the lowest float.
    cuts = np.arange(int(scores[0] == -sys.float_info.max), len(missed))
    for merit in merits if criterion == "accuracy" else reversed(merits):
        cuts = cuts[merit[cuts] == merit[cuts].max()]
    cut = cuts[len(cuts) // 2]
    if cut == 0:
        return math.nextafter(scores[0], -math.inf)
    if cut == len(scores):
        return float(scores[-1])
    below, above = float(scores[cut - 1]), float(scores[cut])
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below
