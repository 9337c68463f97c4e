"""Each row's error of regression, with or without a tree's least-squares line."""

import math

import numpy as np

from deapx.arrays import Floats
from deapx.jit import kernel, summing_kernel


@kernel
def to_errors(values: Floats, y: Floats, shares: Floats, absolute: bool) -> None:
    """Overwrite each tree's values with their errors, after `fit_line` if there are ``shares``."""
    for tree in range(len(values)):
        row = values[tree]
        if len(shares):
            fit_line(row, y, shares)
        else:
            for at in range(len(row)):
                row[at] -= y[at]
        for at in range(len(row)):
            error = abs(row[at]) if absolute else row[at] * row[at]
            row[at] = error if error == error else np.inf


@kernel
def fit_line(values: Floats, y: Floats, shares: Floats) -> tuple[float, float]:
    """Return the slope and intercept from values to ``y``, and overwrite them with the residuals.

    ``shares`` are the rows' weights, which add up to 1.
    """
    # Divide by about the largest value, so that no square overflows. Subtract the first value, so
    # that a constant tree has a spread of exactly 0.
    largest, bits, first = 0, values.view(np.int64), 0
    for at in range(len(values)):  # sizes are ordered as their bits are, and that vectorises
        largest = max(largest, bits[at] & (2**63 - 1) if shares[at] > 0 else 0)
    while not shares[first] > 0:
        first += 1
    factor = math.ldexp(1.0, min(1023 - (largest >> 52), 1000))
    origin = values[first] * factor
    for at in range(len(values)):
        values[at] = values[at] * factor - origin
    centre, level = _mean(values, shares), _mean(y, shares)
    spread = _covariance(values, centre, values, centre, shares)
    slope = 0.0 if spread == 0 else _covariance(values, centre, y, level, shares) / spread
    for at in range(len(values)):
        values[at] = slope * (values[at] - centre) - (y[at] - level)
    return slope * factor, level - slope * (origin + centre)


@summing_kernel
def _mean(values: Floats, shares: Floats) -> float:
    total = 0.0
    for at in range(len(values)):
        term = values[at] * shares[at]
        total += term if shares[at] > 0 else 0.0
    return total


@summing_kernel
def _covariance(a: Floats, a_mean: float, b: Floats, b_mean: float, shares: Floats) -> float:
    total = 0.0
    for at in range(len(a)):
        term = (a[at] - a_mean) * (b[at] - b_mean) * shares[at]
        total += term if shares[at] > 0 else 0.0
    return total
