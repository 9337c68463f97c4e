"""Lexicase selection: plain, epsilon and down-sampled."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import compress, count
from numbers import Integral, Real
from operator import is_not
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats, Positions
from deapx.checks import check_count
from deapx.draws import generator
from deapx.evolution.adaptive import generation_token
from deapx.jit import inline, kernel

Errors = Callable[[list[Any]], ArrayLike]
_TILE = 32
_ODD, _MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


def sel_lexicase(
    individuals: Sequence[Any],
    k: int,
    errors: Errors | None = None,
    *,
    epsilon: float | Literal["auto", "dynamic"] = 0.0,
    sample: float | None = None,
) -> list[Any]:
    """Return references to ``k`` individuals, each the best on the cases in a new random order.

    Each case keeps the candidates whose error is within ``epsilon`` of the least among them. Of
    any that outlast all cases, one is drawn. Draws come from ``random``.

    Parameters
    ----------
    individuals
        Any individuals.
    k
        How many to select.
    errors
        ``errors(individuals)`` returns an (individuals, cases) array in which lower is better and
        NaN is worst, as a fitness's ``case_errors`` does. It is asked once about an evaluated
        individual, so a row must depend on its individual alone. By default the cases are the
        fitness's own values, as in ``tools.selLexicase``.
    epsilon
        0 for plain lexicase, or a tolerance. ``"auto"`` is each case's median absolute deviation
        over all the individuals (semi-dynamic epsilon-lexicase). ``"dynamic"`` is that over the
        remaining candidates, as in ``tools.selAutomaticEpsilonLexicase``.
    sample
        Use only a random sample of the cases: a share if a float, and a number if an int. Like
        an ``"auto"`` epsilon, it is renewed each generation in `evolve`, and elsewhere each call.
    """
    k = check_count("k", k, 0)
    automatic = isinstance(epsilon, str) and epsilon in ("auto", "dynamic")
    if not automatic and not (isinstance(epsilon, Real) and 0 <= float(epsilon) < math.inf):
        raise ValueError(f"epsilon must be 'auto', 'dynamic' or 0 or more, not {epsilon!r}.")
    if isinstance(sample, Integral):
        check_count("sample", sample)
    elif sample is not None and not (isinstance(sample, Real) and 0 < float(sample) <= 1):
        raise ValueError(f"sample must be a share up to 1.0 or a number of cases, not {sample!r}.")
    if errors is not None and (not callable(errors) or hasattr(type(errors), "case_errors")):
        raise TypeError(
            "errors must be a function of the individuals, such as fitness.case_errors."
        )
    if not k:
        return []
    if not len(individuals):
        raise ValueError("individuals is empty: lexicase needs at least one candidate.")

    # The table is out of _TABLES while in use, so that neither a thread nor an error can spoil it.
    table = _ErrorTable()
    with suppress(TypeError):  # None, like some callables, cannot be a weak key
        table = _TABLES.pop(errors, table)
    places = table.places_of(individuals, errors or _own_values)
    cases, tolerances = table.cases(epsilon, sample)
    winners, seed = np.empty(k, np.intp), np.array([generator().getrandbits(64)], np.uint64)
    dynamic = epsilon == "dynamic"
    _choose(table.errors, table.digests, places, cases, tolerances, dynamic, seed, winners)
    with suppress(TypeError):
        _TABLES[errors] = table
    return [individuals[winner] for winner in winners.tolist()]


class _ErrorTable:
    """The errors of recent individuals: a row for each case, and a place in it for each evaluation.

    An evaluation is known by its ``wvalues`` tuple, which a clone shares and the next replaces.
    """

    def __init__(self) -> None:
        self.errors, self.digests = np.empty((0, 0)), np.empty(0, np.uint64)
        self._place_of: dict[int, int] = {}
        self._marks: list[object] = []  # held, so that no other object takes one's id
        self._latest: tuple[list[object], Positions] = [], np.empty(0, np.intp)
        self._key: object = None
        self._cases: tuple[Positions, Floats]

    def places_of(self, individuals: Sequence[Any], errors: Errors) -> Positions:
        """Return each individual's place, after asking for the errors of those that have none."""
        try:
            marks = [one.fitness.wvalues or object() for one in individuals]
        except AttributeError:
            marks = [object() for _ in individuals]
        # In steady state, all but one or two are where they were at the latest call.
        (earlier, places), place_of = self._latest, self._place_of
        if len(earlier) != len(marks):
            earlier, places = [None] * len(marks), np.empty(len(marks), np.intp)
        moved = {at: id(marks[at]) for at in compress(count(), map(is_not, marks, earlier))}
        if new := {key: at for at, key in moved.items() if key not in place_of}:
            found = self._checked(errors([individuals[at] for at in new.values()]), len(new))
            for at, key in moved.items():
                places[at] = place_of.get(key, -1)
            free = self._free_places(places, *found.shape)
            for place, (key, at) in zip(free.tolist(), new.items(), strict=True):
                place_of.pop(id(self._marks[place]), None)
                self._marks[place], place_of[key] = marks[at], place
            _store(found, free, self.errors, self.digests)
        for at, key in moved.items():
            places[at] = place_of[key]
        self._latest = marks, places
        return places

    def cases(self, epsilon: Any, sample: Any) -> tuple[Positions, Floats]:
        """Return the cases to select on, and all cases' tolerances. They last for a generation."""
        token, total = generation_token(), len(self.errors)
        key = token, epsilon, type(sample), sample
        if token is None or key != self._key:
            cases = np.arange(total)
            if sample is not None:
                size = sample if isinstance(sample, Integral) else max(round(sample * total), 1)
                cases = np.random.default_rng(generator().getrandbits(64)).permutation(total)[:size]
            tolerances = np.full(total, math.nan if isinstance(epsilon, str) else float(epsilon))
            self._key, self._cases = key, (cases, tolerances)
        cases, tolerances = self._cases  # _choose shuffles the one and fills in the other
        return cases.copy(), tolerances.copy() if epsilon == "dynamic" else tolerances

    def _free_places(self, taken: Positions, needed: int, n_cases: int) -> Positions:
        """Return places that are not ``taken``, where -1 is none. Add some if they are too few."""
        free = (np.bincount(taken + 1, minlength=len(self._marks) + 1)[1:] == 0).nonzero()[0]
        if (extra := needed - len(free)) > 0:
            free = np.append(free, np.arange(extra) + len(self._marks))
            self._marks += [None] * extra
            self.errors = np.pad(self.errors.reshape(n_cases, -1), ((0, 0), (0, extra)))
            self.digests = np.pad(self.digests, (0, extra))
        return np.asarray(free[:needed])

    def _checked(self, result: ArrayLike, count: int) -> Floats:
        found, known = np.asarray(result, np.float64, order="C"), len(self.errors)
        width = known or (found.shape[-1] if found.ndim else 0)
        if found.shape != (count, width) or not width:
            raise ValueError(
                f"errors must return a row for each individual that it is given, and a column for "
                f"each case: ({count}, {known or 'cases'}), not the shape {found.shape}."
            )
        return found if found.flags.writeable else found.copy()  # or numba would compile again


_TABLES: WeakKeyDictionary[Any, _ErrorTable] = WeakKeyDictionary()


def _own_values(individuals: list[Any]) -> Floats:
    if not all(one.fitness.wvalues for one in individuals):
        raise ValueError("Some individuals have no fitness. Evaluate them, or pass errors=.")
    weighted = np.array([one.fitness.wvalues for one in individuals], dtype=np.float64)
    return np.asarray(-weighted / np.abs(individuals[0].fitness.weights))


@inline
def _mixed(bits: Any) -> Any:
    bits = (bits ^ (bits >> _HALF)) * _MIXER
    return bits ^ (bits >> _HALF)


@inline
def _below(bound: int, state: NDArray[np.uint64]) -> Any:
    """Draw a whole number below ``bound``, by hashing a counter as SplitMix does."""
    state[0] += _ODD
    return np.intp(((_mixed(_mixed(state[0]) * _ODD) >> _HALF) * np.uint64(bound)) >> _HALF)


@kernel
def _store(found: Floats, places: Positions, table: Floats, digests: NDArray[np.uint64]) -> None:
    """Copy each individual's errors to its place, with inf for NaN, and hash them."""
    for at in range(len(places)):
        bits, digest = found[at].view(np.uint64), _ODD
        for case in range(len(bits)):
            digest += _mixed(_mixed(bits[case] + np.uint64(case) * _ODD) * _ODD)
        digests[places[at]] = digest
    for start in range(0, len(table), _TILE):
        tile = table[start : start + _TILE]
        for at in range(len(places)):
            source, place = found[at, start : start + _TILE], np.uint64(places[at])
            for case in range(len(tile)):
                tile[case, place] = source[case] if source[case] == source[case] else np.inf


@kernel
def _median(values: Floats, size: int) -> float:
    """Return the median of the first values, which it overwrites.

    It is quickselect without branches on the values, since those would mostly be mispredicted.
    """
    rank, is_even, below = size // 2, size % 2 == 0, -np.inf
    while True:
        a, b, c = values[size // 4], values[size // 2], values[3 * size // 4]
        pivot, less, no_more = max(min(a, b), min(max(a, b), c)), 0, 0
        for at in range(size):
            less += values[at] < pivot
            no_more += values[at] <= pivot
        kept = np.uint64(0)
        if rank < less:
            for at in range(size):
                value = values[kept] = values[at]
                kept += np.uint64(value < pivot)
        elif rank >= no_more:
            for at in range(size):
                value = values[kept] = values[at]
                kept += np.uint64(value > pivot)
            rank, below = rank - no_more, pivot
        elif is_even and rank == less:
            for at in range(size):
                below = max(below, values[at] if values[at] < pivot else below)
            return float(below / 2 + pivot / 2)
        else:
            return float(pivot)
        size = int(np.intp(kept))


@kernel
def _deviation(errors: Floats, places: Positions, work: Floats) -> float:
    """Return the median absolute deviation of the errors at places, or 0 if it is not finite."""
    size, deviations = len(places), work[len(places) :]
    for at in range(size):
        work[at] = deviations[at] = errors[np.uint64(places[at])]
    median = _median(work, size)
    if not abs(median) < np.inf:
        return 0.0
    for at in range(size):
        deviations[at] = abs(deviations[at] - median)
    deviation = _median(deviations, size)
    return deviation if deviation < np.inf else 0.0


@kernel
def _twins(
    digests: NDArray[np.uint64], places: Positions
) -> tuple[Positions, Positions, Positions]:
    """Group individuals with equal errors. Return a place that stands for each group.

    Also returns two arrays that list a group: for that place its first individual, and for each
    individual the next, or -1.
    """
    first, following = np.full(len(digests), -1), np.empty(len(places), np.intp)
    leaders, n_groups = np.empty(len(places), np.intp), 0
    hashed = np.full(4 * len(places), -1)
    for one in range(len(places)):
        digest = digests[places[one]]
        at = np.intp(((digest >> _HALF) * np.uint64(len(hashed))) >> _HALF)
        while hashed[at] >= 0 and digests[hashed[at]] != digest:
            at = (at + 1) % len(hashed)
        if hashed[at] < 0:
            hashed[at] = leaders[n_groups] = places[one]
            n_groups += 1
        following[one], first[hashed[at]] = first[hashed[at]], one
    return leaders[:n_groups], first, following


@inline
def _members(groups: Positions, first: Positions, following: Positions, out: Positions) -> Any:
    """Return the individuals of some groups, at the start of ``out``."""
    size = 0
    for group in groups:
        one = first[group]
        while one >= 0:
            out[size], size, one = one, size + 1, following[one]
    return out[:size]


@kernel
def _choose(
    table: Floats,
    digests: NDArray[np.uint64],
    places: Positions,
    cases: Positions,
    tolerances: Floats,
    dynamic: bool,
    state: NDArray[np.uint64],
    winners: Positions,
) -> None:
    """Fill ``winners`` with positions in ``places``. A tolerance of NaN is found when needed."""
    # Individuals with equal errors form one candidate, or no case would ever part them.
    everyone, first, following = _twins(digests, places)
    alive, members = np.empty_like(everyone), np.empty_like(places)
    values, work = np.empty(len(everyone)), np.empty(2 * len(places))
    for pick in range(len(winners)):
        left = len(everyone)
        for at in range(left):
            alive[at] = everyone[at]
        for step in range(len(cases)):
            if left == 1:
                break
            other = step + _below(len(cases) - step, state)
            case = cases[other]
            cases[other], cases[step] = cases[step], case
            least, most = np.inf, -np.inf
            for at in range(left):
                value = values[at] = table[np.uint64(case), np.uint64(alive[at])]
                least, most = min(least, value), max(most, value)
            if least == most:
                continue
            if dynamic and left < len(everyone):
                remaining = _members(alive[:left], first, following, members)
                for at in range(len(remaining)):
                    remaining[at] = places[remaining[at]]
                bar = least + _deviation(table[case], remaining, work)
            else:
                if tolerances[case] != tolerances[case]:
                    tolerances[case] = _deviation(table[case], places, work)
                bar = least + tolerances[case]
            kept = np.uint64(0)
            for at in range(left):
                alive[kept] = alive[at]
                kept += np.uint64(values[at] <= bar)
            left = int(np.intp(kept))
        finalists = _members(alive[:left], first, following, members)
        winners[pick] = finalists[_below(len(finalists), state)]
