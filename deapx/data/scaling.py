"""A center and a spread for a column: robust to outliers, and short enough to read in a formula."""

import math

import numpy as np

from deapx.arrays import Floats
from deapx.checks import check_choice

SCALES = ("auto", "standard", None)
UNSCALED = (0.0, 1.0)

# Within these bounds, constants near 1 and sums of columns are still of use to a formula.
_MOST_SPREADS_FROM_ZERO = 1e3
_ORDINARY_SPREADS = (1e-4, 1e6)
_LARGEST = 1e308  # rounding a greater number up could overflow


def fit_scaling(values: Floats, scale: str | None = "auto") -> tuple[float, float]:
    """Return ``(center, spread)`` for ``(values - center) / spread``.

    The center is the middle value. The spread is the middle distance from it among the values
    that differ from it, so that a flag or a mostly zero column has one. The spread is rounded
    to two digits, and the center to the same decimal place.

    Parameters
    ----------
    values
        One column of finite numbers.
    scale
        ``"standard"`` scales any column. ``"auto"`` scales one whose spread is below 1e-4 or
        above 1e6, and also centers one that lies over 1,000 spreads from zero; any other gets
        ``(0, 1)``. None always gives ``(0, 1)``.
    """
    check_choice("scale", scale, SCALES)
    if scale is None or not len(values):
        return UNSCALED
    center = min(max(_middle(values), -_LARGEST), _LARGEST)
    with np.errstate(over="ignore"):
        distances = np.abs(values[values != center] - center)
    spread = float(f"{min(_middle(distances), _LARGEST):.2g}") if len(distances) else 1.0
    if scale == "auto" and abs(center) <= _MOST_SPREADS_FROM_ZERO * spread:
        least, most = _ORDINARY_SPREADS
        return UNSCALED if least <= spread <= most else (0.0, spread)
    if len(distances):
        center = round(center, 1 - math.floor(math.log10(spread)))
    return center + 0.0, spread  # adding zero turns -0.0 into 0.0


def _middle(values: Floats) -> float:
    """The lower median, which is never an average with an outlier."""
    rank = (len(values) - 1) // 2
    return float(np.partition(values, rank)[rank])
