"""The step that every estimator shares, from a user's table to a matrix of finite numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.data.categories import CategoryColumn, holds_categories
from deapx.data.columns import NumberColumn
from deapx.data.scaling import SCALES, UNSCALED


def check_table(X: Any) -> Any:
    """Return ``X`` as a DataFrame or a 2-D array, with its cells as they are.

    Empty, sparse and one-dimensional input is refused.
    """
    is_table = isinstance(X, pd.DataFrame) or (
        type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    )
    if is_table and X.size:
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers and NaN into text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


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
        cls, X: Any, *, y: Any = None, names: Iterable[str] | None = None, scale: str | None = None
    ) -> Self:
        """Learn an encoder from training rows.

        Parameters
        ----------
        X
            A DataFrame or a 2-D array-like of numbers, booleans and text.
            NaN, None and ``pandas.NA`` are missing.
        y
            Each row's class, as a position from 0.
        names
            A name for each column; by default ``x0``, ``x1`` and so on.
        scale
            ``"auto"``, ``"standard"`` or None, as for `fit_scaling`.
        """
        check_choice("scale", scale, SCALES)
        table = check_table(X)
        width = table.shape[1]
        names = [f"x{position}" for position in range(width)] if names is None else list(names)
        if len(names) != width:
            raise ValueError(f"X has {width} columns but names has {len(names)}: give one each.")
        encoder = cls(
            tuple(
                CategoryColumn.fit(str(name), cells)
                if holds_categories(cells)
                else NumberColumn.fit(str(name), cells, table, scale=scale)
                for name, cells in zip(names, _columns_of(table), strict=True)
            )
        )
        if not encoder.feature_names:
            raise ValueError(
                "X has only identifiers, dates or free text. Give it columns to learn from."
            )
        return encoder

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [name for column in self.columns for name in column.feature_names]

    @property
    def scaling(self) -> list[tuple[float, float]]:
        """The ``(center, spread)`` of each column of the matrix."""
        return [
            (column.center, column.spread) if isinstance(column, NumberColumn) else UNSCALED
            for column in self.columns
            for _ in column.feature_names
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
                isinstance(c, NumberColumn) and not (c.is_scaled or c.left_out)
                for c in self.columns
            )
            and np.isfinite(table).all()
        ):
            return table
        matrix, start = np.empty((len(table), len(self.feature_names)), order="F"), 0
        for column, cells in zip(self.columns, _columns_of(table), strict=True):
            if column.left_out:
                continue
            features = column.transform(cells)
            features = features[:, None] if features.ndim == 1 else features
            matrix[:, start : start + features.shape[1]] = features
            start += features.shape[1]
        return matrix


def _columns_of(table: Any) -> Iterator[Any]:
    if not isinstance(table, pd.DataFrame):
        yield from table.T
    elif all(dtype == np.float64 for dtype in table.dtypes.tolist()):
        yield from table.to_numpy().T  # far quicker than making a Series of each
    else:
        yield from (cells for _, cells in table.items())
