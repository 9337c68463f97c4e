"""Drawing virtual points around their sources."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from deapx.arrays import Floats, Positions
from deapx.checks import check_positive
from deapx.data.unit_scaling import check_unit_range

_REDRAWS = 100


def draw_offsets(shape: int | tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Return offsets from a source, in units of sigma, through the membership function.

    A grade h is drawn from N(1, 1) restricted to (0, 1], and the offset is where a Gaussian
    membership function has that grade, on a random side. Unlike Gaussian noise, its density is
    0 at the source.
    """
    lowest = ndtr(-1.0)
    grades = 1 + ndtri(0.5 - rng.random(shape) * (0.5 - lowest))
    distances = np.sqrt(-2 * np.log(grades.clip(1e-300, 1)))
    return np.asarray(np.where(rng.random(shape) < 0.5, -distances, distances))


def generate_points(sources: ArrayLike, rng: np.random.Generator, *, sigma: float = 0.05) -> Floats:
    """Return one virtual point for each source, with every feature drawn independently.

    Parameters
    ----------
    sources
        Rows with features in [0, 1]. A coordinate that falls outside is drawn again, at most
        100 times, and then clipped.
    rng
        A NumPy generator.
    sigma
        The width of the membership function. The paper's is 0.5.
    """
    sigma = check_positive("sigma", sigma)
    centres = np.asarray(sources, dtype=np.float64)
    check_unit_range(centres, "Scale the sources first.")
    flat = centres.ravel()
    points, outside = flat.copy(), np.arange(flat.size)
    for _ in range(1 + _REDRAWS):
        points[outside] = drawn = flat[outside] + sigma * draw_offsets(outside.size, rng)
        outside = outside[(drawn < 0) | (drawn > 1)]
        if not outside.size:
            break
    return points.clip(0, 1).reshape(centres.shape)


def checked_points(
    points: ArrayLike, rows: ArrayLike, X: ArrayLike, y: ArrayLike, name: str = "points"
) -> tuple[Floats, Positions, Floats, NDArray[Any]]:
    """Return points, their sources' row numbers, and the real rows and classes, as arrays."""
    points, X = np.asarray(points, dtype=np.float64), np.asarray(X, dtype=np.float64)
    rows, y = np.asarray(rows, dtype=np.intp), np.asarray(y)
    if X.ndim != 2 or points.shape != (len(rows), X.shape[1]) or y.shape != (len(X),):
        raise ValueError(
            f"{name} must have X's columns and one source in rows each, and y one class a row, "
            f"but {name}, rows, X and y have shapes {points.shape}, {rows.shape}, {X.shape} and "
            f"{y.shape}."
        )
    return points, rows, X, y
