"""A few rounded quantiles, which a model may keep in place of the values of its training rows."""

import itertools
import math
import sys
from decimal import Decimal

import numpy as np

from deapx.arrays import Floats

_SHARES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
#: A quantile is kept only with this many rows on either side, so a small table gives fewer.
_LEAST_ROWS = 5


def few_quantiles(values: Floats, rows_up_to: Floats) -> Floats:
    """Return the ends of sorted ``values`` and up to seven quantiles, without repeats.

    ``rows_up_to`` counts the rows up to and including each value.
    """
    n_rows = max(rows_up_to[-1], len(values))  # weights may add up to 1
    shares = _SHARES[np.minimum(_SHARES, 1 - _SHARES) * n_rows >= _LEAST_ROWS - 1e-9]
    return np.unique(values[[0, *rows_up_to.searchsorted(shares * rows_up_to[-1]), -1]])


def rounded_apart(rising: Floats) -> Floats:
    """Round rising numbers as coarsely as keeps them apart, the first down and the last up.

    Each becomes a multiple of 1, 2 or 5 times a power of ten: of the largest that is within half
    the distance to either neighbour, and a tenth of the whole range.
    """
    if len(rising) < 2 or rising.tolist() == [0, 1]:
        return rising
    # Decimals neither overflow nor turn 0.3 into 0.30000000000000004.
    numbers = [Decimal(repr(value)) for value in rising.tolist()]
    widest = (numbers[-1] - numbers[0]) / 10
    rooms = [widest, *((high - low) / 2 for low, high in itertools.pairwise(numbers)), widest]
    result, last = [], len(numbers) - 1
    for at, number in enumerate(numbers):
        room = min(rooms[at], rooms[at + 1], widest)
        power = Decimal(1).scaleb(room.adjusted())
        step = power * (5 if room >= 5 * power else 2 if room >= 2 * power else 1)
        steps = number / step
        whole = math.floor(steps) if at == 0 else math.ceil(steps) if at == last else round(steps)
        result.append(float(whole * step))
    return np.array(result).clip(-sys.float_info.max, sys.float_info.max)
