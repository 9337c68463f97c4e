"""A scikit-learn classifier that evolves a formula, on the GP toolbox and the ordinary loop."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import pandas as pd
from deap import base, gp
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice, check_count, check_hook, check_rate
from deapx.data import SCALES
from deapx.estimators import evolved
from deapx.estimators.base import Classifier
from deapx.estimators.confidence import confidence
from deapx.estimators.first_population import first_population, resume_run
from deapx.estimators.formula_methods import FormulaMethods
from deapx.estimators.front import front_members, size_front
from deapx.estimators.runs import Run, constant_run, joint_logbook, joint_stages
from deapx.estimators.samples import Samples, split_samples
from deapx.estimators.search_options import (
    SELECTIONS,
    SURVIVALS,
    register_selection,
    tune_unless_worse,
)
from deapx.estimators.seeds import RandomState, draw_seed
from deapx.evolution import REPLACEMENTS, elite_count, seeded_fit
from deapx.evolution.scoring import scorer
from deapx.gp.batch_fitness import BatchFitness
from deapx.gp.fitness import Penalised
from deapx.gp.leaves import drop_redundant_leaves
from deapx.gp.toolbox import breeding_toolbox
from deapx.metrics.threshold import CRITERIA
from deapx.metrics.weighted import MEASURES
from deapx.tasks import ClassLink, has_both_sides
from deapx.trees import ARITHMETIC, FUNCTIONS, primitive_set
from deapx.trees.generation import MAX_DEPTH


class GPClassifier(FormulaMethods, Classifier):
    """Evolves the formula with the best training AUC, then fits a threshold on its values.

    With more than two classes there is a run for each, against the rest. With ``max_size=None``
    and ``scale=None``, the defaults are the configuration G2E of Fitzgerald & Ryan, "Selection Bias
    and Generalisation Error in Genetic Programming".

    Parameters
    ----------
    population_size
        The number of trees.
    generations
        The number of generations after the first population. It may be None under a budget.
    max_evaluations, max_seconds
        Budgets for each run, as for `evolve`. They count what was spent before a warm start.
    selection
        ``"tournament"``; ``"lexicase"``, ``"epsilon_lexicase"`` or ``"downsampled_lexicase"``, on
        how wrongly each row is ranked; ``"nsga2"``, on fitness and size; or a tournament and then
        the survival of the best, ``"mu_plus_lambda"`` or ``"mu_comma_lambda"``.
    tournament_size, replacement, elitism
        As for `gp_toolbox`.
    crossover_rate, mutation_rate
        The chances that a breeding step is a crossover, and a mutation. They add up to at
        most 1, and the remaining steps copy a parent.
    functions
        The functions that a formula may use, as for `primitive_set`.
    max_depth, max_size, init_depth
        Limits on the trees, as for `gp_toolbox`.
    fitness
        ``"auc"``, ``"average_precision"``, ``"log_loss"`` (negated, of the formula as log-odds),
        ``"balanced_accuracy"`` (at the best threshold), or a function ``fitness(y, scores)`` of
        labels 0 and 1 and finite scores, which is higher for better ones. In a weighted fit it
        also gets ``sample_weight=``.
    parsimony
        What each node takes off a tree's fitness.
    tuning_steps
        Steps of `tune_constants` on the logistic loss, for each new tree. A tree whose fitness
        would fall keeps its constants.
    patience, validation_fraction
        With a ``patience``, this share of the rows is held out. A run ends after that many
        generations without a better score on them, and keeps the formula that scored best.
    initial_formulas
        Text for `parse_formula`, in the table's own names and units. Each takes the place of a
        random tree in the first population of every run.
    warm_start
        Whether `fit` continues the fitted runs, up to ``generations`` in all. The columns, their
        encoding and the classes stay; the rows may change.
    scale
        ``"auto"`` rescales only columns of extreme offset or magnitude, ``"standard"`` all of
        them and None none. ``formula_`` shows any scaling. Unless it is None, the search also
        ignores constant and repeated columns, and cuts values off at 1e12.
    threshold_criterion
        What the threshold maximises on the training rows: ``"accuracy"`` or
        ``"balanced_accuracy"``.
    configure
        A function that is called with the toolbox before each run, to register other operators
        or to add primitives to ``toolbox.pset``. Every run must get the same primitives.
    n_jobs
        Threads for evaluation on large tables; -1 is one for each core. The result is the same.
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
    model_ : Formula
        The trees with their encoder and calibrations: all that is needed to predict.
    confidence_ : float
        What the log-odds were multiplied by. With more features than rows it comes from three
        more fits, each judged on rows that it never saw; otherwise it is 1.
    logbook_ : deap.tools.Logbook
        A row for each generation of each run: ``label`` (the run's positive class), ``gen``,
        ``nevals``, and the population's ``best_fitness``, ``mean_fitness`` and ``mean_size``.
        With ``patience``, also the best ``validation_score`` so far; with ``max_seconds``, also
        ``seconds``.
    front_ : DataFrame
        The formulas that no smaller one matches in AUC; see `pick`. The trees are in
        ``front_members_``.
    populations_, seed_
        Each run's last population, and the first fit's seed, for a warm start.
    classes_, encoder_, n_features_in_, feature_names_in_
        The labels, the step from tables to numbers, and the training table's columns.
    """

    staged_trees_: list[list[Any]]
    validation_fraction_: float | None
    _is_refit = False
    staged_formula_values = evolved.staged_formula_values
    text_choices: ClassVar = {
        "fitness": MEASURES,
        "functions": FUNCTIONS,
        "replacement": REPLACEMENTS,
        "scale": SCALES,
        "selection": SELECTIONS,
        "threshold_criterion": CRITERIA,
        "tournament_size": ("adaptive",),
    }

    def __init__(
        self,
        *,
        population_size: int = 300,
        generations: int | None = 60,
        max_evaluations: int | None = None,
        max_seconds: float | None = None,
        selection: str = "tournament",
        tournament_size: int | Literal["adaptive"] = 2,
        replacement: str | Callable[..., Any] = "generational",
        elitism: float = 0.1,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.2,
        functions: Sequence[str] = ARITHMETIC,
        max_depth: int = MAX_DEPTH,
        max_size: int | None = 31,
        init_depth: tuple[int, int] | None = None,
        fitness: str | Callable[..., float] = "auc",
        parsimony: float = 0.0,
        tuning_steps: int = 0,
        patience: int | None = None,
        validation_fraction: float = 0.2,
        initial_formulas: str | Sequence[str] | None = None,
        warm_start: bool = False,
        scale: str | None = "auto",
        threshold_criterion: str = "accuracy",
        configure: Callable[[base.Toolbox], object] | None = None,
        n_jobs: int = 1,
        verbose: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.max_evaluations = max_evaluations
        self.max_seconds = max_seconds
        self.selection = selection
        self.tournament_size = tournament_size
        self.replacement = replacement
        self.elitism = elitism
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.functions = functions
        self.max_depth = max_depth
        self.max_size = max_size
        self.init_depth = init_depth
        self.fitness = fitness
        self.parsimony = parsimony
        self.tuning_steps = tuning_steps
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.initial_formulas = initial_formulas
        self.warm_start = warm_start
        self.scale = scale
        self.threshold_criterion = threshold_criterion
        self.configure = configure
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Numbers, booleans and text categories, any of which may be missing.
        y : array-like of shape (rows,)
            Labels of two or more classes: strings, whole numbers or booleans.
        sample_weight : array-like of shape (rows,), optional
            How many rows each one counts as in the fitness, the threshold and the probabilities.
            Rows of weight 0 are left out, and a class that has no others gets probability 0.
        """
        with self._all_or_nothing():
            table, targets, weights = self._read_training(
                X, y, sample_weight, reset=not self._warm()
            )
            seed = self.seed_ if self._warm() else draw_seed(self.random_state)
            self._fit(table, targets, seed, weights)
        return self

    @property
    def front_(self) -> pd.DataFrame:
        """The formulas that no smaller one matches in training AUC, in rising size for each run.

        The columns are ``label``, ``size``, ``auc``, ``validation_auc`` (with ``patience``) and
        ``formula``.
        """
        check_is_fitted(self)
        rows = [
            {"label": label, "size": len(member["tree"])}
            | {key: value for key, value in member.items() if key != "tree"}
            | {"formula": self.model_.with_trees([member["tree"]]).text()}
            for label, members in zip(self.model_.link.labels, self.front_members_, strict=True)
            for member in members
        ]
        return pd.DataFrame(rows)

    def pick(
        self, X: ArrayLike, y: ArrayLike, *, max_size: int, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Return a copy of the model with the best formula of ``front_`` that fits a size.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, on which the copy's threshold and probabilities are fitted.
        max_size
            The most nodes, for each class's formula. The best within it is that of the highest
            ``validation_auc`` if there is one, and otherwise of the highest ``auc``.
        """
        check_is_fitted(self)
        check_count("max_size", max_size, max(len(run[0]["tree"]) for run in self.front_members_))
        table, targets, weights = self._read_training(X, y, sample_weight, reset=False)
        trees = [
            max(
                (member for member in members if len(member["tree"]) <= max_size),
                key=lambda member: member.get("validation_auc", member["auc"]),
            )["tree"]
            for members in self.front_members_
        ]
        picked, formula = copy.copy(self), self.model_.with_trees(trees)
        criterion = self.threshold_criterion
        picked.model_ = evolved.calibrated(self, formula, table, targets, weights, criterion)
        return picked

    def _warm(self) -> bool:
        return bool(self.warm_start) and hasattr(self, "model_")

    def _encoder_scale(self) -> str | None:
        return self.scale

    def _fit(
        self, table: Any, targets: Positions, seed: int, weights: Floats | None = None
    ) -> None:
        self._check_arguments()
        self.seed_ = seed
        fraction = None if self.patience is None else self.validation_fraction
        if self._warm() and fraction is not None and fraction != self.validation_fraction_:
            raise ValueError(
                "A warm start cannot begin to validate, or change validation_fraction: the trees "
                "have trained on those rows. Start afresh with warm_start=False."
            )
        self.validation_fraction_ = fraction
        train, held_out = split_samples(
            Samples(self.encoder_, table, targets, weights, self.scale is not None), fraction, seed
        )
        # A warm start must not repeat the draws of the generations before it.
        done = len(self.staged_trees_) if self._warm() else 0
        with seeded_fit(seed + (done << 64), self.configure, self.fitness, self.replacement):
            results = [
                self._run(position, train, held_out) for position in evolved.run_labels(self)
            ]
        runs = [run for run, _, _ in results]
        self.front_members_, pset = [front for _, front, _ in results], results[-1][2]
        self.populations_ = [run.population for run in runs]
        self.logbook_, self.staged_trees_ = joint_logbook(runs), joint_stages(runs)
        # A refit's rows are too few to hold some out, and its columns have no names for formulas.
        self.confidence_ = confidence(
            self, table, targets, seed, weights, patience=None, initial_formulas=None, verbose=False
        )
        formula = self._formula([run.chosen for run in runs], pset, ClassLink(self.classes_))
        criterion = self.threshold_criterion
        self.model_ = evolved.calibrated(self, formula, table, targets, weights, criterion)

    def _run(
        self, position: int, train: Samples, held_out: Samples | None
    ) -> tuple[Run, list[dict[str, Any]], gp.PrimitiveSet]:
        """Evolve one class against the rest, and return the run, its front and its set."""
        # A fresh set, so that configure can add the same primitive for every run.
        pset = primitive_set(self.encoder_.feature_names, functions=self.functions)
        labels = evolved.run_labels(self)
        if not has_both_sides(train.targets, position):
            run = constant_run(labels[position])
            return run, [{"tree": run.chosen, "auc": 0.5}], pset
        toolbox, fitness = self._toolbox(pset, position, train)
        validate = None if held_out is None else held_out.fitness(pset, position, self.fitness)
        run = Run(labels[position], [], validate)
        if self._warm():
            resume_run(run, toolbox, self, list(labels).index(position))
        else:
            run.population += first_population(toolbox, self)
        rates = self.crossover_rate, self.mutation_rate
        options: Any = {"max_evaluations": self.max_evaluations, "max_seconds": self.max_seconds}
        if self.selection == "mu_comma_lambda":
            options |= {"strategy": "comma", "lambda_": 2 * self.population_size}
        run.evolve(
            toolbox,
            rates,
            self.generations,
            patience=self.patience,
            verbose=self.verbose,
            **options,
        )
        if callable(self.fitness) and run.chosen.fitness.wvalues[0] == -math.inf:
            raise ValueError(
                "fitness gave NaN or -inf for every formula of the run. Try it on your labels and "
                "one column, and make it return a number."
            )

        trees = list(run.champions.values())
        if self.fitness != "auc":
            fitness = train.fitness(pset, position, "auc", self.n_jobs)
        elif not self.parsimony and self.configure is None:  # most need no second evaluation
            stored = [tree.fitness.values[0] for tree in trees]
            trees = [tree for tree, _ in size_front(trees, stored)]
        validation = None if held_out is None else held_out.fitness(pset, position, "auc")
        return run, front_members(trees, fitness, validation), pset

    def _toolbox(
        self, pset: gp.PrimitiveSet, position: int, train: Samples
    ) -> tuple[base.Toolbox, BatchFitness]:
        """Return a run's toolbox, and its fitness without parsimony."""
        features, positive = train.features(), train.targets == position
        if self.scale is not None:
            drop_redundant_leaves(pset, features)
        toolbox = breeding_toolbox(
            pset,
            self.tournament_size,
            self.elitism,
            self.replacement,
            self.max_depth,
            max_size=self.max_size,
            init_depth=self.init_depth,
            weights=(1.0, -1.0) if self.selection == "nsga2" else (1.0,),
        )
        fitness = train.fitness(pset, position, self.fitness, self.n_jobs, features)
        toolbox.register(
            "evaluate", Penalised(fitness, self.parsimony) if self.parsimony else fitness
        )
        register_selection(toolbox, self.selection, fitness, features, positive)
        if self.configure is not None:
            toolbox.X, toolbox.y = features, positive
            self.configure(toolbox)
        # After configure, whose evaluate must judge the tuned trees.
        if self.tuning_steps and not hasattr(toolbox, "improve"):
            rows = {"pset": pset, "X": features, "y": positive, "sample_weight": train.weights}
            toolbox.register(
                "improve", tune_unless_worse, score=scorer(toolbox), steps=self.tuning_steps, **rows
            )
        return toolbox, fitness

    def _check_arguments(self) -> None:
        breeds = self.crossover_rate or self.mutation_rate
        evolved.check_run_arguments(
            self, bool(self.max_seconds or (self.max_evaluations and breeds))
        )
        check_count("tuning_steps", self.tuning_steps, 0)
        check_choice("selection", self.selection, SELECTIONS)
        if self.selection in SURVIVALS:
            name = f"replacement, since selection={self.selection!r} decides who survives,"
            check_choice(name, self.replacement, ["generational"])
        check_choice("threshold_criterion", self.threshold_criterion, CRITERIA)
        size = self.population_size
        if elite_count(size, check_rate("elitism", self.elitism)) >= size:
            raise ValueError(
                f"elitism={self.elitism} makes all of population_size={size} elite, which leaves "
                "no slot for a child. Lower elitism or raise population_size."
            )
        if not callable(self.fitness):
            check_choice("fitness, if not a function,", self.fitness, MEASURES)
        if not isinstance(self.parsimony, Real) or not 0 <= self.parsimony < math.inf:
            raise ValueError(f"parsimony must be a number of 0 or more, not {self.parsimony!r}.")
        if self.patience is not None:
            check_count("patience", self.patience)
        if not isinstance(self.initial_formulas, Iterable | None):
            raise ValueError(
                f"initial_formulas must be a list of texts, not {self.initial_formulas!r}."
            )
        check_choice("warm_start", self.warm_start, (False, True))
        check_hook(self.configure)
