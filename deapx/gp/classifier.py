"""A scikit-learn classifier that evolves a formula, on the GP toolbox and the ordinary loop."""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, ClassVar, Literal, Self

from deap import base
from numpy.typing import ArrayLike

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice, check_count, check_hook, check_rate
from deapx.data import SCALES
from deapx.estimator import RandomState, draw_seed, has_both_sides
from deapx.evolution import REPLACEMENTS, elite_count, seeded_fit
from deapx.gp.batch_fitness import BatchFitness
from deapx.gp.fitness import Penalised
from deapx.gp.front import FrontClassifier, front_members, size_front
from deapx.gp.initial import initial_trees
from deapx.gp.leaves import drop_redundant_leaves
from deapx.gp.runs import Run, constant_run
from deapx.gp.samples import Samples, split_samples
from deapx.gp.toolbox import as_individuals, breeding_toolbox
from deapx.gp.warm_start import resume_run
from deapx.metrics.threshold import CRITERIA
from deapx.metrics.weighted import MEASURES
from deapx.trees import ARITHMETIC, FUNCTIONS, primitive_set
from deapx.trees.generation import MAX_DEPTH


class GPClassifier(FrontClassifier):
    """Evolves the formula with the best training AUC, then fits a threshold on its values.

    With more than two classes there is a run for each, against the rest. With ``max_size=None``
    and ``scale=None``, the defaults are the configuration G2E of Fitzgerald & Ryan, "Selection Bias
    and Generalisation Error in Genetic Programming".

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
    fitness
        ``"auc"``, ``"average_precision"``, ``"log_loss"`` (negated, of the formula as log-odds),
        ``"balanced_accuracy"`` (at the best threshold), or a function ``fitness(y, scores)`` of
        labels 0 and 1 and finite scores, which is higher for better ones. In a weighted fit it
        also gets ``sample_weight=``.
    parsimony
        What each node takes off a tree's fitness.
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
    least_digits_ : int
        The fewest significant digits with which the formula scores the training rows alike.
    confidence_ : float
        What the log-odds were multiplied by. With more features than rows it comes from three
        more fits, each judged on rows that it never saw; otherwise it is 1.
    logbook_ : deap.tools.Logbook
        A row for each generation of each run: ``label`` (the run's positive class), ``gen``,
        ``nevals``, and the population's ``best_fitness``, ``mean_fitness`` and ``mean_size``.
        With ``patience``, also the best ``validation_score`` so far.
    front_ : DataFrame
        The formulas that no smaller one matches in AUC; see `pick`. The trees are in
        ``front_members_``.
    populations_, seed_
        Each run's last population, and the first fit's seed, for a warm start.
    classes_, encoder_, n_features_in_, feature_names_in_
        The labels, the step from tables to numbers, and the training table's columns.
    """

    validation_fraction_: float | None
    text_choices: ClassVar = {
        "fitness": MEASURES,
        "functions": FUNCTIONS,
        "replacement": REPLACEMENTS,
        "scale": SCALES,
        "threshold_criterion": CRITERIA,
        "tournament_size": ("adaptive",),
    }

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
        max_size: int | None = 31,
        init_depth: tuple[int, int] | None = None,
        fitness: str | Callable[..., float] = "auc",
        parsimony: float = 0.0,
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
            table, codes, weights = self._read_training(X, y, sample_weight, reset=not self._warm())
            seed = self.seed_ if self._warm() else draw_seed(self.random_state)
            self._fit(table, codes, seed, weights)
        return self

    def _warm(self) -> bool:
        return bool(self.warm_start) and hasattr(self, "trees_")

    def _encoder_scale(self) -> str | None:
        return self.scale

    def _fit(self, table: Any, codes: Positions, seed: int, weights: Floats | None = None) -> None:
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
            Samples(self.encoder_, table, codes, weights, self.scale is not None), fraction, seed
        )
        # A warm start must not repeat the draws of the generations before it.
        done = len(self.staged_trees_) if self._warm() else 0
        with seeded_fit(seed + (done << 64), self.configure, self.fitness, self.replacement):
            results = [self._run(code, train, held_out) for code in self._run_labels()]
        runs = [run for run, _ in results]
        self.front_members_ = [front for _, front in results]
        self.populations_ = [run.population for run in runs]
        self._keep(runs)
        # A twin's rows are too few to hold some out, and its columns have no names for formulas.
        self._judge_confidence(
            table, codes, seed, weights, patience=None, initial_formulas=None, verbose=False
        )
        self._calibrate(table, codes, weights)

    def _run(
        self, code: int, train: Samples, held_out: Samples | None
    ) -> tuple[Run, list[dict[str, Any]]]:
        """Evolve one class against the rest, and return the run and its front."""
        # A fresh set, so that configure can add the same primitive for every run.
        self.pset_ = pset = primitive_set(self.encoder_.feature_names, functions=self.functions)
        if not has_both_sides(train.codes, code):
            run = constant_run(self._run_labels()[code])
            return run, [{"tree": run.chosen, "auc": 0.5}]
        toolbox, fitness = self._toolbox(code, train)
        validate = None if held_out is None else held_out.fitness(pset, code, self.fitness)
        run = Run(self._run_labels()[code], [], validate)
        if self._warm():
            resume_run(run, toolbox, self, list(self._run_labels()).index(code))
        else:
            run.population += self._first_population(toolbox)
        self._evolve(run, toolbox, self.patience)
        if callable(self.fitness) and run.chosen.fitness.wvalues == (-math.inf,):
            raise ValueError(
                "fitness gave NaN or -inf for every formula of the run. Try it on your labels and "
                "one column, and make it return a number."
            )

        trees = list(run.champions.values())
        if self.fitness != "auc":
            fitness = train.fitness(pset, code, "auc", self.n_jobs)
        elif not self.parsimony and self.configure is None:  # most need no second evaluation
            stored = [tree.fitness.values[0] for tree in trees]
            trees = [tree for tree, _ in size_front(trees, stored)]
        validation = None if held_out is None else held_out.fitness(pset, code, "auc")
        return run, front_members(trees, fitness, validation)

    def _toolbox(self, code: int, train: Samples) -> tuple[base.Toolbox, BatchFitness]:
        """Return a run's toolbox, and its fitness without parsimony."""
        features = train.features()
        if self.scale is not None:
            drop_redundant_leaves(self.pset_, features)
        toolbox = breeding_toolbox(
            self.pset_,
            self.tournament_size,
            self.elitism,
            self.replacement,
            self.max_depth,
            max_size=self.max_size,
            init_depth=self.init_depth,
        )
        fitness = train.fitness(self.pset_, code, self.fitness, self.n_jobs, features)
        toolbox.register(
            "evaluate", Penalised(fitness, self.parsimony) if self.parsimony else fitness
        )
        if self.configure is not None:
            toolbox.X, toolbox.y = features, train.codes == code
            self.configure(toolbox)
        return toolbox, fitness

    def _first_population(self, toolbox: base.Toolbox) -> list[Any]:
        formulas = () if self.initial_formulas is None else self.initial_formulas
        given = initial_trees(
            formulas,
            self.pset_,
            self.encoder_.scaling,
            max_depth=self.max_depth,
            max_size=self.max_size,
        )
        if len(given) > self.population_size:
            raise ValueError(
                f"initial_formulas has {len(given)} formulas, more than "
                f"population_size={self.population_size}. Raise that, or give fewer."
            )
        return [
            *as_individuals(toolbox, given),
            *toolbox.population(n=self.population_size - len(given)),
        ]

    def _check_arguments(self) -> None:
        super()._check_arguments()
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
