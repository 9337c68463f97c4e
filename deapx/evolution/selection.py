"""Tournament selection and percentage elitism."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from math import floor
from operator import attrgetter
from typing import Any

from deap import base

from deapx.checks import check_count, check_rate
from deapx.draws import generator
from deapx.evolution.waiting import evaluate_waiting

_FITNESS, _WVALUES = attrgetter("fitness"), attrgetter("fitness.wvalues")


@lru_cache(maxsize=64)
def _orders_by_wvalues(fitness_class: type) -> bool:
    """Tell whether the class orders by ``wvalues``, which are quicker to compare directly."""
    return all(
        getattr(fitness_class, name) is getattr(base.Fitness, name)
        for name in ("__lt__", "__le__", "__gt__", "__ge__")
    )


def sel_tournament(individuals: Sequence[Any], k: int, tournsize: int) -> list[Any]:
    """Return the winners of ``k`` tournaments: a quicker ``deap.tools.selTournament``.

    Entrants are drawn with replacement from the ``random`` module, and the first drawn wins a
    tie. The list holds references, not copies.

    Parameters
    ----------
    individuals
        Evaluated individuals.
    k
        The number of tournaments.
    tournsize
        Entrants to each.
    """
    # Steady state calls this at every step, so the full checks run only when these fail.
    if type(k) is not int or type(tournsize) is not int or k < 0 or tournsize < 1:
        k, tournsize = check_count("k", k, 0), check_count("tournsize", tournsize)
    size = len(individuals)
    if not size:
        if k:
            raise ValueError("individuals is empty: a tournament needs at least one entrant.")
        return []

    draw, plain = generator().random, _orders_by_wvalues(individuals[0].fitness.__class__)
    if not plain:
        evaluate_waiting()
    winners = []
    while k:
        best = individuals[floor(draw() * size)]
        top = (best.fitness.wvalues or _awaited_wvalues(best)) if plain else best.fitness
        rivals = tournsize - 1
        while rivals:
            rival = individuals[floor(draw() * size)]
            score = (rival.fitness.wvalues or _awaited_wvalues(rival)) if plain else rival.fitness
            if score > top:
                best, top = rival, score
            rivals -= 1
        winners.append(best)
        k -= 1
    return winners


vars(sel_tournament).update(marked=sel_tournament, lets_children_wait=True)


def _awaited_wvalues(individual: Any) -> Any:
    evaluate_waiting()
    return individual.fitness.wvalues


def elite_count(size: int, rate: float) -> int:
    """Return how many of ``size`` individuals are elite.

    That is ``rate * size`` in decimal arithmetic, rounded half up (0.29 of 50 is 15), and at
    least 1 if ``rate`` is above 0.

    Parameters
    ----------
    size
        The size of the population.
    rate
        The elite share, from 0 to 1.
    """
    share = Decimal(repr(check_rate("rate", rate))) * check_count("size", size, 0)
    return max(int(share.to_integral_value(ROUND_HALF_UP)), 1) if share else 0


def sel_elite(individuals: Sequence[Any], rate: float) -> list[Any]:
    """Return the best share of ``individuals``, best first. Register it as ``elite``.

    The list holds references, the earlier individual wins a tie, and nothing is drawn at random.

    Parameters
    ----------
    individuals
        Evaluated individuals.
    rate
        The share, from 0 to 1. `elite_count` turns it into a number.
    """
    count = elite_count(len(individuals), rate)
    if not count:
        return []
    plain = _orders_by_wvalues(individuals[0].fitness.__class__)
    return sorted(individuals, key=_WVALUES if plain else _FITNESS, reverse=True)[:count]
