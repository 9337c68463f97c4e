"""NSGA-II: non-dominated sorting, survival by front and crowding, and the choice of parents."""

from collections.abc import Sequence
from math import floor, inf, isfinite
from typing import Any

import numpy as np
from deap import base, tools

from deapx.arrays import Mask
from deapx.checks import check_count
from deapx.draws import generator


def sort_nondominated(individuals: Sequence[Any], k: int | None = None) -> list[list[Any]]:
    """Return the Pareto fronts, best first: a quicker ``tools.sortNondominated``, in its order.

    Parameters
    ----------
    individuals
        Evaluated individuals. A fitness with its own ``dominates`` is asked about each pair.
    k
        Stop once the fronts hold this many. By default all are sorted.
    """
    left = len(individuals) if k is None else min(check_count("k", k, 0), len(individuals))
    if not left:
        return []
    groups, dominates = _dominance(individuals)
    dominators = dominates.sum(axis=0)
    fronts, front = [], np.flatnonzero(dominators == 0)
    while True:
        fronts.append([one for group in front.tolist() for one in groups[group]])
        if (left := left - len(fronts[-1])) <= 0:
            return fronts
        dominators[front] = -1
        beaten = dominates[front]
        dominators -= beaten.sum(axis=0)
        front = np.flatnonzero(dominators == 0)
        # DEAP lists a point when its last dominator leaves. Ties in crowding rest on that order.
        front = front[np.argsort(-beaten[::-1, front].argmax(axis=0), kind="stable")]


def _dominance(individuals: Sequence[Any]) -> tuple[list[list[Any]], Mask]:
    """Return groups of equal fitness, and a matrix of which group dominates which."""
    if type(individuals[0].fitness).dominates is not base.Fitness.dominates:
        pairs = [[a.fitness.dominates(b.fitness) for b in individuals] for a in individuals]
        return [[one] for one in individuals], np.array(pairs, dtype=bool)
    alike: dict[tuple[float, ...], list[Any]] = {}
    for individual in individuals:
        alike.setdefault(individual.fitness.wvalues, []).append(individual)
    if () in alike:
        raise ValueError("Some individuals have no fitness. Evaluate them before sorting.")
    # The points are distinct, so one that is nowhere worse dominates.
    dominates = ~np.eye(len(alike), dtype=bool)
    for objective in np.array(list(zip(*alike, strict=True))):
        dominates &= objective[:, None] >= objective
    return list(alike.values()), dominates


def sel_nsga2(individuals: Sequence[Any], k: int, *, distinct: bool = False) -> list[Any]:
    """Return the best ``k`` by front and crowding: a quicker ``tools.selNSGA2``, for ``survive``.

    It sets ``fitness.crowding_dist``, returns references and draws nothing. The result is DEAP's,
    except where an infinite objective gives DEAP a distance of NaN: that is inf here for a finite
    individual, which ends the finite front, and otherwise 0. (Deb et al., 2002.)

    Parameters
    ----------
    individuals
        Evaluated individuals.
    k
        How many to keep.
    distinct
        Whether an individual that repeats an earlier one's fitness comes after all that do not.
        With size as an objective, copies of the smallest trees otherwise fill the population.
    """
    chosen: list[Any] = []
    if distinct:
        firsts, repeats = dict[Any, Any](), []
        for individual in individuals:
            if individual.fitness.wvalues in firsts:
                repeats.append(individual)
            firsts.setdefault(individual.fitness.wvalues, individual)
        chosen = sel_nsga2(list(firsts.values()), k)
        return chosen + sel_nsga2(repeats, k - len(chosen))
    fronts = sort_nondominated(individuals, k)
    for front in fronts:
        tools.emo.assignCrowdingDist(front)
        for fitness in (one.fitness for one in front):
            if fitness.crowding_dist != fitness.crowding_dist:
                fitness.crowding_dist = inf if isfinite(sum(fitness.wvalues)) else 0.0
        if front is fronts[-1]:
            front.sort(key=lambda one: one.fitness.crowding_dist, reverse=True)
        chosen += front
    return chosen[:k]


def sel_crowded(individuals: Sequence[Any], k: int) -> list[Any]:
    """Return the winners of ``k`` tournaments of two, by dominance and then by crowding distance.

    This is how NSGA-II selects parents. Unlike ``tools.selTournamentDCD`` it draws entrants with
    replacement, takes any ``k``, and works out the distances if some are missing.

    Parameters
    ----------
    individuals
        Evaluated individuals. The result holds references to them.
    k
        The number of tournaments.
    """
    if check_count("k", k, 0) and not len(individuals):
        raise ValueError("individuals is empty: a tournament needs at least one entrant.")
    ensure_crowding(individuals)
    draw, size, winners = generator().random, len(individuals), []
    for _ in range(k):
        first, second = individuals[floor(draw() * size)], individuals[floor(draw() * size)]
        ours, theirs = first.fitness, second.fitness
        roomier = theirs.crowding_dist > ours.crowding_dist
        loses = not ours.dominates(theirs) if roomier else theirs.dominates(ours)
        winners.append(second if loses else first)
    return winners


def ensure_crowding(individuals: Sequence[Any]) -> None:
    """Give all the individuals a crowding distance, if one lacks it, as any clone does."""
    if not all(hasattr(one.fitness, "crowding_dist") for one in individuals):
        sel_nsga2(individuals, len(individuals))


def tournament_dcd(individuals: list[Any], k: int) -> list[Any]:
    """``tools.selTournamentDCD`` without its preconditions: distances, and multiples of four."""
    ensure_crowding(individuals)
    pool, winners = individuals * 4 if len(individuals) < 4 else individuals, list[Any]()
    while len(winners) < k:
        winners += tools.selTournamentDCD(pool, min(k - len(winners), len(pool) // 4 * 4))
    return winners[:k]
