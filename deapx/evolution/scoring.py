"""Giving individuals their fitness, in batches where the evaluator offers that."""

from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from math import copysign, inf
from typing import Any

from deap import base

from deapx.checks import check_direction
from deapx.evolution.marks import bare

Scorer = Callable[[list[Any]], None]

_STOCK_SETTER = base.Fitness.values.fset


def batch_map(function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
    """``list(map(...))``, through the function's ``batch`` if it has one. Register it as ``map``.

    ``eaSimple``, DEAP's other algorithms and your own loop then hand the evaluator a whole list
    at once. As in `evolve`, ``batch`` is not used if the evaluator is decorated, is registered
    with arguments, or is of a subclass that overrides ``__call__`` alone.

    Parameters
    ----------
    function, *iterables
        As for ``map``.
    """
    if len(iterables) != 1:
        return list(map(function, *iterables))
    evaluator, individuals = bare(function), list(iterables[0])
    if not individuals:
        return []
    _check_weight(evaluator, individuals[0])
    batch = _batch_method(evaluator)
    results = list(batch(individuals) if batch else map(function, individuals))
    if len(results) != len(individuals):
        raise _miscount(results, individuals)
    return results


def scorer(toolbox: Any) -> Scorer:
    """Return a function that evaluates individuals and stores their fitness."""
    evaluate, apply = toolbox.evaluate, toolbox.map
    batch = batch_evaluator(toolbox)
    # With one objective, writing wvalues directly saves an eighth of a quick run's time.
    simple_kind, weight = None, 1.0

    def score(individuals: list[Any]) -> None:
        nonlocal simple_kind, weight
        if simple_kind is None and individuals:
            _check_weight(bare(evaluate), individuals[0])
            simple_kind, weight = _single_weight(type(individuals[0].fitness))
        results = batch(individuals) if batch else list(apply(evaluate, individuals))
        if len(results) != len(individuals):
            raise _miscount(results, individuals)
        for at, values in enumerate(results):
            fitness = individuals[at].fitness
            try:
                if type(fitness) is simple_kind:
                    (value,) = values
                    if value == value:
                        fitness.wvalues = (value * weight,)
                        continue
                elif (total := sum(values)) == total:
                    fitness.values = values
                    continue
            except (TypeError, ValueError, AssertionError):
                pass
            _store_unusual(fitness, values)

    return score


def improving_scorer(toolbox: Any) -> Scorer:
    """Return a `scorer` for new individuals, which first hands them to any ``improve``."""
    score, improve = scorer(toolbox), getattr(toolbox, "improve", None)
    if improve is None:
        return score

    def improve_and_score(individuals: list[Any]) -> None:
        improve(batch := individuals.copy())
        if not set(map(id, individuals)).issuperset(map(id, batch)):
            raise ValueError(
                "toolbox.improve put other objects into its list. Edit each individual in place, "
                "as in `individual[:] = better`."
            )
        score(individuals)

    return improve_and_score


def batch_evaluator(toolbox: Any) -> Any:
    """Return the evaluator's ``batch``, unless it would bypass a wrapper or the user's ``map``."""
    return _batch_method(bare(toolbox.evaluate)) if bare(toolbox.map) in (map, batch_map) else None


def unevaluated(individuals: Sequence[Any]) -> list[Any]:
    """Return the individuals that have neither a fitness nor a recorded constraint violation."""
    return [one for one in individuals if not one.fitness.wvalues and not _infeasible(one.fitness)]


def or_worst(value: float, weight: float) -> float:
    """Return ``value``, or in place of NaN the worst value under this weight."""
    return value if value == value else -copysign(inf, weight) if weight else 0.0


def _batch_method(evaluator: Any) -> Any:
    # Look in classes only, since decorators copy an instance's attributes onto their wrappers.
    for ancestor in type(evaluator).__mro__:
        if "batch" in vars(ancestor):
            return evaluator.batch if callable(evaluator.batch) else None
        if "__call__" in vars(ancestor):
            break
    return None


def _check_weight(evaluator: Any, individual: Any) -> None:
    better = getattr(evaluator, "better", None)
    if better and (weights := getattr(getattr(individual, "fitness", None), "weights", None)):
        check_direction(better, weights[0], type(evaluator).__name__)


def _miscount(results: Sequence[Any], individuals: list[Any]) -> ValueError:
    return ValueError(
        f"Evaluating {len(individuals)} individuals gave {len(results)} results. "
        "toolbox.map, or the evaluator's batch method, must return one for each."
    )


def _single_weight(kind: Any) -> tuple[Any, float]:
    """Return a fitness class and its weight, if setting its values is just one multiplication."""
    stock = getattr(getattr(kind, "values", None), "fset", None) is _STOCK_SETTER
    if stock and kind.weights is not None and [*map(type, kind.weights)] == [float]:
        return kind, kind.weights[0]
    return False, 1.0


def _infeasible(fitness: Any) -> bool:
    violations = getattr(fitness, "constraint_violation", None)
    return violations is not None and sum(violations) > 0


def _store_unusual(fitness: Any, values: Any) -> None:
    """Store values that hold a NaN, or say what is wrong with them."""
    # DEAP's ConstrainedFitness marks an infeasible individual by leaving it without values.
    if _infeasible(fitness) and (values is None or (isinstance(values, tuple) and not values)):
        return
    try:
        fitness.values = tuple(starmap(or_worst, zip(values, fitness.weights, strict=True)))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"toolbox.evaluate must return a tuple with a number for each of the weights "
            f"{fitness.weights}, not {values!r}. For one objective, write `return (value,)`."
        ) from error
