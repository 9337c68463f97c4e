"""The fitness of a term in a sum: how much adding it would lower the loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp

from deapx.additive.monotone import Constraints
from deapx.additive.sums import JOINT_NODES
from deapx.arrays import Floats
from deapx.jit import summing_kernel
from deapx.trees import TreeEvaluator


@summing_kernel
def _signed_gains(
    values: Floats, gradient: Floats, hessian: Floats, known: Floats, ridge: float
) -> Floats:
    gains, squashed = np.empty(values.shape[0]), np.empty(values.shape[1])
    for term in range(gains.size):
        gradient_sum = hessian_sum = 0.0
        for row in range(squashed.size):
            squashed[row] = value = values[term, row] / (1.0 + abs(values[term, row]))
            gradient_sum += value * gradient[row]
            hessian_sum += value * value * hessian[row]
        for direction in range(known.shape[0]):
            overlap = 0.0
            for row in range(squashed.size):
                overlap += squashed[row] * known[direction, row]
            hessian_sum -= overlap * overlap
        gains[term] = -gradient_sum * abs(gradient_sum) / (2 * (max(hessian_sum, 0.0) + ridge))
    return gains


class GainFitness:
    """Maps a tree to the Newton gain of adding ``weight * softsign(tree)`` to a model.

    The fitness is ``(gain - node_cost * nodes) / (nodes + 4) ** thrift``; 4 more nodes join a
    term to the sum.

    Parameters
    ----------
    pset, X
        The primitive set and the training rows.
    gradient, hessian
        The derivatives of the model's loss on those rows. A row with zeros is left out.
    refitted
        The (terms, rows) values whose weights would be fitted again, the constant included.
        What a tree shares with them is no gain.
    n_rows, rng
        About this many rows are used, the badly fitted more often, with weights that undo that.
    ridge
        The penalty on the new weight.

    Attributes
    ----------
    evaluator, gradient, hessian
        For the rows that are used. The gradient is what a step along ``refitted`` would leave.
    """

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        X: Floats,
        gradient: Floats,
        hessian: Floats,
        refitted: Floats,
        *,
        n_rows: float,
        rng: np.random.Generator,
        ridge: float,
    ) -> None:
        rows, weights = _sample(gradient, hessian, n_rows, rng)
        gradient, self.hessian = gradient[rows] * weights, hessian[rows] * weights
        roots = np.sqrt(self.hessian)
        basis = np.linalg.qr((refitted[:, rows] * roots).T)[0].T
        self._known = np.ascontiguousarray(basis * roots)
        self.gradient = gradient - (basis @ (gradient / roots)) @ self._known
        self._ridge = float(ridge)
        self.evaluator = TreeEvaluator(pset, np.asfortranarray(X[rows]))
        #: Twice the gain that a term of pure noise would expect.
        self.noise = float(self.gradient @ self.gradient / self.hessian.sum())
        self.node_cost = self.thrift = 0.0
        #: A larger tree gets the worst fitness, whichever operator made it.
        self.max_size = np.inf
        #: A tree whose best weight would break these gains nothing.
        self.constraints: Constraints | None = None

    def __call__(self, tree: gp.PrimitiveTree) -> tuple[float]:
        return self.batch([tree])[0]

    def batch(self, trees: Sequence[gp.PrimitiveTree]) -> list[tuple[float]]:
        """Return the fitness of each tree."""
        sizes = np.fromiter(map(len, trees), np.float64)
        gains = self.signed_gains(self.evaluator.values(trees))
        if self.constraints is not None:
            gains *= list(map(self.constraints.allows, trees, gains.tolist()))
        net = np.abs(gains) - self.node_cost * sizes
        net[sizes > self.max_size] = -np.inf
        return list(zip((net / (sizes + JOINT_NODES) ** self.thrift).tolist()))

    def gains(self, values: Floats) -> Floats:
        """Return the gain of each row of unsquashed (terms, rows) values."""
        return np.abs(self.signed_gains(values))

    def signed_gains(self, values: Floats) -> Floats:
        """Return `gains`, each with the sign of the weight that would bring it."""
        return _signed_gains(values, self.gradient, self.hessian, self._known, self._ridge)


def _sample(gradient: Floats, hessian: Floats, count: float, rng: np.random.Generator) -> Any:
    if count >= np.count_nonzero(hessian):
        return np.flatnonzero(hessian), 1.0
    chances = np.sqrt(gradient * gradient + 0.1 * hessian)
    for _ in range(3):  # capping a chance at 1 frees some of the count for the other rows
        chances = np.minimum(chances * count / chances.sum(), 1)
    rows = np.flatnonzero(rng.random(len(gradient)) < chances)
    return rows, 1 / chances[rows]
