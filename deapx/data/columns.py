"""How one column of a table becomes a feature."""

import sys
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.data.categories import ColumnWarning
from deapx.data.identifiers import IDENTIFIERS, holds_identifiers
from deapx.data.scaling import UNSCALED, fit_scaling


@dataclass(frozen=True)
class NumberColumn:
    """A column of numbers, some of which may be missing.

    Attributes
    ----------
    name : str
        The column's name, which is also its feature's.
    fill : float
        What stands in for a missing value: the training median, or 0 if all were missing.
    center, spread : float
        The feature is ``(value - center) / spread``.
    left_out : str
        Why the column gives no feature, or else empty.
    """

    name: str
    fill: float
    center: float = 0.0
    spread: float = 1.0
    left_out: str = ""

    @classmethod
    def fit(cls, name: str, cells: Any, table: Any, *, scale: str | None = None) -> Self:
        """Learn the column from its training cells, an array or a Series out of ``table``."""
        values = _read_numbers(name, cells)
        known = np.sort(values[~np.isnan(values)])
        if not len(known):
            return cls(name, 0.0)
        if table.shape[1] > 1 and holds_identifiers(name, known, cells, table):
            message = (
                f"Column {name!r} looks like a row counter or identifiers, and is left out. If it "
                "is a measurement, declare it with deapx.data.keep_columns, or --keep."
            )
            warnings.warn(message, ColumnWarning, stacklevel=2)
            return cls(name, 0.0, left_out=IDENTIFIERS)
        # Halving first, unlike np.median, cannot overflow.
        median = known[(len(known) - 1) // 2] / 2 + known[len(known) // 2] / 2
        return cls(name, float(median), *fit_scaling(known, scale))

    @property
    def feature_names(self) -> list[str]:
        """The name of the one feature."""
        return [] if self.left_out else [self.name]

    @property
    def is_scaled(self) -> bool:
        """Whether the feature differs from the column's own numbers."""
        return (self.center, self.spread) != UNSCALED

    def transform(self, cells: Any) -> Floats:
        """Return the feature, which is finite in every row."""
        values = _read_numbers(self.name, cells)
        values = np.where(np.isnan(values), self.fill, values)
        if not self.is_scaled:
            return values
        with np.errstate(over="ignore"):
            scaled = (values - self.center) / self.spread
        return scaled.clip(-sys.float_info.max, sys.float_info.max)


def _read_numbers(name: str, cells: Any) -> Floats:
    """Return the cells as floats, with NaN for the missing ones."""
    if cells.dtype.kind in "cmM":
        raise ValueError(
            f"Column {name!r} of X holds {cells.dtype} values. Turn them into real numbers, "
            "or drop the column."
        )
    values: Floats
    try:
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
            values = np.ascontiguousarray(cells, dtype=np.float64)
        else:
            objects = np.asarray(cells, dtype=object)
            blank = np.array([isinstance(cell, str) and not cell.strip() for cell in objects])
            values = np.where(pd.isna(objects) | blank, np.nan, objects).astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        # scikit-learn's convention is a TypeError for a cell that is neither number nor text.
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"Column {name!r} of X must hold numbers ({error}). Correct that cell, "
            "make it missing (NaN), or drop the column."
        ) from None
    infinite = np.isinf(values)
    if infinite.any():
        raise ValueError(
            f"Column {name!r} of X has an infinite value in row {infinite.argmax()} (counting "
            "from 0). Replace it with a number, or with NaN to have it filled in."
        )
    return values
