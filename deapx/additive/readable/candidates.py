"""Summands that could join a sum, made in families so that NumPy scores them together."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from deap import gp
from scipy.stats import chi2, false_discovery_control

from deapx.additive.readable.shapes import SHAPES, SYMMETRIC, Shape
from deapx.additive.readable.variables import Role, Variable
from deapx.arrays import Floats, Mask

#: How many variables, beside those in use, and how many pairs get their shapes tried at a time.
_SINGLES, _PAIRS = 12, 10
#: How many variables pairs are looked for among.
_PAIRED = 40
#: The false discovery rate at which a column counts as going with the response.
_DISCOVERY_RATE = 0.02
#: The correlation above which two columns measure the same thing.
_TWIN = 0.9995
#: A pair that turns in both its columns fits a little of everything, and later summands must then
#: cancel it. It is priced as this many more nodes, so that plainer shapes get their turn first.
_SURCHARGE = 8
_NUDGES = np.array([-0.12, -0.05, -0.02, 0.02, 0.05, 0.12])


@dataclass(frozen=True, eq=False)
class Summand:
    """One weighted part of a term.

    Attributes
    ----------
    nodes
        Its tree, with `WEIGHT` for the weight.
    values
        Its values on the search's rows, centred and divided by ``scale``.
    columns
        The table's columns that it uses. The summands with the same columns make a term.
    complexity
        How freely it could be fitted to noise, counted in constants.
    sign
        The sign that a monotone constraint requires of its weight, or 0.
    origin
        Its family and the places of its constants, unless it was evolved.
    """

    nodes: list[Any]
    values: Floats
    scale: float
    columns: frozenset[int]
    complexity: float
    sign: int = 0
    origin: tuple["Family", Floats] | None = None

    @property
    def surcharge(self) -> int:
        """The nodes that it pays for beside its own."""
        return self.origin[0].surcharge if self.origin else 0

    @cached_property
    def neighbours(self) -> list["Family"]:
        """The same shape, with one or two of its constants nudged."""
        if self.origin is None or not len(places := self.origin[1]):
            return []
        family, axes = self.origin[0], np.eye(len(places))
        steps = [nudge * axis for axis in axes for nudge in _NUDGES]
        for first, second in zip(*np.triu_indices(len(places), 1), strict=True):
            steps += [
                a * axes[first] + b * axes[second] for a, b in product((-0.04, 0.04), repeat=2)
            ]
        return [Family(family.shape, family.variables, (places + steps).clip(0, 1), family.sign)]


class Family:
    """One shape on given variables, with its constants at each row of ``places``."""

    def __init__(
        self, shape: Shape, variables: Sequence[Variable], places: Floats, sign: int
    ) -> None:
        self.shape, self.variables, self.places, self.sign = shape, variables, places, sign
        self.columns = frozenset(variable.column for variable in variables)
        self.n_nodes = 1 + len(shape.tree) + sum(len(each.nodes) - 1 for each in variables)
        choices = sum(np.log(each.n_siblings) for each in variables)
        self.complexity = 0.35 + len(shape.letters) + 0.5 * choices
        self.surcharge = _SURCHARGE * (shape.slopes == (0, 0))
        with np.errstate(all="ignore"):
            self._constants = shape.constants(variables, places)
            values = shape.values(variables, self._constants)
            values = values - values.mean(axis=1, keepdims=True)
            self._scales = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
            if shape.text.startswith("w if"):
                # Scaling a rare condition all the way up would spare its weight the penalty.
                self._scales = np.sqrt(self._scales / 2)
            is_valid = np.isfinite(self._scales) & (self._scales > 0)
            self.values = np.empty(values.shape, np.float32)
            np.divide(values, self._scales[:, None], out=self.values, casting="same_kind")
        self.values[~is_valid] = 0

    def summand(self, at: int, pset: gp.PrimitiveSet) -> Summand:
        """Return one member."""
        constants = {letter: float(value[at]) for letter, value in self._constants.items()}
        nodes = self.shape.nodes(self.variables, constants, pset)
        values, origin = self.values[at].astype(np.float64), (self, self.places[at])
        return Summand(
            nodes, values, self._scales[at], self.columns, self.complexity, self.sign, origin
        )


class Catalogue:
    """Finds the variables and pairs that a model fits worst, and makes their families.

    Parameters
    ----------
    variables
        What shapes are applied to.
    functions
        The names of the primitives that shapes may use.
    """

    def __init__(self, variables: Sequence[Variable], functions: Collection[str]) -> None:
        self.variables, self._functions = variables, set(functions)
        self._made: dict[tuple[Variable, ...], list[Family]] = {}
        self._probes = np.array([each.probes for each in variables])

    def families(
        self, gradient: Floats, hessian: Floats, known: Floats, used: Collection[int]
    ) -> list[Family]:
        """Return the families that promise most, and those of the columns ``used``.

        ``known`` holds the (summands, rows) values that the model has already.
        """
        merits = self._merits(gradient, hessian, known)
        is_used = np.array([each.column in used for each in self.variables])
        order = np.argsort(-merits, kind="stable")
        first = np.lexsort((-merits, ~is_used))[:_PAIRED].tolist()
        twins = self._twins(first, is_used)
        singles = {*order[:_SINGLES].tolist(), *np.flatnonzero(is_used).tolist()} - twins
        chosen: list[tuple[Variable, ...]] = [(self.variables[at],) for at in sorted(singles)]
        chosen += self._pairs(sorted({*first} - twins), gradient, hessian)
        self._made = {each: self._made.get(each) or [*self._make(each)] for each in chosen}
        return [family for each in chosen for family in self._made[each]]

    def doubtful_columns(
        self, gradient: Floats, hessian: Floats, admitted: Collection[int]
    ) -> frozenset[int]:
        """Return the columns that could be noise, given the derivatives of a constant model.

        The others are ``admitted``, or go with the response or with such a column by more than
        chance would.
        """
        count, n_rows = len(self.variables), len(gradient)
        merits = self._merits(gradient, hessian, np.ones((1, n_rows)))
        trends = self._probes[:, 0]
        slopes = (trends @ gradient) ** 2 / (trends**2 @ hessian + 1)
        freedom = np.maximum(self._probes.any(axis=2).sum(axis=1), 1)
        chances = np.minimum(chi2.sf(merits, freedom), chi2.sf(slopes, 1))
        is_telling = false_discovery_control(chances) < _DISCOVERY_RATE
        columns = np.array([each.column for each in self.variables])
        is_telling |= np.isin(columns, [*admitted])
        if is_telling.any():
            links = ((trends @ trends[is_telling].T) ** 2).max(axis=1)
            is_telling |= links / n_rows > max(chi2.isf(0.01 / count**2, 1), 0.04 * n_rows)
        return frozenset(np.setdiff1d(columns, columns[is_telling]).tolist())

    def _twins(self, among: list[int], is_used: Mask) -> set[int]:
        """Return the quantities that repeat another in other units, as a charge does its minutes.

        Of each such set, one that is in use stays; or else one that is constrained; or the first.
        """
        among = [at for at in among if self.variables[at].role is Role.QUANTITY]
        among.sort(key=lambda at: (not is_used[at], not self.variables[at].direction, at))
        trends = self._probes[among, 0]
        # Ranks come first, since one outlier can make any two columns' values correlate.
        alike = np.argwhere(np.triu(np.abs(trends @ trends.T) > _TWIN * trends.shape[1], 1))
        return {
            b
            for a, b in np.array(among, np.intp)[alike].tolist()
            if abs(np.corrcoef(self.variables[a].scaled, self.variables[b].scaled)[0, 1]) > _TWIN
        }

    def _merits(self, gradient: Floats, hessian: Floats, known: Floats) -> Floats:
        """Return about twice the fall in loss that a curve in each variable would bring."""
        probes, weighted = self._probes.reshape(-1, len(gradient)), known * hessian
        shared = probes @ weighted.T.astype(np.float32)
        inverse = np.linalg.inv(weighted @ known.T + 1e-3 * np.eye(len(known)))
        variances = probes**2 @ hessian.astype(np.float32) - ((shared @ inverse) * shared).sum(1)
        gains = (probes @ gradient.astype(np.float32)) ** 2 / (np.maximum(variances, 0) + 1)
        return np.asarray(gains.reshape(-1, 3).sum(axis=1))

    def _pairs(self, among: Any, gradient: Floats, hessian: Floats) -> list[tuple[Variable, ...]]:
        probes = self._probes[among, :2].reshape(-1, len(gradient))
        squares = probes**2
        gains = ((probes * gradient.astype(np.float32)) @ probes.T) ** 2
        gains /= (squares * hessian.astype(np.float32)) @ squares.T + 1
        merits = gains.reshape(len(among), 2, len(among), 2).sum(axis=(1, 3))
        firsts, seconds = np.triu_indices(len(among), 1)
        pairs: list[tuple[Variable, ...]] = []
        for at in np.argsort(-merits[firsts, seconds], kind="stable"):
            a, b = self.variables[among[firsts[at]]], self.variables[among[seconds[at]]]
            if a.column != b.column and Role.EFFECT not in (a.role, b.role):
                pairs.append((b, a) if b.direction else (a, b))
            if len(pairs) == _PAIRS:
                break
        return pairs

    def _make(self, variables: tuple[Variable, ...]) -> Iterator[Family]:
        roles = tuple(each.role for each in variables)
        offers = [(shape, variables) for shape in SHAPES.get(roles, ())]
        if len(roles) == 2 and Role.QUANTITY in roles:
            offers += [(shape, variables[::-1]) for shape in SHAPES.get(roles[::-1], ())]
        if roles == (Role.QUANTITY, Role.QUANTITY):
            offers += [(shape, variables) for shape in SYMMETRIC]
        for shape, ordered in offers:
            pairs = zip(shape.slopes, ordered, strict=True)
            signs = {slope * each.direction for slope, each in pairs if each.direction}
            if len(signs) < 2 and 0 not in signs and self._functions.issuperset(shape.functions):
                yield Family(shape, ordered, shape.grid, sum(signs))
