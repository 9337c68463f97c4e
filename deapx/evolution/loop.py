"""The evolutionary loop, as a generator and with ``eaSimple``'s signature."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from deap import tools

from deapx.checks import check_count, check_step_rates
from deapx.evolution.adaptive import announced
from deapx.evolution.breeding import breed, check_setup, evaluate_newcomers
from deapx.evolution.replacement import replace_generational
from deapx.evolution.scoring import batch_evaluator

_LARGE_POPULATION = 1000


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
) -> tuple[list[Any], tools.Logbook]:
    """Evolve ``population`` in place, with ``eaSimple``'s arguments and result.

    A generation makes a child for each non-elite slot. Each breeding step is a crossover of two
    parents from different slots, or a mutation, or a copy. Draws come from ``random``.

    Parameters
    ----------
    population
        A list of DEAP individuals, evaluated or not.
    toolbox
        Has ``evaluate``, ``select``, ``mate`` and ``mutate``, and perhaps ``elite`` and
        ``replace``. Without those two the run is generational and has no elites.
    cxpb, mutpb
        The chances that a step is a crossover, and a mutation. They add up to at most 1.
    ngen
        The number of generations after the first population.
    stats
        A ``Statistics`` or ``MultiStatistics``, compiled on each generation's population.
    halloffame
        A ``HallOfFame`` or ``ParetoFront``, which sees every individual made.
    verbose
        Print each row of the logbook.

    Returns
    -------
    population : list
        The list that was passed in.
    logbook : deap.tools.Logbook
        ``ngen + 1`` rows of ``gen``, ``nevals`` and the statistics.
    """
    ngen, logbook = check_count("ngen", ngen, 0), tools.Logbook()
    for _ in iter_evolve(population, toolbox, cxpb, mutpb, ngen, stats, halloffame, logbook):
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
) -> Iterator[Generation]:
    """Run `evolve`'s loop a generation at a time, to stop early, log or checkpoint.

    Between generations you may register other operators, and edit the population in place.
    Individuals without a fitness are then evaluated, and count among the next offspring.

    Parameters
    ----------
    population, toolbox, cxpb, mutpb, stats, halloffame
        As for `evolve`.
    ngen
        The number of the last generation, also when resuming. By default there is no last.
    logbook
        The logbook of a run to resume, from the generation after its last row.

    Yields
    ------
    Generation
        Each generation, from 0 on in a new run.
    """
    cxpb, mutpb = check_step_rates(cxpb=cxpb, mutpb=mutpb)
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
            newcomers = evaluate_newcomers(population, toolbox)
            if number == 0:
                offspring, nevals = population.copy(), 0
            else:
                replace = getattr(toolbox, "replace", replace_generational)
                with announced(number, population, logbook), _collector_paused(population, toolbox):
                    children, nevals = breed(population, toolbox, replace, cxpb=cxpb, mutpb=mutpb)
                offspring = newcomers + children
            if halloffame is not None:
                halloffame.update(offspring)
            record = stats.compile(population) if stats is not None else {}
            logbook.record(gen=number, nevals=len(newcomers) + nevals, **record)
            yield Generation(number, population, offspring, logbook)
            number += 1

    return generations(logbook[-1]["gen"] + 1 if logbook else 0)


@contextmanager
def _collector_paused(population: list[Any], toolbox: Any) -> Iterator[None]:
    """Collect cycles between the generations of a large, quick run, and not during them.

    Otherwise Python walks over every node again and again, for two fifths of the run's time.
    An evaluator without ``batch`` may be slow and leave much garbage, so it is left alone.
    """
    pause = len(population) >= _LARGE_POPULATION and gc.isenabled() and batch_evaluator(toolbox)
    if pause:
        gc.disable()
    try:
        yield
    finally:
        if pause:
            gc.enable()
