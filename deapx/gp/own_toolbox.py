"""A user's own DEAP toolbox as a scikit-learn classifier, so that it can run in studies."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any, Self

import numpy as np
from deap import base

from deapx.arrays import Floats, Mask, Positions
from deapx.checks import parameter_defaults
from deapx.estimator import RandomState
from deapx.evolution import seeded_random
from deapx.gp.evolved import EvolvedClassifier
from deapx.gp.runs import Run
from deapx.trees import evaluate_trees
from deapx.trees.primitives import copy_pset


def _tree_scores(tree: Any, X: Floats, *, pset: Any) -> Any:
    return evaluate_trees([tree], pset, X)[0]


class ToolboxClassifier(EvolvedClassifier):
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
        return {**self._factory_defaults(), **(self.options or {}), **own} if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set parameters of this estimator or of its factory."""
        own = self.get_params(deep=False)
        super().set_params(**{key: value for key, value in params.items() if key in own})
        if others := {key: value for key, value in params.items() if key not in own}:
            self.options = {**(self.options or {}), **others}
        return self

    def _factory_defaults(self) -> dict[str, Any]:
        if self.factory is None:  # loaded from a model file, which holds no code
            return {}
        return dict(list(parameter_defaults(self.factory).items())[2:])

    def _fit(self, table: Any, codes: Positions, seed: int) -> None:
        self._check_arguments()
        runs = []
        scorers: list[Any] = []
        psets: list[Any] = []
        with seeded_random(seed):
            for code, label in self._run_labels().items():
                toolbox = self._toolbox(table, codes == code)
                scorers.append(getattr(toolbox, "scores", None))
                psets.append(getattr(toolbox, "pset", None))
                runs.append(Run(label, toolbox.population(n=self.population_size)))
                self._evolve(runs[-1], toolbox)
                del toolbox  # with its copy of the table, before the next is made
        # A copy, since a script's one set may serve other models, with other columns.
        self.pset_, self.scores_ = psets[-1] and copy_pset(psets[-1]), None
        # Each class's toolbox may close over its own labels, so none may score another's run.
        if any(scorers) or any(pset.context != self.pset_.context for pset in psets):
            self.scores_ = [
                scores or partial(_tree_scores, pset=pset)
                for scores, pset in zip(scorers, psets, strict=True)
            ]
        if self.pset_ is not None and len(self.pset_.arguments) == len(self.encoder_.feature_names):
            names = zip(self.pset_.arguments, self.encoder_.feature_names, strict=True)
            self.pset_.column_names = dict(names)
        self._keep(runs)
        self._judge_confidence(table, codes, seed)
        self._calibrate(table, codes)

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

    def _values(self, trees: Sequence[Any], features: Floats) -> Floats:
        if self.scores_ is None:
            return super()._values(trees, features)
        pairs = zip(trees, cycle(self.scores_))  # trees come a class at a time, in order
        rows = [np.broadcast_to(scores(one, features), len(features)) for one, scores in pairs]
        return np.array(rows, dtype=np.float64)

    def _text(self, tree: Any) -> str:
        return str(tree) if self.pset_ is None else super()._text(tree)
