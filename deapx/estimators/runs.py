"""One run of an estimator: the loop on its toolbox, its log, its best trees, and when to stop."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from deap import base, gp, tools
from tqdm.auto import tqdm

from deapx.evolution import iter_evolve
from deapx.trees import Tree, constant
from deapx.trees.tree import size_of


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

    def evolve(
        self,
        toolbox: base.Toolbox,
        rates: tuple[float, float],
        generations: int | None,
        *,
        patience: int | None = None,
        verbose: bool = False,
        **options: Any,
    ) -> None:
        """Go on from the last generation in the log.

        ``rates`` are of crossover and mutation, and ``options`` are for `iter_evolve`.
        """
        logbook = tools.Logbook()
        logbook.extend(self.log)
        stats = _PopulationStatistics()
        steps = iter_evolve(
            self.population, toolbox, *rates, generations, stats=stats, logbook=logbook, **options
        )
        if verbose:
            total = None if generations is None else generations + 1 - len(self.log)
            steps = tqdm(steps, desc=f"Class {self.label}", total=total, unit="gen")
        for generation in steps:
            self.add_generation(generation.offspring, logbook[-1])
            if patience is not None and self.stale >= patience:
                break
        if self.chosen is None:
            raise ValueError("Every individual of the run broke a constraint. Loosen them.")

    def consider(self, trees: Sequence[Any]) -> None:
        """Take note of evaluated trees."""
        record, fittest = self._records.get, self._fittest
        for tree, size in zip(trees, _sizes(trees), strict=True):
            if tree.fitness.wvalues > record(size, ()):
                self.champions[size], self._records[size] = tree, tree.fitness.wvalues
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

    def add_generation(self, offspring: Sequence[Any], row: dict[str, Any]) -> None:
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


def joint_logbook(runs: list[Run]) -> tools.Logbook:
    """Return the rows of all the runs in one logbook."""
    logbook = tools.Logbook()
    logbook.extend(row for run in runs for row in run.log)
    logbook.header = list(max(logbook, key=len))
    return logbook


def joint_stages(runs: list[Run]) -> list[list[Any]]:
    """Return each generation's chosen trees. A run that stopped early keeps its last one."""
    length = max(len(run.stages) for run in runs)
    stages = [run.padded_stages(length) for run in runs]
    return [list(stage) for stage in zip(*stages, strict=True)]


def constant_run(label: object) -> Run:
    """Return the run for a class with nothing to tell apart. Its formula is 0."""
    tree = Tree([constant(0.0)])
    run = Run(label, [tree])
    run.chosen = tree
    unscored = dict.fromkeys(("best_fitness", "mean_fitness"), math.nan)
    run.add_generation([], {"gen": 0, "nevals": 0, **unscored, "mean_size": 1.0})
    return run


def _merit(tree: Any) -> tuple[tuple[float, ...], int]:
    return tree.fitness.wvalues, -size_of(tree)


def _sizes(individuals: Sequence[Any]) -> Iterator[int]:
    are_trees = individuals and isinstance(individuals[0], gp.PrimitiveTree)
    return map(len if are_trees else size_of, individuals)  # len is several times quicker


class _PopulationStatistics:
    """Stands in for ``tools.MultiStatistics``, whose Python calls would slow a small run."""

    fields = ("best_fitness", "mean_fitness", "mean_size")

    def compile(self, population: list[Any]) -> dict[str, float]:
        # An individual that breaks a constraint has no values.
        weighted = [one[0] for tree in population if (one := tree.fitness.wvalues)] or [math.nan]
        weight = population[0].fitness.weights[0]
        return {
            "best_fitness": max(weighted) / weight,
            "mean_fitness": sum(weighted) / weight / len(weighted),
            "mean_size": sum(_sizes(population)) / len(population),
        }
