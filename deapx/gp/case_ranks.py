"""AUC as an error on each row, for lexicase selection."""

import numpy as np

from deapx.arrays import Floats, Mask, Positions
from deapx.jit import kernel

_GROUP_VALUES = 2**20


def rank_errors(scores: Floats, positive: Mask, columns: Positions) -> Floats:
    """Overwrite each score with the share of the other class that it is ranked wrongly against.

    Ties count half, so the mean over either class is 1 - AUC. A tree with inf or NaN gets all 1.
    The results are then put in the order of ``columns``.
    """
    step = max(_GROUP_VALUES // scores.shape[1], 1)
    for start in range(0, len(scores), step):
        part = scores[start : start + step]
        spoilt = ~np.isfinite(part).all(axis=1)
        part[spoilt] = 0.0
        _misranked(part, part.argsort(axis=1), positive.astype(np.intp))
        part[spoilt] = 1.0
        part[:] = part.take(columns, axis=1)
    return scores


@kernel
def _misranked(scores: Floats, orders: Positions, labels: Positions) -> None:
    n_rows, positives = len(labels), labels.sum()
    shares = np.empty(2)
    for tree in range(len(scores)):
        values, order = scores[tree], orders[tree]
        start = below = tied = 0  # below and tied count positive rows
        for end in range(1, n_rows + 1):
            tied += labels[order[end - 1]]
            if end == n_rows or values[order[end]] != values[order[start]]:
                shares[0] = (below + tied / 2) / positives
                shares[1] = 1 - (start - below + (end - start - tied) / 2) / (n_rows - positives)
                for at in range(start, end):
                    values[order[at]] = shares[labels[order[at]]]
                start, below, tied = end, below + tied, 0
