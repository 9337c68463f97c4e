"""What classifiers share whose model is a formula: its values, and its text in each form."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from deap import gp
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from deapx import trees
from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.estimator import BaseClassifier
from deapx.gp.probabilities import probability_source, probability_text
from deapx.gp.standalone import model_source
from deapx.trees.rounding import check_digits

FORMS = ("text", "latex", "sympy", "numpy")


class FormulaClassifier(BaseClassifier):
    """A classifier whose model is one tree for two classes, and otherwise one for each class."""

    trees_: list[Any]
    pset_: gp.PrimitiveSetTyped
    #: The fewest digits that constants are shown with. An ensemble's fit rounds to no more.
    _LEAST_DIGITS = 6

    def formula_values(self, X: ArrayLike) -> Floats:
        """Return the raw value of ``formula_`` on each row; inf or NaN where it overflows.

        The shape is (rows,) for two classes, and otherwise (rows, classes).
        """
        features = self.features(X)
        return by_row(self._values(self.trees_, features))

    def formula(
        self, form: str = "text", *, simplify: bool = True, digits: int | None = None
    ) -> Any:
        """Return the formula whose values are ``formula_values(X)``.

        Parameters
        ----------
        form
            ``"text"``, ``"latex"``, ``"sympy"``, or ``"numpy"`` for the source of the functions
            ``formula(X)``, ``predict_proba(X)`` and ``predict(X)``, which need NumPy alone. They
            take a DataFrame or a dict of columns, and read it as the model does.
        simplify
            Whether to apply `deapx.simplify` first, which changes no value.
        digits
            The fewest significant digits, for text and LaTeX. There are more wherever the formula
            would otherwise score differently. By default constants are exact.

        Returns
        -------
        str or sympy expression
            With more than two classes, text has a line for each class, LaTeX and sympy are dicts
            by class, and the NumPy function returns a column for each.
        """
        check_choice("form", form, FORMS)
        if digits is not None and form not in ("text", "latex"):
            raise ValueError(f"digits is for text and LaTeX. Leave it out for form={form!r}.")
        chosen = self.formula_trees(simplify=simplify)
        if form == "numpy":
            named = hasattr(self, "feature_names_in_")
            source = model_source(chosen, self.pset_, self.encoder_, named=named)
            return source + probability_source(self.classes_.tolist(), self._calibrations())
        scaling, digits = self.encoder_.scaling, self.shown_digits(digits)
        if form == "sympy":
            results = [trees.formula_sympy(tree, self.pset_, scaling=scaling) for tree in chosen]
        else:
            write = trees.formula_text if form == "text" else trees.formula_latex
            results = [write(tree, self.pset_, scaling=scaling, digits=digits) for tree in chosen]
        if form == "text":
            return self._lines_by_class(results)
        if len(results) == 1:
            return results[0]
        return dict(zip(self.classes_.tolist(), results, strict=True))

    def probability_rule(self) -> str:
        """Return, in words and numbers, how the formula's values give ``predict_proba``."""
        check_is_fitted(self)
        return probability_text(self.classes_.tolist(), self._calibrations())

    def shown_digits(self, digits: int | None) -> int | None:
        """Return ``digits``, raised to what the training rows need to keep their scores."""
        check_digits(digits)
        return digits and max(digits, getattr(self, "least_digits_", self._LEAST_DIGITS))

    def _calibrations(self) -> list[Any]:
        return list(getattr(self, "calibrations_", ()))

    def feature_counts(self) -> dict[str, int]:
        """Return how often the simplified formulas use each feature, commonest first."""
        counts = Counter[str]()
        for tree in self.formula_trees():
            counts.update(trees.feature_counts(tree, self.pset_))
        return dict(counts.most_common())

    def formula_trees(self, *, simplify: bool = True) -> list[Any]:
        """Return the trees that `formula` writes out: ``trees_``, simplified by default."""
        check_is_fitted(self)
        if self.pset_ is None or getattr(self, "scores_", None) is not None:
            raise ValueError(
                "This model is scored by its toolbox's own scores function, so it has no formula "
                "to convert. Its best individuals are in trees_."
            )
        return [trees.simplify(tree, self.pset_) if simplify else tree for tree in self.trees_]

    def _values(self, formulas: Sequence[Any], features: Floats) -> Floats:
        return trees.evaluate_trees(formulas, self.pset_, features)

    def _lines_by_class(self, texts: Sequence[str]) -> str:
        if len(texts) == 1:
            return texts[0]
        pairs = zip(self.classes_.tolist(), texts, strict=True)
        return "\n".join(f"{label}: {text}" for label, text in pairs)


def by_row(values: Floats) -> Floats:
    """Turn (..., trees, rows) into (..., rows, trees), without the last axis for one tree."""
    return values[..., 0, :] if values.shape[-2] == 1 else values.swapaxes(-1, -2)
