"""How one column of a table becomes a feature."""

import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from deapx.arrays import Floats, Positions
from deapx.data.categories import MISSING_CATEGORY, ColumnWarning
from deapx.data.effects import gaps_tell
from deapx.data.frames import is_plain_number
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
        What stands in for a missing value: the training median, rounded, or 0 if all were missing.
    center, spread : float
        The feature is ``(value - center) / spread``.
    left_out : str
        Why the column gives no feature, or else empty.
    marks_gaps : bool
        Whether a second feature, ``name=(missing)``, is 1 where the value is missing.
    """

    name: str
    fill: float
    center: float = 0.0
    spread: float = 1.0
    left_out: str = ""
    marks_gaps: bool = False

    @classmethod
    def fit(
        cls,
        name: str,
        cells: Any,
        *,
        scale: str | None = None,
        table: Any = None,
        y: Positions | None = None,
        n_gapped: Callable[[], int] = int,
    ) -> Self:
        """Learn the column from its training cells, given as an array or a Series.

        Given the ``table`` that they are from, identifiers are left out. Given their classes,
        gaps that differ in them are marked; ``n_gapped`` counts the table's columns with gaps.
        """
        values = _read_numbers(name, cells)
        is_gap = np.isnan(values)
        known = np.sort(given := values[~is_gap])
        if not len(known):
            return cls(name, 0.0)
        if table is not None and holds_identifiers(name, given, known, cells, table):
            message = (
                f"Column {name!r} looks like a row counter or identifiers, and is left out. If it "
                f"is a measurement, pass deapx.data.keep_columns(X, [{name!r}]), or use the keep "
                "option of a command or a study. In a pipeline, make that call the last step "
                "before the model, through FunctionTransformer."
            )
            warnings.warn(message, ColumnWarning, stacklevel=2)
            return cls(name, 0.0, left_out=IDENTIFIERS)
        marks_gaps = y is not None and len(known) < len(values) and gaps_tell(is_gap, y, n_gapped())
        return cls(name, _rounded_median(known), *fit_scaling(known, scale), marks_gaps=marks_gaps)

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        names = [self.name, f"{self.name}={MISSING_CATEGORY}"]
        return [] if self.left_out else names[: 1 + self.marks_gaps]

    @property
    def is_scaled(self) -> bool:
        """Whether the feature differs from the column's own numbers."""
        return (self.center, self.spread) != UNSCALED

    def transform(self, cells: Any) -> Floats:
        """Return the feature, which is finite in every row, or with ``marks_gaps`` both."""
        values = _read_numbers(self.name, cells)
        is_gap = np.isnan(values)
        values = np.where(is_gap, self.fill, values)
        if self.is_scaled:
            with np.errstate(over="ignore"):
                scaled = (values - self.center) / self.spread
            values = scaled.clip(-sys.float_info.max, sys.float_info.max)
        return np.column_stack([values, is_gap]) if self.marks_gaps else values


def _rounded_median(ordered: Floats) -> float:
    """The median, to three digits of the spread if it would otherwise be one row's exact value."""
    count = len(ordered)
    # Halving first, unlike np.median, cannot overflow.
    median = float(ordered[(count - 1) // 2] / 2 + ordered[count // 2] / 2)
    spread = ordered[3 * count // 4] / 2 - ordered[count // 4] / 2 or abs(median)
    if (
        ordered.searchsorted(median, "right") - ordered.searchsorted(median) != 1
        or not 0 < spread < 1e300
    ):
        return median
    return round(median, 2 - math.floor(math.log10(spread)))


def _read_numbers(name: str, cells: Any) -> Floats:
    """Return the cells as floats, with NaN for the missing ones."""
    if cells.dtype.kind in "cmM":
        raise ValueError(
            f"Column {name!r} of X holds {cells.dtype} values. Turn them into real numbers, "
            "or drop the column."
        )
    values: Floats
    try:
        if is_plain_number(cells.dtype):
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
