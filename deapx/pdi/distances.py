"""Nearest and farthest rows, without an n-by-n matrix. Ties go to the lowest row."""

import numpy as np

from deapx.arrays import Floats, Ints
from deapx.jit import kernel

#: Above either size, the farthest is sought among the `OUTER_ROWS` farthest from the mean.
EXACT_ROWS, EXACT_VALUES = 2000, 16_000
OUTER_ROWS = 256
_BLOCK = 128


@kernel
def _scan(queries: Floats, rows: Floats, sign: float) -> tuple[Floats, Ints]:
    """For each query, the row with the least signed distance, and that distance.

    Differences are taken directly: expanding the square would be quicker, but breaks ties.
    """
    n_columns = rows.shape[1]
    best, where = np.full(queries.shape[0], np.inf), np.zeros(queries.shape[0], np.int64)
    block, squares = np.zeros((n_columns + 3, _BLOCK)), np.empty(_BLOCK)
    query = np.zeros(n_columns + 3)
    for start in range(0, rows.shape[0], _BLOCK):
        size = min(_BLOCK, rows.shape[0] - start)
        for i in range(size):
            for j in range(n_columns):
                block[j, i] = rows[start + i, j]
        for q in range(queries.shape[0]):
            for j in range(n_columns):
                query[j] = queries[q, j]
            for i in range(size):
                squares[i] = 0.0
            for j in range(0, n_columns, 4):
                w, x, y, z = query[j], query[j + 1], query[j + 2], query[j + 3]
                for i in range(size):
                    squares[i] += ((block[j, i] - w) ** 2 + (block[j + 1, i] - x) ** 2) + (
                        (block[j + 2, i] - y) ** 2 + (block[j + 3, i] - z) ** 2
                    )
            record, better = best[q], 0
            for i in range(size):
                better += sign * squares[i] < record
            for i in range(size if better else 0):
                if sign * squares[i] < best[q]:
                    best[q], where[q] = sign * squares[i], start + i
    return np.sqrt(np.abs(best)), where


def _search(queries: Floats, rows: Floats, sign: float) -> tuple[Floats, Ints]:
    queries, rows = (np.require(each, np.float64, ["C", "W"]) for each in (queries, rows))
    if rows.ndim != 2 or not len(rows) or queries.shape[1:] != rows.shape[1:]:
        raise ValueError(f"Points of shape {queries.shape} do not fit rows of shape {rows.shape}.")
    return _scan(queries, rows, sign)


def nearest(queries: Floats, rows: Floats) -> tuple[Floats, Ints]:
    """Return the distance to each query's nearest row, and that row's number."""
    return _search(queries, rows, 1.0)


def farthest(queries: Floats, rows: Floats) -> tuple[Floats, Ints]:
    """Return the distance to each query's farthest row, and that row's number."""
    outer = _outer(rows)
    distances, found = _search(queries, rows[outer], -1.0)
    return distances, outer[found]


def diameter(rows: Floats) -> float:
    """Return the largest distance between two rows."""
    outer = rows[_outer(rows)]
    distances, _ = _search(outer, outer, -1.0)
    if len(outer) < len(rows):  # the other end may be any row
        distances, _ = _search(outer[np.argsort(distances)[-16:]], rows, -1.0)
    return float(distances.max())


def _outer(rows: Floats) -> Ints:
    if len(rows) <= OUTER_ROWS or (len(rows) <= EXACT_ROWS and rows.size <= EXACT_VALUES):
        return np.arange(len(rows))
    from_mean, _ = nearest(rows, rows.mean(axis=0, keepdims=True))
    return np.sort(np.argpartition(from_mean, -OUTER_ROWS)[-OUTER_ROWS:])
