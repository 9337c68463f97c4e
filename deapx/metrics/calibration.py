"""Probabilities that keep the ranking of the scores and cross one half at the threshold."""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats
from deapx.metrics.labels import Tally, tally
from deapx.metrics.threshold import best_threshold

_QUANTILES = np.linspace(0, 1, 33)
_LEAST_MARGIN = 1e-6  # log-odds next to the threshold
_LEAST_SLOPE = 0.02  # a flat side would lose the ranking
_SOFT_LIMIT = 8.0  # log-odds grow slowly past this, since floats are sparse near probability 1
_TAIL_GROWTH = 0.1
_CERTAIN = 30.0  # log-odds
_EXTRA_KNOTS = 512  # a round, for scores that interpolation cannot tell apart
_ROUNDS = 4


@dataclass(frozen=True)
class Calibration:
    """A rising map from scores to log-odds, as made by :func:`fit_calibration`.

    Attributes
    ----------
    threshold : float
        Log-odds are above 0, and probabilities above 0.5, exactly where the score is above this.
    median : float
        The training score that stands in for NaN.
    knots, knot_log_odds : tuple of float
        Rising scores, and the log-odds at each.
    """

    threshold: float
    median: float
    knots: tuple[float, ...]
    knot_log_odds: tuple[float, ...]

    def log_odds(self, scores: ArrayLike) -> Floats:
        """Return the finite log-odds of the positive class, in the shape of ``scores``."""
        given = np.asarray(scores, dtype=np.float64)
        filled = np.where(np.isnan(given), self.median, given).ravel()
        odds = _interpolate(filled, np.array(self.knots), np.array(self.knot_log_odds))
        odds = np.where(filled > self.threshold, odds.clip(min=_LEAST_MARGIN), odds.clip(max=0))
        return odds.reshape(given.shape)

    def probabilities(self, scores: ArrayLike) -> Floats:
        """Return the probability of the positive class, which is never 0 or 1."""
        return _logistic(self.log_odds(scores))

    def tempered(self, factor: float) -> "Calibration":
        """Return the same map with its log-odds multiplied by a ``factor`` above 0."""
        return replace(self, knot_log_odds=tuple(factor * odds for odds in self.knot_log_odds))


def fit_calibration(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    criterion: str = "accuracy",
    sample_weight: ArrayLike | None = None,
) -> Calibration:
    """Fit a threshold, and a map from scores to probabilities that agrees with it.

    Scores are replaced by the normal scores of their ranks, so their scale and tails do not
    matter. A rising logistic curve is then fitted on each side of the threshold.

    Parameters
    ----------
    y_true, y_score : array-like of shape (rows,)
        Training labels and scores, as for :func:`auc`.
    criterion : {"accuracy", "balanced_accuracy"}
        As for :func:`fit_threshold`. Probability 0.5 sits at the threshold, so with unequal
        classes ``"balanced_accuracy"`` overstates the rarer one.
    sample_weight : array-like of shape (rows,), optional
        How many rows each one counts as.

    Returns
    -------
    Calibration
    """
    counts = tally(y_true, y_score, sample_weight)
    threshold = best_threshold(counts, criterion)
    scores, odds = _training_log_odds(counts, threshold)
    ranks = (counts.positives + counts.negatives).cumsum()
    quantiles = counts.scores[ranks.searchsorted(_QUANTILES * ranks[-1])]
    is_knot = np.zeros(len(scores), dtype=bool)
    is_knot[scores.searchsorted(quantiles)] = True
    cut = scores.searchsorted(threshold)
    is_knot[max(cut - 1, 0) : cut + 3] = True
    for _ in range(_ROUNDS):
        mapped = _logistic(_interpolate(scores, scores[is_knot], odds[is_knot]))
        merged = np.flatnonzero(np.diff(mapped) < 1e-14)
        if not len(merged):
            break
        merged = merged[:: math.ceil(2 * len(merged) / _EXTRA_KNOTS)]
        is_knot[merged] = is_knot[merged + 1] = True
    median = float(quantiles[len(quantiles) // 2])
    return Calibration(
        threshold, median, tuple(scores[is_knot].tolist()), tuple(odds[is_knot].tolist())
    )


def certain_calibration(positive: bool) -> Calibration:
    """Return the map that gives one answer for every score."""
    sign = 1.0 if positive else -1.0
    return Calibration(-sign * sys.float_info.max, 0.0, (0.0,), (sign * _CERTAIN,))


def _training_log_odds(counts: Tally, threshold: float) -> tuple[Floats, Floats]:
    """Return the distinct scores, with the threshold and the next float, and their log-odds."""
    edges = [edge for edge in (threshold, math.nextafter(threshold, math.inf)) if edge < math.inf]
    scores = np.union1d(counts.scores, edges)
    seen = scores.searchsorted(counts.scores)
    rows, positives = np.zeros((2, len(scores)))
    rows[seen], positives[seen] = counts.positives + counts.negatives, counts.positives
    total, prior = rows.sum(), positives.sum() / rows.sum()
    cut = int(scores.searchsorted(threshold, side="right"))
    if len(seen) == 1:
        odds = np.where(scores > threshold, _LEAST_MARGIN, -_LEAST_MARGIN)
        odds[seen] = math.log(prior / (1 - prior))
        return scores, odds
    ranks = np.append(rows.cumsum() - rows / 2, rows[:cut].sum())
    normal = _normal_scores((ranks + 0.5) / (total + 1))
    distance = np.abs(normal[:-1] - normal[-1])
    below = _fit_side(distance[:cut], rows[:cut], (rows - positives)[:cut])
    above = _fit_side(distance[cut:], rows[cut:], positives[cut:])
    return scores, np.concatenate((-below, above))


def _fit_side(distance: Floats, rows: Floats, correct: Floats) -> Floats:
    """Fit the log-odds of being right as ``margin + slope * distance``, with both positive."""
    # Half a right row and half a wrong one keep a small or flawless side from certainty.
    correct = (correct * rows.sum() + rows / 2) / (rows.sum() + 1)
    margin, slope = _LEAST_MARGIN, _LEAST_SLOPE
    # Newton's method, from the point of greatest curvature so that it does not overshoot.
    for _ in range(25 if rows.any() else 0):
        odds = margin + slope * distance
        fitted = _logistic(odds)
        weight = rows * fitted * (1 - fitted)
        target = weight * odds + correct - rows * fitted
        moment = weight * distance
        # A weak pull of the slope towards 1 settles a side that has only one distinct score.
        w, wx, wxx = weight.sum(), moment.sum(), (moment * distance).sum() + 0.25
        t, tx = target.sum(), (target * distance).sum() + 0.25
        previous = margin, slope
        slope = max((w * tx - wx * t) / (w * wxx - wx * wx), _LEAST_SLOPE)
        margin = (t - slope * wx) / w
        if margin < _LEAST_MARGIN:
            margin, slope = _LEAST_MARGIN, max(tx / wxx, _LEAST_SLOPE)
        if math.dist(previous, (margin, slope)) < 1e-3:
            break
    odds = margin + slope * distance
    return np.minimum(odds, _SOFT_LIMIT + np.log1p(np.maximum(odds - _SOFT_LIMIT, 0)))


def _interpolate(scores: Floats, knots: Floats, values: Floats) -> Floats:
    """Interpolate by position among the floats, which suits any scale and cannot overflow."""
    at, knots_at = _positions(scores), _positions(knots)
    inside = at.clip(knots_at[0], knots_at[-1])
    left = knots_at.searchsorted(inside, side="right") - 1
    slopes = np.append(np.diff(values) / np.diff(knots_at), 0)
    ceilings = np.append(values[1:], values[-1])
    result = np.minimum(values[left] + slopes[left] * (inside - knots_at[left]), ceilings[left])
    # The tails' unit is the span of the knots, or one doubling of the score if that is less.
    unit = float(np.clip(knots_at[-1] - knots_at[0], 1, 2**52))
    for outside, sign in ((at > inside, 1), (at < inside, -1)):
        beyond = np.maximum(at[outside], inside[outside]) - np.minimum(at[outside], inside[outside])
        result[outside] += sign * _TAIL_GROWTH * np.log1p(beyond / unit)
    return np.asarray(result)


def _positions(scores: Floats) -> NDArray[np.uint64]:
    """Number the floats in rising order, with one number for both zeros."""
    magnitude = np.abs(scores).view(np.uint64)
    zero = np.uint64(2**63)
    return np.where(scores < 0, zero - magnitude, zero + magnitude)


def _normal_scores(shares: Floats) -> Floats:
    """Approximate the normal quantiles by those of Tukey's lambda distribution."""
    return np.asarray(4.91 * (shares**0.14 - (1 - shares) ** 0.14))


def _logistic(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-odds)))
