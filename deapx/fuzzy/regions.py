"""Grids and regions as users name them, turned into blocks of rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deapx.checks import check_choice, check_count
from deapx.data import UnitScaling
from deapx.data.names import find_column
from deapx.fuzzy.layouts import Block

Region = Mapping[str, Any]

_G1_G2 = (
    {"bounds": {0: (0.4, 0.7), 1: (0.4, 0.7)}, "terms": 7},
    {"bounds": {0: (0.7, 0.8), 1: (0.3, 0.7)}, "terms": 2},
)
#: The paper's three models, each a 5 x 5 grid with these regions.
PAPER_MODELS: dict[str, tuple[Region, ...]] = {
    "25": (),
    "78T": _G1_G2,
    "78R": tuple({**region, "right_angled": True} for region in _G1_G2),
}
_EXAMPLE = "{'bounds': {'age': (30, 50), 'bmi': (25, 40)}, 'terms': 3}"


def expand_grid(grid: Any, regions: Any, n_features: int) -> tuple[Any, list[Region]]:
    """Return ``grid`` and ``regions`` with any model of the paper spelt out."""
    if not isinstance(regions, list | tuple):
        raise ValueError(f"regions must be a list of regions such as {_EXAMPLE}, not {regions!r}.")
    if isinstance(grid, str):
        check_choice("grid, if not a number of terms,", grid, ["pooled", *PAPER_MODELS])
        if grid in PAPER_MODELS:
            if n_features != 2:
                raise ValueError(
                    f"grid={grid!r} is for 2 features, but X has {n_features}. Use grid='pooled'."
                )
            return 5, [*PAPER_MODELS[grid], *regions]
    return grid.tolist() if isinstance(grid, np.ndarray) else grid, list(regions)


def full_grid(terms: Any, n_features: int) -> Block:
    """Return the grid over all features, with one count of terms for all or one for each."""
    counts = _term_counts("grid", terms, n_features)
    return Block({column: (0.0, 1.0, count) for column, count in enumerate(counts)})


def region_in_unit_box(region: Any, names: Sequence[str], scaling: UnitScaling) -> Region:
    """Check a region in the user's names and units, and return it by position and in [0, 1]."""
    if not isinstance(region, Mapping) or not isinstance(region.get("bounds"), Mapping):
        raise ValueError(f"Each of regions must be like {_EXAMPLE}, not {region!r}.")
    for key in region:
        check_choice("Each key of a region", key, ("bounds", "terms", "right_angled"))
    bounds = {}
    for feature, ends in region["bounds"].items():
        column = names.index(find_column(names, feature, "A region's feature"))
        pair = np.asarray(ends)
        if pair.shape != (2,) or pair.dtype.kind not in "iuf" or not np.isfinite(pair).all():
            raise ValueError(f"A region's {feature!r} must be a pair (low, high), not {ends!r}.")
        low, high = scaling.to_unit(column, pair).tolist()
        if not max(low, 0) < min(high, 1):
            raise ValueError(
                f"A region's {feature!r} runs from {pair[0]} to {pair[1]}, which covers none of "
                "the training range. Give (low, high) in the column's own units."
            )
        bounds[column] = (low, high)
    if not bounds:
        raise ValueError(f"A region's bounds must name a feature, as in {_EXAMPLE}.")
    return {**region, "bounds": bounds}


def region_block(region: Region) -> Block:
    """Return the block for a result of `region_in_unit_box`."""
    bounds = region["bounds"]
    counts = _term_counts("A region's terms", region.get("terms", 3), len(bounds))
    axes = {c: (low, high, n) for (c, (low, high)), n in zip(bounds.items(), counts, strict=True)}
    return Block(axes, bool(region.get("right_angled", False)))


def _term_counts(name: str, terms: Any, n_axes: int) -> list[int]:
    counts = list(terms) if isinstance(terms, list | tuple) else [terms] * n_axes
    if len(counts) != n_axes:
        raise ValueError(f"{name} has {len(counts)} counts for {n_axes} features: give one each.")
    return [check_count(name, count, 2) for count in counts]
