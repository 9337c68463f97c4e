"""AUC as an error on each row, for lexicase selection."""

import numpy as np

from deapx.arrays import Floats, Mask, Positions
from deapx.jit import kernel

_GROUP_VALUES = 2**15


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
        _misranked(part, _orders(part), positive.astype(np.intp))
        part[spoilt] = 1.0
        part[:] = part.take(columns, axis=1)
    return scores


def _orders(scores: Floats) -> Positions:
    """``argsort`` each row, sooner: sort the scores with their positions as their last bits."""
    last_bits = (1 << scores.shape[1].bit_length()) - 1
    orders: Positions = scores.view(np.int64) & ~last_bits
    orders |= np.arange(scores.shape[1])
    orders.view(np.float64).sort()
    orders &= last_bits
    close = _unsorted(scores, orders)  # where scores differ in those bits alone
    orders[close] = scores[close].argsort(axis=1)
    return orders


@kernel
def _unsorted(scores: Floats, orders: Positions) -> Mask:
    found = np.zeros(len(scores), np.bool_)
    for tree in range(len(scores)):
        for at in range(1, scores.shape[1]):
            if scores[tree, orders[tree, at - 1]] > scores[tree, orders[tree, at]]:
                found[tree] = True
    return found


@kernel
def _misranked(scores: Floats, orders: Positions, labels: Positions) -> None:
    n_rows, positives = len(labels), labels.sum()
    negatives = n_rows - positives
    shares, per_positive, per_negative = np.empty(2), 1 / positives, 1 / negatives
    for tree in range(len(scores)):
        values, order = scores[tree], orders[tree]
        start = below = tied = 0  # below and tied count positive rows
        for end in range(1, n_rows + 1):
            tied += labels[order[end - 1]]
            if end == n_rows or values[order[end]] != values[order[start]]:
                shares[0] = (below + tied / 2) * per_positive
                shares[1] = (negatives - start + below - (end - start - tied) / 2) * per_negative
                for at in range(start, end):
                    values[order[at]] = shares[labels[order[at]]]
                start, below, tied = end, below + tied, 0
