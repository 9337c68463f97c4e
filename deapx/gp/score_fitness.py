"""A user's own function of a tree's outputs as a DEAP fitness function."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from deap import gp
from numpy.typing import ArrayLike, NDArray

from deapx.evolution.scoring import or_worst
from deapx.gp.batch_fitness import BatchFitness, Values
from deapx.trees.evaluation import Trees, as_table


class ScoreFitness(BatchFitness):
    """Maps a tree to ``score(outputs)``. Register it as ``evaluate``.

    Trees are evaluated compiled and in batches. ``score`` is then called once for each, in order,
    so it may draw random numbers or keep state. A NaN that it returns becomes the worst value
    for the individual's weight. A tree in which a primitive raises gets the worst values without
    being scored, and is counted in ``failures``.

    Parameters
    ----------
    pset
        The primitive set of the trees.
    X
        Numbers, with a column for each of ``pset``'s arguments. It is copied.
    score
        Gets one tree's value on each row, as an array that is its own to keep or change, and
        returns a tuple with a number for each weight. The values are floats, which may be inf
        or NaN; truth values are 0 and 1. If the trees give text or objects, they are objects.
    """

    __slots__ = ("_function",)

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: ArrayLike, score: Callable[[NDArray[Any]], Any]
    ) -> None:
        if not callable(score):
            raise TypeError(
                f"score must be a function of a tree's outputs, not a {type(score).__name__}. "
                "To compare the outputs with targets, use ErrorFitness or LabelFitness."
            )
        self._function = score
        super().__init__(pset, as_table(X, pset), repeatable=False)

    def _score(self, trees: Trees) -> list[Values]:
        outputs, failed = self._evaluator.outputs(trees)
        results = []
        for position, tree in enumerate(trees):
            values = None if position in failed else self._function(outputs[position])
            if type(values) is not tuple or (total := sum(values)) != total:
                values = _completed(values, tree, position in failed)
            results.append(values)
        return results


def _completed(values: Any, tree: Any, failed: bool) -> Values:
    """Return a tuple in which the worst value stands for any that is missing."""
    weights = getattr(getattr(tree, "fitness", None), "weights", ())
    if failed:
        values = [math.nan] * max(len(weights), 1)
    if values is None:
        raise ValueError("score returned None. End it with `return (value,)`.")
    values = (values,) if isinstance(values, Real) else tuple(values)
    if len(values) != len(weights):
        return values  # type: ignore[no-any-return]
    return tuple(map(or_worst, values, weights))
