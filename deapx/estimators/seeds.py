"""What ``random_state`` may be, and the seed that it gives."""

import secrets
from numbers import Integral
from typing import Any

import numpy as np

from deapx.checks import check_count

RandomState = int | np.random.RandomState | np.random.Generator | None


def seed_parameters(estimator: Any) -> list[str]:
    """Return the name of every ``random_state`` in an estimator, nested ones included."""
    return sorted(
        key
        for key, value in estimator.get_params().items()
        if key.split("__")[-1] == "random_state" and value != "deprecated"
    )


def draw_seed(random_state: RandomState) -> int:
    """Return an integer itself, a draw from a NumPy generator, or a fresh seed for None."""
    if random_state is None:
        return secrets.randbits(64)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, 0)
    raise ValueError(
        "random_state must be a whole number, a NumPy RandomState or Generator, or None, "
        f"not {random_state!r}."
    )
