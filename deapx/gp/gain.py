"""The fitness of a term in a sum: how much adding it would lower the logistic loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp
from scipy.special import expit

from deapx.arrays import Floats
from deapx.jit import summing_kernel
from deapx.trees import TreeEvaluator


@summing_kernel
def _gains(
    values: Floats, slopes: Floats, curvatures: Floats, known: Floats, ridge: float
) -> Floats:
    gains, squashed = np.empty(values.shape[0]), np.empty(values.shape[1])
    for term in range(gains.size):
        pull = stiffness = 0.0
        for row in range(squashed.size):
            squashed[row] = value = values[term, row] / (1.0 + abs(values[term, row]))
            pull += value * slopes[row]
            stiffness += value * value * curvatures[row]
        for direction in range(known.shape[0]):
            overlap = 0.0
            for row in range(squashed.size):
                overlap += squashed[row] * known[direction, row]
            stiffness -= overlap * overlap
        gains[term] = pull * pull / (2 * (max(stiffness, 0.0) + ridge))
    return gains


def derivatives(targets: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """Return the logistic loss's downhill slope and its curvature at each row."""
    probabilities = expit(log_odds)
    return targets - probabilities, np.maximum(probabilities * (1 - probabilities), 1e-6)


def logistic_loss(targets: Floats, log_odds: Floats) -> float:
    """Return the summed loss. Targets may be probabilities."""
    return float((np.logaddexp(0, log_odds) - targets * log_odds).sum())


class GainFitness:
    """Maps a tree to the Newton gain of adding ``weight * softsign(tree)`` to a model.

    The fitness is ``(gain - node_cost * nodes) / (nodes + 4) ** thrift``; 4 more nodes join a
    term to the sum.

    Parameters
    ----------
    pset, X
        The primitive set and the training rows.
    slopes, curvatures
        The model's `derivatives` on those rows.
    refitted
        The (terms, rows) values whose weights would be fitted again, the constant included.
        What a tree shares with them is no gain.
    n_rows, rng
        About this many rows are used, the badly fitted more often, with weights that undo that.
    ridge
        The penalty on the new weight.
    """

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        X: Floats,
        slopes: Floats,
        curvatures: Floats,
        refitted: Floats,
        *,
        n_rows: float,
        rng: np.random.Generator,
        ridge: float,
    ) -> None:
        rows, weights = _sample(slopes, curvatures, n_rows, rng)
        slopes, self._curvatures = slopes[rows] * weights, curvatures[rows] * weights
        roots = np.sqrt(self._curvatures)
        basis = np.linalg.qr((refitted[:, rows] * roots).T)[0].T
        self._known = np.ascontiguousarray(basis * roots)
        self._slopes = slopes - (basis @ (slopes / roots)) @ self._known
        self._ridge = float(ridge)
        self.evaluator = TreeEvaluator(pset, np.asfortranarray(X[rows]))
        #: Twice the gain that a term of pure noise would expect.
        self.noise = float(self._slopes @ self._slopes / self._curvatures.sum())
        self.node_cost = self.thrift = 0.0
        #: A larger tree gets the worst fitness, whichever operator made it.
        self.max_size = np.inf

    def __call__(self, tree: gp.PrimitiveTree) -> tuple[float]:
        return self.batch([tree])[0]

    def batch(self, trees: Sequence[gp.PrimitiveTree]) -> list[tuple[float]]:
        """Return the fitness of each tree."""
        sizes = np.fromiter(map(len, trees), np.float64)
        net = self.gains(self.evaluator.values(trees)) - self.node_cost * sizes
        net[sizes > self.max_size] = -np.inf
        return list(zip((net / (sizes + 4) ** self.thrift).tolist()))

    def gains(self, values: Floats) -> Floats:
        """Return the gain of each row of unsquashed (terms, rows) values."""
        return _gains(values, self._slopes, self._curvatures, self._known, self._ridge)


def _sample(slopes: Floats, curvatures: Floats, count: float, rng: np.random.Generator) -> Any:
    if count >= len(slopes):
        return np.arange(len(slopes)), 1.0
    chances = np.sqrt(slopes * slopes + 0.1 * curvatures)
    for _ in range(3):  # capping a chance at 1 frees some of the count for the other rows
        chances = np.minimum(chances * count / chances.sum(), 1)
    rows = np.flatnonzero(rng.random(len(slopes)) < chances)
    return rows, 1 / chances[rows]
