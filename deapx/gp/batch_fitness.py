"""What every fitness of trees on a table shares: groups, threads, memory, the sign check."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx.arrays import Floats, Positions
from deapx.checks import check_direction, check_jobs, check_one_label_a_row
from deapx.gp.kept_outputs import KeepingEvaluator
from deapx.trees.evaluation import TreeEvaluator, Trees, as_table
from deapx.trees.primitives import column_names
from deapx.trees.report import primitive_report
from deapx.trees.tree import encoding_of
from deapx.trees.vocabulary import vocabulary_of
from deapx.wording import counted

Values = tuple[float, ...]
# Stored values come in groups that fit this many doubles (64 MB).
_GROUP_VALUES = 2**23
# A larger group would share more subtrees, but its plan would not fit the cache.
_GROUP_TREES = 300
# Below this many values, starting threads costs more than it saves.
_THREADED_VALUES = 150_000
# Below this many rows, looking a tree up costs more than the repeats would.
_REMEMBERED_ROWS = 1_000
_REMEMBERED_BYTES = 2**24


class BatchFitness(ABC):
    """Splits a batch of trees into groups, for a subclass to score."""

    # No __dict__, which Toolbox.register would copy.
    __slots__ = ("_evaluator", "_group", "_memory", "_spare", "_threads", "_watch")

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        table: Floats,
        order: Positions | None = None,
        *,
        n_jobs: int | None = 1,
        repeatable: bool = True,
        stores_values: bool = True,
    ) -> None:
        """``repeatable`` says that the same outputs always get the same fitness."""
        self._threads = 1 if n_jobs is None else check_jobs("n_jobs", n_jobs)
        own_copy = np.array(table, order="F") if order is None else table
        self._evaluator = KeepingEvaluator(pset, own_copy, order)
        fitting = max(_GROUP_VALUES // max(len(table), 1), 1)
        self._group = min(fitting, _GROUP_TREES) if stores_values else _GROUP_TREES
        self._memory = _Memory() if repeatable and len(table) >= _REMEMBERED_ROWS else None
        self._spare: list[Floats] = []
        self._watch = _DirectionWatch()

    @property
    def better(self) -> str | None:
        """Whether "higher" or "lower" values are better, if that is known."""
        return None

    @property
    def failures(self) -> int:
        """How many trees have raised an error, and so got the worst fitness."""
        return self._evaluator.failures

    @abstractmethod
    def _score(self, trees: Trees) -> list[Values]:
        """Return the fitness of each tree of one group."""

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        fresh = {"_spare": [], "_watch": _DirectionWatch(), "_memory": self._memory and _Memory()}
        return state[0], state[1] | fresh

    def __repr__(self) -> str:
        rows, columns = self._evaluator.table.shape
        name = " ".join(filter(None, [type(self).__name__, self._settings()]))
        return f"<{name} on {counted(rows, 'row')} of {counted(columns, 'column')}>"

    def _settings(self) -> str:
        return ""

    def __call__(self, individual: gp.PrimitiveTree) -> Values:
        return self.batch((individual,))[0]

    def batch(self, individuals: Trees) -> list[Values]:
        """Return the fitness of each individual."""
        if not len(individuals):
            return []
        self._evaluator.turn_page()
        if self._memory is None:
            results = self._in_groups(individuals)
        else:
            results = self._memory.recall(individuals, self._evaluator, self._in_groups)
        if better := self.better:
            self._watch.see(individuals, results, better, type(self).__name__)
        return results

    def _in_groups(self, trees: Trees) -> list[Values]:
        count = len(trees)
        threaded = self._threads > 1 and count * self._evaluator.n_rows >= _THREADED_VALUES
        if count <= self._group and not threaded:
            return self._score(trees)
        threads = self._threads if threaded else 1
        n_groups = min(threads * -(-count // (threads * self._group)), count)
        groups = [
            trees[n * count // n_groups : (n + 1) * count // n_groups] for n in range(n_groups)
        ]
        if not threaded:
            return list(chain.from_iterable(map(self._score, groups)))
        with ThreadPoolExecutor(threads) as pool:
            return list(chain.from_iterable(pool.map(self._score, groups)))


class ValuesFitness(BatchFitness):
    """A fitness that needs all of a tree's values at once."""

    __slots__ = ()

    @abstractmethod
    def _measure(self, values: Floats) -> Floats:
        """Return a fitness for each row of a (trees, rows) array."""

    def _score(self, trees: Trees) -> list[Values]:
        count = len(trees)
        # Fresh memory is slow to touch, so it is reused. Each thread takes its own from the list.
        try:
            values = self._spare.pop()
        except IndexError:
            values = np.empty((0, 0))
        if len(values) < count:
            values = np.empty((count, self._evaluator.n_rows))
        measured = self._measure(self._evaluator.fill(trees, values[:count])).tolist()
        self._spare.append(values)
        return list(zip(measured))


def training_table(X: ArrayLike, pset: gp.PrimitiveSetTyped, n_targets: int) -> Floats:
    """Return ``X`` as a matrix, if it is finite and has a row for each target."""
    table = as_table(X, pset)
    check_one_label_a_row(len(table), n_targets)
    finite = np.isfinite(table).all(axis=0)
    if not finite.all():
        raise ValueError(
            f"X has missing (NaN) or infinite values in column "
            f"{column_names(pset)[int(finite.argmin())]!r}. Fill or drop them first; "
            "GPClassifier fills missing values itself, and ScoreFitness takes them as they are."
        )
    return table


class _Memory:
    """The fitness of recent trees by their encoding, since breeding often remakes one."""

    def __init__(self) -> None:
        self._known: dict[bytes, Values] = {}
        self._size = 0
        self._meanings: object = None
        self._usable = False

    def recall(
        self, trees: Trees, evaluator: TreeEvaluator, score: Callable[[Trees], list[Values]]
    ) -> list[Values]:
        vocabulary, known = vocabulary_of(evaluator.pset), self._known
        meanings = vocabulary, evaluator.pset.prims_count
        if meanings != self._meanings or self._size > _REMEMBERED_BYTES:
            self._known = known = {}
            self._meanings, self._size = meanings, 0
            self._usable = all(each.compiled for each in primitive_report(evaluator.pset).values())
        if not self._usable:  # a primitive might draw random numbers
            return score(trees)
        encodings = list(map(encoding_of, trees))
        by_encoding = dict(zip(encodings, trees, strict=True))
        # Sorting brings similar trees into one group, where they share more subtrees.
        if new := sorted(each for each in by_encoding if each not in known):
            known.update(zip(new, score([by_encoding[each] for each in new]), strict=True))
            self._size += sum(map(len, new)) + 200 * len(new)
        return [known[each] for each in encodings]


class _DirectionWatch:
    """Notices when a loop stores our results under a weight of the wrong sign.

    A call alone proves nothing: the caller may only look at the result, or negate it.
    """

    def __init__(self) -> None:
        self._given: list[tuple[Any, Values]] = []
        self._misread: set[float] = set()

    def see(self, trees: Sequence[Any], results: list[Values], better: str, name: str) -> None:
        """Check how the previous batch's results were stored, and note this batch's."""
        sign, given = 1 if better == "higher" else -1, self._given
        weights = getattr(getattr(trees[0], "fitness", None), "weights", ())
        suspect = any(weight * sign < 0 for weight in weights)
        self._given = list(zip(trees[:30], results, strict=False)) if suspect else []
        for tree, (value,) in given:
            stored = zip(tree.fitness.wvalues, tree.fitness.weights, strict=False)
            holders = [weight for weighted, weight in stored if weighted == value * weight]
            if holders and all(weight * sign < 0 for weight in holders):
                self._misread.add(value)
            elif tree.fitness.wvalues:
                self._misread.clear()
            if len(self._misread) > 2:  # one or two could be chance, as 1 - 0.5 is 0.5
                self._misread.clear()
                check_direction(better, holders[0], name)
