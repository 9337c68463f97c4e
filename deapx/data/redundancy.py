"""Columns that say nothing new: constant ones, and exact copies of earlier ones."""

import hashlib
from collections import Counter

import numpy as np

from deapx.arrays import Floats, Positions

CONSTANT = -1


def first_copies(X: Floats) -> Positions:
    """Return for each column the position of the first one equal to it, or `CONSTANT`."""
    firsts, seen = np.arange(X.shape[1]), dict[bytes, int]()
    # Only columns that look alike on a few rows are read in full.
    glances = [column.tobytes() for column in X[:: max(len(X) // 50, 1)].T]
    alike = Counter(glances)
    for position, (column, glance) in enumerate(zip(X.T, glances, strict=True)):
        if alike[glance] == 1 and np.ptp(np.frombuffer(glance)) > 0:
            continue
        values = np.ascontiguousarray(column)
        digest = hashlib.sha1(values.data, usedforsecurity=False).digest()
        is_constant = values.min() == values.max()
        firsts[position] = CONSTANT if is_constant else seen.setdefault(digest, position)
    return firsts


def informative_columns(X: Floats) -> Positions:
    """Return the columns that are neither constant nor copies; all of them, if none is left."""
    positions = np.arange(X.shape[1])
    informative = positions[first_copies(X) == positions]
    return informative if len(informative) else positions
