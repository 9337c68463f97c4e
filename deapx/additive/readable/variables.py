"""The features as a reader sees them: quantities, conditions, and the effects of categories."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import NDArray
from scipy.stats import rankdata

from deapx.arrays import Floats, Ints
from deapx.data import CategoryColumn, TableEncoder, fit_scaling
from deapx.data.redundancy import first_copies
from deapx.formulas.conditions import CONDITIONS
from deapx.gp.leaves import FARTHEST
from deapx.trees import constant

_CUTS = 101


class Role(Enum):
    """What may be done with a feature."""

    #: A measurement, which may be cut, bent and combined with another.
    QUANTITY = auto()
    #: A category, a gap, or a number of two values. It only ever follows an "if".
    CONDITION = auto()
    #: The effect of one of many categories. It is only weighted.
    EFFECT = auto()


@dataclass(frozen=True, eq=False)
class Variable:
    """One feature, in the user's units."""

    role: Role
    #: The position of the table's column that it comes from.
    column: int
    nodes: list[Any]
    values: Floats
    center: float = 0.0
    spread: float = 1.0
    #: 1 or -1 if scores may only rise or only fall with it.
    direction: int = 0
    #: How many features its column has.
    n_siblings: int = 1

    @property
    def scaled(self) -> Floats:
        """Its values, centred and of unit spread."""
        return (self.values - self.center) / self.spread

    @cached_property
    def cuts(self) -> Floats:
        """Round numbers near evenly spaced quantiles."""
        shares = np.linspace(0.02, 0.98, _CUTS)
        lower, cuts, upper = np.quantile(
            self.values, [shares - 0.02, shares, shares + 0.02], method="nearest"
        )
        # A value that many rows share is kept, since rounding could put them on the wrong side.
        widths = np.where((lower < cuts) & (cuts < upper), upper - lower, self.spread / 100)
        return round_to(cuts, np.minimum(widths, self.spread))

    @cached_property
    def probes(self) -> NDArray[np.float32]:
        """Three orthogonal polynomials of its ranks, as (3, rows). They notice most shapes."""
        count = len(self.values)
        powers = np.vander(2 * rankdata(self.values) / count - 1, 4, increasing=True)
        basis, triangle = np.linalg.qr(np.pad(powers, [(0, 2), (0, 0)]))  # it needs four rows
        basis *= np.sqrt(count) * (np.abs(triangle.diagonal()) > 1e-8)  # few values, fewer powers
        return np.ascontiguousarray(basis[:count, 1:].T, np.float32)

    def cut(self, places: Floats) -> Floats:
        """Return the cuts at places from 0 to 1."""
        return np.asarray(self.cuts[np.rint(places * (_CUTS - 1)).astype(np.intp)])


def round_to(values: Floats, widths: Any) -> Floats:
    """Round each value to a multiple of the greatest power of ten within its width."""
    places = np.floor(np.log10(widths))
    step = 10 ** np.abs(places)  # exact, as 0.1 is not
    with np.errstate(all="ignore"):
        fine, coarse = np.rint(values * step) / step, np.rint(values / step) * step
    return np.asarray(np.where(places < 0, fine, coarse))


def variables_of(
    X: Floats, encoder: TableEncoder, pset: gp.PrimitiveSet, monotone: Ints
) -> list[Variable]:
    """Return the variables of unscaled features, less constant ones and copies."""
    variables, firsts = [], first_copies(X)
    for at, (role, column, n_siblings) in enumerate(_roles(encoder)):
        if firsts[at] != at:
            continue
        nodes, values = [pset.mapping[pset.arguments[at]]], X[:, at]
        center, spread = 0.0, 1.0
        if role is Role.QUANTITY and np.isin(values, ends := (values.min(), values.max())).all():
            width = ends[1] / 2 - ends[0] / 2
            cut = round_to(ends[0], width)
            cut = cut if ends[0] <= cut < ends[1] else round_to(ends[0] + width, width)
            nodes = [pset.mapping[CONDITIONS[">"][0]], *nodes, constant(float(cut))]
            role, values = Role.CONDITION, (values > cut).astype(np.float64)
        elif role is Role.QUANTITY:
            center, spread = fit_scaling(values, "standard")
            values = values.clip(center - FARTHEST * spread, center + FARTHEST * spread)
        direction = int(monotone[at])
        variables.append(
            Variable(role, column, nodes, values, center, spread, direction, n_siblings)
        )
    return variables


def _roles(encoder: TableEncoder) -> Iterator[tuple[Role, int, int]]:
    """Yield each feature's role, its column, and how many features that has."""
    for position, column in enumerate(encoder.columns):
        count = len(column.feature_names)
        if isinstance(column, CategoryColumn):
            roles = [Role.CONDITION] * len(column.categories) + [Role.EFFECT] * len(column.effects)
        else:
            roles = [Role.QUANTITY, Role.CONDITION][:count]
        yield from ((role, position, count) for role in roles)
