"""AUC and other measures of a ranking as DEAP fitness functions."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx.arrays import Floats
from deapx.evolution.marks import bare
from deapx.evolution.scoring import batch_map
from deapx.gp.batch_fitness import BatchFitness, Values, ValuesFitness, training_table
from deapx.gp.case_ranks import rank_errors
from deapx.gp.kept_outputs import reads_outputs
from deapx.metrics import auc_rows, positive_rows
from deapx.metrics.labels import smaller_class_first
from deapx.metrics.weighted import measure_rows
from deapx.trees.evaluation import Trees
from deapx.trees.tree import size_of


class AUCFitness(ValuesFitness):
    """Maps a tree to ``(auc,)`` on training rows. Register it as ``evaluate``.

    The AUC is exact, with ties counting half. A tree that gives inf or NaN on any row gets
    the worst value, 0. It works with any primitive tree and any DEAP loop; `evolve` hands it
    whole generations, so that shared subtrees are computed once.

    Parameters
    ----------
    pset
        The primitive set of the trees.
    X
        Finite numbers, with a column for each of ``pset``'s arguments. It is copied.
    y
        Labels of two classes. The greater label is the positive one.
    n_jobs
        Threads that share a large batch; -1 is one for each core. Results do not depend on it.
    """

    __slots__ = ("_first_is_positive", "_n_first")
    better = "higher"

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: ArrayLike, y: ArrayLike, *, n_jobs: int | None = 1
    ) -> None:
        positive = positive_rows(y, "y")
        order, self._n_first, self._first_is_positive = smaller_class_first(positive)
        super().__init__(pset, training_table(X, pset, len(positive)), order, n_jobs=n_jobs)

    @reads_outputs
    def case_errors(self, trees: Trees) -> Floats:
        """Return, for each tree and row, the share of the other class that it is misranked with.

        Ties count half, so the mean over the rows of either class is 1 - AUC.
        """
        order = np.asarray(self._evaluator.order)
        positive = (np.arange(len(order)) < self._n_first) == self._first_is_positive
        return rank_errors(self._evaluator.recall(list(trees)), positive, order)

    def _measure(self, scores: Floats) -> Floats:
        return auc_rows(scores, self._n_first, self._first_is_positive)


class MeasureFitness(ValuesFitness):
    """Like `AUCFitness`, with weights above 0, for one of ``MEASURES`` or a user's function."""

    __slots__ = ("_how", "_positive", "_weights")

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        X: ArrayLike,
        y: ArrayLike,
        measure: str | Callable[..., float],
        weights: Floats | None = None,
        *,
        n_jobs: int = 1,
    ) -> None:
        self._positive, self._how, self._weights = positive_rows(y, "y"), measure, weights
        table = training_table(X, pset, len(self._positive))
        super().__init__(pset, table, n_jobs=n_jobs, repeatable=isinstance(measure, str))

    @reads_outputs
    def case_errors(self, trees: Trees) -> Floats:
        """As for `AUCFitness`. Weights play no part."""
        order = np.arange(len(self._positive))
        return rank_errors(self._evaluator.recall(list(trees)), self._positive, order)

    def _measure(self, scores: Floats) -> Floats:
        if isinstance(self._how, str):
            weights = np.ones(scores.shape[1]) if self._weights is None else self._weights
            return measure_rows(self._how, scores, self._positive, weights)
        options = {} if self._weights is None else {"sample_weight": self._weights}
        results = np.full(len(scores), -math.inf)
        for row in np.flatnonzero(np.isfinite(scores).all(axis=1)):
            result = self._how(self._positive.astype(np.int64), scores[row], **options)
            if not isinstance(result, Real):
                raise ValueError(
                    f"fitness must return one number, higher if better, not {result!r}."
                )
            results[row] = -math.inf if math.isnan(result) else result
        return results


class WithSize:
    """Adds an individual's size to its fitness, as a last objective. Register it as ``evaluate``.

    The size is the number of nodes in a tree or a list of trees, and otherwise the length. Its
    weight is -1.0, as in ``breeding_toolbox(pset, weights=(1.0, -1.0))``.

    Parameters
    ----------
    evaluate
        Any evaluator. Its ``batch`` and ``better`` are kept.
    """

    __slots__ = ("_evaluate",)

    def __init__(self, evaluate: Callable[[Any], Values]) -> None:
        self._evaluate = bare(evaluate)

    @property
    def better(self) -> str | None:
        """Whether "higher" or "lower" is better in the first objective, if that is known."""
        return getattr(self._evaluate, "better", None)

    def __repr__(self) -> str:
        return f"WithSize({self._evaluate!r})"

    def __call__(self, individual: Any) -> Values:
        return self.batch([individual])[0]

    def batch(self, individuals: Trees) -> list[Values]:
        """Return the fitness of each individual."""
        pairs = zip(batch_map(self._evaluate, individuals), individuals, strict=True)
        results = [(*values, size_of(one)) for values, one in pairs]
        fitness = getattr(individuals[0], "fitness", None) if results else None
        if fitness is not None and (
            len(fitness.weights) != len(results[0]) or fitness.weights[-1] > 0
        ):
            raise ValueError(
                f"WithSize gives {len(results[0])} values, the last to be minimised, but "
                f"the fitness has the weights {fitness.weights}. End them with a -1.0 for the size."
            )
        return results


class Penalised:
    """A fitness less ``parsimony`` for each node."""

    __slots__ = ("_fitness", "_parsimony")

    def __init__(self, fitness: BatchFitness, parsimony: float) -> None:
        self._fitness, self._parsimony = fitness, parsimony

    def __call__(self, individual: gp.PrimitiveTree) -> Values:
        return self.batch((individual,))[0]

    def batch(self, individuals: Trees) -> list[Values]:
        """Return the fitness of each individual."""
        pairs = zip(self._fitness.batch(individuals), individuals, strict=True)
        return [(value - self._parsimony * len(tree),) for (value,), tree in pairs]
