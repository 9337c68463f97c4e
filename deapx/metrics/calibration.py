"""Probabilities that keep the ranking of the scores and cross one half at the threshold."""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats
from deapx.metrics.labels import Tally, tally
from deapx.metrics.threshold import best_threshold
from deapx.summaries import few_quantiles, rounded_apart

_LEAST_MARGIN = 1e-6  # log-odds next to the threshold
_LEAST_SLOPE = 0.02  # a slope of 0 would tie different scores
_SOFT_LIMIT = 8.0  # log-odds grow slowly past this, since floats are sparse near probability 1
_CERTAIN = 30.0  # log-odds
_TOWARDS_ZERO = (0.3, 0.1, 1e-2, 1e-3, 1e-5, 1e-8)
_CLOSE_ENOUGH = 0.01  # in probability
# Scores this many floats apart differ by rounding alone, or else belong to one tight cluster.
_NOISE, _CLUSTER, _MOST_CLUSTERS = 16, 2**32, 8
#: `calibrated_log_odds` in words.
BETWEEN_KNOTS = """\
Between these points z is linear in u = sign(v) * (1022 + e + |v| / 2^e), a scale like the
logarithm's, where e = floor(log2 |v|), and u is 0 at 0. Beyond the first or last point, z goes on
by 0.1 * ln(1 + d / w), where d is the distance in u, and w is the points' span in u, at most 1.
z is at most 0 up to the cut-off, and at least 0.000001 above it."""


@dataclass(frozen=True)
class Calibration:
    """A rising map from scores to log-odds, as made by :func:`fit_calibration`.

    Attributes
    ----------
    threshold : float
        Log-odds are above 0, and probabilities above 0.5, exactly where the score is above this.
    median : float
        The rounded training score that stands in for NaN.
    knots, knot_log_odds : tuple of float
        Rising scores, and the log-odds at each. Model files hold these, so they are the threshold
        and a few rounded quantiles, never the training scores.
    """

    threshold: float
    median: float
    knots: tuple[float, ...]
    knot_log_odds: tuple[float, ...]

    def log_odds(self, scores: ArrayLike) -> Floats:
        """Return the finite log-odds of the positive class, in the shape of ``scores``."""
        return calibrated_log_odds(scores, **vars(self))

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
    """
    counts = tally(y_true, y_score, sample_weight)
    threshold = best_threshold(counts, criterion)
    scores, odds = _training_log_odds(counts, threshold)
    ranks = (counts.positives + counts.negatives).cumsum()
    quantiles = few_quantiles(counts.scores, ranks)
    knots = _knots(rounded_apart(quantiles), threshold, scores, odds)
    middle = counts.scores[ranks.searchsorted(ranks[-1] / 2)]
    around = np.union1d(quantiles, middle)
    median = float(rounded_apart(around)[around.searchsorted(middle)])
    knot_odds = _interpolate(knots, scores, odds)
    return Calibration(threshold, median, tuple(knots.tolist()), tuple(knot_odds.tolist()))


def certain_calibration(positive: bool) -> Calibration:
    """Return the map that gives one answer for every score."""
    sign = 1.0 if positive else -1.0
    return Calibration(-sign * sys.float_info.max, 0.0, (0.0,), (sign * _CERTAIN,))


def _knots(quantiles: Floats, threshold: float, scores: Floats, odds: Floats) -> Floats:
    """Return the quantiles, plus round knots wherever they miss the fitted curve."""
    knots = np.union1d(quantiles, _edges(threshold))

    def mapped(values: Floats) -> Floats:
        return _logistic(_interpolate(values, knots, _interpolate(knots, scores, odds)))

    # Interpolation is by position among the floats, most of which lie near 0: add knots there.
    if quantiles[0] <= 0 <= quantiles[-1]:
        nearest = [*quantiles[quantiles < 0][-1:], *quantiles[quantiles > 0][:1]]
        small = np.array([float(f"{n * share:.1g}") for n in nearest for share in _TOWARDS_ZERO])
        wanted = _logistic(_interpolate(small, scores, odds))
        while (errors := np.abs(mapped(small) - wanted)).max(initial=0) > _CLOSE_ENOUGH:
            knots = np.union1d(knots, small[errors.argmax()])
    # The scores of a tight cluster far from any knot would get one probability.
    gaps = np.diff(_positions(scores))
    clusters = np.append(0, gaps > _CLUSTER).cumsum()
    merged = (np.diff(mapped(scores)) < 1e-15) & (gaps > _NOISE) & (gaps <= _CLUSTER)
    for cluster in np.unique(clusters[1:][merged])[:_MOST_CLUSTERS]:
        knots = np.union1d(knots, rounded_apart(scores[clusters == cluster][[0, -1]]))
    return knots


def _edges(threshold: float) -> list[float]:
    """The threshold and the next float, between which the log-odds jump."""
    return [edge for edge in (threshold, math.nextafter(threshold, math.inf)) if edge < math.inf]


def _training_log_odds(counts: Tally, threshold: float) -> tuple[Floats, Floats]:
    """Return the distinct scores, with the threshold and the next float, and their log-odds."""
    scores = np.union1d(counts.scores, _edges(threshold))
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
    # Add half a right row and half a wrong one, so that no probability reaches 0 or 1.
    correct = (correct * rows.sum() + rows / 2) / (rows.sum() + 1)
    margin, slope = _LEAST_MARGIN, _LEAST_SLOPE
    # Newton's method, from where the Hessian is largest, so that it does not overshoot.
    for _ in range(25 if rows.any() else 0):
        odds = margin + slope * distance
        fitted = _logistic(odds)
        weight = rows * fitted * (1 - fitted)
        target = weight * odds + correct - rows * fitted
        moment = weight * distance
        # A weak ridge penalty on (slope - 1) keeps the fit defined if all distances are equal.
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


def calibrated_log_odds(
    scores: ArrayLike,
    threshold: float,
    median: float,
    knots: tuple[float, ...],
    knot_log_odds: tuple[float, ...],
) -> Floats:
    """Return log-odds that rise with the scores, and are above 0 exactly above the threshold."""
    given = np.asarray(scores, dtype=np.float64)
    filled = np.where(np.isnan(given), median, given).ravel()
    odds = _interpolate(filled, np.array(knots), np.array(knot_log_odds))
    odds = np.where(filled > threshold, odds.clip(min=1e-6), odds.clip(max=0))
    return odds.reshape(given.shape)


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
        result[outside] += sign * 0.1 * np.log1p(beyond / unit)
    return np.asarray(result)


def _positions(scores: Floats) -> NDArray[np.uint64]:
    """Number the floats in rising order, with one number for both zeros."""
    magnitude = np.abs(scores).view(np.uint64)
    zero = np.uint64(2**63)
    return np.where(scores < 0, zero - magnitude, zero + magnitude)


#: Exported models hold the source of these, so they use NumPy and each other alone.
STANDALONE_FUNCTIONS = (_positions, _interpolate, calibrated_log_odds)


def _normal_scores(shares: Floats) -> Floats:
    """Approximate the normal quantiles by those of Tukey's lambda distribution."""
    return np.asarray(4.91 * (shares**0.14 - (1 - shares) ** 0.14))


def _logistic(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-odds)))
