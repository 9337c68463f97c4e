"""Choosing the real rows around which virtual points are drawn.

Each function takes the training rows, their classes and the previous member's predictions, and
returns row numbers.
"""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from deapx.arrays import Mask, Positions
from deapx.checks import check_choice, check_count
from deapx.pdi.distances import farthest, nearest

#: The kind of source in odd layers and in even layers. The last two are the controls.
METHODS = {
    "CA": ("CA", "CA"),
    "CC": ("CC", "CC"),
    "E": ("E", "E"),
    "MA": ("E", "CA"),
    "MC": ("E", "CC"),
    "balanced": ("balanced", "balanced"),
    "vote": (None, None),
    "bootstrap": (None, None),
}
#: More errors than this are thinned evenly before CC's searches, so that a fit stays linear.
MOST_ERRORS = 2000


def sources_centres(
    X: ArrayLike, y: ArrayLike, predicted: ArrayLike, *, position: float = 0.5
) -> Positions:
    """CC: for each misclassified row, a correct row near the centre of its class.

    Among the correct rows of that class, the nearest to the error and the farthest from it span
    a line. The source is the one nearest to the point at ``position`` on it: 0 is the nearest
    row, 1 the farthest, and values beyond them extrapolate. Sources follow the order of the
    errors, with repeats. A class with no correct row gives none.
    """
    if not isinstance(position, Real) or not math.isfinite(position):
        raise ValueError(f"position must be a number such as 0.5, not {position!r}.")
    X, y, correct = np.asarray(X, dtype=np.float64), np.asarray(y), _correct(X, y, predicted)
    errors = np.flatnonzero(~correct)
    if len(errors) > MOST_ERRORS:
        errors = errors[np.arange(MOST_ERRORS) * len(errors) // MOST_ERRORS]
    sources = np.full(len(errors), -1)
    for label in np.unique(y[errors]):
        candidates, own = np.flatnonzero(correct & (y == label)), y[errors] == label
        if len(candidates):
            rows, wrong = X[candidates], X[errors[own]]
            near, far = rows[nearest(wrong, rows)[1]], rows[farthest(wrong, rows)[1]]
            sources[own] = candidates[nearest((1 - position) * near + position * far, rows)[1]]
    return sources[sources >= 0]


def sources_balanced(X: ArrayLike, y: ArrayLike, predicted: ArrayLike) -> Positions:
    """As many rows of each class as it is short of the largest class.

    A class's rows are taken in turn, misclassified ones first, and again when they run out.
    """
    correct = _correct(X, y, predicted)
    _, targets, counts = np.unique(y, return_inverse=True, return_counts=True)
    order = np.argsort(correct, kind="stable")
    shortfalls = enumerate(counts.max() - counts)
    return np.concatenate([np.resize(order[targets[order] == k], n) for k, n in shortfalls])


def select_sources(
    X: ArrayLike,
    y: ArrayLike,
    predicted: ArrayLike,
    layer: int,
    *,
    method: str = "MC",
    position: float = 0.5,
) -> Positions:
    """Return the sources that ``method`` uses in ``layer``.

    Parameters
    ----------
    X, y, predicted
        The real training rows, their classes, and the previous member's predictions for them.
    layer
        1 for the first layer with virtual data.
    method
        ``"CA"`` (every correct row), ``"E"`` (every error) or ``"CC"`` (`sources_centres`);
        ``"MA"`` (E in odd layers, CA in even ones); ``"MC"`` (E, then CC); ``"balanced"``
        (`sources_balanced`); or a control, ``"vote"`` or ``"bootstrap"``, which has no sources.
    position
        As for `sources_centres`.
    """
    check_choice("method", method, METHODS)
    kind = METHODS[method][(check_count("layer", layer) - 1) % 2]
    if kind is None:
        return np.empty(0, np.intp)
    if kind == "CC":
        return sources_centres(X, y, predicted, position=position)
    if kind == "balanced":
        return sources_balanced(X, y, predicted)
    correct = _correct(X, y, predicted)
    return np.flatnonzero(correct if kind == "CA" else ~correct)


def _correct(X: ArrayLike, y: ArrayLike, predicted: ArrayLike) -> Mask:
    if not np.shape(X)[:1] == np.shape(y) == np.shape(predicted):
        raise ValueError(
            f"y and predicted must hold one class for each row of X, but the shapes of X, y and "
            f"predicted are {np.shape(X)}, {np.shape(y)} and {np.shape(predicted)}."
        )
    correct: Mask = np.asarray(y) == np.asarray(predicted)
    return correct
