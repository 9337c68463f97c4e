"""The protected functions of `primitive_set`, for single numbers and for arrays alike."""

from typing import Any

import numpy as np


def div(a: Any, b: Any) -> Any:
    """``a / b``, and 1 where ``b`` is exactly 0. A wider cut-off would break on small units."""
    with np.errstate(all="ignore"):
        return np.where(b == 0, 1.0, np.divide(a, b))[()]


def sqrt(a: Any) -> Any:
    """The square root of ``|a|``."""
    return np.sqrt(np.abs(a))


def log(a: Any) -> Any:
    """The natural logarithm of ``|a|``, and 0 where ``a`` is 0."""
    return np.log(np.where(a == 0, 1.0, np.abs(a)))


def exp(a: Any) -> Any:
    """``e ** a``, with ``a`` capped at 700 so that the result is finite."""
    return np.exp(np.minimum(a, 700.0))


def softsign(a: Any) -> Any:
    """``a / (1 + |a|)``: a squash into (-1, 1) that is far cheaper than tanh."""
    with np.errstate(all="ignore"):
        return a / (1.0 + np.abs(a))


def if_positive(condition: Any, a: Any, b: Any) -> Any:
    """``a`` where ``condition`` is above 0, otherwise ``b``."""
    return np.where(condition > 0, a, b)[()]
