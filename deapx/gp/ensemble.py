"""Several small evolved formulas, summed into one model."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
from deap import base
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, softmax

from deapx.arrays import Floats, Positions
from deapx.checks import check_count
from deapx.data import copy_groups
from deapx.estimator import RandomState, positive_classes
from deapx.evolution import seeded_fit
from deapx.gp.boosting import boost, default_terms
from deapx.gp.compact import LEAST_NODES, CompactSearch
from deapx.gp.formula_classifier import FormulaClassifier, by_row
from deapx.gp.leaves import clip_extremes, drop_redundant_leaves
from deapx.gp.sums import TermFactory
from deapx.trees import FUNCTIONS, Tree, evaluate_trees

MAX_NODES = 2000
# Below this many rows, a short formula learns from the full ensemble and not from noisy labels.
_TAUGHT_ROWS = 5000
_MOST_COMPACT_ROWS = 50_000


class GPEnsembleClassifier(FormulaClassifier):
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
        validation. By default 700 to 4,000, by the number of rows. Lower it for a quicker fit.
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

    @property
    def formula_(self) -> str:
        """The model as text. It is written on demand, since a full ensemble's is long."""
        return str(self.formula(simplify=False))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the log-odds, which are `formula_values` kept finite for any input."""
        features = clip_extremes(self.features(X))
        return np.nan_to_num(by_row(self._values(self.trees_, features)))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each of ``classes_``, as a (rows, classes) array."""
        log_odds = self.decision_function(X)
        if log_odds.ndim == 1:
            return np.column_stack([expit(-log_odds), expit(log_odds)])
        return np.asarray(softmax(log_expit(log_odds), axis=1))

    def _encoder_scale(self) -> str:
        return "standard"

    def _fit(self, table: Any, codes: Positions, seed: int) -> None:
        positives = positive_classes(len(self.classes_))
        if self.max_nodes is not None:
            name = f"max_nodes, for {len(self.classes_)} classes,"
            count = len(positives)
            check_count(name, self.max_nodes, LEAST_NODES * count, MAX_NODES * count)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms)
        factory = TermFactory.of(self.encoder_.feature_names, self.functions, self.configure)
        X = np.asfortranarray(clip_extremes(self.encoder_.transform(table)))
        drop_redundant_leaves(factory.term_pset, X)
        rng, groups = np.random.default_rng(seed), copy_groups(table, codes)
        self.pset_, self.trees_ = factory.sum_pset, []
        with seeded_fit(seed, self.configure):
            for done, code in enumerate(positives):
                y = (codes == code).astype(np.float64)
                terms = self.max_terms or default_terms(len(y))
                boosted = partial(boost, X, y, factory, terms, rng, groups)
                if self.max_nodes is None:
                    self.trees_.append(boosted())
                else:
                    share = (self.max_nodes - sum(map(len, self.trees_))) // (len(positives) - done)
                    self.trees_.append(_compact(X, y, factory, rng, share, boosted))
        self.n_nodes_ = sum(map(len, self.trees_))


def _compact(
    X: Floats,
    y: Floats,
    factory: TermFactory,
    rng: np.random.Generator,
    max_nodes: int,
    boosted: Callable[[], Tree],
) -> Tree:
    """Return a short sum. ``boosted`` makes the full ensemble that teaches it on a small table."""
    if len(y) >= _TAUGHT_ROWS:
        # Every nth row in class order: a rare class keeps its share, and at least one row.
        order = np.lexsort((rng.random(len(y)), y))
        rows = np.union1d(order[:: -(-len(y) // _MOST_COMPACT_ROWS)], order[-1:])
        search = CompactSearch(X[rows], y[rows], factory, rng, node_cost=0.5, ridge=1.0)
    else:
        targets = expit(evaluate_trees([boosted()], factory.sum_pset, X)[0])
        search = CompactSearch(X, targets, factory, rng, node_cost=0.03, ridge=0.05)
    return search.formula(max_nodes)
