"""What classifiers share whose model is the best individual of a run."""

import math
import warnings
from typing import Any

import numpy as np
from deap import base, tools
from numpy.typing import ArrayLike
from sklearn.base import clone
from tqdm.auto import tqdm

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice, check_count, check_step_rates
from deapx.estimator import has_both_sides, positive_classes
from deapx.evolution import iter_evolve
from deapx.gp.confidence import held_out_confidence, twin_folds
from deapx.gp.formula_classifier import FormulaClassifier, by_row
from deapx.gp.runs import Run
from deapx.gp.toolbox import MAX_POPULATION
from deapx.metrics import fit_calibration
from deapx.metrics.calibration import certain_calibration
from deapx.metrics.threshold import CRITERIA
from deapx.trees import formula_text
from deapx.trees.rounding import EXACT_DIGITS, least_digits

_ROUNDING_ROWS = 1000


class EvolvedClassifier(FormulaClassifier):
    """Runs the ordinary loop on a subclass's toolbox, and fits a threshold to the best of the run.

    With more than two classes there is a run for each, against the rest.
    """

    population_size: int
    generations: int
    crossover_rate: float
    mutation_rate: float
    threshold_criterion: str = "accuracy"
    verbose: bool = False
    #: What the log-odds are multiplied by. It is below 1 only with more features than rows.
    confidence_: float = 1.0
    _is_twin = False
    # Without ``least_digits_``, as in a file of format 1, nothing says what rounding is safe.
    _LEAST_DIGITS = EXACT_DIGITS

    def _text(self, tree: Any) -> str:
        return formula_text(tree, self.pset_, scaling=self.encoder_.scaling)

    def staged_formula_values(self, X: ArrayLike) -> Floats:
        """Return `formula_values` for the best formula so far, at each generation from 0 on.

        The shape is (generations + 1, rows), with a last axis for more than two classes.
        """
        features = self.features(X)
        trees = [tree for stage in self.staged_trees_ for tree in stage]
        values = self._values(trees, features)
        return by_row(values.reshape(len(self.staged_trees_), len(self.trees_), -1))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return finite log-odds, which rise with the formula and are positive past its threshold.

        The shape is (rows,) for two classes, and otherwise (rows, classes).
        """
        pairs = zip(self._tree_values(X), self.calibrations_, strict=True)
        return by_row(np.array([calibration.log_odds(values) for values, calibration in pairs]))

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

    def _run_labels(self) -> dict[int, Any]:
        """Return the positive class of each run, by its position in ``classes_``."""
        labels = self.classes_.tolist()
        return {code: labels[code] for code in positive_classes(len(labels))}

    def _evolve(self, run: Run, toolbox: base.Toolbox, patience: int | None = None) -> None:
        """Take a run on from the last generation in its log."""
        logbook = tools.Logbook()
        logbook.extend(run.log[-1:])
        generations = iter_evolve(
            run.population,
            toolbox,
            self.crossover_rate,
            self.mutation_rate,
            self.generations,
            stats=_PopulationStatistics(),
            logbook=logbook,
        )
        if self.verbose:
            total = self.generations + 1 - len(run.log)
            generations = tqdm(generations, desc=f"Class {run.label}", total=total, unit="gen")
        for generation in generations:
            run.add_generation(generation.offspring, logbook[-1])
            if patience is not None and run.stale >= patience:
                break
        if run.chosen is None:
            raise ValueError("Every individual of the run broke a constraint. Loosen them.")

    def _keep(self, runs: list[Run]) -> None:
        """Set the logbook and the trees. A run that stopped early keeps its last tree."""
        self.logbook_ = tools.Logbook()
        self.logbook_.extend(row for run in runs for row in run.log)
        self.logbook_.header = list(max(self.logbook_, key=len))
        length = max(len(run.stages) for run in runs)
        stages = [run.padded_stages(length) for run in runs]
        self.staged_trees_ = [list(stage) for stage in zip(*stages, strict=True)]
        self.trees_ = [run.chosen for run in runs]

    def _judge_confidence(
        self, table: Any, codes: Positions, seed: int, weights: Floats | None = None, **changes: Any
    ) -> None:
        """Set ``confidence_``. The twins have this model's parameters, with these ``changes``."""

        def fit_twin(rows: Positions) -> Any:
            twin = clone(self).set_params(random_state=seed, **changes)
            twin._is_twin = True
            options = {} if weights is None else {"sample_weight": weights[rows]}
            return twin.fit(features[rows], codes[rows], **options)

        self.confidence_ = 1.0
        counts = np.ones(len(codes)) if weights is None else weights
        if self._is_twin or len(self.encoder_.feature_names) <= counts.sum() or not np.ptp(codes):
            return
        features = self.encoder_.transform(table)
        folds = twin_folds(features, codes, np.random.default_rng(seed))
        try:
            self.confidence_ = held_out_confidence(fit_twin, features, folds, codes, counts)
        except Exception as error:  # the user's own code may be tied to these very rows
            warnings.warn(
                "With more features than rows, the probabilities may be far too sure. They could "
                f"not be checked, since a fit on part of the rows raised {error!r}.",
                stacklevel=4,
            )

    def _calibrate(self, table: Any, codes: Positions, weights: Floats | None = None) -> None:
        """Set all that follows from ``trees_``."""
        self.n_nodes_ = sum(map(len, self.trees_))
        features = self.encoder_.transform(table)
        # The best tree overflows only if all did, or if another fitness lets it.
        scores = np.nan_to_num(self._values(self.trees_, features), copy=False)
        self.calibrations_ = [
            fit_calibration(
                codes == code, values, criterion=self.threshold_criterion, sample_weight=weights
            ).tempered(self.confidence_)
            if has_both_sides(codes, code)
            else certain_calibration(bool(codes[0] == code))
            for code, values in zip(self._run_labels(), scores, strict=True)
        ]
        self.formula_ = self._lines_by_class([self._text(tree) for tree in self.trees_])
        if self.pset_ is not None and getattr(self, "scores_", None) is None:
            sample, scaling = features[:: -(-len(codes) // _ROUNDING_ROWS)], self.encoder_.scaling
            forms = [*self.trees_, *(t for t in self.formula_trees() if t not in self.trees_)]
            self.least_digits_ = max(least_digits(t, self.pset_, scaling, sample) for t in forms)

    def _check_arguments(self) -> None:
        """Check the arguments that the toolbox and the loop lack, or know by other names."""
        check_count("population_size", self.population_size, 2, MAX_POPULATION)
        check_count("generations", self.generations, 0)
        check_step_rates(crossover_rate=self.crossover_rate, mutation_rate=self.mutation_rate)
        check_choice("threshold_criterion", self.threshold_criterion, CRITERIA)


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
            "mean_size": sum(map(len, population)) / len(population),
        }
