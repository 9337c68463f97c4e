"""The positive class, and the flags that speak of it: ``--threshold`` and ``--monotone``."""

import argparse
from collections.abc import Sequence
from typing import Any

import pandas as pd

from deapx.data.names import find_column, match_name
from deapx.wording import listing

_DIRECTIONS = {"up": 1, "down": -1, "1": 1, "+1": 1, "-1": -1}


def choose_positive(y: pd.Series, arguments: argparse.Namespace) -> int | None:
    """Return the place of the positive class among two: the named one, or else the rarer."""
    counts = y.value_counts(sort=False)
    labels = list(map(str, counts.index))
    if len(labels) > 2:
        for flag in "positive", "threshold", "monotone":
            if getattr(arguments, flag) is not None:
                raise ValueError(f"--{flag} is for two classes, and {y.name!r} has {len(labels)}.")
        return None
    if arguments.positive is None:
        return int(counts.iloc[1] <= counts.iloc[0])
    if (label := match_name(labels, arguments.positive)) is None:
        raise ValueError(
            f"--positive {arguments.positive!r} is no class of {y.name!r}. "
            f"The classes are {listing(map(repr, labels))}."
        )
    return labels.index(label)


def decision_params(
    arguments: argparse.Namespace, columns: Sequence[str], positive: int | None
) -> dict[str, Any]:
    """Return the flags as an estimator's parameters, which speak of the second class."""
    params: dict[str, Any] = {}
    if (threshold := arguments.threshold) is not None:
        if not 0 < threshold < 1:
            raise ValueError(
                f"--threshold is a probability between 0 and 1 (0.1 is 10%), not {threshold:g}."
            )
        params["threshold"] = for_other_class(threshold) if positive == 0 else threshold
    for setting in arguments.monotone or ():
        name, _, word = setting.rpartition("=")
        if not name or (direction := _DIRECTIONS.get(word.strip().lower())) is None:
            raise ValueError(f"--monotone takes COLUMN=up or COLUMN=down, not {setting!r}.")
        name = find_column(columns, name, "--monotone")
        direction = -direction if positive == 0 else direction
        if params.setdefault("monotone", {}).setdefault(name, direction) != direction:
            raise ValueError(f"--monotone has {name!r} going both up and down. Keep one.")
    return params


def for_other_class(threshold: float) -> float:
    """Return the same threshold on the other class's probability, free of rounding error."""
    return round(1 - threshold, 15)
