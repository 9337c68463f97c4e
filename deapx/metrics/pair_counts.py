"""The compiled AUC: an exact count of ordered pairs, without sorting.

The smaller class ("few") is dealt into buckets by a map that never reverses an order. A score
of the other class ("many") beats everything in lower buckets, and meets its own bucket in one
vector comparison. The rest of a bucket too crowded for that is a smaller task of the same kind,
unless its scores are all equal.

The map is guessed from a sample, and affects only speed. A deep task halves the floats between
its extremes instead, which can happen only 64 times. So the time is linear for any scores.

Counts are in half pairs: 2 where the score of "many" is the higher, and 1 for a tie.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.jit import F, kernel

Indices = NDArray[np.uint32]
# Minus the centre; the scale of `_key`; where keys start; log2 of a bucket's width in keys;
# the centre's bucket; the last bucket.
Map = tuple[float, float, int, int, int, int]

WINDOW = 8  # lanes of a vector; `_accumulate` is written for 8
SAMPLE = 16
DIRECT = 20  # buckets cost about this many comparisons a score, and 80 scores' worth to set up
DEEP = 8  # guesses that a crowd may defeat before it is halved
SPARE = 1024  # buckets beyond two a score make crowds rarer, and pay while they fit the cache
MOST_SAMPLES = 10**9  # keeps indices within 32 bits and counts within 63
EMPTY, TIED = MOST_SAMPLES, MOST_SAMPLES + 1  # a list's end; a crowd of equal scores needs none
OCTAVE = 1 << 20  # keys from one power of two to the next

# LLVM would not vectorise the next functions well, so they have explicit vector code, which it
# lowers for any processor. Their Python bodies do the same, under NUMBA_DISABLE_JIT.
INDEX = ir.IntType(64)
I32, I64, F64 = (ir.VectorType(lane, WINDOW) for lane in (ir.IntType(32), INDEX, ir.DoubleType()))
TALLY = type("Tally", (types.Type,), {})("Tally")  # a count kept in lanes, to be summed once
register_model(type(TALLY))(lambda manager, kind: models.PrimitiveModel(manager, kind, I64))


def _compiled_as(returns: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """Have kernels run ``emit(builder, *arguments)``, where an array is (data, length)."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def unpack(kind: Any, value: Any) -> Any:
            if not isinstance(kind, types.Array):
                return value
            array = context.make_array(kind)(context, builder, value)
            return array.data, array.nitems

        return emit(builder, *map(unpack, signature.args, arguments))

    def register(function: F) -> F:
        type_callable(function)(lambda _: functools.wraps(function)(lambda *_: returns))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _pointer(b: Any, array: Any, at: Any, vector: Any) -> Any:
    return b.bitcast(b.gep(array[0], [at]), vector.as_pointer())


def _shuffle(b: Any, vector: Any, *lanes: int) -> Any:
    """A lane past the end of ``vector`` is 0."""
    return b.shuffle_vector(vector, vector.type(None), I32(lanes))


def _spread(b: Any, value: Any, vector: Any) -> Any:
    value = b.trunc(value, vector.element)
    return _shuffle(b, b.insert_element(vector(None), value, I32.element(0)), *[0] * WINDOW)


def _pick(b: Any, test: str, one: Any, other: Any) -> Any:
    return b.select(b.icmp_signed(test, one, other), one, other)


def _lanes(b: Any, vector: Any) -> list[Any]:
    return [b.extract_element(vector, I32.element(lane)) for lane in range(WINDOW)]


@_compiled_as(TALLY, lambda b: I64(None))
def _new_tally() -> int:
    return 0


@_compiled_as(types.int64, lambda b, tally: functools.reduce(b.add, _lanes(b, tally)))
def _sum_tally(tally: int) -> int:
    return tally


def _emit_window(b: Any, tally: Any, array: Any, start: Any, score: Any) -> Any:
    window, scores = b.load(_pointer(b, array, start, F64), align=8), _spread(b, score, F64)
    wins = (b.sext(b.fcmp_ordered(test, window, scores), I64) for test in ("<", "<="))
    return b.sub(tally, b.add(*wins))


@_compiled_as(TALLY, _emit_window)
def _add_window(tally: int, array: Floats, start: Any, score: float) -> int:
    """Add the half pairs that ``score`` wins against a window of ``array``."""
    window = array[start + np.arange(WINDOW)]
    return tally + int((window < score).sum() + (window <= score).sum())


def _emit_accumulate(b: Any, counts: Any) -> Any:
    carry, most = (cgutils.alloca_once_value(b, I32(None)) for _ in range(2))
    with cgutils.for_range_slice(b, INDEX(0), counts[1], INDEX(WINDOW)) as (at, _):
        sums = b.load(_pointer(b, counts, at, I32), align=4)
        b.store(_pick(b, ">", sums, b.load(most)), most)
        for lanes in (8, 0, 8, 2, 8, 4, 8, 6), (8, 8, 1, 1, 8, 8, 5, 5), (8, 8, 8, 8, 3, 3, 3, 3):
            sums = b.add(sums, _shuffle(b, sums, *lanes))
        b.store(b.add(sums, b.load(carry)), _pointer(b, counts, at, I32), align=4)
        b.store(b.add(_shuffle(b, sums, *[7] * WINDOW), b.load(carry)), carry)
    return functools.reduce(functools.partial(_pick, b, ">"), _lanes(b, b.load(most)))


@_compiled_as(types.int32, _emit_accumulate)
def _accumulate(counts: Indices) -> int:
    """Replace whole windows of ``counts`` with their running sum. Return the largest count."""
    most, counts[:] = counts.max(), counts.reshape(-1, WINDOW).cumsum()
    return int(most)


def _emit_assign(b: Any, scores: Any, buckets: Any, mapping: Any) -> Any:
    parts = zip(cgutils.unpack_tuple(b, mapping), (F64, F64, I32, I32, I32, I32), strict=True)
    offset, scale, base, shift, middle, last = (_spread(b, *part) for part in parts)
    most = cgutils.alloca_once_value(b, I32(None))
    with cgutils.for_range_slice(b, INDEX(0), scores[1], INDEX(WINDOW)) as (at, _):
        at = _pick(b, "<", at, b.sub(scores[1], INDEX(WINDOW)))  # the last two windows overlap
        distance = b.bitcast(b.fadd(b.load(_pointer(b, scores, at, F64), align=8), offset), I64)
        size = b.bitcast(b.fadd(b.bitcast(b.and_(distance, I64(2**63 - 1)), F64), scale), I64)
        size, sign = (b.trunc(b.lshr(bits, I64(32)), I32) for bits in (size, distance))
        b.store(_pick(b, ">", b.and_(size, I32(2**31 - 1)), b.load(most)), most)
        bucket = b.add(middle, b.xor(b.lshr(b.sub(size, base), shift), b.ashr(sign, I32(31))))
        bucket = _pick(b, "<", _pick(b, ">", bucket, I32(0)), last)
        b.store(bucket, _pointer(b, buckets, at, I32), align=4)
    return functools.reduce(b.or_, _lanes(b, b.icmp_signed(">=", b.load(most), I32(2047 * OCTAVE))))


@_compiled_as(types.boolean, _emit_assign)
def _assign(scores: Floats, buckets: Indices, mapping: Map) -> bool:
    """Give a window or more of scores their buckets. Return whether any may be inf or NaN."""
    offset, scale, base, shift, middle, last = mapping
    size = abs(scores + offset) + scale
    steps = ((size.view(np.int64) >> 32) - base) >> shift
    buckets[: len(scores)] = np.clip(middle + np.where(scores < -offset, ~steps, steps), 0, last)
    return not np.isfinite(size).all()


def _emit_prefetch(b: Any, array: Any, at: Any) -> None:
    address = _pointer(b, array, at, ir.IntType(8))
    arguments = [address, *map(I32.element, (0, 2, 1))]  # to read, from the L2 cache, as data
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    b.call(cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0"), arguments)


@_compiled_as(types.none, _emit_prefetch)
def _prefetch(array: Floats, at: int) -> None:
    """Ask for memory ahead of its use. This reads nothing, so ``at`` may be past the end."""


def _helper(function: F) -> F:
    """Compile for kernels only, and without the atomic reference counts that slices cost."""
    return cast(F, register_jitable(_nrt=False, error_model="numpy")(function))


@_helper
def _bits(value: float) -> int:
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@_helper
def _key(distance: float, scale: float) -> int:
    """Map a distance to an integer: linear within ``scale`` of 0, logarithmic beyond."""
    size = (_bits(abs(distance) + scale) >> 32) - (_bits(scale) >> 32)
    return -size if distance < 0 else size


@_helper
def _halving_map(few: Floats) -> Map:
    """Return a map to two buckets, each with half the floats between the extremes of ``few``."""
    least = most = few[0]
    for i in range(len(few)):
        least, most = min(least, few[i]), max(most, few[i])
    first, last = _bits(abs(least)), _bits(abs(most))
    size = np.int64(first + ((last - first + (least >= 0)) >> 1)).view(np.float64)
    return 0.0 - size if least >= 0 else size if most < 0 else 0.0, 1.0, 0, 31, 1, 1


@_helper
def _guess_map(few: Floats, sample: Floats, most_buckets: int) -> Map:
    """Return a map that should spread ``few`` evenly, judging by a sample."""
    for i in range(SAMPLE):  # an insertion sort without branches
        score = few[np.uint64((2 * i + 1) * len(few) // (2 * SAMPLE))]
        for j in range(i):
            other = sample[j]
            sample[j], score = other if other < score else score, other if other > score else score
        sample[i] = score
    lower, centre, upper = sample[SAMPLE // 4], sample[SAMPLE // 2], sample[SAMPLE * 3 // 4 - 1]
    # Products and ratios spread over many magnitudes, and so crowd around zero.
    near, far = min(abs(lower), abs(upper)), max(abs(lower), abs(upper))
    centre = 0.0 if (lower < centre) & (centre < upper) & (8 * near < far) else centre
    scale = 1e300
    for i in range(SAMPLE):
        distance = abs(sample[i] - centre) if sample[i] != centre else np.inf
        scale = distance if distance < scale else scale
    least, most = sample[0] - centre, sample[SAMPLE - 1] - centre
    scale = scale if least < most else 1e-300
    # A ratio's tail halves with each octave, so larger classes reach further past the sample.
    margin = min((_bits(len(few) / SAMPLE) >> 32) - 1022 * OCTAVE, 7 * OCTAVE)
    low, high = _key(least, scale) - margin, _key(most, scale) + margin
    shift = max((_bits((high - low) / most_buckets) >> 52) - 1022, 2)
    # Rounding up leaves the centre, where a dominant value is likely to be, a bucket to itself.
    base = (_bits(scale) >> 32) - (1 << shift) + 1
    # Adding 0.0 - centre never gives -0.0, whose sign would part it from 0.0.
    return 0.0 - centre, scale, base, shift, -low >> shift, (high - low) >> shift


@_helper
def _all_finite(scores: Floats) -> bool:
    others = 0
    for i in range(len(scores)):
        others += not abs(scores[i]) < np.inf
    return others == 0


@_helper
def _all_equal(scores: Floats) -> bool:
    equal = 1
    while equal < len(scores) and scores[equal] == scores[0]:
        equal += 1
    return equal == len(scores)


@_helper
def _count_directly(few: Floats, many: Floats, dealt: Floats) -> int:
    for i in range(len(few)):
        dealt[i] = few[i]
    for i in range(WINDOW):
        dealt[len(few) + i] = np.inf
    tally = _new_tally()
    for start in range(0, len(few), WINDOW):
        for j in range(len(many)):
            tally = _add_window(tally, dealt, start, many[j])
    return _sum_tally(tally)


@_helper
def _deal(few: Floats, buckets: Indices, starts: Indices, dealt: Floats) -> bool:
    """Order ``few`` by bucket, and note where each starts. Return whether one is crowded."""
    for i in range(len(starts)):
        starts[i] = 0
    for i in range(len(few)):
        starts[buckets[i]] += 1
    fullest = _accumulate(starts)
    for i in range(len(few)):
        bucket = buckets[i]
        buckets[i] = starts[bucket] = starts[bucket] - 1
    for i in range(len(few)):  # in the loop above, loads would wait for these stores' addresses
        dealt[buckets[i]] = few[i]
    for i in range(WINDOW):
        dealt[len(few) + i] = np.inf
    return fullest > WINDOW


@_helper
def _meet(
    many: Floats, buckets: Indices, starts: Indices, dealt: Floats, crowds: bool, unmet: Indices
) -> tuple[int, int]:
    """Count up to the end of each score's window, and list the scores whose bucket is longer."""
    tally, below, n_unmet = _new_tally(), np.int64(0), 0
    for j in range(len(many)):
        bucket = buckets[j]
        start = np.int64(starts[bucket])
        below += start
        # A window may run on into later buckets, whose scores are higher and count nothing.
        tally = _add_window(tally, dealt, start, many[j])
        _prefetch(many, len(many) + 2 * j)  # the next row
        if crowds:
            unmet[np.uint64(n_unmet)] = j
            n_unmet += int(np.uint32(starts[bucket + 1] - start) > WINDOW)
    return 2 * int(below) + _sum_tally(tally), n_unmet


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
    result, pairs = np.empty(n_rows), 2 * n_first * (n - n_first)
    # Scratch space belongs to the call, so threads share nothing.
    pool, dealt = np.empty(2 * n), np.empty(n_first + WINDOW)
    buckets, unmet = np.empty(n, np.uint32), np.empty(n, np.uint32)
    starts = np.empty(2 * n_first + min(n // 2, SPARE) + 2 * WINDOW, np.uint32)
    heads, crowded = np.empty(len(starts), np.uint32), np.empty(n_first // WINDOW, np.uint32)
    heads[:] = EMPTY  # each bucket has a linked list of its unmet scores
    tasks = np.empty((n_first // WINDOW + 1, 4), np.int64)

    for row in range(n_rows):
        result[row] = 0.0
        total, top = 0, 1
        tasks[0, 0], tasks[0, 1], tasks[0, 2], tasks[0, 3] = 0, n_first, n, 0
        while top:
            top -= 1
            at, n_few, size, depth = tasks[top, 0], tasks[top, 1], tasks[top, 2], tasks[top, 3]
            values = pool[at : at + size] if depth else scores[row]
            few, many, links = values[:n_few], values[n_few:], buckets[n_few:]
            distinct, copies = (1, n_few) if _all_equal(few) else (n_few, 1)
            direct = doubtful = distinct * len(many) <= DIRECT * (size + 80)
            if not direct:
                limit = 2 * n_few + min(len(many) // 2, SPARE)
                mapping = _guess_map(few, dealt, limit) if depth < DEEP else _halving_map(few)
                doubtful = _assign(values, buckets, mapping)
            if doubtful and not depth and not _all_finite(values):
                break
            if direct:
                total += copies * _count_directly(few[:distinct], many, dealt)
                continue
            crowds = _deal(few, buckets, starts[: (mapping[5] + 1 + WINDOW) & -WINDOW], dealt)
            wins, n_unmet = _meet(many, links, starts, dealt, crowds, unmet)
            total += wins

            n_crowded = 0
            for i in range(n_unmet):
                j = unmet[i]
                bucket = links[j]
                start, stop = np.int64(starts[bucket]) + WINDOW, np.int64(starts[bucket + 1])
                if heads[bucket] == EMPTY:
                    crowded[n_crowded] = bucket
                    n_crowded += 1
                    heads[bucket] = TIED if _all_equal(dealt[start:stop]) else EMPTY
                if heads[bucket] == TIED:
                    score, tied = many[j], dealt[start]
                    total += int(stop - start) * (int(score > tied) + int(score >= tied))
                else:  # a link takes the place of the score's bucket
                    links[j], heads[bucket] = heads[bucket], j
            # New tasks share their parent's place in the other half of the pool.
            at += n if at < n else -n
            for i in range(n_crowded):
                bucket = crowded[i]
                j, heads[bucket] = heads[bucket], EMPTY
                if j == TIED:
                    continue
                task, few = pool[at:], dealt[starts[bucket] + WINDOW : starts[bucket + 1]]
                for k in range(len(few)):
                    task[k] = few[k]
                size = len(few)
                while j != EMPTY:
                    task[np.uint64(size)] = many[j]
                    size, j = size + 1, links[j]
                new = tasks[top]
                new[0], new[1], new[2], new[3] = at, len(few), size, depth + 1
                at, top = at + size, top + 1
        else:
            result[row] = (pairs - total if first_is_positive else total) / pairs
    return result
