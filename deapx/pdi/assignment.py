"""The criteria E1, E2 and E3, and the class k* that they give a virtual point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats
from deapx.pdi.distances import diameter, farthest, nearest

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
    points, X = np.asarray(points, dtype=np.float64), np.asarray(X, dtype=np.float64)
    rows = np.asarray(rows, dtype=np.intp)
    classes, codes = np.unique(y, return_inverse=True)
    criteria = np.empty((len(rows), 3, len(classes)))
    if not points.size and not rows.size:
        return criteria
    if X.ndim != 2 or points.shape != (len(rows), X.shape[1]) or len(codes) != len(X):
        raise ValueError(
            "points must have X's columns and one source in rows each, and y one class a row, but "
            f"points, rows, X and y have shapes {points.shape}, {rows.shape}, {X.shape} and "
            f"{codes.shape}."
        )
    everything, sources = np.concatenate([X, points]), X[rows]
    if not np.isfinite(everything).all():
        raise ValueError("points or X has missing (NaN) or infinite values. Fill or drop them.")
    moved = np.linalg.norm(points - sources, axis=1)
    share = np.minimum(_ratio(moved, farthest(sources, everything)[0]), 1)
    span = diameter(everything)
    for code in range(len(classes)):
        members = X[codes == code]
        criteria[:, 0, code] = np.where(codes[rows] == code, share, 1 - share)
        criteria[:, 1, code] = _ratio(np.linalg.norm(points - members.mean(axis=0), axis=1), span)
        criteria[:, 2, code] = _ratio(nearest(points, members)[0], span)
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
    classes, codes = np.unique(y, return_inverse=True)
    totals = (criteria * check_weights(weights)[:, None]).sum(axis=1)
    # Sums that are equal on paper may differ in their last bits.
    tied = totals <= totals.min(axis=1, keepdims=True) * (1 + 1e-12)
    own = codes[np.asarray(rows, dtype=np.intp)]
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
