"""What each term adds to a formula's score, and why a row scores unlike a typical one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.data import CategoryColumn, NumberColumn
from deapx.data.categories import MISSING_CATEGORY, category_text
from deapx.formulas.formula import Formula
from deapx.tasks import ClassLink
from deapx.trees import evaluate_trees

#: How many values are held at once, while a formula of many terms runs on many rows.
_BLOCK_VALUES = 2**22


class Explanation:
    """Explains one score of a formula: a quantity, or the log-odds of ``label``.

    Its methods take encoded features. Of two classes, ``label`` is by default the second.

    Attributes
    ----------
    terms : list of Term
        The terms, and lastly the constant.
    columns : list of int
        The positions of the table's columns that they read.
    typical : ndarray of shape (1, features)
        The typical row. It comes from the encoder, so a saved model needs no training rows.
    is_sum : bool
        Whether the score is the terms' sum. Otherwise a calibration maps that sum to it.
    """

    def __init__(self, formula: Formula, label: Any = None) -> None:
        link = formula.link
        self.formula, self.label = formula, link.labels[0] if label is None else label
        if isinstance(link, ClassLink):
            check_choice("label", self.label, link.classes.tolist())
        elif label is not None:
            raise ValueError("label is for classifiers. Leave it out.")
        if label is None and len(link.labels) > 1:
            raise ValueError(f"Name the class to explain: label is one of {link.labels}.")
        # The first of two classes has no tree: its log-odds are minus those of the second.
        self.sign = 1.0 if self.label in link.labels else -1.0
        self._position = link.labels.index(self.label) if self.sign > 0 else 0
        self.terms = formula.terms(self._position)
        self.columns = sorted({column for term in self.terms for column in term.columns})
        self.is_sum = not (isinstance(link, ClassLink) and link.calibrations)
        self.typical = np.hstack([_typical(column)[1] for column in formula.encoder.columns])[None]

    def typical_cell(self, column: int) -> Any:
        """Return what the typical row has in a column; None for an average of its categories."""
        return _typical(self.formula.encoder.columns[column])[0]

    def scores(self, features: Floats) -> Floats:
        """Return each row's score."""
        values = self.formula.link_input(features)
        return self.sign * self.formula.link.scores(values)[:, self._position]

    def term_values(self, features: Floats, places: Sequence[int] | None = None) -> Floats:
        """Return the values of the terms, or of those at ``places``, as (terms, rows)."""
        terms = self.terms if places is None else [self.terms[place] for place in places]
        trees, formula = [term.tree for term in terms], self.formula
        values: Floats = evaluate_trees(trees, formula.pset, formula.within_limit(features))
        values *= self.sign
        return values

    def contributions(self, features: Floats) -> pd.DataFrame:
        """Return a column for each term and one for the constant. Rows sum to the score."""
        values = self.term_values(features)
        with np.errstate(all="ignore"):
            if not self.is_sum:
                values = self._stretched(values - self.term_values(self.typical), features)
                values[-1] = self.scores(self.typical)
            is_undefined = ~np.isfinite(values.sum(axis=0))
        if is_undefined.any():
            values[:, is_undefined] = 0
            values[-1, is_undefined] = self.scores(features[is_undefined])
        return pd.DataFrame(values.T, columns=[term.name for term in self.terms], copy=False)

    def reasons(self, features: Floats) -> pd.DataFrame:
        """Return how far each column moves each row's score from that of the typical row.

        The typical row takes on the row's cells one by one, in the table's order and then in
        reverse, and a column gets the mean of its two steps. That is its Shapley value, if no
        term has over two columns. A step that overflows or is undefined gives NaN.
        """
        moves = np.zeros((len(self.columns), len(features)))
        with np.errstate(all="ignore"):
            for rows in self._blocks(features):
                moves[:, rows] += self._steps(features[rows], self.columns) / 2
                moves[:, rows] += self._steps(features[rows], self.columns[::-1])[::-1] / 2
            moves = moves if self.is_sum else self._stretched(moves, features)
        moves[np.isinf(moves)] = np.nan
        names = [self.formula.encoder.columns[column].name for column in self.columns]
        return pd.DataFrame(moves.T, columns=names, copy=False)

    def importance(self, features: Floats, by: str = "column") -> pd.Series:
        """Return each column's or term's mean distance from its own mean effect."""
        check_choice("by", by, ("column", "term"))
        is_by_term = by == "term"
        effects = (
            self.contributions(features).iloc[:, :-1] if is_by_term else self.reasons(features)
        )
        return (effects - effects.mean()).abs().mean().astype(float)

    def _blocks(self, features: Floats) -> Iterator[slice]:
        size = max(_BLOCK_VALUES // (len(self.terms) + features.shape[1]), 1)
        return (slice(start, start + size) for start in range(0, len(features), size))

    def _steps(self, features: Floats, order: list[int]) -> Floats:
        """Return the change in the terms' sum as each column in turn leaves its typical value."""
        mixed = np.array(np.broadcast_to(self.typical, features.shape), order="F")
        values = self.term_values(self.typical).repeat(len(features), axis=1)
        steps, owners = np.empty((len(order), len(features))), np.array(self.formula.owners)
        for step, column in zip(steps, order, strict=True):
            mixed[:, owners == column] = features[:, owners == column]
            places = [place for place, term in enumerate(self.terms) if column in term.columns]
            changed = self.term_values(mixed, places)
            step[:] = (changed - values[places]).sum(axis=0)
            values[places] = changed
        return steps

    def _stretched(self, moves: Floats, features: Floats) -> Floats:
        """Scale each row's moves of the formula's value, so that they sum to that of its score."""
        wanted, total = self.scores(features) - self.scores(self.typical), moves.sum(axis=0)
        return np.asarray(moves * np.where(wanted == 0, 0, wanted / total))


def _typical(column: NumberColumn | CategoryColumn) -> tuple[Any, Floats]:
    """Return the training median or the commonest category, and its features."""
    if not column.feature_names:
        return None, np.empty(0)
    if isinstance(column, NumberColumn):
        return column.fill, column.transform(np.array([column.fill])).ravel()
    if column.effects or not column.shares:  # too many categories for any one to be typical
        return None, column.lookup[-1]
    first_of_two = [1 - column.pooled - sum(column.shares)] if column.others else []
    commonest = int(np.argmax([*column.shares, *first_of_two]))
    return column.known[commonest], column.lookup[commonest]


def cell_text(cell: Any) -> str:
    """Return a cell as a reason names it."""
    if pd.isna(cell):
        return MISSING_CATEGORY
    return format(cell, ".12g") if isinstance(cell, float) else category_text(cell)
