"""Several small evolved formulas, summed into one model."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from deap import base

from deapx.additive.compact import LEAST_NODES
from deapx.additive.search import fit_sums
from deapx.additive.sums import TermFactory
from deapx.arrays import Positions
from deapx.checks import check_count
from deapx.data import copy_groups
from deapx.estimators.base import Classifier
from deapx.estimators.formula_methods import FormulaMethods
from deapx.estimators.seeds import RandomState
from deapx.evolution import seeded_fit
from deapx.gp.leaves import FARTHEST
from deapx.tasks import ClassLink, positive_classes
from deapx.trees import FUNCTIONS

MAX_NODES = 2000
#: The search rounds every constant to this many digits or fewer.
_ROUNDED_DIGITS = 6


class GPEnsembleClassifier(FormulaMethods, Classifier):
    """Log-odds as ``constant + weight * softsign(small formula) + ...``, on scaled features.

    Each small formula is evolved by `evolve`, for how much it lowers the logistic loss. With
    more than two classes there is one sum for each, against the rest.

    Parameters
    ----------
    max_nodes
        None for accuracy: hundreds of terms, boosted and bagged. A number, such as 80, for a
        model to read: the most nodes in all, counting each operator, feature, constant, weight
        and squash, but not the fixed scaling of the features. Several classes share it.
    max_terms
        The most terms that boosting makes for one class; it usually stops sooner, by
        validation. By default 2,000 to 4,000, by the number of rows. Lower it for a quicker fit.
    functions
        The functions that small formulas are evolved from, as for `primitive_set`.
    configure
        Called with each toolbox, to register other operators. ``evaluate`` stays ours.
    random_state
        An integer fixes the result in any process or thread.

    Attributes
    ----------
    formula_ : str
        The log-odds of ``classes_[1]``, in the user's names and units; or a line for each class.
    n_nodes_ : int
        The number of nodes in ``trees_``.
    model_ : Formula
        The sums with their encoder: all that is needed to predict.
    trees_, pset_
        The sums as trees, and their primitive set.
    """

    text_choices: ClassVar = {"functions": FUNCTIONS}

    def __init__(
        self,
        max_nodes: int | None = None,
        *,
        max_terms: int | None = None,
        functions: Sequence[str] = ("add", "sub", "mul", "min", "max", "abs"),
        configure: Callable[[base.Toolbox], object] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.max_nodes = max_nodes
        self.max_terms = max_terms
        self.functions = functions
        self.configure = configure
        self.random_state = random_state

    def _encoder_scale(self) -> str:
        return "standard"

    def _fit(self, table: Any, targets: Positions, seed: int) -> None:
        positives = positive_classes(len(self.classes_))
        if self.max_nodes is not None:
            name = f"max_nodes, for {len(self.classes_)} classes,"
            count = len(positives)
            check_count(name, self.max_nodes, LEAST_NODES * count, MAX_NODES * count)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms)
        factory = TermFactory.of(self.encoder_.feature_names, self.functions, self.configure)
        with seeded_fit(seed, self.configure):
            trees = fit_sums(
                self.encoder_.transform(table),
                self.task.responses(targets),
                self.task,
                factory,
                np.random.default_rng(seed),
                copy_groups(table, targets),
                max_nodes=self.max_nodes,
                max_terms=self.max_terms,
            )
        options = {"least_digits": _ROUNDED_DIGITS, "feature_limit": FARTHEST}
        self.model_ = self._formula(trees, factory.sum_pset, ClassLink(self.classes_), **options)
