"""Summands that could join a sum, made in families so that NumPy scores them together."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from deap import gp
from scipy.stats import rankdata

from deapx.additive.readable.shapes import SHAPES, SYMMETRIC, Shape
from deapx.additive.readable.variables import Role, Variable
from deapx.arrays import Floats

P = dict(piece=0.5, const=1.2, cond=0.5, sib=0.7, singles=12, pairs=6, col=0.7, colb=0.5, pair=1.0, ridge=2.0, mostpairs=5, rate=0.5, tries=3)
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
    charge
        The fall in loss that its constants must earn.
    sign
        The sign that a monotone constraint requires of its weight, or 0.
    origin
        Its family and the places of its constants, unless it was evolved.
    """

    nodes: list[Any]
    values: Floats
    scale: float
    columns: frozenset[int]
    charge: float
    sign: int = 0
    origin: tuple["Family", Floats] | None = None

    @cached_property
    def neighbours(self) -> list["Family"]:
        """The same shape, with one or two of its constants nudged."""
        if self.origin is None or not len(places := self.origin[1]):
            return []
        family, axes = self.origin[0], np.eye(len(places))
        steps = [nudge * axis for axis in axes for nudge in _NUDGES]
        for first, second in zip(*np.triu_indices(len(places), 1), strict=True):
            steps += [a * axes[first] + b * axes[second] for a, b in product((-0.04, 0.04), repeat=2)]
        return [Family(family.shape, family.variables, (places + steps).clip(0, 1), family.sign)]


class Family:
    """One shape on given variables, with its constants at each row of ``places``."""

    def __init__(
        self, shape: Shape, variables: Sequence[Variable], places: Floats, sign: int
    ) -> None:
        self.shape, self.variables, self.places, self.sign = shape, variables, places, sign
        self.columns = frozenset(variable.column for variable in variables)
        self.n_nodes = 1 + len(shape.tree) + sum(len(each.nodes) - 1 for each in variables)
        self.charge = P["piece"] + P["const"] * len(shape.letters)
        self.charge += P["sib"] * sum(np.log(each.n_siblings) for each in variables)
        with np.errstate(all="ignore"):
            self._constants = shape.constants(variables, places)
            values = shape.values(variables, self._constants)
            values = values - values.mean(axis=1, keepdims=True)
            # A condition is in log-odds already: scaling a rare one up would spare it the ridge.
            is_condition = shape.text.startswith("w if")
            self._scales = np.full(len(values), P["cond"]) if is_condition else _sizes(values)
            is_valid = np.isfinite(self._scales) & (self._scales > 0)
            self.values = np.empty(values.shape, np.float32)
            np.divide(values, self._scales[:, None], out=self.values, casting="same_kind")
        self.values[~is_valid] = 0

    def summand(self, at: int, pset: gp.PrimitiveSet) -> Summand:
        """Return one member."""
        constants = {letter: float(value[at]) for letter, value in self._constants.items()}
        nodes = self.shape.nodes(self.variables, constants, pset)
        values, origin = self.values[at].astype(np.float64), (self, self.places[at])
        return Summand(nodes, values, self._scales[at], self.columns, self.charge, self.sign, origin)


def _sizes(centred: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", centred, centred) / centred.shape[1]))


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
        self.variables, self._functions = variables, {*functions, *"wabcedfkmstr"}
        self._made: dict[tuple[Variable, ...], list[Family]] = {}
        # Three orthogonal polynomials of each variable's ranks notice most shapes.
        ranks = rankdata([each.values for each in variables], axis=1) / len(variables[0].values)
        powers = np.polynomial.legendre.legvander(2 * ranks - 1, 3)
        basis, triangle = np.linalg.qr(powers)
        basis *= np.abs(np.diagonal(triangle, axis1=1, axis2=2))[:, None] > 1e-8
        self._probes = np.ascontiguousarray(basis[:, :, 1:].transpose(0, 2, 1), np.float32)
        self._probes *= np.sqrt(ranks.shape[1])

    def families(
        self, gradient: Floats, hessian: Floats, known: Floats, in_use: Collection[frozenset[int]]
    ) -> list[Family]:
        """Return the families that promise most, and those of the columns ``in_use``.

        ``known`` holds the (summands, rows) values that the model has already.
        """
        merits = self.merits(gradient, hessian, known)
        used = {column for columns in in_use for column in columns}
        is_used = np.array([each.column in used for each in self.variables])
        order = np.argsort(-merits, kind="stable")
        singles = {*order[: P["singles"]].tolist(), *np.flatnonzero(is_used).tolist()}
        chosen = [(self.variables[at],) for at in sorted(singles)]
        first = np.lexsort((-merits, ~is_used))[:40]
        chosen += self._pairs(np.sort(first), gradient, hessian)
        self._made = {each: self._made.get(each) or [*self._make(each)] for each in chosen}
        return [family for each in chosen for family in self._made[each]]

    def merits(self, gradient: Floats, hessian: Floats, known: Floats) -> Floats:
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
        pairs = []
        for at in np.argsort(-merits[firsts, seconds], kind="stable"):
            a, b = self.variables[among[firsts[at]]], self.variables[among[seconds[at]]]
            if a.column != b.column and Role.EFFECT not in (a.role, b.role):
                pairs.append((b, a) if b.direction else (a, b))
            if len(pairs) == P["pairs"]:
                break
        return list(pairs)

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
            if len(signs) < 2 and 0 not in signs and self._functions.issuperset(shape.names):
                yield Family(shape, ordered, shape.grid, sum(signs))
