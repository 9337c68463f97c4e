"""A stand-in for the two-dimensional problem of Irie & Hayashi, whose points are not public."""

import numpy as np
from scipy.stats import qmc

from deapx.arrays import Floats, Ints

_SITES = np.array([(0.50, 0.65), (0.65, 0.60), (0.45, 0.45), (0.75, 0.42)])


def base_points() -> tuple[Floats, Ints]:
    """Return the 200 points, before noise, and their classes."""
    spread = 0.05 + 0.9 * qmc.Halton(2, scramble=False).random(200)[1:]
    clear = (np.abs(spread[:, None] - _SITES) >= 0.04).any(axis=2).all(axis=1)
    X = np.concatenate([spread[clear][:168], np.repeat(_SITES, 8, axis=0)])
    above = X[:, 1] > 0.5 + 0.2 * np.sin(2 * np.pi * X[:, 0])
    above[168:] = ~above[168:]
    return X, above.astype(np.int64)


def make_2d_problem(random_state: int | np.random.Generator | None = None) -> tuple[Floats, Ints]:
    """Return 400 rows in the unit square and their classes: set A, then set B.

    The classes lie either side of a sine wave, except at four sites where 8 points have the
    other class. Each set is the same 200 points with its own uniform noise of up to 0.05, so
    the two are nearly alike. A trial trains on ``X[:200]`` and tests on ``X[200:]``, then swaps,
    as ``sklearn.model_selection.KFold(2)`` does.
    """
    X, y = base_points()
    noise = np.random.default_rng(random_state).uniform(-0.05, 0.05, (400, 2))
    return np.tile(X, (2, 1)) + noise, np.tile(y, 2)
