"""Making children and placing them: the part that the loop and a single step share."""

import random
from math import floor
from typing import Any

from deapx.evolution.replacement import Replace, Slots, replace_parents
from deapx.evolution.scoring import scorer, unevaluated
from deapx.evolution.selection import elite_count, sel_elite

_NOT_MEMBERS = (
    "toolbox.{} must return members of the list that it is given, not copies or indices, "
    "and leave that list as it is."
)


def cx_replace_parents(population: list[Any], toolbox: Any) -> list[Any]:
    """Do one steady-state step in place: cross two parents, and put the children in their slots.

    The children go in whatever their fitness; see `replace_parents` for what that does to
    selection pressure. Anything unevaluated is evaluated first. If ``elite`` is registered, an
    elite may breed, but its child takes a random non-elite slot. Each call reads the whole
    population, so `evolve` is quicker for long runs.

    Parameters
    ----------
    population
        A list of at least two individuals.
    toolbox
        Has ``select``, ``mate`` and ``evaluate``, and perhaps ``elite``.

    Returns
    -------
    list
        The two evaluated children. The parent objects are left as they were.
    """
    check_setup(population, toolbox, cxpb=1.0, mutpb=0.0)
    evaluate_newcomers(population, toolbox)
    return breed(population, toolbox, replace_parents, cxpb=1.0, mutpb=0.0, count=2)[0]


def check_setup(population: Any, toolbox: Any, *, cxpb: float, mutpb: float) -> None:
    """Refuse a population or a toolbox that cannot breed."""
    if not isinstance(population, list):
        raise ValueError(
            f"population must be a list, which is updated in place, not a "
            f"{type(population).__name__}. Pass list(population)."
        )
    if len(population) < (2 if cxpb else 1):
        raise ValueError(
            f"population has {len(population)} individuals, but needs at least "
            f"{'2 for crossover' if cxpb else '1'}. Make it larger."
        )
    if not hasattr(population[0], "fitness"):
        raise ValueError(
            "population holds individuals without a fitness attribute. Make them from a class "
            "such as creator.create('Individual', list, fitness=...)."
        )
    for alias, needed in {"evaluate": 1, "select": 1, "mate": cxpb, "mutate": mutpb}.items():
        if needed and not hasattr(toolbox, alias):
            raise ValueError(f"toolbox has no {alias!r}. Call toolbox.register({alias!r}, ...).")
    # Another elite function may need fitness values, so it is checked once they exist.
    elite: Any = getattr(toolbox, "elite", None)
    if getattr(elite, "func", None) is sel_elite and "rate" in elite.keywords:
        _check_room(len(population), elite_count(len(population), elite.keywords["rate"]))


def evaluate_newcomers(population: list[Any], toolbox: Any) -> list[Any]:
    """Give each slot an object of its own, then evaluate and return those without a fitness."""
    if len(set(map(id, population))) < len(population):
        seen = set()
        for slot, individual in enumerate(population):
            if id(individual) in seen:
                population[slot] = toolbox.clone(individual)
            seen.add(id(individual))
    newcomers = unevaluated(population)
    if newcomers:
        scorer(toolbox)(newcomers)
    return newcomers


def breed(
    population: list[Any],
    toolbox: Any,
    replace: Replace,
    *,
    cxpb: float,
    mutpb: float,
    count: int | None = None,
) -> tuple[list[Any], int]:
    """Make and place ``count`` children, by default one for each non-elite slot.

    The population must have passed `evaluate_newcomers`. Returns the children and the number
    of evaluations.
    """
    slot_of = dict(zip(map(id, population), range(len(population)), strict=True))
    slots = _choose_elites(population, toolbox, slot_of)
    writable = frozenset(slots.non_elite)
    whole_generation = getattr(replace, "whole_generation", False)
    pool = population.copy() if whole_generation else population
    select, clone, score, draw = toolbox.select, toolbox.clone, scorer(toolbox), random.random
    mate: Any = getattr(toolbox, "mate", None)
    mutate: Any = getattr(toolbox, "mutate", None)
    varypb, n_members = cxpb + mutpb, len(pool)

    offspring: list[Any] = []
    nevals, left = 0, count or len(writable)
    while left:
        # The brood's steps are drawn first, so that one call can select all its parents.
        steps, size = [], 0
        while size < (left if whole_generation else 1):
            step = draw()
            steps.append(step)
            size += 2 if step < cxpb else 1
        parents = select(pool, size if size <= n_members else n_members)
        if len(parents) != size or type(parents) is not list:
            parents = _exactly(size, parents, select, pool)

        brood: list[Any] = []
        changed = []
        at = spare = 0
        for step in steps:
            if step < cxpb:
                if parents[at] is parents[at + 1]:
                    spare = _change_mate(parents, at, spare, select, pool)
                pair = mate(clone(parents[at]), clone(parents[at + 1]))
                if pair is None:
                    raise ValueError("toolbox.mate must return both children: `return ind1, ind2`.")
                child, sibling = pair
                del child.fitness.values
                brood.append(child)
                changed.append(child)
                at += 1
                if at == left:
                    break
                child = clone(sibling) if sibling is child else sibling
                del child.fitness.values
            elif step < varypb:
                mutants = mutate(clone(parents[at]))
                if type(mutants) is not tuple and type(mutants) is not list:
                    raise ValueError("toolbox.mutate must return a tuple: `return (individual,)`.")
                (child,) = mutants
                del child.fitness.values
            else:
                child = clone(parents[at])
            brood.append(child)
            if not child.fitness.wvalues:
                changed.append(child)
            at += 1
        if changed:
            score(changed)
            nevals += len(changed)

        if not whole_generation and population[slot_of.get(id(parents[0]), 0)] is not parents[0]:
            raise ValueError(_NOT_MEMBERS.format("select"))
        for at, child in enumerate(brood):
            parent = slot_of.get(id(parents[at]))
            if parent is None:
                raise ValueError(_NOT_MEMBERS.format("select"))
            slot = replace(child, parent, slots)
            if slot in writable:
                population[slot] = child
                slot_of[id(child)] = slot
            elif slot is not None:
                raise ValueError(
                    f"toolbox.replace returned {slot!r}, which is elite or no slot at all. "
                    "Return one of slots.non_elite, or None to drop the child."
                )
        offspring += brood
        left -= len(brood)
    return offspring, nevals


def _choose_elites(population: list[Any], toolbox: Any, slot_of: dict[int, int]) -> Slots:
    elites = toolbox.elite(population.copy()) if hasattr(toolbox, "elite") else ()
    try:
        slots = Slots(population, [slot_of[id(elite)] for elite in elites])
    except KeyError:
        raise ValueError(_NOT_MEMBERS.format("elite")) from None
    _check_room(len(population), len(slots.elite))
    return slots


def _check_room(size: int, elites: int) -> None:
    if elites >= size:
        raise ValueError(
            f"A population of {size} with {elites} elites has no slot for a child. "
            "Lower the elitism rate or make the population larger."
        )


def _exactly(size: int, chosen: Any, select: Any, pool: list[Any]) -> list[Any]:
    """Top up or trim a selection: selNSGA3, for one, cannot be asked for more than it is given."""
    parents = list(chosen)
    while len(parents) < size:
        more = list(select(pool, size - len(parents)))
        if not more:
            raise ValueError(
                "toolbox.select returned no individuals. selRoulette does so when no fitness is "
                "above 0: use a tournament instead."
            )
        parents += more
    return parents[:size]


def _change_mate(parents: list[Any], at: int, spare: int, select: Any, pool: list[Any]) -> int:
    """Put another individual after ``parents[at]``, and return where the next search starts."""
    first = parents[at]
    # Swapping with a later parent leaves everyone selected as often as before.
    for later in range(max(spare, at + 2), len(parents)):
        if parents[later] is not first:
            parents[at + 1], parents[later] = parents[later], first
            return later
    # A tournament picks one individual twice about once a generation, which pays for this copy.
    others = [individual for individual in pool if individual is not first]
    chosen = select(others, 1)
    parents[at + 1] = chosen[0] if len(chosen) else others[floor(random.random() * len(others))]
    return len(parents)
