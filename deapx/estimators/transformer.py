"""Evolved features for any other model."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from deap import base
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import column_or_1d

from deapx.additive.search import fit_features
from deapx.additive.sums import TERM_FUNCTIONS, TermFactory
from deapx.arrays import Floats
from deapx.checks import check_choice, check_count
from deapx.data import TableEncoder, copy_groups
from deapx.estimators.base import Estimator
from deapx.estimators.formula_methods import FormulaMethods
from deapx.estimators.seeds import RandomState, draw_seed
from deapx.evolution import seeded_fit
from deapx.formulas import feature_counts, formula_text
from deapx.gp.leaves import FARTHEST
from deapx.tasks import CLASSIFICATION, REGRESSION, FeatureLink, Task, declare_classes
from deapx.trees import FUNCTIONS
from deapx.trees.primitives import copy_pset

MAX_COMPONENTS = 100
_TASKS = {task.name: task for task in (CLASSIFICATION, REGRESSION)}
_TARGET_TYPES = ("auto", *_TASKS)
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
#: The search rounds every constant to this many digits.
_ROUNDED_DIGITS = 3
_LONGEST_NAME = 120


class GPTransformer(TransformerMixin, FormulaMethods, Estimator):
    """A few features, each ``weight * softsign(small formula) + offset``, that predict ``y``.

    Each is evolved for what it adds to a linear model on the others.

    Parameters
    ----------
    n_components
        The number of features, from 1 to 100.
    target_type
        ``"classification"`` or ``"regression"``. With ``"auto"``, ``y`` holds classes if our
        classifiers would take it: text, booleans, a Categorical, up to 10 different whole numbers,
        or more that are numbered from 0 or 1 and do not look like a count. Other numbers are a
        quantity.
    max_terms, functions, configure, random_state
        As for `GPEnsembleClassifier`.

    Attributes
    ----------
    target_type_ : str
        ``"classification"`` or ``"regression"``.
    formula_ : str
        A line for each feature, in the user's names and units.
    model_ : Formula
        The features with their encoder: all that is needed to transform.
    trees_, pset_, n_nodes_
        A tree for each feature, their primitive set, and the nodes in all of them.
    """

    text_choices: ClassVar = {"functions": FUNCTIONS, "target_type": _TARGET_TYPES}

    def __init__(
        self,
        n_components: int = 10,
        *,
        target_type: str = "auto",
        max_terms: int | None = None,
        functions: Sequence[str] = TERM_FUNCTIONS,
        configure: Callable[[base.Toolbox], object] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.target_type = target_type
        self.max_terms = max_terms
        self.functions = functions
        self.configure = configure
        self.random_state = random_state

    @property
    def task(self) -> Task:  # type: ignore[override]
        """The task that the fit took ``y`` for."""
        return _TASKS[self.target_type_]

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """Fit, and return the features of the training rows.

        Where a category stands for its effect on ``y``, each row gets an effect that was learnt
        without it, so that the next model does not see its label. ``transform(X)`` then differs.
        """
        with self._all_or_nothing():
            table, targets, _ = self._read_training(X, y)  # type: ignore[arg-type]
            self._fit(table, targets, draw_seed(self.random_state))
            return self._transformed(self.encoder_.transform(table))

    def transform(self, X: ArrayLike) -> Floats:
        """Return the features, as a (rows, n_components) array of finite numbers."""
        return self._transformed(self.features(X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return each feature's formula as its name; or, past 120 characters, ``f3(its, columns)``.

        ``input_features`` names the columns, if the training table did not.
        """
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        pairs = zip(self.encoder_.columns, columns, strict=True)
        encoder = TableEncoder(tuple(replace(column, name=str(name)) for column, name in pairs))
        pset, scaling = copy_pset(self.pset_), encoder.scaling
        pset.column_names = dict(zip(pset.arguments, encoder.feature_names, strict=True))
        names = [formula_text(tree, pset, scaling=scaling) for tree in self.trees_]
        uses = Counter(names)
        for at, (label, tree) in enumerate(zip(self._link.labels, self.trees_, strict=True)):
            if len(names[at]) > _LONGEST_NAME or uses[names[at]] > 1:
                names[at] = f"{label}({', '.join(feature_counts(tree, pset))})"
        return np.array(names, dtype=object)

    def _transformed(self, features: Floats) -> Floats:
        return self.model_.link.scores(self.model_.link_input(features))

    def _encoder_scale(self) -> str:
        return "standard"

    def _read_target(self, y: ArrayLike, *, reset: bool, is_member: bool) -> NDArray[Any]:
        check_choice("target_type", self.target_type, _TARGET_TYPES)
        self.target_type_ = _type_of(y) if self.target_type == "auto" else self.target_type
        if self.target_type == CLASSIFICATION.name:
            y = declare_classes(column_or_1d(y, warn=True))
        targets = self.task.encode(y)[1]
        if self.task is CLASSIFICATION:
            return targets
        if targets.min() == targets.max():
            raise ValueError(
                f"y is the same in all its {len(targets):,} sample(s), so no feature can help."
            )
        # The search's penalties suit a spread of 1. Dividing first keeps the squares finite.
        targets = targets / np.abs(targets).max()
        return np.asarray((targets - targets.mean()) / targets.std())

    def _fit(self, table: Any, targets: NDArray[Any], seed: int) -> None:
        count = check_count("n_components", self.n_components, 1, MAX_COMPONENTS)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms)
        factory = TermFactory.of(self.encoder_.feature_names, self.functions, self.configure)
        with seeded_fit(seed, self.configure):
            trees = fit_features(
                self.encoder_.transform(table),
                targets,
                self.task,
                factory,
                np.random.default_rng(seed),
                copy_groups(table, self.task.strata(targets)),
                count=count,
                max_terms=self.max_terms,
            )
        options = {"least_digits": _ROUNDED_DIGITS, "feature_limit": FARTHEST}
        self.model_ = self._formula(trees, factory.sum_pset, FeatureLink(count), **options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _type_of(y: ArrayLike) -> str:
    """Numbers that a classifier would refuse are a quantity."""
    try:
        CLASSIFICATION.encode(y)
    except ValueError:
        if pd.api.types.infer_dtype(column_or_1d(y)) in _NUMBERS:
            return REGRESSION.name
    return CLASSIFICATION.name
