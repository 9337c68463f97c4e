"""What a sum is fitted to, and the penalised regression that weights its summands."""

from typing import NamedTuple

import numpy as np

from deapx.arrays import Floats
from deapx.tasks import Task

#: The penalty on the weights of standardised summands, and the weight at which it eases off.
_RIDGE, _KNEE = 6.0, 0.5


class Target(NamedTuple):
    """A response, its loss, and how many rows each row counts as."""

    task: Task
    response: Floats
    weights: Floats
    #: Scales every penalty. Labels have 1, and a smoothed response needs less.
    strictness: float = 1.0

    def baseline(self) -> float:
        """Return the constant score with the least loss."""
        return self.task.baseline(self.response, self.weights)

    def loss(self, scores: Floats) -> float:
        """Return the weighted loss."""
        return self.task.loss(self.response, scores, self.weights)

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the weighted gradient and Hessian."""
        gradient, hessian = self.task.derivatives(self.response, scores)
        return gradient * self.weights, hessian * self.weights

    def regress(
        self, values: Floats, start: Floats, tolerance: float = 0.02
    ) -> tuple[Floats, float]:
        """Fit a weight to each row of ``values``, the first of which is the constant's ones.

        Return them and the loss, with the penalty. Newton steps are halved if they overshoot.
        """

        def penalised(weights: Floats) -> float:
            return self.loss(weights @ values) + self.penalty(weights)

        weights, loss = start, penalised(start)
        for _ in range(30):
            gradient, hessian = self.derivatives(weights @ values)
            ridge = self.ridges(weights)
            slope = values @ gradient + ridge * weights
            step = np.linalg.solve((values * hessian) @ values.T + np.diag(ridge), slope)
            if step @ slope < tolerance:
                return weights - step, loss - float(step @ slope) / 2
            while (lower := penalised(weights - step)) > loss and np.abs(step).max() > 1e-6:
                step /= 2
            weights, loss = weights - step, lower
        return weights, loss

    def penalty(self, weights: Floats) -> float:
        """Return the pseudo-Huber penalty: a ridge that eases off, and so spares strong effects."""
        excess = np.hypot(1, weights[1:] / _KNEE) - 1
        return float(_RIDGE * self.strictness * _KNEE**2 * excess.sum())

    def ridges(self, weights: Floats) -> Floats:
        """Return the ridges with the penalty's slope at these weights; the constant has none."""
        return np.append(1e-9, _RIDGE * self.strictness / np.hypot(1, weights[1:] / _KNEE))
