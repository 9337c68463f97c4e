"""Measures of many rows of scores at once, on samples that have weights."""

import numpy as np

from deapx.arrays import Floats, Mask, Positions
from deapx.jit import kernel

_BY_RANK = ("auc", "average_precision", "balanced_accuracy")
MEASURES = (*_BY_RANK, "log_loss")
# The most that one sample can lose: probabilities stop short of 0 by the floats' precision.
_WORST_LOSS = -float(np.log(np.finfo(np.float64).eps))


def measure_rows(measure: str, scores: Floats, positive: Mask, weights: Floats) -> Floats:
    """Return one of `MEASURES` for each row of ``scores``, such that higher is better.

    Balanced accuracy is that of the best threshold. Log loss reads the scores as log-odds, and is
    negated. A row with inf or NaN gets the worst value. Weights must be above 0.
    """
    finite = np.isfinite(scores).all(axis=1)
    if measure == "log_loss":
        with np.errstate(invalid="ignore"):
            losses = np.logaddexp(0, np.where(positive, -scores, scores)).clip(max=_WORST_LOSS)
        return -np.where(finite, (losses * weights).sum(axis=1) / weights.sum(), _WORST_LOSS)
    scores, results = np.ascontiguousarray(scores), np.empty((len(scores), len(_BY_RANK)))
    _sweep(scores, scores.argsort(axis=1), weights * positive, weights * ~positive, results)
    return np.where(finite, results[:, _BY_RANK.index(measure)], 0.0)


@kernel
def _sweep(
    scores: Floats, order: Positions, positives: Floats, negatives: Floats, out: Floats
) -> None:
    """Lower the threshold past each distinct score, and write the measures of `_BY_RANK`."""
    for row in range(len(scores)):
        found = alarms = tied_found = tied_alarms = area = precision = 0.0
        for rank in range(scores.shape[1] - 1, -1, -1):
            sample = order[row, rank]
            tied_found += positives[sample]
            tied_alarms += negatives[sample]
            if rank == 0 or scores[row, order[row, rank - 1]] != scores[row, sample]:
                area += tied_alarms * (found + tied_found / 2)
                found += tied_found
                alarms += tied_alarms
                precision += tied_found * found / (found + alarms)
                tied_found = tied_alarms = 0.0
        # The best threshold needs both totals, so it takes a second pass.
        hits = misses = gap = 0.0
        for rank in range(scores.shape[1] - 1, 0, -1):
            sample = order[row, rank]
            hits += positives[sample]
            misses += negatives[sample]
            if scores[row, order[row, rank - 1]] != scores[row, sample]:
                gap = max(gap, hits * alarms - misses * found)
        out[row, 0] = area / (found * alarms)
        out[row, 1] = precision / found
        out[row, 2] = (1 + gap / (found * alarms)) / 2
