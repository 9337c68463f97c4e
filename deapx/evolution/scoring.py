"""Giving individuals their fitness, in batches where the evaluator offers that."""

from collections.abc import Callable, Sequence
from functools import partial
from math import copysign, inf
from typing import Any

Scorer = Callable[[list[Any]], None]


def scorer(toolbox: Any) -> Scorer:
    """Return a function that evaluates individuals as the toolbox now says, and stores that."""
    evaluate, apply = toolbox.evaluate, toolbox.map
    batch = batch_evaluator(toolbox)

    def score(individuals: list[Any]) -> None:
        results = batch(individuals) if batch else list(apply(evaluate, individuals))
        if len(results) != len(individuals):
            raise ValueError(
                f"Evaluating {len(individuals)} individuals gave {len(results)} results. "
                "toolbox.map, or the evaluator's batch method, must return one for each."
            )
        for index, values in enumerate(results):
            try:
                total = sum(values)
                if total == total:
                    individuals[index].fitness.values = values
                    continue
            except (TypeError, ValueError, AssertionError):
                pass
            _store_unusual(individuals[index].fitness, values)

    return score


def batch_evaluator(toolbox: Any) -> Any:
    """Return the evaluator's ``batch``; or None if it has none, or that would bypass something."""
    return _batch_method(_bare(toolbox.evaluate)) if _bare(toolbox.map) is map else None


def unevaluated(individuals: Sequence[Any]) -> list[Any]:
    """Return the individuals that have neither a fitness nor a recorded constraint violation."""
    return [one for one in individuals if not one.fitness.wvalues and not _infeasible(one.fitness)]


def _bare(function: Any) -> Any:
    """Return what was registered, unless arguments were bound to it."""
    while type(function) is partial and not function.args and not function.keywords:
        function = function.func
    return function


def _batch_method(evaluator: Any) -> Any:
    # Only classes are asked: register and wraps copy an instance's attributes onto wrappers.
    for ancestor in type(evaluator).__mro__:
        if "batch" in vars(ancestor):
            return evaluator.batch if callable(evaluator.batch) else None
        if "__call__" in vars(ancestor):
            break
    return None


def _infeasible(fitness: Any) -> bool:
    violations = getattr(fitness, "constraint_violation", None)
    return violations is not None and sum(violations) > 0


def _store_unusual(fitness: Any, values: Any) -> None:
    """Store values that hold a NaN, or say what is wrong with them."""
    # DEAP's ConstrainedFitness marks an infeasible individual by leaving it without values.
    if _infeasible(fitness) and (values is None or (isinstance(values, tuple) and not values)):
        return
    try:
        fitness.values = tuple(
            value if value == value else -copysign(inf, weight) if weight else 0.0
            for value, weight in zip(values, fitness.weights, strict=True)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"toolbox.evaluate must return a tuple with a number for each of the weights "
            f"{fitness.weights}, not {values!r}. For one objective, write `return (value,)`."
        ) from error
