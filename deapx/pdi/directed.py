"""Drawing virtual points in a direction that the rows around each source suggest."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import NearestNeighbors

from deapx.arrays import Floats
from deapx.checks import check_choice, check_positive
from deapx.data.unit_scaling import check_unit_range
from deapx.pdi.distances import nearest
from deapx.pdi.virtual import checked_points, draw_offsets

DIRECTIONS = ("along", "across", "covariance")
_NEIGHBOURS = 6


def generate_directed(
    sources: ArrayLike,
    rng: np.random.Generator,
    *,
    rows: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    direction: str = "along",
    sigma: float = 0.05,
) -> Floats:
    """Return one virtual point for each source, clipped to [0, 1].

    Parameters
    ----------
    sources, rng, sigma
        As for `generate_points`.
    rows, X, y
        The row number of each source, and the real training rows and their classes.
        `pdi_bagging` supplies them.
    direction
        The local boundary is taken to be at right angles to the line from the source to the
        nearest row of another class. ``"across"`` keeps the part of the paper's offset that
        lies on that line, and ``"along"`` keeps the rest. ``"covariance"`` draws Gaussian
        offsets with the covariance of the six nearest rows of the source's class, itself
        included, and does not use ``sigma``.
    """
    check_choice("direction", direction, DIRECTIONS)
    sigma = check_positive("sigma", sigma)
    centres, rows, X, y = checked_points(sources, rows, X, y, "sources")
    if len(np.unique(y)) < 2:
        raise ValueError("y has only one class. Pass rows of at least two.")
    check_unit_range(centres, "Scale the sources first.")
    offsets = np.empty_like(centres)
    for label in np.unique(y[rows]):
        own = y[rows] == label
        if direction == "covariance":
            offsets[own] = _like_neighbours(centres[own], X[y == label], rng)
        else:
            drawn = sigma * draw_offsets(centres[own].shape, rng)
            across = _towards_rivals(drawn, centres[own], X[y != label])
            offsets[own] = across if direction == "across" else drawn - across
    return (centres + offsets).clip(0, 1)


def _towards_rivals(offsets: Floats, centres: Floats, rivals: Floats) -> Floats:
    """Project each offset on the line to the nearest rival. A rival at the source gives 0."""
    distances, found = nearest(centres, rivals)
    normals: Floats = (rivals[found] - centres) / np.where(distances > 0, distances, 1)[:, None]
    lengths: Floats = np.sum(offsets * normals, axis=1)
    return normals * lengths[:, None]


def _like_neighbours(centres: Floats, peers: Floats, rng: np.random.Generator) -> Floats:
    """Mix the neighbours' deviations at random, which needs no covariance matrix."""
    count = min(_NEIGHBOURS, len(peers))
    near = peers[NearestNeighbors(n_neighbors=count).fit(peers).kneighbors(centres)[1]]
    mix = rng.normal(size=(len(centres), count, 1)) / np.sqrt(count)
    offsets: Floats = (mix * (near - near.mean(axis=1, keepdims=True))).sum(axis=1)
    return offsets
