"""Choosing summands by penalised likelihood, within a budget of nodes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from deap import gp

from deapx.additive.readable.candidates import Catalogue, Family, Summand
from deapx.additive.readable.evolved import Evolver
from deapx.additive.readable.target import Target
from deapx.arrays import Floats

MOST_TERMS, MOST_PAIRS = 12, 5
#: The nodes of ``+ weight * column``.
LEAST_SUMMAND = 4
#: The fall in loss that a constant must earn, and the least for a column that could be noise.
_CONSTANT_CHARGE, _COLUMN_CHARGE = 1.2, 2.0
_PRICE_FALL = 0.65
#: The squared correlation above which two summands count as copies: any two, and two of a column.
_COPY, _OVERLAP = 0.98, 0.75


class Sum(NamedTuple):
    """Summands with the weights that fit them together."""

    summands: list[Summand]
    #: The constant's row of ones, then each summand's values.
    values: Floats
    weights: Floats
    loss: float

    @property
    def n_nodes(self) -> int:
        """Its size as it prints."""
        return _size(self.summands)


def _size(summands: Sequence[Summand]) -> int:
    return 1 + sum(len(each.nodes) + 1 for each in summands)


class _Move(NamedTuple):
    """Take a summand out, put a family's member in, or both."""

    saving: float
    leaving: Summand | None
    family: Family | None = None
    member: int = 0


class Selection:
    """A local search that adds, drops and exchanges summands.

    It lowers the loss plus charges for columns, pairs and constants, which keep noise out. Nodes
    have a price too, which starts high and falls, so that the budget goes to what earns most.
    Of the columns, only the ``doubtful`` ones are charged for.
    """

    def __init__(
        self,
        target: Target,
        catalogue: Catalogue,
        pset: gp.PrimitiveSet,
        max_nodes: int,
        doubtful: frozenset[int],
    ) -> None:
        self._target, self._catalogue, self._pset = target, catalogue, pset
        self._max_nodes, self._doubtful, self._node_price = max_nodes, doubtful, 0.0
        self._constant_charge = _CONSTANT_CHARGE * target.strictness
        n_columns = len({variable.column for variable in catalogue.variables})
        self._pair_charge = math.log(n_columns) * target.strictness
        # The best of many idle columns looks good by chance, and the second best less so.
        ranks = np.arange(1, len(doubtful) + 1)
        self._column_charges = [0.0, *(_COLUMN_CHARGE + 0.7 * np.log(len(ranks) / ranks)).cumsum()]

    def best(self, evolver: Evolver | None) -> Sum:
        """Return the sum. ``evolver`` offers one more summand at each price."""
        fit = self._fitted([], np.array([self._target.baseline()]))
        price = fit.loss / 60
        while True:
            self._node_price = price if price > 0.1 * self._target.strictness else 0.0
            if evolver is not None:
                state = *self._target.derivatives(fit.weights @ fit.values), fit.values
                if summand := evolver(*state, self._node_price, self._max_nodes - 1):
                    rivals = [self._moved(fit, each, summand) for each in [None, *fit.summands]]
                    fit = min([fit, *rivals], key=self._cost)
            state = *self._target.derivatives(fit.weights @ fit.values), fit.values
            used = {column for each in fit.summands for column in each.columns}
            if families := self._catalogue.families(*state, used):
                fit = self._descend(fit, _Pool(families))
            if not self._node_price:
                return fit
            is_full = _size(fit.summands) + LEAST_SUMMAND > self._max_nodes
            price = 0 if is_full else price * _PRICE_FALL

    def _descend(self, fit: Sum, pool: "_Pool") -> Sum:
        """Make moves until none helps. After each round of them, nudge the constants."""
        for _ in range(40):
            if (better := self._step(fit, pool)) is fit:
                break
            fit = better
            for _ in range(6):
                near = [family for each in fit.summands for family in each.neighbours]
                if not near or (better := self._step(fit, _Pool(near))) is fit:
                    break
                fit = better
        return fit

    def _step(self, fit: Sum, pool: "_Pool") -> Sum:
        """Try the moves that promise most, and keep each that a full refit confirms."""
        cost, misses, joined = self._cost(fit), 0, set[Family]()
        for move in sorted(self._moves(fit, pool), key=lambda move: -move.saving):
            joining = move.family.summand(move.member, self._pset) if move.family else None
            # An earlier move may have taken the one out, or put the other's shape in.
            is_stale = move.leaving not in (None, *fit.summands) or move.family in joined
            if not is_stale:
                rival = self._moved(fit, move.leaving, joining)
                if (lower := self._cost(rival)) < cost - 0.05:
                    fit, cost = rival, lower
                    joined |= {move.family} if move.family else set()
                elif (misses := misses + 1) == 3:
                    break
        return fit

    def _moves(self, fit: Sum, pool: "_Pool") -> list[_Move]:
        """Return the best move for each summand that may leave, by the loss's quadratic model."""
        gradient, hessian = self._target.derivatives(fit.weights @ fit.values)
        weighted = fit.values * hessian
        inverse = np.linalg.inv(weighted @ fit.values.T + np.diag(self._target.ridges(fit.weights)))
        sums, squares = pool.products(np.vstack([weighted, -gradient]), hessian)
        shared, pulls = sums[:, :-1], sums[:, -1:]
        overlaps = shared @ inverse
        variances = squares - (overlaps * shared).sum(axis=1)
        # Column 0 is for adding. Column j is for taking summand j out first.
        freed = 1 / inverse.diagonal()
        freed[0] = 0
        pulls = pulls + overlaps * (fit.weights * freed)
        variances = (
            np.maximum(variances, 0)[:, None] + overlaps**2 * freed + 3 * self._target.strictness
        )
        gains = np.where(pool.signs[:, None] * pulls < 0, -np.inf, pulls**2 / (2 * variances))
        # A near copy of a summand may only replace it: two halves would dodge the penalty, and
        # two that cancel would each tell the reader something false.
        means = weighted.sum(axis=1) / hessian.sum()
        covariances = shared - np.outer(shared[:, 0], means)
        own = (weighted * fit.values).sum(axis=1) - means**2 * hessian.sum()
        spreads = np.outer(squares - shared[:, 0] ** 2 / hessian.sum(), own)
        columns = [frozenset[int](), *(each.columns for each in fit.summands)]
        limits = [[_OVERLAP if term & other else _COPY for other in columns] for term in pool.terms]
        is_copy = covariances**2 > np.array(limits)[pool.term_of] * spreads
        is_copy[:, 0] = False
        gains[is_copy.sum(axis=1, keepdims=True) > is_copy] = -np.inf
        losses, now = fit.weights**2 * freed / 2, self._charges(fit.summands)

        charges = self._constant_charge * pool.complexities + self._node_price * pool.priced
        moves = []
        for at, leaving in enumerate([None, *fit.summands]):
            others = [each for each in fit.summands if each is not leaving]
            terms = {each.columns for each in others}
            room = self._max_nodes - _size(others)
            base = now - losses[at] - self._charges(others)
            by_term = np.array([self._term_charges(terms | {term}) for term in pool.terms])
            savings = gains[:, at] - charges + base
            savings += self._term_charges(terms) - by_term[pool.term_of]
            savings[pool.n_nodes > room] = -np.inf
            moves.append(_Move(base, leaving))
            moves.append(_Move(savings.max(), leaving, *pool.member(int(savings.argmax()))))
        return [move for move in moves if move.saving > 0.1]

    def _moved(self, fit: Sum, leaving: Summand | None, joining: Summand | None) -> Sum:
        summands, weights = [*fit.summands], fit.weights.tolist()
        weight = 0.0
        if leaving is not None:
            weight = weights.pop(summands.index(leaving) + 1)
            summands.remove(leaving)
        if joining is not None:
            # The new summand starts as the nearest thing to the one that it replaces.
            overlap = 0 if leaving is None else leaving.values @ joining.values
            weights.append(weight * overlap / (joining.values @ joining.values + 1e-9))
            summands.append(joining)
        if self._charges(summands) == math.inf:
            return fit
        return self._fitted(summands, np.array(weights))

    def _fitted(self, summands: list[Summand], start: Floats) -> Sum:
        """Fit the weights, and drop any summand whose weight breaks a monotone constraint."""
        values = np.array([np.ones(len(self._target.response)), *(s.values for s in summands)])
        fit = Sum(summands, values, *self._target.regress(values, start))
        for summand, weight in zip(summands, fit.weights[1:], strict=True):
            if summand.sign * weight < 0:
                return self._moved(fit, summand, None)
        return fit

    def _cost(self, fit: Sum) -> float:
        return fit.loss + self._charges(fit.summands)

    def _charges(self, summands: Sequence[Summand]) -> float:
        """The charges for summands; infinite if they break a limit."""
        if (n_nodes := _size(summands)) > self._max_nodes:
            return math.inf
        own = self._constant_charge * sum(each.complexity for each in summands)
        own += self._node_price * (n_nodes + sum(each.surcharge for each in summands))
        return own + self._term_charges({each.columns for each in summands})

    def _term_charges(self, terms: set[frozenset[int]]) -> float:
        n_pairs = sum(map(len, terms)) - len(terms)
        if len(terms) > MOST_TERMS or n_pairs > MOST_PAIRS:
            return math.inf
        used = frozenset[int]().union(*terms)
        columns: float = self._column_charges[len(used & self._doubtful)]
        return columns + self._pair_charge * n_pairs


class _Pool:
    """The members of some families, side by side."""

    def __init__(self, families: Sequence[Family]) -> None:
        self._families = families
        counts = [len(family.values) for family in families]
        self._starts = np.cumsum([0, *counts])
        self.terms = list(dict.fromkeys(family.columns for family in families))
        facts = [(f.complexity, f.n_nodes, f.sign, self.terms.index(f.columns)) for f in families]
        self.complexities, self.n_nodes, self.signs, term_of = np.repeat(facts, counts, axis=0).T
        self.priced = self.n_nodes + np.repeat([f.surcharge for f in families], counts)
        self.term_of = term_of.astype(np.intp)

    def products(self, rows: Floats, hessian: Floats) -> tuple[Floats, Floats]:
        """Return each member's products with ``rows``, and that of its square with ``hessian``."""
        columns, weights = np.ascontiguousarray(rows.T, np.float32), hessian.astype(np.float32)
        # A family at a time stays in the cache, which one array of all the members would not.
        parts = [(f.values @ columns, np.square(f.values) @ weights) for f in self._families]
        sums, squares = map(np.concatenate, zip(*parts, strict=True))
        return sums, squares

    def member(self, at: int) -> tuple[Family, int]:
        family = int(self._starts.searchsorted(at, "right")) - 1
        return self._families[family], at - int(self._starts[family])
