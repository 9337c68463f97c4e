"""AUC as a DEAP fitness function."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike, NDArray

from deapx.checks import check_count
from deapx.metrics import auc_rows, positive_rows
from deapx.trees.evaluation import TreeEvaluator, as_table
from deapx.trees.primitives import column_names

# A batch is scored in groups whose values fit this many doubles (64 MB).
_GROUP_VALUES = 2**23
# A larger group would share more subtrees, but its plan would not fit the cache.
_GROUP_TREES = 400
# Below this many values, starting threads costs more than it saves.
_THREADED_VALUES = 150_000


class AUCFitness:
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

    # No __dict__, which Toolbox.register would copy.
    __slots__ = ("_evaluator", "_first_is_positive", "_group", "_n_first", "_spare", "_threads")

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: ArrayLike, y: ArrayLike, *, n_jobs: int = 1
    ) -> None:
        self._threads = (os.cpu_count() or 1) if n_jobs == -1 else check_count("n_jobs", n_jobs)
        table, positive = as_table(X, pset), positive_rows(y, "y")
        if len(table) != len(positive):
            raise ValueError(
                f"X has {len(table)} rows but y has {len(positive)} labels: pass one for each row."
            )
        finite = np.isfinite(table).all(axis=0)
        if not finite.all():
            raise ValueError(
                f"X has missing (NaN) or infinite values in column "
                f"{column_names(pset)[int(finite.argmin())]!r}. Fill or drop them first; "
                "GPClassifier fills missing values itself."
            )
        self._first_is_positive = bool(2 * positive.sum() <= len(positive))
        smaller = positive == self._first_is_positive
        self._n_first = int(smaller.sum())
        self._evaluator = TreeEvaluator(pset, table, np.argsort(~smaller, kind="stable"))
        self._group = min(max(_GROUP_VALUES // len(table), 1), _GROUP_TREES)
        self._spare: list[NDArray[np.float64]] = []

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
        with ThreadPoolExecutor(threads) as pool:
            scored = (pool.map if threaded else map)(self._score, groups)
            return [values for group in scored for values in group]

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
        aucs = auc_rows(filled, self._n_first, self._first_is_positive).tolist()
        self._spare.append(scores)
        return list(zip(aucs))
