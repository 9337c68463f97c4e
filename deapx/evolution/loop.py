"""The evolutionary loop, as a generator and with ``eaSimple``'s signature."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from deap import tools

from deapx.checks import MAX_RATE_SUM, check_choice, check_count, check_rate, check_step_rates
from deapx.evolution.adaptive import current_generation
from deapx.evolution.breeding import (
    breed,
    breed_and_survive,
    check_setup,
    evaluate_newcomers,
    separate_slots,
)
from deapx.evolution.broods import BREEDERS
from deapx.evolution.budget import Budget
from deapx.evolution.marks import bare
from deapx.evolution.replacement import replace_generational
from deapx.evolution.scoring import batch_evaluator, unevaluated
from deapx.evolution.survival import check_selector, check_survival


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
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    logbook: tools.Logbook | None = None,
    breeding: Literal["or", "and"] | None = None,
    lambda_: int | None = None,
    strategy: Literal["plus", "comma"] = "plus",
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
) -> tuple[list[Any], tools.Logbook]:
    """Evolve ``population`` in place, with ``eaSimple``'s arguments and result.

    A generation makes a child for each non-elite slot, or ``lambda_`` children if ``survive`` is
    registered. Draws come from ``random``.

    Parameters
    ----------
    population
        A list of DEAP individuals, evaluated or not.
    toolbox
        Has ``evaluate``, ``select``, ``mate`` and ``mutate``, and perhaps ``elite``,
        ``replace`` or ``survive``, and ``improve``. Without those the run is generational and has
        no elites. ``survive(parents + offspring, k)`` returns the next population, and makes
        ``select`` optional. ``improve(individuals)`` edits new ones before their evaluation.
    cxpb, mutpb
        The chances of a crossover and of a mutation.
    ngen
        The number of the last generation, also when resuming. The first population is 0.
        It may be None if there is a budget.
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
    lambda_, strategy
        With ``survive``: the number of children, by default the size of the population; and
        whether it chooses from parents and children (``"plus"``) or children alone (``"comma"``).
    max_evaluations
        A limit on the sum of the logbook's ``nevals``. The last generation is cut short to meet it.
        A new individual counts once, whatever ``improve`` spends on it.
    max_seconds
        No generation starts after this much elapsed time. The logbook gains ``seconds``, from
        which a resumed run counts on.

    Returns
    -------
    population : list
        The list that was passed in.
    logbook : deap.tools.Logbook
        A row for each generation, of ``gen``, ``nevals`` and the statistics.
    """
    if ngen is None and max_seconds is None and (max_evaluations is None or not (cxpb or mutpb)):
        raise ValueError("The run would never end. Pass ngen, max_evaluations or max_seconds.")
    if logbook is None:
        logbook = tools.Logbook()
    generations = iter_evolve(
        population,
        toolbox,
        cxpb,
        mutpb,
        ngen,
        stats,
        halloffame,
        logbook,
        breeding=breeding,
        lambda_=lambda_,
        strategy=strategy,
        max_evaluations=max_evaluations,
        max_seconds=max_seconds,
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
    lambda_: int | None = None,
    strategy: Literal["plus", "comma"] = "plus",
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
) -> Iterator[Generation]:
    """Run `evolve`'s loop a generation at a time, to stop early, log or checkpoint.

    Between generations you may register other operators, and edit the population in place.
    Individuals without a fitness are then evaluated, and count among the next offspring.

    Parameters
    ----------
    population, toolbox, cxpb, mutpb, stats, halloffame, logbook, breeding
        As for `evolve`.
    lambda_, strategy, max_evaluations, max_seconds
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
    check_choice("strategy", strategy, ("plus", "comma"))
    comma = strategy == "comma"
    if lambda_ is not None:
        lambda_ = check_count("lambda_", lambda_)
    check_survival(len(population), toolbox, lambda_, comma)
    check_selector(population, toolbox)
    if logbook is None:
        logbook = tools.Logbook()
    if not isinstance(logbook, tools.Logbook) or (logbook and "gen" not in logbook[-1]):
        raise ValueError(
            "logbook must be the deap.tools.Logbook of the run to resume, with 'gen' in its "
            "last row. Leave it out to start a new run."
        )
    budget = Budget(max_evaluations, max_seconds, logbook)
    if not logbook and (needed := len(unevaluated(population))) > budget.evaluations:
        raise ValueError(
            f"max_evaluations={max_evaluations} does not cover the first population, which takes "
            f"{needed}. Raise it, or make the population smaller."
        )
    if not logbook.header:
        fields = stats.fields if stats is not None else ()
        logbook.header = ["gen", "nevals", *budget.clock(), *fields]

    def make_children(replace: Any) -> tuple[list[Any], int]:
        options: Any = {
            "cxpb": cxpb,
            "mutpb": mutpb,
            "breeding": breeding,
            "allowance": budget.evaluations,
        }
        if hasattr(toolbox, "survive"):
            return breed_and_survive(population, toolbox, count=lambda_, comma=comma, **options)
        return breed(population, toolbox, replace, **options)

    def generations(number: int) -> Iterator[Generation]:
        budget.start()
        while (ngen is None or number <= ngen) and not (number and budget.is_spent()):
            check_setup(population, toolbox, cxpb=cxpb, mutpb=mutpb)
            check_survival(len(population), toolbox, lambda_, comma)
            replace = getattr(toolbox, "replace", replace_generational)
            # eaSimple may leave one object in two slots, which changes what some selectors pick.
            plain = bare(replace) is replace_generational and not any(
                hasattr(toolbox, alias) for alias in ("elite", "survive", "improve")
            )
            if breeding == "or" or not plain:
                separate_slots(population, toolbox)
            newcomers = evaluate_newcomers(population, toolbox)
            budget.evaluations -= len(newcomers)
            if number == 0:
                offspring, nevals = population.copy(), 0
            else:
                with current_generation(number, population, logbook), _collector_paused(toolbox):
                    children, nevals = make_children(replace)
                budget.evaluations -= nevals
                offspring = newcomers + children
            if halloffame is not None:
                halloffame.update(offspring)
            record = stats.compile(population) if stats is not None else {}
            logbook.record(gen=number, nevals=len(newcomers) + nevals, **budget.clock() | record)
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
