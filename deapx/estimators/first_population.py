"""Where a run starts: from random trees and the user's formulas, or where an earlier fit ended."""

from typing import Any

from deap import base

from deapx.checks import check_count, in_order
from deapx.estimators.runs import Run
from deapx.evolution.scoring import scorer
from deapx.formulas.scaled_parsing import parse_scaled
from deapx.gp.toolbox import as_individuals
from deapx.trees.tree import within_limits


def first_population(toolbox: base.Toolbox, model: Any) -> list[Any]:
    """Return the model's ``initial_formulas`` as individuals, and random ones for the rest."""
    texts, given = () if model.initial_formulas is None else model.initial_formulas, []
    for number, text in enumerate([texts] if isinstance(texts, str) else in_order(texts)):
        try:
            given.append(tree := parse_scaled(text, toolbox.pset, model.encoder_.scaling))
        except (TypeError, ValueError) as error:
            raise ValueError(f"initial_formulas[{number}]: {error}") from None
        if not within_limits(tree, model.max_depth, model.max_size):
            raise ValueError(
                f"initial_formulas[{number}] has {len(tree)} nodes and depth {tree.height}, but "
                f"max_size={model.max_size} and max_depth={model.max_depth}. Raise the limit or "
                "shorten it."
            )
    if len(given) > model.population_size:
        raise ValueError(
            f"initial_formulas has {len(given)} formulas, more than "
            f"population_size={model.population_size}. Raise that, or give fewer."
        )
    founders = as_individuals(toolbox, given)
    return [*founders, *toolbox.population(n=model.population_size - len(given))]


def resume_run(run: Run, toolbox: base.Toolbox, model: Any, number: int) -> None:
    """Fill ``run`` from one of the model's. Its trees are scored anew, as the rows may differ."""
    if not model.populations_:
        raise ValueError(
            "warm_start needs the last populations, which a model file holds only if the "
            "model had warm_start=True when saved. Pass its formula as initial_formulas."
        )
    name = "generations, which counts those before a warm start,"
    if model.generations is not None:
        check_count(name, model.generations, len(model.staged_trees_) - 1)
    run.log = [row for row in model.logbook_ if row["label"] == run.label]
    run.stages = [stage[number] for stage in model.staged_trees_[: len(run.log)]]
    run.population += as_individuals(toolbox, model.populations_[number][: model.population_size])
    run.population += toolbox.population(n=model.population_size - len(run.population))
    front = [member["tree"] for member in model.front_members_[number]]
    best, *others = as_individuals(toolbox, [model.trees_[number], *front]) + run.population
    if not all(within_limits(tree, model.max_depth, model.max_size) for tree in (best, *others)):
        raise ValueError(
            "The fitted trees exceed max_size or max_depth. Raise the limit, or start afresh "
            "with warm_start=False."
        )
    scorer(toolbox)([best, *others])
    run.consider([best])
    run.consider(others)
