"""Telling whether new numbers are in the units that a column had in training."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from deapx.arrays import Floats, Mask
from deapx.data.frames import without_attrs

#: The key in a frame's ``attrs`` of the sign, such as ``%``, that reading took off each column.
SIGNS = "signs"
#: The key in ``attrs`` that turns `check_signs` off.
CHECK_UNITS = "check_units"
_MANY_VALUES, _MANY_ROWS = 5, 20  # fewer may all be extreme by chance
_LEAST_FACTOR = 1.8  # pounds and kilograms differ by 2.2; a drift, as of years, by far less


class Units(NamedTuple):
    """A column's sign, and summaries that are rounded so as to give no row away."""

    low: float
    high: float
    size: float  # the median magnitude, zeros aside
    sign: str = ""

    @classmethod
    def of(cls, values: Floats, sign: str) -> Self | None:
        """Summarise finite numbers, unless they are all alike."""
        low, high = _quantiles(values, 0.005, 0.995) if len(values) else (0, 0)
        if not 1e-300 < high - low < 1e300:
            return None
        step = 10.0 ** math.floor(math.log10(high - low))
        ends = math.floor(low / step) * step, math.ceil(high / step) * step
        low, high = (float(f"{end:.12g}") for end in ends)
        (size,) = _quantiles(np.abs(values[values != 0]), 0.5)
        return cls(low, high, float(f"{size:.2g}"), sign)

    def suits(self, values: Floats) -> bool:
        """Tell whether numbers look like those of training. Zeros do in any unit."""
        values = values[np.isfinite(values) & (values != 0)]
        if not len(values):
            return True
        median, quartile = _quantiles(np.abs(values), 0.5, 0.75)
        is_outside = np.mean((values < self.low) | (values > self.high)) > 0.5
        is_near = self.size / _LEAST_FACTOR < median < self.size * _LEAST_FACTOR
        # A range that reaches 0 also holds numbers that are far too small.
        is_shrunk = quartile < self.size / (10 if _are_many(values) else 50)
        return bool((is_near or not is_outside) and not is_shrunk)

    def rules_out(self, values: Floats) -> bool:
        """Tell whether numbers differ from those of training by more than unusual rows would."""
        if self.suits(values):
            return False
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        least, most = max(self.low, -self.high, 0), max(self.high, -self.low)
        is_far = sizes.min() > 10 * most or sizes.max() < least / 10
        return bool(is_far or _are_many(sizes))

    def other_reading(self, sign: str) -> float | None:
        """Return the factor that numbers with this sign need if 38 and 38% mean the same."""
        return {("%", ""): 0.01, ("", "%"): 100.0}.get((self.sign, sign))

    def factor(self, values: Floats, sign: str) -> float | None:
        """Return what brings numbers with this sign to training's units, or None if unsure."""
        if not np.nan_to_num(values).any():
            return 1.0
        if other := self.other_reading(sign):
            suitable = [factor for factor in (1.0, other) if self.suits(values * factor)]
            return suitable[0] if len(suitable) == 1 else None
        is_other_currency = sign and self.sign and sign != self.sign
        return None if is_other_currency or self.rules_out(values) else 1.0

    def contrast(self, values: Floats, sign: str) -> str:
        """Describe new numbers beside those of training, to follow a column's name."""
        now, then = (f" (written with {mark})" if mark else "" for mark in (sign, self.sign))
        return (
            f"has numbers around {np.nanmedian(values):.6g}{now}, where training had about "
            f"{self.low:.12g} to {self.high:.12g}{then}"
        )


def surely_suit(units: Sequence[Units], values: Floats) -> Mask:
    """Mark, all at once, columns of ``values`` that `Units.suits` would pass with room to spare."""
    low, high, size = np.array([each[:3] for each in units]).reshape(-1, 3).T
    counts = np.isfinite(values) & (values != 0)
    is_usual = counts & (low <= values) & (values <= high) & (np.abs(values) >= size / 10)
    return np.asarray(2 * is_usual.sum(axis=0) > counts.sum(axis=0))


def column_units(X: pd.DataFrame) -> dict[str, Units]:
    """Summarise each column of numbers that varies."""
    signs, numbers = X.attrs.get(SIGNS, {}), X.select_dtypes("number")
    found = {
        name: Units.of(values[np.isfinite(values)], signs.get(name, ""))
        for name, values in zip(numbers, numbers.to_numpy(float, na_value=np.nan).T, strict=True)
    }
    return {str(name): units for name, units in found.items() if units}


def file_units(X: Any) -> dict[str, list[Any]]:
    """Return a table's units as plain data, if it was read from a file."""
    is_read = isinstance(X, pd.DataFrame) and SIGNS in X.attrs
    return {name: list(units) for name, units in column_units(X).items()} if is_read else {}


def check_signs(X: Any, known: Mapping[str, Sequence[Any]]) -> None:
    """Stop if a column lost, gained or changed its sign since training, and may be misread."""
    if not isinstance(X, pd.DataFrame) or not X.attrs.get(CHECK_UNITS, True):
        return
    signs, frame = X.attrs.get(SIGNS, {}), without_attrs(X)
    for name, summary in known.items():
        units, sign = Units(*summary), signs.get(name, "")
        other = units.other_reading(sign)
        if sign == units.sign or not (other or sign) or name not in X:
            continue
        values = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        # Only a table from a file is known to have had no sign.
        if units.factor(values, sign) != 1 and (SIGNS in X.attrs or units.rules_out(values)):
            raise ValueError(
                f"Column {name!r} of X {units.contrast(values, sign)}. If its units differ, "
                f"multiply it by {other or 'the right factor'}. If it is right as it is, set "
                f"X.attrs[{CHECK_UNITS!r}] = False."
            )


def _quantiles(values: Floats, *shares: float) -> list[float]:
    """As ``np.quantile``, whose overhead is many times the work on a short column."""
    ordered, found = np.sort(values), []
    for share in shares:
        place = share * (len(ordered) - 1)
        below, above = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
        found.append(below + (above - below) * (place % 1))
    return found


def _are_many(values: Floats) -> bool:
    return len(values) >= _MANY_ROWS or len(np.unique(values)) >= _MANY_VALUES
