"""The step that every estimator shares, from a user's table to a matrix of finite numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from deapx.checks import check_choice
from deapx.data.columns import NumberColumn
from deapx.data.scaling import SCALES


def check_table(X: Any) -> Any:
    """Return ``X`` as a DataFrame or a 2-D array, with its cells as they are.

    Empty, sparse and one-dimensional input is refused.
    """
    is_table = isinstance(X, pd.DataFrame) or (
        type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    )
    if is_table and X.size:
        return X
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


@dataclass(frozen=True)
class TableEncoder:
    """Turns tables into finite float64 matrices, using only what `fit` saw.

    Its whole state is ``columns``, so ``dataclasses.asdict`` gives data that JSON can hold.

    Attributes
    ----------
    columns : tuple of NumberColumn
        What was learnt about each column of the table, in order.
    """

    columns: tuple[NumberColumn, ...]

    @classmethod
    def fit(cls, X: Any, *, names: Iterable[str] | None = None, scale: str | None = None) -> Self:
        """Learn an encoder from training rows.

        Parameters
        ----------
        X
            A DataFrame or a 2-D array-like of numbers. NaN, None and ``pandas.NA`` are missing.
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
        return cls(
            tuple(
                NumberColumn.fit(str(name), cells, scale=scale)
                for name, cells in zip(names, _columns_of(table), strict=True)
            )
        )

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [column.name for column in self.columns]

    @property
    def scaling(self) -> list[tuple[float, float]]:
        """The ``(center, spread)`` of each column of the matrix."""
        return [(column.center, column.spread) for column in self.columns]

    def transform(self, X: Any) -> NDArray[np.float64]:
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
            and not any(column.is_scaled for column in self.columns)
            and np.isfinite(table).all()
        ):
            return table
        matrix = np.empty(table.shape, order="F")
        for feature, column, cells in zip(matrix.T, self.columns, _columns_of(table), strict=True):
            feature[:] = column.transform(cells)
        return matrix


def _columns_of(table: Any) -> Iterator[Any]:
    if isinstance(table, pd.DataFrame):
        yield from (cells for _, cells in table.items())
    else:
        yield from table.T
