"""What a classifier remembers of one run: its log, its best trees, and when to stop."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from deapx.trees import Tree, constant


class Run:
    """The record of the run for one class.

    Attributes
    ----------
    champions
        The first of the fittest trees of each size.
    chosen
        The fittest tree so far; of several the smallest. With ``validate``, it is the one that
        scores highest there, of those that were once the fittest.
    stages, log
        For each generation, ``chosen`` and the logbook's row.
    stale
        The number of generations since ``chosen`` changed.
    """

    def __init__(
        self, label: object, population: list[Any], validate: Callable[[Any], Any] | None = None
    ) -> None:
        self.label, self.population, self._validate = label, population, validate
        self.champions: dict[int, Any] = {}
        self.chosen: Any = None
        self.stages: list[Any] = []
        self.log: list[dict[str, Any]] = []
        self.stale = 0
        self._records: dict[int, tuple[float, ...]] = {}
        self._fittest: Any = None
        self._validation_score = -math.inf

    def consider(self, trees: Iterable[Any]) -> None:
        """Take note of evaluated trees."""
        record, fittest = self._records.get, self._fittest
        for tree in trees:
            if tree.fitness.wvalues > record(len(tree), ()):
                self.champions[len(tree)], self._records[len(tree)] = tree, tree.fitness.wvalues
                if fittest is None or _merit(tree) > _merit(fittest):
                    fittest = tree
        if fittest is self._fittest:
            return
        self._fittest = fittest
        if self._validate is not None:
            (score,) = self._validate(fittest)
            if self.chosen is not None and score <= self._validation_score:
                return
            self._validation_score = score
        self.chosen, self.stale = fittest, 0

    def add_generation(self, offspring: Iterable[Any], row: dict[str, Any]) -> None:
        """Record a generation's new trees, and its row of the logbook."""
        self.stale += 1
        self.consider(offspring)
        self.stages.append(self.chosen)
        self.log.append({"label": self.label, **row})
        if self._validate is not None:
            self.log[-1]["validation_score"] = self._validation_score

    def padded_stages(self, length: int) -> list[Any]:
        """Return ``length`` stages. The first feasible tree and the last fill the ends."""
        known = [tree for tree in self.stages if tree is not None]
        before, after = len(self.stages) - len(known), length - len(self.stages)
        return known[:1] * before + known + [self.chosen] * after


def constant_run(label: object) -> Run:
    """Return the run for a class with nothing to tell apart. Its formula is 0."""
    tree = Tree([constant(0.0)])
    run = Run(label, [tree])
    run.chosen = tree
    unscored = dict.fromkeys(("best_fitness", "mean_fitness"), math.nan)
    run.add_generation([], {"gen": 0, "nevals": 0, **unscored, "mean_size": 1.0})
    return run


def _merit(tree: Any) -> tuple[tuple[float, ...], int]:
    return tree.fitness.wvalues, -len(tree)
