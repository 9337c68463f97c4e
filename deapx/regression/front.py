"""From a table to its front of formulas: the search, the tidying, the checks and the choice."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from deapx.arrays import Floats
from deapx.regression.algebra import Algebra, literal
from deapx.regression.columns import unit_scaling, useful_columns
from deapx.regression.constants import ROUNDING, Polisher
from deapx.regression.fitness import UNSAFE_COST, Rows, SumFitness, log_error
from deapx.regression.language import Language
from deapx.regression.runs import Budget
from deapx.regression.safety import Ranges, allowed_range, box_of, widened
from deapx.regression.search import Search, node_cost
from deapx.regression.views import weighted_sum
from deapx.trees import Tree

#: A formula has too few constants to learn anything from more rows than this.
MOST_ROWS = 20_000
#: A fit as close as this is the law but for rounded measurements, and may have a true pole.
_LAWFUL = 1e-10
_SIGN_ROWS = 500


class Member(NamedTuple):
    """A finished formula."""

    tree: Tree
    #: The share of the target's variance that it leaves on the training rows.
    unexplained: float
    #: The formula with the least is chosen.
    cost: float


def fit_front(language: Language, table: Rows, seed: int, budget: Budget) -> list[Member]:
    """Return the formulas that beat all shorter ones, in rising size."""
    box = box_of(table.X)
    rows = table.take(np.random.default_rng(seed).permutation(len(table))[:MOST_ROWS])
    scaling, size = unit_scaling(rows.X), np.abs(rows.y / len(rows)).sum() or 1.0
    center, spread = scaling.T
    scaled = Rows((rows.X - center) / spread, rows.y / size, rows.weights)
    if not np.ptp(rows.y) or not np.ptp(box, axis=1).any():
        return [Member(Tree([literal(table.mean)]), 1.0, 0.0)]
    columns = useful_columns(scaled, seed).tolist()
    scaled_box = np.ascontiguousarray((box - center[:, None]) / spread[:, None])
    units = np.where(center == 0, spread, 0.0)[columns].tolist()
    search = Search(language, scaled, columns, units, scaled_box, budget)
    trees = search.run()

    algebra = Algebra(language.formula_pset, rows.X[:_SIGN_ROWS])
    fitness = SumFitness(language, scaled, 0.0, Ranges(language.search_pset), None)

    def in_own_units() -> Iterator[Tree]:
        yield Tree([literal(rows.mean)])
        for tree in trees:
            intercept, terms = fitness.terms(tree, 10)
            total = language.call("add", weighted_sum(language, terms), intercept)
            with suppress(ArithmeticError):
                yield algebra.tidied(language.call("mul", size, total), scaling.tolist())

    judge = _Judge(language, rows, box, Polisher(language.formula_pset, rows, algebra))
    return judge.front(list(in_own_units()))


class _Judge:
    def __init__(self, language: Language, rows: Rows, box: Floats, polisher: Polisher) -> None:
        self._language, self._rows, self._box, self._polisher = language, rows, box, polisher
        self._ranges = Ranges(language.formula_pset)

    def front(self, trees: list[Tree]) -> list[Member]:
        """Polish each tree that beats the shorter ones, and keep those that still do."""
        members, least = [], np.inf
        for tree in sorted(trees, key=len):
            if not self._error(tree)[1] < least:
                continue
            with suppress(ArithmeticError):
                if member := self._member(self._polisher.polished(tree)):
                    members.append(member)
                    least = min(least, member.cost - node_cost(len(self._rows)) * len(member.tree))
        front: list[Member] = []
        for member in sorted(members, key=lambda member: (len(member.tree), member.cost)):
            is_new = not front or len(member.tree) > len(front[-1].tree)
            if is_new and (
                not front
                or member.unexplained < front[-1].unexplained
                or member.cost < min(m.cost for m in front)
            ):
                front.append(member)
        return front

    def _error(self, tree: Tree) -> tuple[float, float]:
        unexplained = self._polisher.deviance(tree) / self._polisher.total
        n_constants = sum(not node.arity and not isinstance(node.value, str) for node in tree)
        # Rounding may use up a little of what an exact fit has to spare.
        error = log_error(max(unexplained, 30 * ROUNDING), n_constants, len(self._rows))
        return unexplained, float(error)

    def _member(self, tree: Tree) -> Member | None:
        """Return a tree's entry, unless it breaks a limit or may blow up in the training range."""
        language, (unexplained, error) = self._language, self._error(tree)
        if len(tree) > 1 and (len(tree) > language.max_nodes or not language.allows(tree)):
            return None
        if unexplained > _LAWFUL and len(tree) > 1:
            low, high = map(float, allowed_range(self._rows.y, unexplained))
            if not self._ranges.stays_within(tree, widened(self._box), low, high):
                if not self._ranges.stays_within(tree, self._box, low, high):
                    return None
                error += UNSAFE_COST
        return Member(tree, unexplained, error + node_cost(len(self._rows)) * len(tree))
