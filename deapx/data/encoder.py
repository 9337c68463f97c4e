"""The step that every estimator shares, from a user's table to a matrix of finite numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice, check_one_label_a_row
from deapx.data.categories import CategoryColumn, holds_categories
from deapx.data.columns import NumberColumn
from deapx.data.copies import copy_groups
from deapx.data.frames import check_table, columns_of
from deapx.data.scaling import SCALES, UNSCALED


@dataclass(frozen=True)
class TableEncoder:
    """Turns tables into finite float64 matrices, using only what `fit` saw.

    Its whole state is ``columns``, so ``dataclasses.asdict`` gives data that JSON can hold.

    Attributes
    ----------
    columns : tuple of NumberColumn or CategoryColumn
        What was learnt about each column of the table, in order.
    """

    columns: tuple[NumberColumn | CategoryColumn, ...]

    @classmethod
    def fit(
        cls,
        X: Any,
        *,
        y: Positions | None = None,
        names: Iterable[str] | None = None,
        scale: str | None = None,
        keep_numbers: bool = False,
    ) -> Self:
        """Learn an encoder from training rows.

        Parameters
        ----------
        X
            A DataFrame or a 2-D array-like of numbers, booleans and text.
            NaN, None and ``pandas.NA`` are missing.
        y
            Each row's class, as a position from 0. Without it no gaps are marked, and no
            category has an effect. With it, pass the training rows through `for_training`.
        names
            A name for each column; by default ``x0``, ``x1`` and so on.
        scale
            ``"auto"``, ``"standard"`` or None, as for `fit_scaling`.
        keep_numbers
            Whether to keep columns of numbers that look like identifiers.
        """
        check_choice("scale", scale, SCALES)
        table = check_table(X)
        width = table.shape[1]
        names = [f"x{position}" for position in range(width)] if names is None else list(names)
        if len(names) != width:
            raise ValueError(f"X has {width} columns but names has {len(names)}: give one each.")
        if y is not None:
            y = np.asarray(y, dtype=np.intp)
            check_one_label_a_row(len(table), len(y))
        n_gapped = cache(lambda: int(np.asarray(pd.isna(table)).any(axis=0).sum()))
        context = None if keep_numbers else table
        encoder = cls(
            tuple(
                CategoryColumn.fit(name, cells, y)
                if holds_categories(cells)
                else NumberColumn.fit(
                    name, cells, scale=scale, table=context, y=y, n_gapped=n_gapped
                )
                for name, cells in zip(map(str, names), columns_of(table), strict=True)
            )
        )
        if not encoder.feature_names:
            raise ValueError(
                "X has only identifiers, dates or free text. Give it columns to learn from, or "
                "declare measurements with deapx.data.keep_columns."
            )
        return encoder

    def for_training(self, X: Any, y: Positions) -> Any:
        """Return the training table, for `transform` to give each row effects learnt without it.

        A category's effect holds the labels of its training rows, and a model that learnt from
        it as it is would trust it too far. A table without effects is returned itself.
        """
        table = check_table(X)
        with_effects = {
            position: column
            for position, column in enumerate(self.columns)
            if isinstance(column, CategoryColumn) and column.effects
        }
        if not with_effects:
            return table
        groups = copy_groups(table, y := np.asarray(y))
        groups = np.arange(len(y)) if groups is None else groups
        frame = pd.DataFrame(table).copy(deep=False)
        for position, column in with_effects.items():
            frame.isetitem(position, column.for_training(frame.iloc[:, position], y, groups))
        return frame

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [name for column in self.columns for name in column.feature_names]

    @property
    def scaling(self) -> list[tuple[float, float]]:
        """The ``(center, spread)`` of each column of the matrix."""
        return [
            (column.center, column.spread)
            if isinstance(column, NumberColumn) and name == column.name
            else UNSCALED
            for column in self.columns
            for name in column.feature_names
        ]

    def transform(self, X: Any) -> Floats:
        """Return the matrix for ``X``, whose columns are matched by position.

        ``X`` is never changed. A float64 array that needs no change is returned itself, and
        any other table is copied once.
        """
        table = check_table(X)
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {table.shape[1]} columns, but the training table had "
                f"{len(self.columns)}. Pass the same columns in the same order."
            )
        if (
            isinstance(table, np.ndarray)
            and table.dtype == np.float64
            and all(
                isinstance(c, NumberColumn) and not (c.is_scaled or c.left_out or c.marks_gaps)
                for c in self.columns
            )
            and np.isfinite(table).all()
        ):
            return table
        matrix, start = np.empty((len(table), len(self.feature_names)), order="F"), 0
        for column, cells in zip(self.columns, columns_of(table), strict=True):
            if column.left_out:
                continue
            features = column.transform(cells)
            features = features[:, None] if features.ndim == 1 else features
            matrix[:, start : start + features.shape[1]] = features
            start += features.shape[1]
        return matrix
