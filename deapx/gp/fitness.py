"""AUC and other measures as DEAP fitness functions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx.arrays import Floats, Mask, Positions
from deapx.checks import check_jobs, check_one_label_a_row
from deapx.metrics import auc_rows, positive_rows
from deapx.metrics.labels import smaller_class_first
from deapx.metrics.weighted import measure_rows
from deapx.trees.evaluation import TreeEvaluator, as_table
from deapx.trees.primitives import column_names

# A batch is scored in groups whose values fit this many doubles (64 MB).
_GROUP_VALUES = 2**23
# A larger group would share more subtrees, but its plan would not fit the cache.
_GROUP_TREES = 150
# Below this many values, starting threads costs more than it saves.
_THREADED_VALUES = 150_000


class BatchFitness(ABC):
    """Computes the values of trees on training rows, in groups, for a subclass to measure."""

    # No __dict__, which Toolbox.register would copy.
    __slots__ = ("_evaluator", "_group", "_spare", "_threads")

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: ArrayLike, y: ArrayLike, *, n_jobs: int | None = 1
    ) -> None:
        self._threads = 1 if n_jobs is None else check_jobs("n_jobs", n_jobs)
        table, positive = as_table(X, pset), positive_rows(y, "y")
        check_one_label_a_row(len(table), len(positive))
        finite = np.isfinite(table).all(axis=0)
        if not finite.all():
            raise ValueError(
                f"X has missing (NaN) or infinite values in column "
                f"{column_names(pset)[int(finite.argmin())]!r}. Fill or drop them first; "
                "GPClassifier fills missing values itself."
            )
        self._evaluator = TreeEvaluator(pset, table, self._arrange(positive))
        self._group = min(max(_GROUP_VALUES // len(table), 1), _GROUP_TREES)
        self._spare: list[Floats] = []

    @abstractmethod
    def _arrange(self, positive: Mask) -> Positions | None:
        """Take note of the labels, and return the order in which `_measure` wants the rows."""

    @abstractmethod
    def _measure(self, scores: Floats) -> Floats:
        """Return a fitness for each row of a (trees, rows) array."""

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        return state[0], {**state[1], "_spare": []}

    def __call__(self, individual: gp.PrimitiveTree) -> tuple[float]:
        return self._score((individual,))[0]

    def batch(self, individuals: Sequence[gp.PrimitiveTree]) -> list[tuple[float]]:
        """Return the fitness of each individual."""
        count = len(individuals)
        threaded = self._threads > 1 and count * self._evaluator.n_rows >= _THREADED_VALUES
        if count <= self._group and not threaded:
            return self._score(individuals)
        threads = self._threads if threaded else 1
        n_groups = min(threads * -(-count // (threads * self._group)), count)
        groups = [
            individuals[n * count // n_groups : (n + 1) * count // n_groups]
            for n in range(n_groups)
        ]
        if not threaded:
            return list(chain.from_iterable(map(self._score, groups)))
        with ThreadPoolExecutor(threads) as pool:
            return list(chain.from_iterable(pool.map(self._score, groups)))

    def _score(self, individuals: Sequence[gp.PrimitiveTree]) -> list[tuple[float]]:
        count = len(individuals)
        # Fresh memory is slow to touch, so it is reused. Each thread takes its own from the list.
        try:
            scores = self._spare.pop()
        except IndexError:
            scores = np.empty((0, 0))
        if len(scores) < count or not count:
            scores = np.empty((count, self._evaluator.n_rows))
        filled = self._evaluator.fill(individuals, scores[:count])
        measured = self._measure(filled).tolist()
        self._spare.append(scores)
        return list(zip(measured))


class AUCFitness(BatchFitness):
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

    def _arrange(self, positive: Mask) -> Positions:
        order, self._n_first, self._first_is_positive = smaller_class_first(positive)
        return order

    def _measure(self, scores: Floats) -> Floats:
        return auc_rows(scores, self._n_first, self._first_is_positive)


class MeasureFitness(BatchFitness):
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
        super().__init__(pset, X, y, n_jobs=n_jobs)
        self._how, self._weights = measure, weights

    def _arrange(self, positive: Mask) -> None:
        self._positive = positive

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


class Penalised:
    """A fitness less ``parsimony`` for each node."""

    __slots__ = ("_fitness", "_parsimony")

    def __init__(self, fitness: BatchFitness, parsimony: float) -> None:
        self._fitness, self._parsimony = fitness, parsimony

    def __call__(self, individual: gp.PrimitiveTree) -> tuple[float]:
        return self.batch((individual,))[0]

    def batch(self, individuals: Sequence[gp.PrimitiveTree]) -> list[tuple[float]]:
        """Return the fitness of each individual."""
        pairs = zip(self._fitness.batch(individuals), individuals, strict=True)
        return [(value - self._parsimony * len(tree),) for (value,), tree in pairs]
