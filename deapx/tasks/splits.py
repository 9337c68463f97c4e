"""Splitting rows so that each stratum, such as a class, keeps its share.

``groups``, from `copy_groups`, keeps copies on one side.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Positions
from deapx.checks import check_rate
from deapx.data.copies import first_rows


def stratified_folds(
    strata: NDArray[Any], n_folds: int, rng: np.random.Generator, groups: Positions | None = None
) -> Positions:
    """Deal the rows of each class in turn to the folds, in random order. Any class size will do."""
    if groups is not None:
        return stratified_folds(strata[first_rows(groups)], n_folds, rng)[groups]
    order = np.lexsort((rng.random(len(strata)), strata))
    folds = np.empty(len(order), np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def validation_split(
    strata: Positions, fraction: float, rng: np.random.Generator, groups: Positions | None = None
) -> tuple[Positions, Positions]:
    """Return the rows to train on and those to validate on, stratified.

    Unlike scikit-learn's splitters it accepts a class of one row, which it keeps for training.
    """
    if check_rate("validation_fraction", fraction) == 1:
        raise ValueError("validation_fraction=1 leaves no rows to train on. Try 0.2.")
    if groups is not None:
        strata = strata[first_rows(groups)]
    held_out = np.zeros(len(strata), dtype=bool)
    for stratum in range(strata.max() + 1):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        held_out[rows[: min(round(fraction * len(rows)), max(len(rows) - 1, 0))]] = True
    if not held_out.any():
        raise ValueError(
            f"validation_fraction={fraction} of {len(strata)} rows leaves none to validate on. "
            "Raise it, or do without validation."
        )
    held_out = held_out if groups is None else held_out[groups]
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
