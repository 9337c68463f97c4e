"""A tournament that grows when the population stops improving."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import fsum, isfinite
from typing import Any, NamedTuple

from deapx.checks import check_count
from deapx.evolution.selection import sel_tournament


class _Current(NamedTuple):
    """The generation that the loop is making."""

    #: Identifies it, for a selector that must not keep the population alive.
    token: object
    number: int
    population: list[Any]
    logbook: Any


_current: ContextVar[_Current | None] = ContextVar("current_generation", default=None)


@contextmanager
def current_generation(number: int, population: list[Any], logbook: Any) -> Iterator[None]:
    """Publish the current generation, so that a wrapped selector can read it."""
    outer = _current.set(_Current(object(), number, population, logbook))
    try:
        yield
    finally:
        _current.reset(outer)


def generation_token() -> object:
    """Return an object that stands for the generation being made, or None outside the loop."""
    current = _current.get()
    return None if current is None else current.token


class AdaptiveTournament:
    """Tournament selection that grows by 1 whenever mean fitness stalls. Register it as ``select``.

    This is the self-adaptive tournament described in Fitzgerald & Ryan, "Selection Bias and
    Generalisation Error in Genetic Programming". A generation improves if its mean fitness
    beats the best mean so far. Individuals without a finite fitness are left out of the mean,
    and several objectives are compared in order.

    Under `evolve` and `iter_evolve` its progress is kept in ``logbook.adaptive_tournaments``, so a
    new run starts afresh and a resumed run carries on. Under another loop, such as ``eaSimple``,
    a call for more than two individuals is a generation, smaller calls add up to one when they
    have drawn a population's worth, and `reset` starts a new run.

    Parameters
    ----------
    tournsize
        Entrants to a tournament at the start of a run.
    patience
        Generations in a row without improvement, after which the tournament grows.
    max_tournsize
        The size at which it stops growing. By default there is none.

    Attributes
    ----------
    tournsize
        The size of the latest tournament.
    """

    # Toolbox.register copies a __dict__, so toolbox.select.tournsize would be out of date.
    __slots__ = ("_best", "_picks_left", "_settings", "_stalled", "_token", "tournsize")
    # It reads every fitness only before a generation's first child, when none waits.
    lets_children_wait = True

    def __init__(
        self, tournsize: int = 2, patience: int = 5, *, max_tournsize: int | None = None
    ) -> None:
        tournsize = check_count("tournsize", tournsize)
        if max_tournsize is not None:
            max_tournsize = check_count("max_tournsize", max_tournsize, tournsize)
        self._settings = (tournsize, check_count("patience", patience), max_tournsize)
        self.reset()

    def reset(self) -> None:
        """Go back to the first size, and forget the fitness seen so far."""
        self.tournsize = self._settings[0]
        self._best: tuple[float, ...] | None = None
        self._stalled = self._picks_left = 0
        self._token: object = None

    def __call__(self, individuals: Sequence[Any], k: int) -> list[Any]:
        """Return references to the winners of ``k`` tournaments."""
        current = _current.get()
        if current is None:
            self._count_picks(individuals, k)
        elif current.token is not self._token:
            self._start_generation(current)
        return sel_tournament(individuals, k, self.tournsize)

    def _count_picks(self, individuals: Sequence[Any], k: int) -> None:
        if self._token is not None:
            self.reset()
        if k > 2 or self._picks_left <= 0:
            self._observe(individuals)
            self._picks_left = len(individuals)
        self._picks_left -= k

    def _start_generation(self, current: _Current) -> None:
        self.reset()
        self._token = current.token
        saved = vars(current.logbook).setdefault("adaptive_tournaments", {})
        number = None
        if self._settings in saved:
            number, self.tournsize, self._best, self._stalled = saved[self._settings]
        if number != current.number:
            self._observe(current.population)
            saved[self._settings] = (current.number, self.tournsize, self._best, self._stalled)

    def _observe(self, population: Sequence[Any]) -> None:
        _, patience, largest = self._settings
        mean = _mean_wvalues(population)
        if self._best is None or mean > self._best:
            self._best, self._stalled = mean, 0
            return
        self._stalled += 1
        if self._stalled == patience:
            self._stalled = 0
            if self.tournsize != largest:
                self.tournsize += 1


AdaptiveTournament.marked = AdaptiveTournament  # type: ignore[attr-defined]


def _mean_wvalues(population: Sequence[Any]) -> tuple[float, ...]:
    rows = [row for one in population if (row := one.fitness.wvalues) and isfinite(sum(row))]
    # fsum, so that the same values in another order are no improvement.
    return tuple(fsum(value / len(rows) for value in column) for column in zip(*rows, strict=True))
