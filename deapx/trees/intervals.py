"""Bounds on what an operation can give, from bounds on its operands.

A rule returns an interval that holds every result but NaN. If the operands' intervals and that
one are all finite, NaN cannot occur either.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Interval(NamedTuple):
    """The numbers from ``low`` to ``high``, both included."""

    low: float
    high: float

    @property
    def finite(self) -> bool:
        return -math.inf < self.low <= self.high < math.inf


Rule = Callable[..., Interval]
ANYTHING = Interval(-math.inf, math.inf)
# Compiled elementary functions differ from NumPy's by a few units in the last place.
_SLACK = 2.0**-48


def point(value: float) -> Interval:
    """Return the interval of a constant."""
    return ANYTHING if math.isnan(value) else Interval(value, value)


def within(low: float, high: float) -> Rule:
    """The rule of a function with a fixed range."""
    return lambda *operands: Interval(low, high)


unbounded = within(*ANYTHING)


def corners(function: Callable[..., Any], *, exact: bool = False) -> Rule:
    """The rule of a function that is monotone in each operand, and ``exact`` if well rounded."""

    def rule(*operands: Interval) -> Interval:
        with np.errstate(all="ignore"):
            values = [float(function(*corner)) for corner in itertools.product(*operands)]
        if any(map(math.isnan, values)):
            return ANYTHING
        low, high, slack = min(values), max(values), 0 if exact else _SLACK
        return Interval(
            low * (1 - math.copysign(slack, low)), high * (1 + math.copysign(slack, high))
        )

    return rule


def magnitude(a: Interval) -> Interval:
    """The rule of the absolute value."""
    return Interval(max(a.low, -a.high, 0.0), max(-a.low, a.high))


def even(function: Callable[..., Any]) -> Rule:
    """The rule of a function that rises with the magnitude of each operand."""
    rule = corners(function)
    return lambda *operands: rule(*map(magnitude, operands))


def quotient(a: Interval, b: Interval) -> Interval:
    """The rule of a division."""
    return ANYTHING if b.low <= 0 <= b.high else corners(np.divide, exact=True)(a, b)


def power(a: Interval, b: Interval) -> Interval:
    """The rule of a power."""
    return corners(np.float_power)(a, b) if a.low > 0 else ANYTHING


def protected_log(a: Interval) -> Interval:
    """The rule of the logarithm of a magnitude, which is 0 at 0."""
    least, most = magnitude(a)
    return corners(np.log)(Interval(least, most) if least else Interval(5e-324, max(most, 1.0)))


def remainder(a: Interval, b: Interval) -> Interval:
    """The rule of a remainder of either sign."""
    least, most = magnitude(b)
    return Interval(-most, most) if least > 0 else ANYTHING


def either(condition: Interval, a: Interval, b: Interval) -> Interval:
    """The rule of a choice between two values."""
    return Interval(min(a.low, b.low), max(a.high, b.high))


def truth(possible: Callable[..., bool] = lambda *operands: True) -> Rule:
    """The rule of a test. It is never certain to hold, since an operand may be NaN."""
    return lambda *operands: Interval(0.0, float(possible(*operands)))
