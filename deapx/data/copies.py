"""Rows that are copies of each other, which a split must keep on one side.

A model that is tested on copies of its training rows looks good on pure noise. But a table of a
few categories repeats rows by chance, as new rows will, and those are separate cases.
"""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deapx.arrays import Mask, Positions
from deapx.data.categories import CategoryColumn, holds_categories
from deapx.data.columns import NumberColumn
from deapx.data.frames import columns_of

# Copies share their label. If more groups than these have mixed labels, rows repeat by chance.
_MOST_MIXED, _FEW = 0.25, 3
# A group is put down to chance if independent columns would give this share of its repeats.
_EXPECTED_SHARE = 0.2
# So is one that holds this share of the table, since columns are seldom independent.
_LARGE_SHARE, _LARGE_SIZE = 0.05, 10
# With fewer distinct rows than this, a split by groups would leave nothing to learn from.
_LEAST_GROUPS = 5


def copy_groups(table: Any, labels: NDArray[Any]) -> Positions | None:
    """Return a number from 0 up for each row, which copies share; or None if there are no copies.

    Parameters
    ----------
    table
        A DataFrame or a 2-D array. Identifiers, dates and free text tell no rows apart, since
        models leave them out.
    labels
        Each row's class. They serve only to tell copies from chance.
    """
    n_rows, frame = len(labels), pd.DataFrame(table, copy=False).infer_objects()
    groups, columns = np.zeros(n_rows, np.intp), []
    for name, cells in zip(frame.columns.tolist(), columns_of(frame), strict=True):
        if _is_left_out(name if isinstance(name, str) else f"x{name}", cells, frame):
            continue
        places, values = pd.factorize(cells, use_na_sentinel=False)
        groups, distinct = pd.factorize(groups * len(values) + places)
        if len(distinct) == n_rows:
            return None
        columns.append((places, cells.dtype.kind in "biuf"))
    if not columns or groups.max() < _LEAST_GROUPS - 1:
        return None

    sizes, classes, first = np.bincount(groups)[groups], pd.factorize(labels)[0], first_rows(groups)
    by_chance, repeated = _expected(columns, sizes), first[sizes[first] > 1]
    n_mixed = len(np.unique(groups[classes != classes[first][groups]]))
    if n_mixed > max(_MOST_MIXED * len(repeated), _FEW) or by_chance[repeated].mean() > 0.5:
        return None
    return np.asarray(pd.factorize(np.where(by_chance, -1 - np.arange(n_rows), groups))[0])


def first_rows(groups: Positions) -> Positions:
    """Return the first row of each group, to stand for it in a split."""
    return np.unique(groups, return_index=True)[1]


def count_copies(groups: Positions | None) -> int:
    """Return how many rows are copies of an earlier one."""
    return 0 if groups is None else len(groups) - int(groups.max()) - 1


def _is_left_out(name: str, cells: Any, frame: pd.DataFrame) -> bool:
    if cells.dtype.kind == "f" and _has_fractions(cells):
        return False  # the commonest case, in which fitting the column would only cost time
    # What is wrong with a column is for the encoder to say, if the model has one.
    with suppress(TypeError, ValueError), warnings.catch_warnings(action="ignore"):
        if holds_categories(cells):
            return bool(CategoryColumn.fit(name, cells).left_out)
        return bool(NumberColumn.fit(name, cells, table=frame).left_out)
    return False


def _has_fractions(cells: Any) -> bool:
    with np.errstate(invalid="ignore"):  # infinities
        return bool((np.asarray(cells[:50], dtype=float) % 1 > 0).any())


def _expected(columns: list[tuple[Positions, bool]], sizes: Positions) -> Mask:
    """Mark the rows that repeat about as often as their cells' frequencies would make them."""
    n_rows = len(sizes)
    expected = np.full(n_rows, float(n_rows))
    for places, is_numeric in columns:
        # A number that only the group has is a measurement. A category is meant to recur.
        own = sizes if is_numeric else 0
        expected *= (np.bincount(places)[places] - own) / np.maximum(n_rows - own, 1)
    large = sizes > max(_LARGE_SHARE * n_rows, _LARGE_SIZE)
    return np.asarray(large | (expected >= _EXPECTED_SHARE * (sizes - 1)))
