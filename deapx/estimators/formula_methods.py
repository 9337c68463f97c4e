"""The methods of an estimator whose fitted model is a `Formula`. They all ask ``model_``."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from deap import gp
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from deapx.arrays import Floats
from deapx.formulas import Formula, write
from deapx.formulas.explanation import Explanation
from deapx.formulas.writers.words import probability_text
from deapx.metrics import Calibration


def _predicts(estimator: object) -> bool:
    return not isinstance(estimator, TransformerMixin)


class FormulaMethods:
    """A mixin for an `Estimator` whose fit sets ``model_``."""

    model_: Formula
    features: Any

    @property
    def formula_(self) -> str:
        """The model as text, in the table's names and units; or a line for each class."""
        return self.model_.text()

    @property
    def trees_(self) -> list[Any]:
        """The model's tree, or one for each of more than two classes."""
        return list(self.model_.trees)

    @property
    def pset_(self) -> gp.PrimitiveSetTyped:
        """The trees' primitive set. Its arguments are the columns of ``features(X)``."""
        return self.model_.pset

    @property
    def n_nodes_(self) -> int:
        """The number of nodes in ``trees_``."""
        return self.model_.n_nodes

    @property
    def calibrations_(self) -> list[Calibration]:
        """For each tree, its threshold and its map from values to probabilities."""
        return list(self._link.calibrations)

    @property
    def _link(self) -> Any:
        return self.model_.link

    def formula_values(self, X: ArrayLike) -> Floats:
        """Return the raw value of ``formula_`` on each row; inf or NaN where it overflows.

        The shape is (rows,), or (rows, classes) for more than two classes.
        """
        features = self.features(X)
        return without_lone_axis(self.model_.evaluate(features))

    def formula(
        self,
        form: str = "text",
        *,
        simplify: bool = True,
        digits: int | None = None,
        id_columns: Sequence[str] = (),
    ) -> Any:
        """Return the formula whose values are ``formula_values(X)``.

        Parameters
        ----------
        form
            ``"text"``, ``"latex"``, ``"sympy"``, or ``"numpy"`` for the source of the functions
            ``formula(X)``, ``predict_proba(X)`` and ``predict(X)``, which need NumPy alone; a
            transformer's has ``transform(X)``. They take a DataFrame or a dict of columns, and read
            it as the model does. ``"sql"`` gives the predictions as one SELECT from a table named
            ``data``, and ``"spreadsheet"`` as tab-separated headings and formulas.
        simplify
            Whether to apply `deapx.simplify` first, which changes no value.
        digits
            The fewest significant digits, for text and LaTeX. There are more wherever the formula
            would otherwise score differently. By default constants are exact.
        id_columns
            For SQL, columns of the table to put before the predictions.

        Returns
        -------
        str or sympy expression
            With more than two classes, text has a line for each class, LaTeX and sympy are dicts
            by class, and the NumPy function returns a column for each.
        """
        return write(self._written(simplify), form, digits=digits, id_columns=id_columns)

    def formula_trees(self, *, simplify: bool = True) -> list[Any]:
        """Return the trees that `formula` writes out: ``trees_``, simplified by default."""
        return list(self._written(simplify).trees)

    def feature_counts(self) -> dict[str, int]:
        """Return how often the simplified formulas use each feature, commonest first."""
        return self._written(True).feature_counts()

    def _repr_latex_(self) -> str | None:
        return self.model_._repr_latex_() if hasattr(self, "model_") else None

    def _ipython_display_(self) -> None:
        """Show the formula under scikit-learn's diagram, which a notebook would show alone."""
        from IPython.display import display

        display(self._repr_mimebundle_(), raw=True)  # type: ignore[attr-defined]
        if typeset := self._repr_latex_():
            display({"text/latex": typeset, "text/plain": str(self.model_)}, raw=True)

    def _written(self, simplify: bool) -> Formula:
        check_is_fitted(self)
        return self.model_.simplified() if simplify else self.model_

    @available_if(is_classifier)  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike) -> Floats:
        """Return finite log-odds: (rows,) for two classes, and otherwise (rows, classes)."""
        values = self._link_input(X)
        return without_lone_axis(self._link.scores(values))

    @available_if(is_classifier)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Any:
        """Return the probability of each of ``classes_``, as a (rows, classes) array."""
        values = self._link_input(X)
        return self._link.probabilities(values)

    @available_if(_predicts)  # type: ignore[untyped-decorator]
    def predict(self, X: ArrayLike) -> Any:
        """Return a label or a number for each row of ``X``."""
        values = self._link_input(X)
        return self._link.predict(values)

    @available_if(is_classifier)  # type: ignore[untyped-decorator]
    def probability_rule(self) -> str:
        """Return, in words and numbers, how the formula's values give ``predict_proba``."""
        check_is_fitted(self)
        return probability_text(self._link)

    @available_if(_predicts)  # type: ignore[untyped-decorator]
    def contributions(self, X: ArrayLike, *, label: Any = None) -> pd.DataFrame:
        """Return what each term adds to each row's score, and lastly the ``constant``.

        Rows sum to ``decision_function(X)``, or to a regressor's ``predict(X)``. A term is all
        the summands that read the same columns, and is named by them, as in ``"Age & Income"``.

        A calibrated tree's score is no sum. Its terms are measured from the typical row, and
        stretched to add up. Where a formula overflows, the row's whole score is its constant.

        Parameters
        ----------
        X
            Rows, as for ``predict``. A DataFrame's index is kept.
        label
            The class whose log-odds are explained. By default the second of two. With more, the
            default is all of them: ``result[label]`` then has one class's columns.
        """
        return self._explained(Explanation.contributions, X, label)

    @available_if(_predicts)  # type: ignore[untyped-decorator]
    def reasons(self, X: ArrayLike, *, label: Any = None) -> pd.DataFrame:
        """Return how far each column that the model uses moves each row's score.

        Rows sum to their score less that of a typical row, which has each column's training
        median or commonest category. Parameters are as for `contributions`.
        """
        return self._explained(Explanation.reasons, X, label)

    @available_if(_predicts)  # type: ignore[untyped-decorator]
    def importance(self, X: ArrayLike, *, by: str = "column", label: Any = None) -> pd.Series:
        """Return how far each ``"column"`` or ``"term"`` moves the score over ``X``, most first.

        It is the mean distance of its `reasons` or `contributions` from their mean, in the score's
        units. Without a ``label``, more than two classes are averaged.
        """
        features = self.features(X)
        parts = [each.importance(features, by) for each in self._explanations(label)]
        means = pd.concat(parts, axis=1).fillna(0).mean(axis=1).rename("importance")
        return means.sort_values(ascending=False, kind="stable")

    def _explanations(self, label: Any) -> list[Explanation]:
        labels = self._link.labels if label is None else [label]
        return [Explanation(self.model_, each) for each in labels]

    def _explained(
        self, method: Callable[[Explanation, Floats], pd.DataFrame], X: ArrayLike, label: Any
    ) -> pd.DataFrame:
        features = self.features(X)
        tables = {each.label: method(each, features) for each in self._explanations(label)}
        table = pd.concat(tables, axis=1) if len(tables) > 1 else tables.popitem()[1]
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def _link_input(self, X: ArrayLike) -> Floats:
        features = self.features(X)
        return self.model_.link_input(features)


def without_lone_axis(values: Floats) -> Floats:
    """Drop the last axis if it has one entry, as for the one formula of two classes."""
    return values[..., 0] if values.shape[-1] == 1 else values
