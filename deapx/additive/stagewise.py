"""Short Newton steps, each along whichever of some candidate terms gains most by then."""

import numpy as np

from deapx.arrays import Floats, Mask
from deapx.jit import summing_kernel

_RIDGE = 1.0


@summing_kernel
def take_steps(
    values: Floats, gradient: Floats, hessian: Floats, signs: Mask, count: int, rate: float
) -> tuple[float, Floats, Floats]:
    """Return an offset, a weight for each term, and the change that they make to each row's score.

    Parameters
    ----------
    values
        The (terms, rows) values, which are squashed in place. A term that is not finite on every
        row gets no weight.
    gradient, hessian
        The derivatives of the loss. The gradient is updated in place, by the Hessian.
    signs
        For each term, whether a step may be negative, and whether it may be positive.
    count, rate
        The number of steps, and the share of a Newton step that each takes.
    """
    n_terms, n_rows = values.shape
    total_gradient, total_hessian = gradient.sum(), hessian.sum()
    means, hessian_sums, weights = np.empty(n_terms), np.empty(n_terms), np.zeros(n_terms)
    for term in range(n_terms):
        first_moment = second_moment = 0.0
        for row in range(n_rows):
            values[term, row] = value = values[term, row] / (1 + abs(values[term, row]))
            first_moment += value * hessian[row]
            second_moment += value * value * hessian[row]
        means[term] = first_moment / total_hessian
        hessian_sums[term] = second_moment - first_moment * means[term] + _RIDGE

    offset = -rate * total_gradient / (total_hessian + _RIDGE)
    changes = np.full(n_rows, offset)
    for _ in range(count):
        most, chosen, weight = 0.0, -1, 0.0
        for term in range(n_terms):
            gradient_sum = -means[term] * total_gradient
            for row in range(n_rows):
                gradient_sum += values[term, row] * gradient[row]
            step = -gradient_sum / hessian_sums[term]
            if -step * gradient_sum > most and signs[term, int(step > 0)]:
                most, chosen, weight = -step * gradient_sum, term, rate * step
        if chosen < 0:
            break
        weights[chosen] += weight
        offset -= weight * means[chosen]
        for row in range(n_rows):
            change = weight * (values[chosen, row] - means[chosen])
            changes[row] += change
            gradient[row] += change * hessian[row]
    return offset, weights, changes
