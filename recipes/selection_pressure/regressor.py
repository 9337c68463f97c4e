"""The paper's plain GP, turned to regression."""

import numpy as np
from deap import tools
from sklearn.base import BaseEstimator, RegressorMixin

import deapx
from deapx.evolution import seeded_random


class PlainRegressor(RegressorMixin, BaseEstimator):
    """Evolves one tree of ``+ - * /``, whose values a least-squares line turns into predictions.

    `deapx.GPRegressor` tunes constants and guards against overfit, which would hide what
    selection does. The arguments mean what they do in `deapx.GPClassifier`.
    """

    def __init__(
        self, selection="tournament", tournament_size=2, max_evaluations=18_000, random_state=0
    ):
        self.selection = selection
        self.tournament_size = tournament_size
        self.max_evaluations = max_evaluations
        self.random_state = random_state

    def fit(self, X, y):
        X = np.asarray(X)
        self.pset_ = deapx.primitive_set([f"x{column}" for column in range(X.shape[1])])
        error = deapx.ErrorFitness(self.pset_, X, y, scaled=True)
        toolbox, best = self._toolbox(error), tools.HallOfFame(1)
        with seeded_random(self.random_state):
            population, budget = toolbox.population(n=300), self.max_evaluations
            _, self.logbook_ = deapx.evolve(
                population, toolbox, 0.8, 0.2, halloffame=best, max_evaluations=budget
            )
        self.tree_, self.n_nodes_ = best[0], len(best[0])
        self.slope_, self.intercept_ = error.scaling(self.tree_)
        return self

    def predict(self, X):
        (values,) = deapx.evaluate_trees([self.tree_], self.pset_, np.asarray(X))
        return np.nan_to_num(self.slope_ * values + self.intercept_)

    def _toolbox(self, error):
        weights = (-1.0, -1.0) if self.selection == "nsga2" else (-1.0,)
        toolbox = deapx.gp.breeding_toolbox(
            self.pset_, self.tournament_size, elitism=0, weights=weights
        )
        toolbox.register("evaluate", error)
        if self.selection == "epsilon_lexicase":
            toolbox.register("select", deapx.sel_lexicase, errors=error.case_errors, epsilon="auto")
        elif self.selection == "nsga2":
            toolbox.register("evaluate", deapx.WithSize(error))
            toolbox.register("select", deapx.sel_crowded)
            toolbox.register("survive", deapx.sel_nsga2, distinct=True)
        elif self.selection != "tournament":
            raise ValueError(
                f"selection must be tournament, epsilon_lexicase or nsga2, not {self.selection!r}."
            )
        return toolbox
