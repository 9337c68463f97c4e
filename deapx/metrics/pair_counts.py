"""The compiled AUC: an exact count of ordered pairs, without sorting.

The smaller class ("few") is dealt into buckets by a map that never reverses an order. A score
of the other class ("many") beats everything in lower buckets, and meets its own bucket in one
vector comparison. A bucket too crowded for that becomes a smaller task of the same kind.

Such a task spreads its buckets evenly over the floats between its extremes, which settles at
least 5 of a float's 64 bits. So the depth is bounded, and the time is linear for any scores.

Counts are in half pairs: 2 where the score of "many" is the higher, and 1 for a tie.
"""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.jit import inline, kernel

Indices = NDArray[np.uint32]

WINDOW = 8  # scores in one vector comparison
SAMPLE = 2 * WINDOW
DIRECT = 40  # with a class this small, comparing every pair is quicker than buckets
BUCKETS_PER_SCORE = 3  # at most; the power-of-two width leaves at least half as many
MOST_SAMPLES = 10**9  # keeps indices within 32 bits and counts within 63
OCTAVE = 1 << 52  # floats from one power of two to the next


def _window_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, start, score = arguments
    data = context.make_array(signature.args[0])(context, builder, array).data
    vector = ir.VectorType(ir.DoubleType(), WINDOW)
    window = builder.load(builder.bitcast(builder.gep(data, [start]), vector.as_pointer()), align=8)
    scores = ir.Constant(vector, ir.Undefined)
    for lane in range(WINDOW):
        scores = builder.insert_element(scores, score, ir.IntType(32)(lane))
    lanes = ir.Constant(ir.VectorType(ir.IntType(32), 2 * WINDOW), list(range(2 * WINDOW)))
    below, up_to = (builder.fcmp_ordered(test, window, scores) for test in ("<", "<="))
    mask = builder.bitcast(builder.shuffle_vector(below, up_to, lanes), ir.IntType(2 * WINDOW))
    return builder.ctpop(builder.zext(mask, ir.IntType(64)))


@intrinsic  # type: ignore[untyped-decorator]
def _window_instructions(typing_context: Any, array: Any, start: Any, score: Any) -> Any:
    """LLVM does not vectorise so short a loop by itself. It lowers this for any processor."""
    return types.int64(array, types.int64, types.float64), _window_code


def _count_window(array: Floats, start: Any, score: float) -> Any:
    """Count the half pairs that ``score`` wins against ``array[start : start + WINDOW]``."""
    window = array[start : start + WINDOW]  # this body runs only under NUMBA_DISABLE_JIT
    return int((window < score).sum() + (window <= score).sum())


@overload(_count_window, inline="always")  # type: ignore[untyped-decorator]
def _compiled_count_window(array: Floats, start: Any, score: float) -> Any:
    def count(array: Floats, start: Any, score: float) -> Any:
        return _window_instructions(array, start, score)

    return count


@inline
def _key(score: float, centre: float, scale: float) -> int:
    """Map a score to an integer: linear within ``scale`` of ``centre``, logarithmic beyond."""
    size = np.float64(abs(score - centre) + scale).view(np.int64) - np.float64(scale).view(np.int64)
    return -size if score < centre else size  # type: ignore[return-value]


@kernel
def _count_directly(few: Floats, many: Floats) -> int:
    total = 0
    for i in range(len(few)):
        score = few[i]
        for j in range(len(many)):
            total += (many[j] > score) + (many[j] >= score)
    return total


@kernel
def _guess_shape(few: Floats, sample: Floats) -> tuple[float, float, int]:
    """Return a centre, a scale and the largest key worth a bucket. They affect only speed."""
    for i in range(SAMPLE):
        sample[i] = few[(2 * i + 1) * len(few) // (2 * SAMPLE)]
    least = most = sample[0]
    lower = centre = upper = -np.inf
    for i in range(SAMPLE):
        score = sample[i]
        rank = _count_window(sample, 0, score) + _count_window(sample, WINDOW, score)
        least, most = min(least, score), max(most, score)
        lower = max(lower, score if rank <= SAMPLE - 6 else -np.inf)
        centre = max(centre, score if rank <= SAMPLE + 3 else -np.inf)
        upper = max(upper, score if rank <= SAMPLE + 9 else -np.inf)
    lower = max(lower, least)
    # Products and ratios spread over many magnitudes, and so crowd around zero.
    near, far = min(abs(lower), abs(upper)), max(abs(lower), abs(upper))
    if lower < centre < upper and 8 * near < far:
        centre = 0.0
    nearest = np.inf
    for i in range(SAMPLE):
        distance = abs(sample[i] - centre)
        nearest = min(nearest, distance if distance > 0 else np.inf)
    scale = min(nearest, 1e300) if most > least else 0.125
    reach = max(_key(most, centre, scale), -_key(least, centre, scale))
    return centre, scale, min(reach, 2040 * OCTAVE) + 5 * OCTAVE


@kernel
def _assign_buckets(
    scores: Floats, buckets: Indices, centre: float, scale: float, low: int, high: int, shift: int
) -> None:
    for i in range(len(scores)):
        score = scores[i]
        key = min(max(_key(score, centre, scale), low), high)
        # The centre has a bucket to itself, since a dominant value is likely to be there.
        buckets[i] = ((np.uint64(key) - np.uint64(low)) >> np.uint64(shift)) + np.uint64(
            (score > centre) + (score >= centre)
        )


@kernel
def auc_rows(scores: Floats, n_first: int, first_is_positive: bool) -> Floats:
    """Return the exact AUC of each row of ``scores``.

    Parameters
    ----------
    scores : ndarray of shape (models, samples)
        C-contiguous float64, with the columns of the smaller class first. It is not changed.
    n_first : int
        The size of that class: at least 1, and less than ``samples``.
    first_is_positive : bool
        Whether that class is the positive one.

    Returns
    -------
    ndarray of shape (models,)
        A row with a NaN or an infinite value gets 0.
    """
    n_rows, n = scores.shape
    if not 0 < n_first < n <= MOST_SAMPLES:
        raise ValueError("n_first must leave columns for both classes, of at most 10**9 in all.")
    result = np.empty(n_rows)
    # Scratch space belongs to the call, so threads share nothing.
    most_buckets = BUCKETS_PER_SCORE * n_first + 4
    most_tasks = n_first // WINDOW + 1
    floats = np.empty(2 * n + SAMPLE)
    pool, dealt = floats[:n], floats[n:]
    indices = np.empty(2 * n + 3 * most_buckets + 5 * most_tasks, np.uint32)
    buckets, indices = indices[:n], indices[n:]
    deferred, indices = indices[:n], indices[n:]
    starts, indices = indices[:most_buckets], indices[most_buckets:]
    weights, indices = indices[:most_buckets], indices[most_buckets:]
    cursors, indices = indices[:most_buckets], indices[most_buckets:]
    crowded, tasks = indices[:most_tasks], indices[most_tasks:]
    pairs = 2 * n_first * (n - n_first)

    for row in range(n_rows):
        values = scores[row]
        non_finite = 0
        for i in range(n):
            non_finite += not abs(values[i]) < np.inf
        if non_finite:
            result[row] = 0.0
            continue
        total, top, whole_row = 0, 4, True
        tasks[0], tasks[1], tasks[2], tasks[3] = 0, n_first, n_first, n
        while top:
            top -= 4
            few_at, many_at = np.int64(tasks[top]), np.int64(tasks[top + 2])
            few, many = values[few_at : tasks[top + 1]], values[many_at : tasks[top + 3]]
            n_few, n_many = len(few), len(many)
            if n_few <= DIRECT:
                total += _count_directly(few, many)
                continue

            centre, scale, reach = 0.0, 0.0, 2047 * OCTAVE
            if whole_row:
                centre, scale, reach = _guess_shape(few, dealt)
            low, high = reach, -reach
            for i in range(n_few):
                key = _key(few[i], centre, scale)
                low, high = min(low, key), max(high, key)
            low, high = max(low, -reach) - 1, min(high, reach) + 1
            span, shift = np.uint64(high) - np.uint64(low), 0
            for step in (32, 16, 8, 4, 2, 1):
                if span >> np.uint64(shift + step - 1) >= np.uint64(BUCKETS_PER_SCORE * n_few):
                    shift += step
            n_buckets = np.int64(span >> np.uint64(shift)) + 3

            _assign_buckets(few, buckets, centre, scale, low, high, shift)
            for b in range(n_buckets):
                starts[b] = 0
                weights[b] = WINDOW
            for i in range(n_few):
                starts[buckets[i]] += 1
            end, n_crowded = np.int64(0), 0
            for b in range(n_buckets):
                size = np.int64(starts[b])
                end += size
                starts[b] = end
                if size > WINDOW:
                    weights[b] = size
                    crowded[np.uint64(n_crowded)] = b
                    n_crowded += 1
            for i in range(n_few):
                bucket = buckets[i]
                place = np.uint32(starts[bucket] - 1)
                starts[bucket] = place
                dealt[place] = few[i]
            for i in range(WINDOW):
                dealt[n_few + i] = np.inf

            # A window may run on into later buckets, whose scores are higher and count nothing.
            # In a crowd of equal scores it stands for them all, by its weight. A mixed crowd
            # gets weight 0, and is left to a task of its own.
            n_mixed = 0
            for c in range(n_crowded):
                bucket = crowded[c]
                crowd = dealt[starts[bucket] : starts[bucket] + weights[bucket]]
                unequal = 0
                for i in range(len(crowd)):
                    unequal += crowd[i] != crowd[0]
                if unequal:
                    weights[bucket] = cursors[bucket] = 0
                    crowded[n_mixed] = bucket
                    n_mixed += 1
            starts[n_buckets] = n_few

            _assign_buckets(many, buckets, centre, scale, low, high, shift)
            below, within, n_deferred = np.int64(0), 0, 0
            for j in range(n_many):
                bucket = buckets[j]
                start, weight = np.int64(starts[bucket]), np.int64(weights[bucket])
                below += start
                within += weight * _count_window(dealt, start, many[j])
                deferred[np.uint64(n_deferred)] = j
                n_deferred += int(weight == 0)
            total += 2 * int(below) + within // WINDOW

            # A new task takes over part of its parent's place in the pool.
            for j in range(n_deferred):
                cursors[buckets[deferred[j]]] += 1
            end = np.int64(0)
            for c in range(n_mixed):
                bucket = crowded[c]
                start, stop = np.int64(starts[bucket]), np.int64(starts[bucket + 1])
                size = np.int64(cursors[bucket])
                for i in range(start, stop):
                    pool[np.uint64(few_at + i)] = dealt[np.uint64(i)]
                tasks[top], tasks[top + 1] = few_at + start, few_at + stop
                tasks[top + 2], tasks[top + 3] = many_at + end, many_at + end + size
                top += 4 if size else 0
                cursors[bucket] = end
                end += size
            for j in range(n_deferred):
                bucket = buckets[deferred[j]]
                dealt[cursors[bucket]] = many[deferred[j]]
                cursors[bucket] += 1
            for j in range(n_deferred):
                pool[np.uint64(many_at + j)] = dealt[j]
            values, whole_row = pool, False
        result[row] = (pairs - total if first_is_positive else total) / pairs
    return result
