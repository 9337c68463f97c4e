"""The criteria E1, E2 and E3, and the class k* that they give a virtual point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats
from deapx.pdi.distances import diameter, farthest, nearest
from deapx.pdi.virtual import checked_points

EQUAL_WEIGHTS = (1 / 3, 1 / 3, 1 / 3)


def class_criteria(points: ArrayLike, rows: ArrayLike, X: ArrayLike, y: ArrayLike) -> Floats:
    """Return E1, E2 and E3 for each point and class, as a (points, 3, classes) array.

    Lower is better, and classes are in sorted order. With A for the real rows and the points:

    - E1 is the distance to the source, over the source's largest distance within A, for the
      source's class; and 1 minus that for the others.
    - E2 is the distance to the mean of the class's real rows, over the diameter of A.
    - E3 is the distance to the class's nearest real row, over the diameter of A.

    A ratio with a denominator of 0 counts as 0.

    Parameters
    ----------
    points, rows
        The virtual points of one layer, and the row number of each one's source.
    X, y
        The real training rows and their classes.
    """
    classes = np.unique(y)
    criteria = np.empty((np.size(rows), 3, len(classes)))
    if not np.size(points) and not np.size(rows):
        return criteria
    points, rows, X, y = checked_points(points, rows, X, y)
    everything, sources = np.concatenate([X, points]), X[rows]
    if not np.isfinite(everything).all():
        raise ValueError("points or X has missing (NaN) or infinite values. Fill or drop them.")
    moved = np.linalg.norm(points - sources, axis=1)
    share = np.minimum(_ratio(moved, farthest(sources, everything)[0]), 1)
    span = diameter(everything)
    for k, label in enumerate(classes):
        members = X[y == label]
        criteria[:, 0, k] = np.where(y[rows] == label, share, 1 - share)
        criteria[:, 1, k] = _ratio(np.linalg.norm(points - members.mean(axis=0), axis=1), span)
        criteria[:, 2, k] = _ratio(nearest(points, members)[0], span)
    return criteria


def assign_class(
    points: ArrayLike,
    rows: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    weights: Sequence[float] = EQUAL_WEIGHTS,
    criteria: Floats | None = None,
) -> NDArray[Any]:
    """Return k* for each point: the class with the least weighted sum of E1, E2 and E3.

    A tie goes to the source's class, and then to the first class.

    Parameters
    ----------
    points, rows, X, y
        As for `class_criteria`.
    weights
        The weights of E1, E2 and E3.
    criteria
        The result of `class_criteria`, if it is at hand.
    """
    if criteria is None:
        criteria = class_criteria(points, rows, X, y)
    classes, targets = np.unique(y, return_inverse=True)
    totals = (criteria * check_weights(weights)[:, None]).sum(axis=1)
    # Sums that are equal on paper may differ in their last bits.
    tied = totals <= totals.min(axis=1, keepdims=True) * (1 + 1e-12)
    own = targets[np.asarray(rows, dtype=np.intp)]
    chosen: NDArray[Any] = classes[np.where(tied[np.arange(len(own)), own], own, tied.argmax(1))]
    return chosen


def check_weights(weights: Any) -> Floats:
    """Return the three weights as an array."""
    array = np.asarray(weights)
    numeric = array.shape == (3,) and array.dtype.kind in "iuf"
    if not numeric or not (np.isfinite(array).all() and array.min() >= 0 and array.max() > 0):
        raise ValueError(
            f"weights must be three numbers of 0 or more, not all 0, such as (0.2, 0.4, 0.4); "
            f"not {weights!r}."
        )
    return array.astype(np.float64)


def _ratio(numerators: Floats, denominators: Floats | float) -> Floats:
    return numerators / np.where(denominators > 0, denominators, np.inf)
