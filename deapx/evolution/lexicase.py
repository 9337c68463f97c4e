"""Lexicase selection: plain, epsilon and down-sampled."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Integral, Real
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
# Up to this many cases a parent, nearly all get used, and NumPy sorts them sooner.
_EAGER_CASES = 20
_BLOCK = 128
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
    if errors is not None and not callable(errors):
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
    rows = table.rows_of(individuals, errors or _own_values)
    winners, seed = np.empty(k, np.intp), np.array([generator().getrandbits(64)], np.uint64)
    with np.errstate(all="ignore"):
        cases, tolerances = table.cases(rows, k, epsilon, sample)
        dynamic = epsilon == "dynamic"
        _choose(table.errors, rows, table.digests[rows], cases, tolerances, dynamic, seed, winners)
    with suppress(TypeError):
        _TABLES[errors] = table
    return [individuals[winner] for winner in winners.tolist()]


class _ErrorTable:
    """The errors of recent individuals, a row for each evaluation.

    An evaluation is known by its ``wvalues`` tuple, which a clone shares and the next replaces.
    """

    def __init__(self) -> None:
        self.errors, self.digests = np.empty((0, 0)), np.empty(0, np.uint64)
        self._row_of: dict[int, int] = {}
        self._marks: list[object] = []  # held, so that no other object takes one's id
        self._key: object = None
        self._cases: tuple[Positions, Floats]

    def rows_of(self, individuals: Sequence[Any], errors: Errors) -> Positions:
        """Return each individual's row, after asking for the errors of those that have none."""
        try:
            marks = [one.fitness.wvalues or object() for one in individuals]
        except AttributeError:
            marks = [object() for _ in individuals]
        rows = list(map(self._row_of.get, map(id, marks)))
        if new := {id(marks[at]): at for at, row in enumerate(rows) if row is None}:
            found = self._checked(errors([individuals[at] for at in new.values()]), len(new))
            free = sorted(set(range(len(self._marks))).difference(rows))[: len(new)]
            if extra := len(new) - len(free):
                free += range(len(self._marks), len(self._marks) + extra)
                self._marks += [None] * extra
                self.errors = np.pad(self.errors.reshape(-1, found.shape[1]), ((0, extra), (0, 0)))
                self.digests = np.pad(self.digests, (0, extra))
            for row, at in zip(free, new.values(), strict=True):
                self._row_of.pop(id(self._marks[row]), None)
                self._marks[row], self._row_of[id(marks[at])] = marks[at], row
            with np.errstate(over="ignore"):
                _store(found, np.array(free, np.intp), self.errors, self.digests)
            rows = list(map(self._row_of.get, map(id, marks)))
        return np.array(rows, np.intp)

    def cases(self, rows: Positions, k: int, epsilon: Any, sample: Any) -> tuple[Positions, Floats]:
        """Return the cases to select on, and all cases' tolerances. They last for a generation."""
        token, total = generation_token(), self.errors.shape[1]
        key = token, epsilon, type(sample), sample
        if token is None or key != self._key:
            cases = np.arange(total)
            if sample is not None:
                size = sample if isinstance(sample, Integral) else max(round(sample * total), 1)
                cases = np.random.default_rng(generator().getrandbits(64)).permutation(total)[:size]
            tolerances = np.full(total, math.nan if isinstance(epsilon, str) else float(epsilon))
            if epsilon == "auto" and len(cases) <= _EAGER_CASES * (len(rows) if token else k):
                for start in range(0, len(cases), _BLOCK):
                    block = _by_case(self.errors, rows, cases[start : start + _BLOCK])
                    block.sort()
                    tolerances[cases[start : start + _BLOCK]] = _deviations(block)
            self._key, self._cases = key, (cases, tolerances)
        return self._cases[0].copy(), self._cases[1]  # _choose shuffles the cases

    def _checked(self, result: ArrayLike, count: int) -> Floats:
        found, known = np.require(result, np.float64, ["C", "W"]), self.errors.shape[1]
        width = known or (found.shape[-1] if found.ndim else 0)
        if found.shape != (count, width) or not width:
            raise ValueError(
                f"errors must return a row for each individual that it is given, and a column for "
                f"each case: ({count}, {known or 'cases'}), not the shape {found.shape}."
            )
        return found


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
def _store(found: Floats, rows: Positions, table: Floats, digests: NDArray[np.uint64]) -> None:
    """Copy errors to their rows, with inf for NaN, and hash each row."""
    for at in range(len(rows)):
        source, row, digest = found[at], table[rows[at]], _ODD
        for case in range(len(row)):
            row[case] = source[case] if source[case] == source[case] else np.inf
        bits = row.view(np.uint64)
        for case in range(len(row)):
            digest += _mixed(_mixed(bits[case] + np.uint64(case) * _ODD) * _ODD)
        digests[rows[at]] = digest


@kernel
def _by_case(table: Floats, rows: Positions, cases: Positions) -> Floats:
    out = np.empty((len(cases), len(rows)))
    for at in range(len(rows)):
        for place in range(len(cases)):
            out[place, at] = table[rows[at], cases[place]]
    return out


@kernel
def _deviations(ordered: Floats) -> Floats:
    """Return each sorted row's median absolute deviation, or 0 where that is not finite."""
    out, size = np.zeros(len(ordered)), ordered.shape[1]
    for case in range(len(ordered)):
        values = ordered[case]
        median = (values[(size - 1) // 2] + values[size // 2]) / 2
        for rank in ((size - 1) // 2, size // 2):
            # The rank + 1 values nearest to the median are neighbours. Bisect for the first.
            low, high = 0, size - 1 - rank
            while low < high:
                at = (low + high) // 2
                if median - values[at] > values[at + rank + 1] - median:
                    low = at + 1
                else:
                    high = at
            out[case] += max(median - values[low], values[low + rank] - median) / 2
        if not (abs(median) < np.inf and out[case] < np.inf):
            out[case] = 0.0
    return out


@kernel
def _deviation(table: Floats, rows: Positions, counts: Positions, case: int) -> float:
    """`_deviations` of one case, on rows that each stand for ``counts`` individuals."""
    values = np.repeat(table[:, case][rows], counts)
    median = np.median(values)  # quicker than numba's sort
    deviation = np.median(np.abs(values - median)) if abs(median) < np.inf else 0.0
    return float(deviation) if deviation < np.inf else 0.0


@kernel
def _choose(
    table: Floats,
    rows: Positions,
    digests: NDArray[np.uint64],
    cases: Positions,
    tolerances: Floats,
    dynamic: bool,
    state: NDArray[np.uint64],
    winners: Positions,
) -> None:
    """Fill ``winners`` with positions in ``rows``. A tolerance of NaN is found when first used."""
    # Individuals with equal errors form one candidate, or no case would ever part them.
    order = np.argsort(digests, kind="mergesort")
    starts = np.array(
        [at for at in range(len(order)) if not at or digests[order[at]] != digests[order[at - 1]]]
    )
    counts, row_of = np.diff(np.append(starts, len(order))), rows[order[starts]]
    alive, values = np.empty(len(starts), np.intp), np.empty(len(starts))
    for pick in range(len(winners)):
        left = len(starts)
        for at in range(left):
            alive[at] = at
        for step in range(len(cases)):
            if left == 1:
                break
            other = step + _below(len(cases) - step, state)
            case = cases[other]
            cases[other], cases[step] = cases[step], case
            if dynamic:
                tolerances[case] = _deviation(
                    table, row_of[alive[:left]], counts[alive[:left]], case
                )
            elif tolerances[case] != tolerances[case]:
                tolerances[case] = _deviation(table, row_of, counts, case)
            least, kept = np.inf, 0
            for at in range(left):
                values[at] = table[row_of[alive[at]], case]
                least = min(least, values[at])
            bar = least + tolerances[case]
            for at in range(left):
                alive[kept] = alive[at]
                kept += values[at] <= bar
            left = kept
        member, at = _below(counts[alive[:left]].sum(), state), 0
        while member >= counts[alive[at]]:
            member -= counts[alive[at]]
            at += 1
        winners[pick] = order[starts[alive[at]] + member]
