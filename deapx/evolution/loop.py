"""The evolutionary loop, as a generator and with ``eaSimple``'s signature."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from deap import tools

from deapx.checks import MAX_RATE_SUM, check_choice, check_count, check_rate, check_step_rates
from deapx.evolution.adaptive import current_generation
from deapx.evolution.breeding import breed, check_setup, evaluate_newcomers, separate_slots
from deapx.evolution.broods import BREEDERS
from deapx.evolution.marks import bare
from deapx.evolution.replacement import replace_generational
from deapx.evolution.scoring import batch_evaluator


@dataclass(frozen=True, eq=False)
class Generation:
    """What `iter_evolve` yields when a generation is complete.

    Attributes
    ----------
    number
        0 for the first population.
    population
        The list that was passed in, which the next generation will overwrite.
    offspring
        Every individual made in this generation, even one dropped or overwritten since.
        In generation 0, the whole population.
    logbook
        The run's logbook, whose last row is this generation's.
    """

    number: int
    population: list[Any] = field(repr=False)
    offspring: list[Any] = field(repr=False)
    logbook: tools.Logbook = field(repr=False)


def evolve(
    population: list[Any],
    toolbox: Any,
    cxpb: float,
    mutpb: float,
    ngen: int,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    logbook: tools.Logbook | None = None,
    breeding: Literal["or", "and"] | None = None,
) -> tuple[list[Any], tools.Logbook]:
    """Evolve ``population`` in place, with ``eaSimple``'s arguments and result.

    A generation makes a child for each non-elite slot. Draws come from ``random``.

    Parameters
    ----------
    population
        A list of DEAP individuals, evaluated or not.
    toolbox
        Has ``evaluate``, ``select``, ``mate`` and ``mutate``, and perhaps ``elite`` and
        ``replace``. Without those two the run is generational and has no elites.
    cxpb, mutpb
        The chances of a crossover and of a mutation.
    ngen
        The number of the last generation, also when resuming. The first population is 0.
    stats
        A ``Statistics`` or ``MultiStatistics``, compiled on each generation's population.
    halloffame
        A ``HallOfFame`` or ``ParetoFront``, which sees every individual made.
    verbose
        Print each new row of the logbook.
    logbook
        The logbook of a run to resume, from the generation after its last row.
    breeding
        With ``"or"``, each step is a crossover of parents from different slots, or a mutation,
        or a copy, so ``cxpb + mutpb`` is at most 1. With ``"and"``, neighbours may cross and
        then each child may mutate: without ``elite`` and ``replace``, that is ``eaSimple``'s
        very run. The default is ``"or"`` if the rates allow it, and otherwise ``"and"``.

    Returns
    -------
    population : list
        The list that was passed in.
    logbook : deap.tools.Logbook
        ``ngen + 1`` rows of ``gen``, ``nevals`` and the statistics.
    """
    ngen = check_count("ngen", ngen, 0)
    if logbook is None:
        logbook = tools.Logbook()
    generations = iter_evolve(
        population, toolbox, cxpb, mutpb, ngen, stats, halloffame, logbook, breeding=breeding
    )
    if verbose:
        logbook.buffindex = len(logbook)  # so that logbook.stream skips the old rows
    for _ in generations:
        if verbose:
            print(logbook.stream)
    return population, logbook


def iter_evolve(
    population: list[Any],
    toolbox: Any,
    cxpb: float,
    mutpb: float,
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    logbook: tools.Logbook | None = None,
    *,
    breeding: Literal["or", "and"] | None = None,
) -> Iterator[Generation]:
    """Run `evolve`'s loop a generation at a time, to stop early, log or checkpoint.

    Between generations you may register other operators, and edit the population in place.
    Individuals without a fitness are then evaluated, and count among the next offspring.

    Parameters
    ----------
    population, toolbox, cxpb, mutpb, stats, halloffame, logbook, breeding
        As for `evolve`.
    ngen
        The number of the last generation, also when resuming. By default there is no last.

    Yields
    ------
    Generation
        Each generation, from 0 on in a new run.
    """
    cxpb, mutpb = check_rate("cxpb", cxpb), check_rate("mutpb", mutpb)
    if breeding is None:
        breeding = "or" if cxpb + mutpb <= MAX_RATE_SUM else "and"
    check_choice("breeding", breeding, BREEDERS)
    if breeding == "or":
        check_step_rates(cxpb=cxpb, mutpb=mutpb)
    if ngen is not None:
        ngen = check_count("ngen", ngen, 0)
    check_setup(population, toolbox, cxpb=cxpb, mutpb=mutpb)
    if logbook is None:
        logbook = tools.Logbook()
    if not isinstance(logbook, tools.Logbook) or (logbook and "gen" not in logbook[-1]):
        raise ValueError(
            "logbook must be the deap.tools.Logbook of the run to resume, with 'gen' in its "
            "last row. Leave it out to start a new run."
        )
    if not logbook.header:
        logbook.header = ["gen", "nevals", *(stats.fields if stats is not None else ())]

    def generations(number: int) -> Iterator[Generation]:
        while ngen is None or number <= ngen:
            check_setup(population, toolbox, cxpb=cxpb, mutpb=mutpb)
            replace = getattr(toolbox, "replace", replace_generational)
            # eaSimple may leave one object in two slots, which changes what some selectors pick.
            plain = bare(replace) is replace_generational and not hasattr(toolbox, "elite")
            if breeding == "or" or not plain:
                separate_slots(population, toolbox)
            newcomers = evaluate_newcomers(population, toolbox)
            if number == 0:
                offspring, nevals = population.copy(), 0
            else:
                with current_generation(number, population, logbook), _collector_paused(toolbox):
                    children, nevals = breed(
                        population, toolbox, replace, cxpb=cxpb, mutpb=mutpb, breeding=breeding
                    )
                offspring = newcomers + children
            if halloffame is not None:
                halloffame.update(offspring)
            record = stats.compile(population) if stats is not None else {}
            logbook.record(gen=number, nevals=len(newcomers) + nevals, **record)
            yield Generation(number, population, offspring, logbook)
            number += 1

    return generations(logbook[-1]["gen"] + 1 if logbook else 0)


@contextmanager
def _collector_paused(toolbox: Any) -> Iterator[None]:
    """Pause Python's cycle collector, whose walks over the trees take up to 40% of a quick run.

    An evaluator without ``batch`` may be slow and leave much garbage, so it gets no pause.
    """
    pause = gc.isenabled() and batch_evaluator(toolbox)
    if pause:
        gc.disable()
    try:
        yield
    finally:
        if pause:
            gc.enable()
