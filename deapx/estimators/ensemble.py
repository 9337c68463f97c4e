"""Several small formulas, summed into one model."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from deap import base
from numpy.typing import ArrayLike

from deapx.additive.readable import LEAST_NODES, fit_readable, needs_evolution
from deapx.additive.search import fit_sums
from deapx.additive.sums import TERM_FUNCTIONS, TermFactory
from deapx.arrays import Floats, Ints, Positions
from deapx.checks import check_count
from deapx.data import CategoryColumn, copy_groups
from deapx.estimators.base import Classifier
from deapx.estimators.formula_methods import FormulaMethods
from deapx.estimators.seeds import RandomState, draw_seed
from deapx.evolution import seeded_fit
from deapx.formulas.rounding import rounded
from deapx.formulas.writers.words import gaps_text
from deapx.gp.leaves import FARTHEST
from deapx.metrics.labels import effective_weights
from deapx.tasks import ClassLink, positive_classes
from deapx.trees import FUNCTIONS
from deapx.wording import listing, suggest

MAX_NODES = 2000
#: Boosting rounds every constant to this many digits or fewer.
_ROUNDED_DIGITS = 6


class OneClassWarning(UserWarning):
    """A fitted classifier predicts the same class for all its training rows."""


class GPEnsembleClassifier(FormulaMethods, Classifier):
    """Log-odds as a sum: of hundreds of evolved terms, or of a few that a person can read.

    With more than two classes there is one sum for each, against the rest.

    Parameters
    ----------
    max_nodes
        None for accuracy: ``constant + weight * softsign(small formula) + ...``, boosted and
        bagged. A number, such as 80, for a model to read: a constant and at most 12 terms of one
        or two columns. It counts each operator, column and constant that is printed. Several
        classes share it.
    max_terms
        The most terms that boosting makes for one class; it usually stops sooner, by
        validation. By default 2,000 to 4,000, by the number of rows. Lower it for a quicker fit.
        The readable form does no boosting.
    functions
        The functions that small formulas are evolved from, as for `primitive_set`. The readable
        form uses ``min``, ``max`` and ``abs`` only if they are listed, and evolves terms if any
        function is listed that its ready-made shapes lack.
    configure
        Called with each toolbox, to register other operators or add primitives. ``evaluate``
        stays ours. With it, the readable form evolves terms too.
    monotone
        For two classes: a dict from columns of numbers, by name or position, to 1 or -1. The
        log-odds of ``classes_[1]`` then never fall, or never rise, as that column rises.
    class_weight
        ``"balanced"``, or a dict from labels to weights. It shifts the probabilities towards the
        heavier classes. To change only the predictions, use ``threshold``.
    threshold
        For two classes: `predict` gives ``classes_[1]`` where its probability is above this.
        ``"balanced"`` takes that class's share of the training rows, which is best for balanced
        accuracy. With None, it gives the most probable class.
    random_state
        An integer fixes the result in any process or thread.

    Attributes
    ----------
    formula_ : str
        The log-odds of ``classes_[1]``, in the user's names and units; or a line for each class.
    n_nodes_ : int
        The number of nodes in ``trees_``.
    threshold_ : float or None
        The threshold that `predict` uses.
    model_ : Formula
        The sums with their encoder: all that is needed to predict.
    trees_, pset_
        The sums as trees, and their primitive set.
    """

    text_choices: ClassVar = {
        "functions": FUNCTIONS,
        "class_weight": ("balanced",),
        "threshold": ("balanced",),
    }

    def __init__(
        self,
        max_nodes: int | None = None,
        *,
        max_terms: int | None = None,
        functions: Sequence[str] = TERM_FUNCTIONS,
        configure: Callable[[base.Toolbox], object] | None = None,
        monotone: Mapping[Any, int] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        threshold: float | str | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.max_nodes = max_nodes
        self.max_terms = max_terms
        self.functions = functions
        self.configure = configure
        self.monotone = monotone
        self.class_weight = class_weight
        self.threshold = threshold
        self.random_state = random_state

    @property
    def threshold_(self) -> float | None:
        """The probability of ``classes_[1]`` above which it is predicted, if one was asked for."""
        threshold: float | None = self._link.threshold
        return threshold

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Numbers, booleans and text categories, any of which may be missing.
        y : array-like of shape (rows,)
            Labels of two or more classes: strings, whole numbers or booleans.
        sample_weight : array-like of shape (rows,), optional
            How much each row counts, relative to the others. Uneven weights are less evidence, so
            the readable form gets shorter.
        """
        with self._all_or_nothing():
            table, targets, weights = self._read_training(X, y, sample_weight)
            self._fit(table, targets, draw_seed(self.random_state), weights)
        return self

    def probability_rule(self) -> str:
        """Return how the formula's values give ``predict_proba``, and how it reads gaps."""
        rule: str = super().probability_rule()
        return rule if self.max_nodes is None else f"{rule}\n{gaps_text(self.model_)}".rstrip()

    def _encoder_scale(self) -> str | None:
        return "standard" if self.max_nodes is None else None

    def _fit(
        self, table: Any, targets: Positions, seed: int, weights: Floats | None = None
    ) -> None:
        if self.max_nodes is not None:
            name = f"max_nodes, for {len(self.classes_)} classes,"
            count = len(positive_classes(len(self.classes_)))
            check_count(name, self.max_nodes, LEAST_NODES * count, MAX_NODES * count)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms)
        weights, monotone = self._row_weights(targets, weights), self._directions()
        link = ClassLink(self.classes_, threshold=self._threshold(targets, weights))
        factory = TermFactory.of(self.encoder_.feature_names, self.functions, self.configure)
        X, responses = self.encoder_.transform(table), self.task.responses(targets)
        shared: dict[str, Any] = {"weights": weights, "monotone": monotone}
        with seeded_fit(seed, self.configure):
            if self.max_nodes is None:
                rng, groups = np.random.default_rng(seed), copy_groups(table, targets)
                trees = fit_sums(
                    X,
                    responses,
                    self.task,
                    factory,
                    rng,
                    groups,
                    max_terms=self.max_terms,
                    **shared,
                )
                options = {"least_digits": _ROUNDED_DIGITS, "feature_limit": FARTHEST}
            else:
                trees = fit_readable(
                    X,
                    responses,
                    self.task,
                    self.encoder_,
                    factory,
                    max_nodes=self.max_nodes,
                    **shared,
                )
                # In the shapes, floors keep divisors and logarithms clear of their protection.
                options = {"guarded": needs_evolution(factory)}
        self.model_ = self._formula(trees, factory.sum_pset, link, **options)
        self._warn_of_one_class(X)

    def _row_weights(self, targets: Positions, weights: Floats | None) -> Floats | None:
        """Multiply the rows' weights by their classes'. Neither kind adds any evidence."""
        if np.bincount(targets, minlength=len(self.classes_)).min() == 0:
            raise ValueError("sample_weight is zero for all of one class. Give weight to each.")
        if self.class_weight is None:
            return None if weights is None else effective_weights(weights)
        weights = np.ones(len(targets)) if weights is None else weights
        labels = self.classes_.tolist()
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                if label not in labels:
                    raise ValueError(
                        f"class_weight names {label!r}, but the classes are "
                        f"{listing(map(repr, labels))}."
                    )
                if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
                    raise ValueError(f"class_weight must be above 0 and finite, not {weight!r}.")
            by_class = np.array([self.class_weight.get(label, 1) for label in labels], float)
        elif isinstance(self.class_weight, str) and self.class_weight == "balanced":
            by_class = 1 / np.bincount(targets, weights)
        else:
            raise ValueError(
                "class_weight must be 'balanced', a dict from labels to weights or None, "
                f"not {self.class_weight!r}."
            )
        return effective_weights(weights * (by_class / by_class.max())[targets])

    def _directions(self) -> Ints | None:
        """Return ``monotone`` as 1, -1 or 0 for each feature."""
        if self.monotone is None or self.monotone == {}:
            return None
        if not isinstance(self.monotone, Mapping):
            raise ValueError(
                f"monotone must be a dict such as {{'income': -1}}, not {self.monotone!r}."
            )
        self._need_two_classes("monotone")
        columns = self.encoder_.columns
        names = self.column_labels_ or [column.name for column in columns]
        starts = np.cumsum([0, *(len(column.feature_names) for column in columns)])
        directions = np.zeros(starts[-1], np.int64)
        for key, direction in self.monotone.items():
            if str(key) in names:
                at = names.index(str(key))
            elif (
                isinstance(key, Integral) and not self.column_labels_ and 0 <= int(key) < len(names)
            ):
                at = int(key)
            else:
                hint = suggest(str(key), names) or f" It has {listing(map(repr, names))}."
                raise ValueError(f"monotone names {key!r}, which is no column of X.{hint}")
            if isinstance(direction, bool) or direction not in (-1, 0, 1):
                raise ValueError(
                    f"monotone[{key!r}] must be 1 for rising or -1 for falling, not {direction!r}."
                )
            if isinstance(columns[at], CategoryColumn):
                raise ValueError(
                    f"monotone names {key!r}, which holds categories, and they have no order. "
                    "Turn them into numbers, or leave the column out of monotone."
                )
            if not columns[at].left_out:
                directions[starts[at]] = direction
        return directions

    def _threshold(self, targets: Positions, weights: Floats | None) -> float | None:
        if self.threshold is None:
            return None
        self._need_two_classes("threshold")
        if isinstance(self.threshold, str) and self.threshold == "balanced":
            share = float(np.average(targets, weights=weights))
            return rounded(share, 3) if share < 0.5 else rounded(1 - rounded(1 - share, 3), 15)
        if isinstance(self.threshold, Real) and 0 < float(self.threshold) < 1:
            return float(self.threshold)
        raise ValueError(
            "threshold must be a probability between 0 and 1, 'balanced' or None, "
            f"not {self.threshold!r}."
        )

    def _need_two_classes(self, parameter: str) -> None:
        if len(self.classes_) > 2:
            raise ValueError(
                f"{parameter} is for two classes, and y has {len(self.classes_)}. Leave it out, "
                "or fit one class against the rest."
            )

    def _warn_of_one_class(self, X: Floats) -> None:
        values = self.model_.link_input(X)
        labels = np.unique(self._link.predict(values)).tolist()
        if len(labels) > 1:
            return
        if (values == values[0]).all():
            cause = "no column told the classes apart by more than chance would. Give it more rows"
            cause += ", other columns or more nodes"
        elif len(self.classes_) > 2:
            cause = "no other class is ever the most probable. Pass class_weight='balanced'"
        else:
            shares = self._link.probabilities(values)[:, 1]
            cause = (
                f"the probability of {self.classes_.tolist()[1]!r} runs from {shares.min():.3g} to "
                f"{shares.max():.3g}, and never crosses {self.threshold_ or 0.5}. Use "
                "predict_proba, or set threshold to 'balanced' or to a probability in that range"
            )
        message = f"The model predicts {labels[0]!r} for every training row: {cause}."
        warnings.warn(message, OneClassWarning, stacklevel=4)
