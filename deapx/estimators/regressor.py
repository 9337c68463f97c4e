"""Symbolic regression as a scikit-learn estimator."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from deapx.arrays import Floats
from deapx.checks import check_count, check_positive
from deapx.estimators.base import Estimator
from deapx.estimators.formula_methods import FormulaMethods
from deapx.estimators.seeds import RandomState, draw_seed
from deapx.evolution import seeded_fit
from deapx.regression.fitness import Rows
from deapx.regression.front import fit_front
from deapx.regression.language import DEFAULT_FUNCTIONS, NAMES, Language
from deapx.regression.runs import Budget
from deapx.tasks import REGRESSION, IdentityLink
from deapx.trees import Tree

MAX_NODES = 500


class GPRegressor(FormulaMethods, RegressorMixin, Estimator):
    """One short formula for a quantity, in the table's own names and units.

    It evolves sums of terms and tunes their constants, and stops early if a fit is exact. Of the
    best formulas of each size it takes the one whose nodes best earn their place, by a rule like
    BIC. Unless it is exact, the formula has no pole within the range of the training columns.

    Parameters
    ----------
    max_nodes
        The most nodes in the formula as it is printed: each number, name, sign and function.
    functions
        Any of `primitive_set`'s, ``square`` and ``pow``; and pairs ``(function, arity)`` of your
        own. ``add`` and ``mul`` are always there.
    max_nesting
        The most functions within one another: 1 allows ``exp(x)`` but not ``exp(sin(x))``.
        Arithmetic and powers do not count.
    veto
        A function of a tree, which returns True to rule it out. It sees every evolving tree, and
        every finished formula.
    max_evaluations, max_seconds
        The search goes on until it has tried about this many trees, or for this much elapsed
        time, which makes the result depend on the machine. By default it tries 25,000 trees, and
        up to twice as many if the table may follow a law.
    random_state
        An integer fixes the result in any process or thread.

    Attributes
    ----------
    formula_ : str
        The formula. Its constants are rounded already, so it is the model itself.
    n_nodes_ : int
        The number of its nodes.
    front_ : DataFrame
        The best formula of each size: ``size``, training ``rmse`` and ``r2``, and ``formula``.
        Above 20,000 rows the errors are estimated from a sample. See `pick`.
    n_evaluations_ : int
        The number of trees tried.
    model_ : Formula
        The formula with its encoder: all that is needed to predict.
    """

    front_members_: list[dict[str, Any]]
    task: ClassVar = REGRESSION
    text_choices: ClassVar = {"functions": NAMES}

    def __init__(
        self,
        max_nodes: int = 60,
        *,
        functions: Sequence[Any] = DEFAULT_FUNCTIONS,
        max_nesting: int | None = None,
        veto: Callable[[Tree], object] | None = None,
        max_evaluations: int | None = None,
        max_seconds: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.max_nodes = max_nodes
        self.functions = functions
        self.max_nesting = max_nesting
        self.veto = veto
        self.max_evaluations = max_evaluations
        self.max_seconds = max_seconds
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the formula. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Numbers, booleans and text categories, any of which may be missing.
        y : array-like of shape (rows,)
            A finite number for each row.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row's squared error.
        """
        with self._all_or_nothing():
            table, targets, weights = self._read_training(X, y, sample_weight)
            self._fit(table, targets, draw_seed(self.random_state), weights)
        return self

    def _fit(self, table: Any, targets: Floats, seed: int, weights: Floats | None = None) -> None:
        size = check_count("max_nodes", self.max_nodes, 1, MAX_NODES)
        evaluations, seconds = self.max_evaluations, self.max_seconds
        budget = Budget(
            math.inf if evaluations is None else check_count("max_evaluations", evaluations),
            math.inf if seconds is None else check_positive("max_seconds", seconds),
        )
        names = self.encoder_.feature_names
        language = Language.of(names, self.functions, size, self.max_nesting, self.veto)
        rows = Rows(self.encoder_.transform(table), targets, weights)
        with seeded_fit(seed, self.veto), np.errstate(all="ignore"):
            front = fit_front(language, rows, seed, budget)
        self.n_evaluations_ = budget.evaluations
        variance = rows.variance
        self.front_members_ = [
            {
                "tree": member.tree,
                "rmse": math.sqrt(member.unexplained * variance),
                "r2": 1 - member.unexplained,
            }
            for member in front
        ]
        chosen = min(front, key=lambda member: member.cost)
        link = IdentityLink(rows.mean)
        self.model_ = self._formula([chosen.tree], language.formula_pset, link, guarded=False)

    @property
    def front_(self) -> pd.DataFrame:
        """The best formula of each size, with its error on the training rows."""
        check_is_fitted(self)
        return pd.DataFrame(
            {
                "size": len(member["tree"]),
                "rmse": member["rmse"],
                "r2": member["r2"],
                "formula": self.model_.with_trees([member["tree"]]).text(),
            }
            for member in self.front_members_
        )

    def pick(self, *, max_size: int) -> Self:
        """Return a copy of the model with the longest formula of ``front_`` within a size."""
        check_is_fitted(self)
        check_count("max_size", max_size)
        trees = [member["tree"] for member in self.front_members_]
        picked = copy.copy(self)
        picked.model_ = self.model_.with_trees(
            [tree for tree in trees if len(tree) <= max_size][-1:]
        )
        return picked
