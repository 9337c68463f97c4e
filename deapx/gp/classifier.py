"""A scikit-learn classifier that evolves a formula, on the GP toolbox and the ordinary loop."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from deap import base
from numpy.typing import NDArray

from deapx.checks import check_rate
from deapx.data import SCALES
from deapx.estimator import RandomState
from deapx.evolution import REPLACEMENTS, elite_count
from deapx.gp.evolved import EvolvedClassifier
from deapx.gp.toolbox import gp_toolbox
from deapx.metrics.threshold import CRITERIA
from deapx.trees import ARITHMETIC, FUNCTIONS, primitive_set
from deapx.trees.generation import MAX_DEPTH


class GPClassifier(EvolvedClassifier):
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
    logbook_ : deap.tools.Logbook
        A row for each generation of each run: ``label`` (the run's positive class), ``gen``,
        ``nevals``, and the population's ``best_fitness``, ``mean_fitness`` and ``mean_size``.
    classes_, encoder_, n_features_in_, feature_names_in_
        The labels, the step from tables to numbers, and the training table's columns.
    """

    text_choices: ClassVar = {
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
        max_size: int | None = None,
        init_depth: tuple[int, int] | None = None,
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
        self.scale = scale
        self.threshold_criterion = threshold_criterion
        self.configure = configure
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _encoder_scale(self) -> str | None:
        return self.scale

    def _toolbox(self, table: Any, positive: NDArray[np.bool_]) -> base.Toolbox:
        # A fresh set, so that configure can add the same primitive for every run.
        self.pset_ = primitive_set(self.encoder_.feature_names, functions=self.functions)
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
            n_jobs=self.n_jobs,
        )
        if self.configure is None:
            del toolbox.X  # the fitness has its own copy, and no stock operator reads this one
        else:
            self.configure(toolbox)
        return toolbox

    def _check_arguments(self) -> None:
        super()._check_arguments()
        size = self.population_size
        if elite_count(size, check_rate("elitism", self.elitism)) >= size:
            raise ValueError(
                f"elitism={self.elitism} makes all of population_size={size} elite, which leaves "
                "no slot for a child. Lower elitism or raise population_size."
            )
        if self.configure is not None and not callable(self.configure):
            raise ValueError(
                f"configure must be a function of the toolbox, or None, not {self.configure!r}."
            )
