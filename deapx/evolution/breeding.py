"""Making children and placing them: the part that the loop and a single step share."""

from contextlib import nullcontext
from math import inf
from typing import Any

from deap import tools

from deapx.evolution.broods import BREEDERS
from deapx.evolution.marks import bare, unbound
from deapx.evolution.pareto import ensure_crowding, sel_nsga2
from deapx.evolution.replacement import Replace, Slots, replace_generational, replace_parents
from deapx.evolution.scoring import improving_scorer, unevaluated
from deapx.evolution.survival import survivors
from deapx.evolution.waiting import can_wait, waiting_room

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
    separate_slots(population, toolbox)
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
    selects = not hasattr(toolbox, "survive")
    for alias, needed in {"evaluate": 1, "select": selects, "mate": cxpb, "mutate": mutpb}.items():
        if needed and not hasattr(toolbox, alias):
            raise ValueError(f"toolbox has no {alias!r}. Call toolbox.register({alias!r}, ...).")


def separate_slots(population: list[Any], toolbox: Any) -> None:
    """Clone any object that fills several slots, since the loop finds slots by identity."""
    if len(set(map(id, population))) < len(population):
        seen = set()
        for slot, individual in enumerate(population):
            if id(individual) in seen:
                population[slot] = toolbox.clone(individual)
            seen.add(id(individual))


def evaluate_newcomers(population: list[Any], toolbox: Any) -> list[Any]:
    """Evaluate and return the individuals without a fitness."""
    newcomers = unevaluated(population)
    if newcomers:
        improving_scorer(toolbox)(newcomers)
    return newcomers


def breed(
    population: list[Any],
    toolbox: Any,
    replace: Replace,
    *,
    cxpb: float,
    mutpb: float,
    breeding: str = "or",
    count: int | None = None,
    allowance: float = inf,
) -> tuple[list[Any], int]:
    """Make and place ``count`` children, by default one for each non-elite slot.

    The population must be evaluated, and have passed `separate_slots` if slots matter. Returns
    the children and the number of evaluations, which stops at ``allowance``.
    """
    slot_of = dict(zip(map(id, population), range(len(population)), strict=True))
    slots = _choose_elites(population, toolbox, slot_of)
    if breeding == "and":
        slots.waiting.reverse()  # children then fill the slots in order of birth, as in eaSimple
    writable = frozenset(slots.non_elite)
    whole = getattr(replace, "whole_generation", False)
    replace = bare(replace)
    make_brood = BREEDERS[breeding](
        population.copy() if whole else population, toolbox, cxpb, mutpb, whole
    )
    score, improves = improving_scorer(toolbox), hasattr(toolbox, "improve")
    waits = count is None and not whole and can_wait(toolbox, replace)

    offspring: list[Any] = []
    nevals, left = 0, count or len(writable)
    with waiting_room(population, score) if waits else nullcontext(score) as score:
        while left:
            parents, brood, changed = make_brood(left)
            if improves and whole and breeding == "and":  # which may give one object twice
                separate_slots(brood, toolbox)
                brood, changed = _affordable(brood, inf)
            if nevals + len(changed) >= allowance:
                brood, changed = _affordable(brood, allowance - nevals)
                left = len(brood)
            if changed:
                score(changed)
                nevals += len(changed)
            offspring += brood
            left -= len(brood)

            if replace is replace_generational:
                # This scheme needs no parent's slot, so under "and" a selector may return
                # copies, as eaSimple allows.
                if breeding == "or" and id(parents[0]) not in slot_of:
                    raise ValueError(_NOT_MEMBERS.format("select"))
                for child in brood:
                    population[slots.waiting.pop()] = child
                continue
            if not whole and population[slot_of.get(id(parents[0]), 0)] is not parents[0]:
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
    return offspring, nevals


def breed_and_survive(
    population: list[Any],
    toolbox: Any,
    *,
    cxpb: float,
    mutpb: float,
    breeding: str,
    count: int | None,
    comma: bool,
    allowance: float,
) -> tuple[list[Any], int]:
    """Like `breed`, but ``survive`` picks from ``count`` children, and parents unless ``comma``."""
    size = len(population)
    elites = list(toolbox.elite(population.copy())) if hasattr(toolbox, "elite") else []
    if not set(map(id, population)).issuperset(map(id, elites)):
        raise ValueError(_NOT_MEMBERS.format("elite"))
    if unbound(toolbox.survive) in (tools.selNSGA2, sel_nsga2):
        ensure_crowding(population)  # for a select that reads it, before survive has ever run
    _, brood, _ = BREEDERS[breeding](population.copy(), toolbox, cxpb, mutpb, True)(count or size)
    separate_slots(brood, toolbox)
    brood, changed = _affordable(brood, allowance)
    if changed:
        improving_scorer(toolbox)(changed)
    # A budget may leave too few children to fill the population.
    pool = brood.copy() if comma and len(brood) >= size else population + brood
    population[:] = survivors(pool, elites, size, toolbox)
    separate_slots(population, toolbox)
    return brood, len(changed)


def _affordable(brood: list[Any], allowance: float) -> tuple[list[Any], list[Any]]:
    """Return as much of the brood as ``allowance`` evaluations cover, and who in it needs one."""
    changed = [at for at, child in enumerate(brood) if not child.fitness.wvalues]
    if len(changed) > allowance:
        most = max(int(allowance), 0)
        brood, changed = brood[: changed[most]], changed[:most]
    return brood, [brood[at] for at in changed]


def _choose_elites(population: list[Any], toolbox: Any, slot_of: dict[int, int]) -> Slots:
    elites = toolbox.elite(population.copy()) if hasattr(toolbox, "elite") else ()
    try:
        slots = Slots(population, [slot_of[id(elite)] for elite in elites])
    except KeyError:
        raise ValueError(_NOT_MEMBERS.format("elite")) from None
    if not slots.non_elite:
        raise ValueError(
            f"A population of {len(population)} with {len(slots.elite)} elites has no slot for a "
            "child. Lower the elitism rate or make the population larger."
        )
    return slots
