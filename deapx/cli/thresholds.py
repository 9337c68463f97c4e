"""What a threshold on the positive class's probability catches and misses."""

import math
from typing import Any

import numpy as np

from deapx.arrays import Floats, Mask
from deapx.cli.decisions import for_other_class


def threshold_of(model: Any) -> float | None:
    """Return a fitted model's threshold on the probability of its second class, if it has one."""
    return getattr(model, "threshold_", None)


def threshold_counts(
    model: Any, positive: int, is_positive: Mask, is_called: Mask, chances: Floats, share: float
) -> dict[str, Any]:
    """Count test rows under a fitted model's own rule, and under thresholds that it could be given.

    Those are the class's ``share`` of the training rows, which weighs both classes' errors alike,
    one half, and one between them. The result is JSON data.
    """
    own, is_settable = threshold_of(model) or 0.5, "threshold" in model.get_params()
    own = own if positive else for_other_class(own)
    rules = {own: is_called}
    for threshold in (0.5, share, (share / 2) ** 0.5) if is_settable else ():
        if not any(math.isclose(threshold, other, rel_tol=0.15) for other in rules):
            rounded = float(f"{threshold:.2g}")
            rules[rounded] = chances > rounded
    return {
        "positives": int(is_positive.sum()),
        "others": int((~is_positive).sum()),
        "in_use": own,
        "is_settable": is_settable,
        "rules": [
            [threshold, *(int(np.sum(called & side)) for side in (is_positive, ~is_positive))]
            for threshold, called in sorted(rules.items(), reverse=True)
        ],
    }
