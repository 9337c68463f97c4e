"""AUC as an error on each row, for lexicase selection."""

import numpy as np

from deapx.arrays import Floats, Mask, Positions
from deapx.jit import kernel

_GROUP_VALUES = 2**15


def rank_errors(scores: Floats, positive: Mask, order: Positions) -> Floats:
    """Overwrite each score with the share of the other class that it is ranked wrongly against.

    Ties count half, so the mean over either class is 1 - AUC. A tree with inf or NaN gets all 1.
    Each result goes to the column that ``order`` gives for its score's.
    """
    step, labels = max(_GROUP_VALUES // scores.shape[1], 1), positive.astype(np.intp)
    last_bits = (1 << scores.shape[1].bit_length()) - 1
    for start in range(0, len(scores), step):
        part = scores[start : start + step]
        # Sorting the scores with their positions as their last bits is quicker than argsort.
        keys = _keys(part, last_bits)
        keys.view(np.float64).sort()
        keys &= last_bits
        for tree in _misranked(part, keys, labels, order):  # where those bits decide the order
            _misranked(part[tree, None], part[tree, None].argsort(), labels, order)
    return scores


@kernel
def _keys(scores: Floats, last_bits: int) -> Positions:
    keys = np.empty(scores.shape, np.int64)
    for tree in range(len(scores)):
        values, bits = scores[tree], scores[tree].view(np.int64)
        for at in range(len(bits)):
            keys[tree, at] = (bits[at] & ~last_bits if np.isfinite(values[at]) else 0) | at
    return keys


@kernel
def _misranked(scores: Floats, orders: Positions, labels: Positions, to: Positions) -> Positions:
    """Do `rank_errors` on the trees whose scores rise in their ``orders``. Return the others."""
    n_rows, positives = len(labels), labels.sum()
    per_row = np.array([0.5 / positives, 0.5 / (n_rows - positives)])
    values, unsorted = np.empty(n_rows), np.zeros(len(scores), np.bool_)
    # Before each place in the order, the positive rows; and from it on, the negative ones.
    wrong, starts = np.zeros((n_rows + 1, 2), np.intp), np.empty(n_rows, np.uint64)
    wrong[0, 1] = n_rows - positives
    for tree in range(len(scores)):
        row, order, spoilt = scores[tree], orders[tree].view(np.uint64), 0
        for at in range(n_rows):
            spoilt += not np.isfinite(row[at])
        if spoilt:
            row[:] = 1.0
            continue
        previous, start, below, falls = -np.inf, 0, 0, 0
        for at in range(n_rows):
            value = values[at] = row[order[at]]
            start = at if value != previous else start
            falls, below, previous = falls + (value < previous), below + labels[order[at]], value
            starts[at] = start
            wrong[at + 1, 0], wrong[at + 1, 1] = below, n_rows - positives - (at + 1 - below)
        unsorted[tree] = falls > 0
        end, previous = np.uint64(0), np.inf
        for back in range(0 if falls else n_rows):
            place = np.uint64(n_rows - 1 - back)
            end = place + np.uint64(1) if values[place] != previous else end
            label, previous = np.uint64(labels[order[place]]), values[place]
            # Counting at both ends of a run of ties makes each count half.
            both = wrong[starts[place], label] + wrong[end, label]
            row[np.uint64(to[order[place]])] = both * per_row[label]
    return np.flatnonzero(unsorted)
