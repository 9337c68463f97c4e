"""Turning the target column of ``deapx fit`` into classes, as its flags say."""

import argparse
from typing import Any

import pandas as pd

from deapx.data.names import loose
from deapx.tasks import UnclearTargetError, declare_classes, encode_labels

_CUT = (
    "To learn whether it is above some number, add --above NUMBER. To predict the number itself, "
    "leave out the options for classes, such as --model."
)


def class_labels(y: pd.Series, arguments: argparse.Namespace) -> pd.Series:
    """Return the checked labels, declared as classes so that no estimator doubts them afresh."""
    if arguments.above is not None:
        y = _cut(y, arguments.above)
    if arguments.merge_labels:
        y = _commonest_spellings(y)
    is_declared = arguments.keep_labels or isinstance(y.dtype, pd.CategoricalDtype)
    try:
        labels, targets = encode_labels(declare_classes(y) if is_declared else y.to_numpy())
    except ValueError as error:
        raise ValueError(
            f"cannot learn the column {y.name!r} (y): {_with_flags(error, y)} "
            "Or set --target to another column."
        ) from None
    return pd.Series(declare_classes(labels[targets]), index=y.index, name=y.name)


def _with_flags(error: ValueError, y: pd.Series) -> str:
    if not isinstance(error, UnclearTargetError):
        return f"{error} {_CUT}" if y.dtype.kind in "if" and y.nunique() > 1 else str(error)
    advice = "To join them, add --merge-labels." if error.can_merge else _CUT
    return f"{error.cause} {advice} If each is a class of its own, add --keep-labels."


def _cut(y: pd.Series, limit: float) -> pd.Series:
    numbers = pd.to_numeric(y, errors="coerce")
    if numbers.isna().any():
        raise ValueError(f"--above is for a target that holds numbers, and {y.name!r} does not.")
    if (numbers > limit).nunique() == 1:
        raise ValueError(
            f"every row is on one side of --above {limit:.15g}: {y.name!r} runs from "
            f"{numbers.min():.15g} to {numbers.max():.15g}."
        )
    return (numbers > limit).map({False: f"<={limit:.15g}", True: f">{limit:.15g}"})


def _commonest_spellings(y: pd.Series) -> pd.Series:
    commonest: dict[str, Any] = {}
    counts = y.value_counts()
    return y.map({label: commonest.setdefault(loose(str(label)), label) for label in counts.index})
