"""The base of every deapx estimator: checking and encoding its input, whatever the task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from deapx.arrays import Floats, Positions
from deapx.checks import check_one_label_a_row
from deapx.data import TableEncoder, check_table
from deapx.data.units import check_signs, file_units
from deapx.estimators.seeds import RandomState, draw_seed
from deapx.formulas import Formula
from deapx.metrics.labels import row_weights
from deapx.tasks import CLASSIFICATION, Link, Task, declare_classes

# How many fits are under way, one within another, as a member's is within its ensemble's.
_DEPTH = ContextVar("depth", default=0)


class Estimator(BaseEstimator, ABC):
    """A scikit-learn estimator that checks and encodes the input for its subclasses.

    A subclass has a ``task`` and a ``random_state`` argument, and writes ``_fit``. Its predictions
    get their matrix from `features`.

    Attributes
    ----------
    encoder_ : deapx.data.TableEncoder
        The step from tables to numbers, fitted on the training rows.
    n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.
    """

    task: ClassVar[Task]
    random_state: RandomState
    #: The texts that each parameter accepts, so that a study can refuse a typo before it runs.
    text_choices: ClassVar[Mapping[str, Collection[Any]]] = {}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Numbers, booleans and text categories, any of which may be missing.
        y : array-like of shape (rows,)
            Numbers, for a regressor. For a classifier, labels of two or more classes: strings,
            whole numbers or booleans. A pandas Categorical declares that many numbers, or labels
            spelt alike, are meant as classes.
        """
        with self._all_or_nothing():
            table, targets, _ = self._read_training(X, y)
            self._fit(table, targets, draw_seed(self.random_state))
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before, token = vars(self).copy(), _DEPTH.set(_DEPTH.get() + 1)
        try:
            yield
        except BaseException:
            # An old model behind a new encoder would predict nonsense without complaint.
            self.__dict__ = before
            raise
        finally:
            _DEPTH.reset(token)

    def _read_training(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        reset: bool = True,
    ) -> tuple[Any, NDArray[Any], Floats | None]:
        """Return the checked table, the targets and the weights, less rows of weight 0.

        With ``reset`` the columns and classes are learnt. Otherwise they must be the fitted ones.
        """
        table = check_table(X)
        validate_data(self, table, y, reset=reset, skip_check_array=True)
        # An ensemble has already checked what it gives a member, and knew the names and types.
        is_member = _DEPTH.get() > 1 and isinstance(X, np.ndarray)
        targets = self._read_target(y, reset=reset, is_member=is_member)
        check_one_label_a_row(len(table), len(targets))
        weights = None if sample_weight is None else row_weights(sample_weight, len(targets))
        if weights is not None and not weights.all():
            kept = weights > 0
            table, targets, weights = table[kept], targets[kept], weights[kept]
        strata = self.task.strata(targets)
        if reset:
            names = getattr(self, "feature_names_in_", None)
            self.column_labels_ = _labels_that_are_not_names(X)
            self.column_units_ = file_units(table)
            self.encoder_ = TableEncoder.fit(
                table, y=strata, names=names, scale=self._encoder_scale(), keep_numbers=is_member
            )
        return self.encoder_.for_training(table, strata), targets, weights

    def _read_target(self, y: ArrayLike, *, reset: bool, is_member: bool) -> NDArray[Any]:
        return self.task.encode(y)[1]

    def _encoder_scale(self) -> str | None:
        """How the encoder is to center and scale columns."""
        return None

    @abstractmethod
    def _fit(self, table: Any, targets: Any, seed: int) -> None:
        """Learn the targets from the checked training table.

        ``encoder_.transform(table)`` is its matrix, which must not be written to. The subclass
        makes that call, so that it can let go of a large matrix early.
        """

    def _formula(self, trees: Iterable[Any], pset: Any, link: Link, **options: Any) -> Formula:
        """Return the formula of trees on the features of ``encoder_``."""
        by_name = hasattr(self, "feature_names_in_")
        return Formula(tuple(trees), pset, self.encoder_, link, by_name, **options)

    def features(self, X: ArrayLike) -> Floats:
        """Check rows against the training table, and return the numbers that the model sees."""
        check_is_fitted(self)
        table = check_table(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        known, given = self.column_labels_, _labels_that_are_not_names(X)
        if known and given and given != known and sorted(given) == sorted(known):
            raise ValueError("X must have its columns in the same order as in fit. Reorder them.")
        check_signs(table, self.column_units_)
        return self.encoder_.transform(table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    """An `Estimator` of classes. Its targets are positions in ``classes_``.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in rising order.
    """

    task: ClassVar = CLASSIFICATION

    def _read_target(self, y: ArrayLike, *, reset: bool, is_member: bool) -> Positions:
        classes, targets = CLASSIFICATION.encode(declare_classes(y) if is_member else y)
        if reset:
            self.classes_ = classes
        elif classes.tolist() != self.classes_.tolist():
            raise ValueError(
                f"y has the classes {classes.tolist()}, but the model was fitted on "
                f"{self.classes_.tolist()}. Pass rows of the same classes, or fit a new model."
            )
        return targets

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable label for each row of ``X``."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


def safe_to_pass(X: Any, model: Any) -> Any:
    """Return ``X``, copied unless the model is ours: one with ``copy=False`` would overwrite it."""
    return X if isinstance(model, Estimator) else X.copy()


def _labels_that_are_not_names(X: Any) -> list[str] | None:
    """A DataFrame's column labels if they are, say, numbers, which scikit-learn ignores."""
    unnamed = isinstance(X, pd.DataFrame) and not isinstance(X.columns[0], str)
    return [str(label) for label in X.columns] if unnamed else None
