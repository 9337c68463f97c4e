"""The fitness of a sum of terms, each of which gets its least-squares weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from deapx.arrays import Floats, Ints, Positions
from deapx.regression.language import Language
from deapx.regression.safety import Ranges, wildness
from deapx.trees import Tree, encoding
from deapx.trees.evaluation import joined_encodings
from deapx.trees.tuning import Tuner, words_of

#: A fit that leaves less than this share of the target's variance is exact.
EXACT = 1e-22
#: Tidying often saves a few nodes, as when the intercept is 0.
_SPARE_NODES = 4
#: A wave can fit noise in many ways, so it must earn more than its one node.
_SURCHARGES = {("sin", 1): 3.0, ("cos", 1): 3.0, ("exp", 1): 1.0}
_FIRST_STEPS, _FURTHER_STEPS, _PROMISING = 2, 8, 0.15


@dataclass(frozen=True)
class Rows:
    """Features, a target and perhaps weights. A search needs their mean to be 1, as `take` sets."""

    X: Floats
    y: Floats
    weights: Floats | None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Positions | slice) -> Self:
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        return type(self)(np.asfortranarray(self.X[rows]), self.y[rows], weights)

    @property
    def count(self) -> float:
        """How many rows of equal weight these are worth."""
        return len(self) if self.weights is None else effective_count(self.weights)

    @property
    def mean(self) -> float:
        """The weighted mean of the target."""
        return float(np.average(self.y, weights=self.weights))

    @property
    def variance(self) -> float:
        """The weighted variance of the target."""
        return float(np.average(np.square(self.y - self.mean), weights=self.weights))


def effective_count(weights: Floats) -> float:
    """Return Kish's effective number of rows."""
    return float(weights.sum() ** 2 / (weights @ weights))


def log_error(unexplained: Any, n_constants: Any, n_rows: float) -> Any:
    """Return the logarithm of the error to expect on new rows.

    On many rows this is Akaike's correction. It is infinite with a constant for every second row.
    """
    freedom = np.maximum(1 - 2 * n_constants / (n_rows + 1), 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.log(np.maximum(unexplained, EXACT) / freedom)
    return np.where(error < np.inf, error, np.inf)


def surcharges(symbols: Ints) -> Floats:
    """Return how many further nodes a tree pays for each of its nodes, given their symbols."""
    charges = np.zeros(symbols.max() + 1)
    for symbol in np.unique(symbols).tolist():
        charges[symbol] = _SURCHARGES.get(encoding.SYMBOLS[symbol], 0.0)
    return charges[symbols]


class SumFitness:
    """Maps a tree to ``(cost, error)``, where ``cost = error + node_cost * nodes``.

    ``error`` is a `log_error`, and ``nodes`` counts the weights and the intercept too. Given a
    ``box`` of inputs, a tree that may blow up in it has its `wildness` added to its error.
    """

    def __init__(
        self,
        language: Language,
        rows: Rows,
        node_cost: float,
        ranges: Ranges,
        box: Floats | None = None,
    ) -> None:
        self._language, self._node_cost, self._ranges, self._box = language, node_cost, ranges, box
        self._mean, self._spread = rows.mean, rows.variance**0.5 or 1.0
        self._count = rows.count
        self._y = (rows.y - self._mean) / self._spread
        self._tuner = Tuner(language.search_pset, rows.X, self._y, rows.weights, linear="terms")

    def __call__(self, tree: Tree) -> tuple[float, float]:
        return self.batch([tree])[0]

    def batch(self, trees: Sequence[Tree]) -> list[tuple[float, float]]:
        """Return the fitness of each tree."""
        costs, errors = self._costs(trees, 0)
        language = self._language
        if language.veto is not None or language.max_nesting is not None:
            barred = [not language.allows(tree) for tree in trees]
            costs[barred] = errors[barred] = np.inf
        return list(zip(costs.tolist(), errors.tolist(), strict=True))

    def improve(self, trees: list[Tree], steps: int = _FIRST_STEPS) -> None:
        """Tune every tree a little, and the most promising ones further."""
        order = self._costs(trees, steps)[0].argsort(kind="stable")
        best = order[: int(_PROMISING * len(trees)) + 1].tolist()
        self._tuner.tune([trees[at] for at in best], _FURTHER_STEPS, tolerance=1e-4)

    def terms(self, tree: Tree, steps: int = 0) -> tuple[float, list[tuple[float, list[Any]]]]:
        """Tune a tree, and return its intercept and weighted terms in the target's units."""
        fit = self._tuner.tune([tree], steps)
        heads = np.flatnonzero(~np.isnan(fit.weights)).tolist()
        terms = [
            (self._spread * fit.weights[at].item(), tree[tree.searchSubtree(at)]) for at in heads
        ]
        return self._mean + self._spread * fit.intercepts.item(), terms

    def _costs(self, trees: Sequence[Tree], steps: int) -> tuple[Floats, Floats]:
        fits = self._tuner.tune(trees, steps, tolerance=1e-3)
        sizes, encoded = np.fromiter(map(len, trees), np.int64), joined_encodings(trees)
        starts, is_term = sizes.cumsum() - sizes, ~np.isnan(fits.weights)
        symbols = words_of(encoded)[:, 0]
        is_constant = symbols == encoding.FLOAT
        n_terms, n_constants = (np.add.reduceat(each, starts) for each in (is_term, is_constant))
        unexplained = fits.deviances / len(self._y)
        errors = log_error(unexplained, 1 + n_terms + n_constants, self._count)
        if self._box is not None and not steps:
            low, high = self._ranges.of_nodes(encoded, self._box).T
            swings = np.where(is_term, np.square((high - low) * fits.weights), 0)
            charges = wildness(np.add.reduceat(swings, starts), self._y, unexplained)
            errors += np.where(unexplained > EXACT, charges, 0)
        nodes = sizes + 2 * n_terms + 2
        # An exact fit may need none of its weights, as in a + b + c.
        least_nodes = np.where(unexplained > EXACT, nodes - _SPARE_NODES, sizes)
        errors[least_nodes > self._language.max_nodes] = np.inf
        paid_for = nodes + np.add.reduceat(surcharges(symbols), starts)
        return errors + self._node_cost * paid_for, errors
