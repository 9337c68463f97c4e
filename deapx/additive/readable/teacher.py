"""A Gaussian process, whose smooth fit stands in for the noisy labels of a small table.

It uses Laplace's approximation, as in Rasmussen and Williams, Gaussian Processes for Machine
Learning, section 3.4.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import rankdata

from deapx.additive.readable.target import Target
from deapx.additive.readable.variables import Role, Variable
from deapx.arrays import Floats

_VARIANCES, _CONSTANT_VARIANCE = (1.5, 4, 12, 36), 4


def smooth_scores(variables: Sequence[Variable], target: Target) -> tuple[Floats, float]:
    """Return the scores under the prior with most evidence, and minus the log of that evidence."""
    fits = []
    for kernel in _kernels(np.array([*map(_standardised, variables)])):
        scores, least = np.zeros(len(kernel)), np.inf
        for variance in _VARIANCES:
            fits.append(_mode(variance * kernel + _CONSTANT_VARIANCE, target, scores))
            if fits[-1][1] > least:
                break
            scores, least = fits[-1]
    return min(fits, key=lambda fit: fit[1])


def _standardised(variable: Variable) -> Floats:
    """Halfway between a quantity's values and its ranks, so that a long tail does not rule."""
    if variable.role is Role.CONDITION:
        return np.asarray(3 * (variable.values - variable.values.mean()))
    clipped = variable.scaled.clip(-4, 4)
    forms = np.array([clipped, rankdata(variable.values)])
    forms -= forms.mean(axis=1, keepdims=True)
    return np.asarray((forms / forms.std(axis=1, keepdims=True)).mean(axis=0))


def _kernels(columns: Floats) -> Iterator[Floats]:
    """Mixtures of straight lines, curves in one column, and curves in all of them."""
    lines = columns.T @ columns / len(columns)
    singles = columns.astype(np.float32)
    curves = sum(np.exp(np.square(each[:, None] - each) / -2) for each in singles) / len(columns)
    joint = np.exp(lines - lines.diagonal() / 2 - lines.diagonal()[:, None] / 2)
    yield lines
    yield (lines + 2 * curves) / 3
    yield (lines + 2 * curves + 2 * joint) / 3
    yield (curves + 3 * joint**2) / 2


def _mode(kernel: Floats, target: Target, scores: Floats) -> tuple[Floats, float]:
    for _ in range(8):
        gradient, hessian = target.derivatives(scores)
        roots, working = np.sqrt(hessian), hessian * scores - gradient
        factor = cho_factor(np.eye(len(roots)) + roots[:, None] * kernel * roots)
        duals = working - roots * cho_solve(factor, roots * (kernel @ working))
        scores, before = kernel @ duals, scores
        if hessian @ (scores - before) ** 2 < 2:
            break
    occam = duals @ scores / 2 + np.log(factor[0].diagonal()).sum()
    return scores, target.loss(scores) + float(occam)
