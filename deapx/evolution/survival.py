"""Survival: choosing the next population from parents and children together."""

import warnings
from typing import Any

from deap import tools

from deapx.evolution.broods import selector
from deapx.evolution.marks import bare, unbound
from deapx.evolution.pareto import sel_nsga2
from deapx.evolution.replacement import replace_generational

_TRUNCATING = (tools.selNSGA2, tools.selNSGA3, tools.selSPEA2, tools.selBest, sel_nsga2)


def survivors(pool: list[Any], elites: list[Any], size: int, toolbox: Any) -> list[Any]:
    """Return what ``survive`` keeps of the pool. Elites that it drops displace its last choices."""
    kept = list(selector(toolbox.survive)(pool, size))[:size]
    if len(kept) < size or not hasattr(kept[0], "fitness"):
        raise ValueError(
            f"toolbox.survive(individuals, k) must return k individuals, but for k={size} it "
            f"gave {len(kept)} items{f' of type {type(kept[0]).__name__}' if kept else ''}."
        )
    missing = {id(elite): elite for elite in elites}
    # Popping leaves an elite's second copy, as from a tournament, free to be displaced.
    free = [at for at, one in enumerate(kept) if missing.pop(id(one), None) is None]
    for elite in missing.values():
        kept[free.pop()] = elite
    return kept


def check_survival(size: int, toolbox: Any, lambda_: int | None, comma: bool) -> None:
    """Refuse settings that contradict ``survive``, or that need it."""
    if not hasattr(toolbox, "survive"):
        if lambda_ is not None or comma:
            raise ValueError(
                "lambda_ and strategy need a survival step. Call toolbox.register('survive', "
                "tools.selBest), or register another selector there."
            )
    elif not _is_generational(toolbox):
        raise ValueError(
            "toolbox has both 'survive' and a 'replace' that is not generational, and each would "
            "decide who stays. Unregister one; for steady state with survive, pass lambda_=2."
        )
    elif comma and (lambda_ or 0) <= size:
        raise ValueError(
            f"strategy='comma' keeps {size} of the children alone, so lambda_ must be above "
            f"{size}, not {lambda_}."
        )


def check_selector(population: list[Any], toolbox: Any) -> None:
    """Object to a survival selector as ``select``: asked for a generation, it returns everyone."""
    select = unbound(getattr(toolbox, "select", None))
    truncates = select in _TRUNCATING or isinstance(select, tools.selNSGA3WithMemory)
    if not truncates or hasattr(toolbox, "survive") or not _is_generational(toolbox):
        return
    elite = getattr(toolbox, "elite", None)
    has_elites = elite is not None and getattr(elite, "keywords", {}).get("rate") != 0
    several = len(population[0].fitness.weights) > 1
    name = getattr(select, "__name__", type(select).__name__)
    message = (
        f"{name} chooses survivors. As 'select' it makes {'nearly ' * has_elites}everyone a parent "
        f"once, which selects next to nothing. Register it as 'survive', and as 'select' a "
        f"tournament such as {'tools.selTournamentDCD' if several else 'deapx.sel_tournament'}."
    )
    if several and not has_elites:
        raise ValueError(message)
    if several or not has_elites:
        warnings.warn(message, stacklevel=3)


def _is_generational(toolbox: Any) -> bool:
    return bare(getattr(toolbox, "replace", replace_generational)) is replace_generational
