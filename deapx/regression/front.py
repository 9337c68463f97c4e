"""From a table to its front of formulas: the search, the tidying, the checks and the choice."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from deapx.arrays import Floats
from deapx.formulas import feature_counts
from deapx.formulas.terms import summands
from deapx.regression.algebra import Algebra, literal
from deapx.regression.columns import MOST_COLUMNS, unit_scaling, useful_columns
from deapx.regression.constants import ROUNDING, Polisher
from deapx.regression.fitness import Rows, SumFitness, effective_count, log_error, surcharges
from deapx.regression.language import Language
from deapx.regression.runs import Budget
from deapx.regression.safety import Ranges, allowed_range, box_of, widened, wildness
from deapx.regression.search import Search, node_cost
from deapx.regression.views import weighted_sum
from deapx.trees import Tree, evaluate_trees
from deapx.trees.tree import encoding_of
from deapx.trees.tuning import words_of

#: A formula has too few constants to learn anything from more rows than this.
MOST_ROWS = 20_000
#: A fit as close and as short as this is the law, but for rounded measurements, and may have a
#: true pole.
_LAWFUL, _LAW_NODES = 1e-10, 30
_SIGN_ROWS, _LEAST_ROWS = 500, 3
#: A search among many terms gains up to this many times their cost from noise alone.
_CHANCE = 2
#: A fit that leaves more than this share of the variance is no law with noisy measurements.
_MOST_NOISE = 0.05


class Member(NamedTuple):
    """A finished formula."""

    tree: Tree
    #: The share of the target's variance that it leaves on the training rows.
    unexplained: float
    #: Its `log_error`, with any charge for being wild.
    error: float
    #: The formula with the least is chosen.
    cost: float


def fit_front(language: Language, table: Rows, seed: int, budget: Budget) -> list[Member]:
    """Return the formulas that beat all shorter ones, in rising size."""
    box = box_of(table.X)
    rows = table.take(np.random.default_rng(seed).permutation(len(table))[:MOST_ROWS])
    scaling, size = unit_scaling(rows.X), np.abs(rows.y / len(rows)).sum() or 1.0
    center, spread = scaling.T
    scaled = Rows((rows.X - center) / spread, rows.y / size, rows.weights)
    if not np.ptp(rows.y) or not np.ptp(rows.X, axis=0).any() or len(rows) < _LEAST_ROWS:
        value = table.mean if np.ptp(table.y) else table.y[0].item()
        return [Member(Tree([literal(value)]), float(np.ptp(table.y) > 0), 0.0, 0.0)]
    if not 1e-140 < np.ptp(table.y) < 1e140:
        raise ValueError(
            f"y spans {np.ptp(table.y):.3g}, and its squared errors would not fit a float. "
            "Give it in other units."
        )
    columns = useful_columns(scaled, seed).tolist()
    scaled_box = np.ascontiguousarray((box - center[:, None]) / spread[:, None])
    units = np.where(center == 0, spread, 0.0)[columns].tolist()
    search = Search(language, scaled, columns, units, scaled_box, budget)
    trees = search.run()

    # The extreme rows show a rare category, or a column's rare change of sign.
    used = rows.X[:, columns]
    telling = np.r_[: min(_SIGN_ROWS, len(rows)), used.argmin(axis=0), used.argmax(axis=0)]
    algebra = Algebra(language.formula_pset, rows.X[telling])
    fitness = SumFitness(language, scaled, 0.0, Ranges(language.search_pset))

    def in_own_units() -> Iterator[Tree]:
        yield Tree([literal(rows.mean)])
        for tree in trees:
            intercept, terms = fitness.terms(tree, 10)
            total = language.call("add", weighted_sum(language, terms), intercept)
            with suppress(ArithmeticError):
                yield algebra.tidied(language.call("mul", size, total), scaling.tolist())

    judge = _Judge(language, rows, box, algebra)
    return _front(judge.for_relative_noise(list(judge.members(list(in_own_units())))))


class _Judge:
    """Polishes formulas, and holds them to the limits."""

    def __init__(self, language: Language, rows: Rows, box: Floats, algebra: Algebra) -> None:
        self._language, self._rows, self._box = language, rows, box
        self._polisher = Polisher(language.formula_pset, rows, algebra)
        self._ranges = Ranges(language.formula_pset)
        # The best of many idle columns fits by chance, so each must earn more (extended BIC).
        self._column_cost = 2 * np.log1p(max(rows.X.shape[1] - MOST_COLUMNS, 0)) / rows.count

    def members(self, trees: list[Tree]) -> Iterator[Member]:
        """Yield the polished form of each tree that beats the shorter ones."""
        least = np.inf
        for tree in sorted(trees, key=len):
            if not self._errors(tree)[1] < least:
                continue
            try:
                polished = self._polisher.polished(tree)
            except ArithmeticError:
                continue
            if member := self._member(polished):
                least = min(least, member.error)
                yield member

    def for_relative_noise(self, members: list[Member]) -> list[Member]:
        """Give the least cost to a shorter formula, if noise in proportion to y explains the rest.

        Such noise leaves the squared error to the few largest rows, which spare terms can fit by
        chance. The errors of log y then judge better, and Box and Cox's likelihood tells when.
        """
        rows, chosen = self._rows, min(members, key=lambda member: member.cost)
        is_noisy_law = _LAWFUL <= chosen.unexplained < _MOST_NOISE
        if rows.weights is not None or not is_noisy_law or rows.y.min() <= 0:
            return members
        values = evaluate_trees(
            [each.tree for each in members], self._language.formula_pset, rows.X
        )
        relative = np.square(np.log(values / rows.y)).mean(axis=1)
        shares = relative * np.exp(2 * np.log(rows.y).mean()) / rows.variance
        costs = np.array([m.cost - np.log(max(m.unexplained, ROUNDING)) for m in members])
        costs = np.nan_to_num(costs + np.log(shares), nan=np.inf)
        rival, cost = members[costs.argmin()], costs.min().item()
        # The squared error rests on about this many rows. A gain beyond chance on them is real.
        count = effective_count(np.square(rows.y / rows.y.max()))
        by_chance = _CHANCE * node_cost(count) * (len(chosen.tree) - len(rival.tree))
        if cost < chosen.cost and 0 < rival.error - chosen.error < by_chance:
            return [each._replace(cost=cost) if each is rival else each for each in members]
        return members

    def _errors(self, tree: Tree) -> tuple[float, float]:
        unexplained = self._polisher.deviance(tree) / self._polisher.total
        # Exact fits tie, whatever their rounding has cost them.
        error = log_error(max(unexplained, 30 * ROUNDING), _n_constants(tree), self._rows.count)
        return unexplained, float(error)

    def _member(self, tree: Tree) -> Member | None:
        """Return a tree's entry, unless it breaks a limit or may blow up in the training range."""
        (unexplained, error), y = self._errors(tree), self._rows.y
        # A plain number is always allowed, so that there is a model.
        if len(tree) > _n_constants(tree) and not (
            len(tree) <= self._language.max_nodes and self._language.allows(tree) and error < np.inf
        ):
            return None
        doubt = _unexplained_in_bulk(self._rows, unexplained, _n_constants(tree))
        if doubt > _LAWFUL or len(tree) > min(_LAW_NODES, len(y)):
            if not self._ranges.stays_within(tree, self._box, *allowed_range(y, doubt)):
                return None
            ranges = self._ranges.of_nodes(encoding_of(tree), widened(self._box, len(y)))
            swings = np.square(np.diff(ranges[[term.start for term in summands(tree)]])).sum()
            error += float(wildness(swings, y, unexplained))
        paid_for = len(tree) + surcharges(words_of(encoding_of(tree))[:, 0]).sum().item()
        cost = error + node_cost(self._rows.count) * paid_for
        cost += self._column_cost * len(feature_counts(tree, self._language.formula_pset))
        return Member(tree, unexplained, error, cost)


def _n_constants(tree: Tree) -> int:
    return sum(not node.arity and not isinstance(node.value, str) for node in tree)


def _unexplained_in_bulk(rows: Rows, unexplained: float, n_constants: int) -> float:
    """Return a fit's error as a share of the variance of y without its most extreme rows.

    Each constant can fit one row. A spike through a few outliers is thus no sign of a law.
    """
    distances = np.sort(np.abs(rows.y - np.median(rows.y)))
    bulk = np.square(distances[: len(rows) - n_constants]).sum()
    share = bulk / np.square(distances).sum()
    return float(max(unexplained, ROUNDING) / share) if share else np.inf


def _front(members: list[Member]) -> list[Member]:
    """Return the member of least cost, and the others that fit better than all shorter ones."""
    chosen, front = min(members, key=lambda member: member.cost), list[Member]()
    for member in sorted(members, key=lambda member: (len(member.tree), member.unexplained)):
        # A shorter formula that fits better was passed over for being wild, so it is not offered.
        is_rival = len(member.tree) == len(chosen.tree) or (
            len(member.tree) < len(chosen.tree) and member.unexplained <= chosen.unexplained
        )
        is_gain = not front or member.unexplained < front[-1].unexplained
        if member is chosen or (is_gain and not is_rival):
            front.append(member)
    return front
