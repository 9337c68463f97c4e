"""The two ways of making children. A brood is a whole generation, or one steady-state step."""

from collections.abc import Callable
from functools import partial
from math import floor
from types import SimpleNamespace
from typing import Any

from deap import algorithms, tools

from deapx.draws import generator
from deapx.evolution.marks import bare, is_deepcopy, mark
from deapx.evolution.pareto import tournament_dcd
from deapx.evolution.selection import sel_tournament

#: Given how many children are still wanted, returns parents, the child of each, and those
#: children that need evaluating. A last parent may have no child.
Breeder = Callable[[int], tuple[list[Any], list[Any], list[Any]]]


def or_breeder(pool: list[Any], toolbox: Any, cxpb: float, mutpb: float, whole: bool) -> Breeder:
    """Each step is a crossover of parents from different slots, or a mutation, or a copy."""
    select, clone, mate, mutate = _operators(toolbox)
    cross = _crossing(mate, clone)
    draw, varypb, n_members = generator().random, cxpb + mutpb, len(pool)

    def make_brood(left: int) -> tuple[list[Any], list[Any], list[Any]]:
        # The brood's steps are drawn first, so that one call can select all its parents.
        steps, size, wanted = [], 0, left if whole else 1
        while size < wanted:
            step = draw()
            steps.append(step)
            size += 2 if step < cxpb else 1
        parents = _select(select, pool, size, size if size <= n_members else n_members)

        brood: list[Any] = []
        at = spare = 0
        copies = False
        for step in steps:
            if step < cxpb:
                if parents[at] is parents[at + 1]:
                    spare = _change_mate(parents, at, spare, select, pool)
                brood += cross(parents[at], parents[at + 1])
                at += 2
                continue
            child = clone(parents[at])
            if step < varypb:
                mutants = mutate(child)
                if type(mutants) is not tuple and type(mutants) is not list:
                    raise ValueError("toolbox.mutate must return a tuple: `return (individual,)`.")
                (child,) = mutants
                del child.fitness.values
            else:
                copies = True
            brood.append(child)
            at += 1
        if size > left:
            brood.pop()
        return parents, brood, _changed(brood) if copies else brood

    return make_brood


def and_breeder(pool: list[Any], toolbox: Any, cxpb: float, mutpb: float, whole: bool) -> Breeder:
    """Neighbours may cross, and then each child may mutate, as in ``eaSimple``."""
    select, clone, mate, mutate = _operators(toolbox)
    operators = SimpleNamespace(clone=clone, mate=mate, mutate=mutate)

    def make_brood(left: int) -> tuple[list[Any], list[Any], list[Any]]:
        size = left if whole or left < 2 else 2
        parents = _select(select, pool, size, size)
        brood = algorithms.varAnd(parents, operators, cxpb, mutpb)
        # staticLimit may return one object twice, but each slot needs its own.
        if not whole and size == 2 and brood[0] is brood[1]:
            brood[1] = clone(brood[0])
        return parents, brood, _changed(brood)

    return make_brood


BREEDERS = {"or": or_breeder, "and": and_breeder}


def selector(registered: Any) -> Any:
    """Return the function to call for a registered ``select`` or ``survive``."""
    select = bare(registered)
    return tournament_dcd if select is tools.selTournamentDCD else select


def _operators(toolbox: Any) -> list[Any]:
    # Only a toolbox with survive may lack select. Parents are then drawn as eaMuPlusLambda does.
    select = selector(getattr(toolbox, "select", partial(sel_tournament, tournsize=1)))
    return [select, *(bare(getattr(toolbox, alias, None)) for alias in ("clone", "mate", "mutate"))]


def _crossing(mate: Any, clone: Any) -> Callable[[Any, Any], tuple[Any, Any]]:
    """Return a function from two parents to two unevaluated children."""

    def cross(first: Any, second: Any) -> tuple[Any, Any]:
        pair = mate(clone(first), clone(second))
        if pair is None:
            raise ValueError("toolbox.mate must return both children: `return ind1, ind2`.")
        child, sibling = pair
        del child.fitness.values
        if sibling is child:
            sibling = clone(child)
        del sibling.fitness.values
        return child, sibling

    function, keywords = mate, dict[str, Any]()
    while type(function) is partial and not function.args:
        keywords, function = function.keywords | keywords, function.func
    direct = type(function) is not partial and is_deepcopy(clone) and mark(function, "from_parents")
    return direct(**keywords) if direct else cross


def _changed(brood: list[Any]) -> list[Any]:
    return [child for child in brood if not child.fitness.wvalues]


def _select(select: Any, pool: list[Any], size: int, first_call: int) -> list[Any]:
    """Select ``size`` parents, in several calls if need be: selNSGA3 gives at most the pool."""
    parents = select(pool, first_call)
    if len(parents) == size and type(parents) is list:
        return parents
    parents = list(parents)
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
    """Give ``parents[at]`` a mate other than itself. Return where the next search starts."""
    first = parents[at]
    # Swapping with a later parent leaves everyone selected as often as before.
    for later in range(max(spare, at + 2), len(parents)):
        if parents[later] is not first:
            parents[at + 1], parents[later] = parents[later], first
            return later
    # Copying the pool is affordable, since this happens about once a generation.
    others = [individual for individual in pool if individual is not first]
    chosen = select(others, 1)
    parents[at + 1] = (
        chosen[0] if len(chosen) else others[floor(generator().random() * len(others))]
    )
    return len(parents)
