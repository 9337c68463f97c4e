"""A user's own DEAP toolbox as a scikit-learn classifier, so that it can run in studies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, NoReturn, Self

import numpy as np
from deap import base

from deapx.arrays import Floats, Mask, Positions
from deapx.checks import parameter_defaults
from deapx.estimators import evolved
from deapx.estimators.base import Classifier
from deapx.estimators.confidence import confidence
from deapx.estimators.formula_methods import FormulaMethods
from deapx.estimators.runs import Run, joint_logbook, joint_stages
from deapx.estimators.seeds import RandomState
from deapx.evolution import seeded_random
from deapx.formulas import Formula
from deapx.tasks import ClassLink
from deapx.trees import evaluate_trees
from deapx.trees.primitives import copy_pset
from deapx.trees.tree import is_tree_list, size_of


def tree_scores(tree: Any, X: Floats, *, pset: Any) -> Any:
    """Return one tree's values."""
    return evaluate_trees([tree], pset, X)[0]


@dataclass(frozen=True, eq=False, repr=False)
class ScoredIndividuals(Formula):
    """Individuals of any kind, each with its toolbox's own ``scores(individual, X)``."""

    scorers: tuple[Callable[..., Any], ...] = ()

    @property
    def n_nodes(self) -> int:
        return sum(map(size_of, self.trees))

    def evaluate(self, features: Floats) -> Floats:
        pairs = zip(self.trees, cycle(self.scorers))  # staged ones come a class at a time, in order
        rows = [np.broadcast_to(scores(one, features), len(features)) for one, scores in pairs]
        return np.array(rows, dtype=np.float64).T

    def with_least_digits(self, features: Floats) -> Self:
        return self

    def terms(self, position: int = 0) -> NoReturn:
        raise ValueError("The toolbox's own scores function hides the terms of this model.")

    def used_columns(self) -> list[int]:
        return sorted(set(self.owners))

    def _text(self, tree: Any, digits: int | None) -> str:
        if is_tree_list(tree):
            names = {node.name for part in tree for node in part if node.arity}
            in_set = self.pset is not None and names <= self.pset.mapping.keys()  # not so an ADF's
            texts = (self._text(part, digits) if in_set else str(part) for part in tree)
            return f"[{', '.join(texts)}]"
        return str(tree) if self.pset is None else super()._text(tree, digits)

    def _repr_latex_(self) -> None:
        """The trees alone do not say what the scores are, so notebooks show no formula."""


class ToolboxClassifier(FormulaMethods, Classifier):
    """Runs `evolve` on the toolbox that ``factory`` returns, and keeps the best of the run.

    Its fitted attributes are those of `GPClassifier`, without the front and the populations.

    Parameters
    ----------
    factory
        ``factory(X, y, **options)`` gets the training rows as finite floats and labels of 0
        and 1. Its toolbox has ``population(n)`` and what `evolve` needs. For trees it also has
        the attribute ``pset``, as a `gp_toolbox` does. For other individuals it registers
        ``scores(individual, X)``, which is higher for label 1.
    options
        Keyword arguments for the factory. ``set_params`` takes them by their own names too.
    population_size, generations, crossover_rate, mutation_rate, random_state
        As for `GPClassifier`.
    """

    _is_refit = False
    staged_formula_values = evolved.staged_formula_values

    def __init__(
        self,
        factory: Callable[..., base.Toolbox],
        options: dict[str, Any] | None = None,
        *,
        population_size: int = 300,
        generations: int = 60,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.2,
        random_state: RandomState = None,
    ) -> None:
        self.factory = factory
        self.options = options
        self.population_size = population_size
        self.generations = generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, the factory's own too."""
        own: dict[str, Any] = super().get_params(deep)
        options = self.options if isinstance(self.options, Mapping) else {}  # fit checks them
        return {**self._factory_defaults(), **options, **own} if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set parameters of this estimator or of its factory."""
        own = self.get_params(deep=False)
        super().set_params(**{key: value for key, value in params.items() if key in own})
        if others := {key: value for key, value in params.items() if key not in own}:
            self.options = {**(self.options or {}), **others}
        return self

    def _factory_defaults(self) -> dict[str, Any]:
        if not callable(self.factory):  # None, if loaded from a model file, which holds no code
            return {}
        return dict(list(parameter_defaults(self.factory).items())[2:])

    def _fit(self, table: Any, targets: Positions, seed: int) -> None:
        evolved.check_run_arguments(self)
        if not callable(self.factory) or not isinstance(self.options, Mapping | None):
            raise ValueError(
                "factory must be a function that returns a toolbox, and options a dict or None, "
                f"not {self.factory!r} and {self.options!r}."
            )
        runs = []
        scorers: list[Any] = []
        psets: list[Any] = []
        with seeded_random(seed):
            for position, label in evolved.run_labels(self).items():
                toolbox = self._toolbox(table, targets == position)
                scorers.append(getattr(toolbox, "scores", None))
                psets.append(getattr(toolbox, "pset", None))
                runs.append(Run(label, toolbox.population(n=self.population_size)))
                runs[-1].evolve(
                    toolbox, (self.crossover_rate, self.mutation_rate), self.generations
                )
                del toolbox  # with its copy of the table, before the next is made
        # A copy, since a script's one set may serve other models, with other columns.
        pset, names = psets[-1] and copy_pset(psets[-1]), self.encoder_.feature_names
        if pset is not None and len(pset.arguments) == len(names):
            pset.column_names = dict(zip(pset.arguments, names, strict=True))
        formula = self._formula([run.chosen for run in runs], pset, ClassLink(self.classes_))
        # Each class's toolbox may close over its own labels, so none may score another's run.
        if any(scorers) or any(each.context != pset.context for each in psets):
            pairs = zip(scorers, psets, strict=True)
            own = tuple(scores or partial(tree_scores, pset=each) for scores, each in pairs)
            formula = ScoredIndividuals(**vars(formula), scorers=own)
        self.logbook_, self.staged_trees_ = joint_logbook(runs), joint_stages(runs)
        self.confidence_ = confidence(self, table, targets, seed)
        self.model_ = evolved.calibrated(self, formula, table, targets)

    def _toolbox(self, table: Any, positive: Mask) -> base.Toolbox:
        # A factory that names one of our parameters, such as generations, is told its value.
        own = self.get_params(deep=False)
        options = {key: own[key] for key in self._factory_defaults().keys() & own.keys()}
        X = self.encoder_.transform(table)
        toolbox = self.factory(X, positive.astype(np.int64), **options, **self.options or {})
        if not hasattr(toolbox, "population") or not {"scores", "pset"} & set(dir(toolbox)):
            raise ValueError(
                "factory must return a toolbox with population(n), and with either its primitive "
                "set as toolbox.pset or a registered scores(individual, X)."
            )
        return toolbox

    def _written(self, simplify: bool) -> Formula:
        if isinstance(getattr(self, "model_", None), ScoredIndividuals):
            raise ValueError(
                "This model is scored by its toolbox's own scores function, so it has no formula "
                "to convert. Its best individuals are in trees_."
            )
        return super()._written(simplify)
