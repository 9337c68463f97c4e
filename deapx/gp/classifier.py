"""A scikit-learn classifier that evolves a formula, on the GP toolbox and the ordinary loop."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, Literal

import numpy as np
from deap import base, gp, tools
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from deapx.checks import check_choice, check_count, check_rate
from deapx.estimator import BaseClassifier, RandomState
from deapx.evolution import elite_count, iter_evolve, seeded_random
from deapx.gp.toolbox import gp_toolbox
from deapx.metrics import fit_calibration
from deapx.metrics.threshold import CRITERIA
from deapx.trees import ARITHMETIC, evaluate_trees, formula_text, primitive_set
from deapx.trees.generation import MAX_DEPTH

Floats = NDArray[np.float64]

_WVALUES = attrgetter("fitness.wvalues")


class GPClassifier(BaseClassifier):
    """Evolves the formula with the best training AUC, then fits a threshold on its values.

    With more than two classes there is a run for each, against the rest. The defaults are the
    configuration G2E of Fitzgerald & Ryan, "Selection Bias and Generalisation Error in Genetic
    Programming".

    Parameters
    ----------
    population_size
        The number of trees.
    generations
        The number of generations after the first population.
    tournament_size, replacement, elitism
        As for `gp_toolbox`.
    crossover_rate, mutation_rate
        The chances that a breeding step is a crossover, and a mutation. They add up to at
        most 1, and the remaining steps copy a parent.
    functions
        The functions that a formula may use, as for `primitive_set`.
    max_depth, max_size, init_depth
        Limits on the trees, as for `gp_toolbox`.
    scale
        ``"auto"`` rescales only columns of extreme offset or magnitude, ``"standard"`` all of
        them and None none. ``formula_`` shows any scaling.
    threshold_criterion
        What the threshold maximises on the training rows: ``"accuracy"`` or
        ``"balanced_accuracy"``.
    configure
        A function that is called with the toolbox before each run, to register other operators
        or to add primitives to ``toolbox.pset``. Every run must get the same primitives.
    verbose
        Show a progress bar on standard error.
    random_state
        An integer fixes the result in any process or thread. The global generators are left
        as they were.

    Attributes
    ----------
    formula_ : str
        The best formula of the run, which is higher for ``classes_[1]``. With more than two
        classes, a line ``label: formula`` for each.
    n_nodes_ : int
        The number of nodes in ``trees_``.
    trees_ : list of Tree
        The best tree of each run. Of equally fit trees, it is the smallest.
    staged_trees_ : list of list of Tree
        For each generation from 0 on, what ``trees_`` would be had the runs ended there.
    pset_ : deap.gp.PrimitiveSet
        The trees' primitive set. Its arguments are the columns of ``encoder_.transform(X)``.
    calibrations_ : list of Calibration
        For each tree, its threshold and its map from values to probabilities.
    logbook_ : deap.tools.Logbook
        A row for each generation of each run: ``label`` (the run's positive class), ``gen``,
        ``nevals``, and the population's ``best_fitness``, ``mean_fitness`` and ``mean_size``.
    classes_, encoder_, n_features_in_, feature_names_in_
        The labels, the step from tables to numbers, and the training table's columns.
    """

    def __init__(
        self,
        *,
        population_size: int = 300,
        generations: int = 60,
        tournament_size: int | Literal["adaptive"] = 2,
        replacement: str | Callable[..., Any] = "generational",
        elitism: float = 0.1,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.2,
        functions: Sequence[str] = ARITHMETIC,
        max_depth: int = MAX_DEPTH,
        max_size: int | None = None,
        init_depth: tuple[int, int] | None = None,
        scale: str | None = "auto",
        threshold_criterion: str = "accuracy",
        configure: Callable[[base.Toolbox], object] | None = None,
        verbose: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.tournament_size = tournament_size
        self.replacement = replacement
        self.elitism = elitism
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.functions = functions
        self.max_depth = max_depth
        self.max_size = max_size
        self.init_depth = init_depth
        self.scale = scale
        self.threshold_criterion = threshold_criterion
        self.configure = configure
        self.verbose = verbose
        self.random_state = random_state

    def formula_values(self, X: ArrayLike) -> Floats:
        """Return the raw value of ``formula_`` on each row; inf or NaN where it overflows.

        The shape is (rows,) for two classes, and otherwise (rows, classes).
        """
        return _by_row(self._tree_values(X))

    def staged_formula_values(self, X: ArrayLike) -> Floats:
        """Return `formula_values` for the best formula so far, at each generation from 0 on.

        The shape is (generations + 1, rows), with a last axis for more than two classes.
        """
        features = self._features(X)
        trees = [tree for stage in self.staged_trees_ for tree in stage]
        values = evaluate_trees(trees, self.pset_, features)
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

    def _encoder_scale(self) -> str | None:
        return self.scale

    def _tree_values(self, X: ArrayLike) -> Floats:
        features = self._features(X)
        return evaluate_trees(self.trees_, self.pset_, features)

    def _fit(self, table: Any, codes: NDArray[np.intp], seed: int) -> None:
        self._check_arguments()
        labels = self.classes_.tolist()
        positives = [1] if len(labels) == 2 else range(len(labels))
        self.logbook_ = tools.Logbook()
        self.logbook_.header = ["label", "gen", "nevals", *_PopulationStatistics.fields]
        runs = []
        with seeded_random(seed):
            for code in positives:
                # A fresh set, so that configure can add the same primitive for every run.
                self.pset_ = primitive_set(self.encoder_.feature_names, functions=self.functions)
                runs.append(list(self._evolve(table, codes == code, labels[code])))
        self.staged_trees_ = [list(stage) for stage in zip(*runs, strict=True)]
        self.trees_ = self.staged_trees_[-1]
        self.n_nodes_ = sum(map(len, self.trees_))

        features = self.encoder_.transform(table)
        # The best tree overflows only if all did, or if another fitness lets it.
        scores = np.nan_to_num(evaluate_trees(self.trees_, self.pset_, features), copy=False)
        self.calibrations_ = [
            fit_calibration(codes == code, values, criterion=self.threshold_criterion)
            for code, values in zip(positives, scores, strict=True)
        ]
        scaling = self.encoder_.scaling
        texts = [formula_text(tree, self.pset_, scaling=scaling) for tree in self.trees_]
        if len(texts) > 1:
            texts = [f"{label}: {text}" for label, text in zip(labels, texts, strict=True)]
        self.formula_ = "\n".join(texts)

    def _evolve(
        self, table: Any, positive: NDArray[np.bool_], label: object
    ) -> Iterator[gp.PrimitiveTree]:
        """Do one run, log it, and yield the best tree so far at each generation."""
        toolbox = gp_toolbox(
            self.pset_,
            self.encoder_.transform(table),
            positive,
            tournament_size=self.tournament_size,
            elitism=self.elitism,
            replacement=self.replacement,
            max_depth=self.max_depth,
            max_size=self.max_size,
            init_depth=self.init_depth,
        )
        if self.configure is None:
            del toolbox.X  # the fitness has its own copy, and no stock operator reads this one
        else:
            self.configure(toolbox)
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
        size = check_count("population_size", self.population_size, 2)
        check_count("generations", self.generations, 0)
        if elite_count(size, check_rate("elitism", self.elitism)) >= size:
            raise ValueError(
                f"elitism={self.elitism} makes all of population_size={size} elite, which leaves "
                "no slot for a child. Lower elitism or raise population_size."
            )
        crossover = check_rate("crossover_rate", self.crossover_rate)
        mutation = check_rate("mutation_rate", self.mutation_rate)
        if crossover + mutation > 1 + 1e-9:
            raise ValueError(
                f"crossover_rate + mutation_rate must be at most 1, not {crossover} + {mutation}: "
                "a breeding step is one or the other. Lower one of them."
            )
        check_choice("threshold_criterion", self.threshold_criterion, CRITERIA)
        if self.configure is not None and not callable(self.configure):
            raise ValueError(
                f"configure must be a function of the toolbox, or None, not {self.configure!r}."
            )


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
