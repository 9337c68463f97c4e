"""What classifiers share whose model is the best individual of a run."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from deap import base, gp, tools
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from deapx.checks import check_choice, check_count, check_rate
from deapx.estimator import BaseClassifier
from deapx.evolution import iter_evolve, seeded_random
from deapx.gp.readable import FormulaMixin
from deapx.metrics import fit_calibration
from deapx.metrics.threshold import CRITERIA
from deapx.trees import evaluate_trees, formula_text

Floats = NDArray[np.float64]

_WVALUES = attrgetter("fitness.wvalues")


class EvolvedClassifier(FormulaMixin, BaseClassifier):
    """Runs the ordinary loop on a subclass's toolbox, and fits a threshold to the best of the run.

    With more than two classes there is a run for each, against the rest.
    """

    population_size: int
    generations: int
    crossover_rate: float
    mutation_rate: float
    threshold_criterion: str = "accuracy"
    verbose: bool = False
    pset_: gp.PrimitiveSetTyped

    @abstractmethod
    def _toolbox(self, table: Any, positive: NDArray[np.bool_]) -> base.Toolbox:
        """Return the toolbox for one run, and set ``pset_``."""

    def _values(self, trees: Sequence[Any], features: Floats) -> Floats:
        return evaluate_trees(trees, self.pset_, features)

    def _text(self, tree: Any) -> str:
        return formula_text(tree, self.pset_, scaling=self.encoder_.scaling)

    def formula_values(self, X: ArrayLike) -> Floats:
        """Return the raw value of ``formula_`` on each row; inf or NaN where it overflows.

        The shape is (rows,) for two classes, and otherwise (rows, classes).
        """
        return _by_row(self._tree_values(X))

    def staged_formula_values(self, X: ArrayLike) -> Floats:
        """Return `formula_values` for the best formula so far, at each generation from 0 on.

        The shape is (generations + 1, rows), with a last axis for more than two classes.
        """
        features = self.features(X)
        trees = [tree for stage in self.staged_trees_ for tree in stage]
        values = self._values(trees, features)
        return _by_row(values.reshape(len(self.staged_trees_), len(self.trees_), -1))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return finite log-odds, which rise with the formula and are positive past its threshold.

        The shape is (rows,) for two classes, and otherwise (rows, classes).
        """
        pairs = zip(self._tree_values(X), self.calibrations_, strict=True)
        return _by_row(np.array([calibration.log_odds(values) for values, calibration in pairs]))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each of ``classes_``, as a (rows, classes) array."""
        pairs = zip(self._tree_values(X), self.calibrations_, strict=True)
        shares = np.column_stack([calibration.probabilities(row) for row, calibration in pairs])
        if len(self.trees_) == 1:
            return np.hstack((1 - shares, shares))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _tree_values(self, X: ArrayLike) -> Floats:
        features = self.features(X)
        return self._values(self.trees_, features)

    def _fit(self, table: Any, codes: NDArray[np.intp], seed: int) -> None:
        self._check_arguments()
        labels = self.classes_.tolist()
        positives = [1] if len(labels) == 2 else range(len(labels))
        self.logbook_ = tools.Logbook()
        self.logbook_.header = ["label", "gen", "nevals", *_PopulationStatistics.fields]
        runs = []
        with seeded_random(seed):
            for code in positives:
                runs.append(list(self._evolve(table, codes == code, labels[code])))
        self.staged_trees_ = [list(stage) for stage in zip(*runs, strict=True)]
        self.trees_ = self.staged_trees_[-1]
        self.n_nodes_ = sum(map(len, self.trees_))

        features = self.encoder_.transform(table)
        # The best tree overflows only if all did, or if another fitness lets it.
        scores = np.nan_to_num(self._values(self.trees_, features), copy=False)
        self.calibrations_ = [
            fit_calibration(codes == code, values, criterion=self.threshold_criterion)
            for code, values in zip(positives, scores, strict=True)
        ]
        texts = [self._text(tree) for tree in self.trees_]
        if len(texts) > 1:
            texts = [f"{label}: {text}" for label, text in zip(labels, texts, strict=True)]
        self.formula_ = "\n".join(texts)

    def _evolve(
        self, table: Any, positive: NDArray[np.bool_], label: object
    ) -> Iterator[gp.PrimitiveTree]:
        """Do one run, log it, and yield the best tree so far at each generation."""
        toolbox = self._toolbox(table, positive)
        generations = iter_evolve(
            toolbox.population(n=self.population_size),
            toolbox,
            self.crossover_rate,
            self.mutation_rate,
            self.generations,
            stats=_PopulationStatistics(),
        )
        if self.verbose:
            total = self.generations + 1
            generations = tqdm(generations, desc=f"Class {label}", total=total, unit="gen")
        best: list[gp.PrimitiveTree] = []
        for generation in generations:
            best = [_fittest(best + generation.offspring)]
            self.logbook_.record(label=label, **generation.logbook[-1])
            yield best[0]

    def _check_arguments(self) -> None:
        """Check the arguments that the toolbox and the loop lack, or know by other names."""
        check_count("population_size", self.population_size, 2)
        check_count("generations", self.generations, 0)
        crossover = check_rate("crossover_rate", self.crossover_rate)
        mutation = check_rate("mutation_rate", self.mutation_rate)
        if crossover + mutation > 1 + 1e-9:
            raise ValueError(
                f"crossover_rate + mutation_rate must be at most 1, not {crossover} + {mutation}: "
                "a breeding step is one or the other. Lower one of them."
            )
        check_choice("threshold_criterion", self.threshold_criterion, CRITERIA)


class _PopulationStatistics:
    """Stands in for ``tools.MultiStatistics``, whose Python calls would slow a small run."""

    fields = ("best_fitness", "mean_fitness", "mean_size")

    def compile(self, population: list[Any]) -> dict[str, float]:
        weighted = [tree.fitness.wvalues[0] for tree in population]
        weight, count = population[0].fitness.weights[0], len(population)
        return {
            "best_fitness": max(weighted) / weight,
            "mean_fitness": sum(weighted) / weight / count,
            "mean_size": sum(map(len, population)) / count,
        }


def _fittest(trees: list[gp.PrimitiveTree]) -> gp.PrimitiveTree:
    """Return the fittest tree; of several the smallest, and of those the first."""
    top = max(map(_WVALUES, trees))
    return min([tree for tree in trees if tree.fitness.wvalues == top], key=len)


def _by_row(values: Floats) -> Floats:
    """Turn (..., trees, rows) into (..., rows, trees), without the last axis for one tree."""
    return values[..., 0, :] if values.shape[-2] == 1 else values.swapaxes(-1, -2)
