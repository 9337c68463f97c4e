"""Deciding whether the target of ``deapx fit`` is classes or a quantity, and reading it so."""

import argparse
from typing import Any

import pandas as pd

from deapx.cli.decisions import choose_positive
from deapx.cli.labels import class_labels
from deapx.data.reading.column_types import MOST_NUMERIC_CODES
from deapx.data.units import Units
from deapx.tasks import CLASSIFICATION, REGRESSION, Task, encode_labels
from deapx.wording import counted, listing

#: Up to this many codes are classes unasked. A formula for so coarse a quantity would gain little.
_SURELY_CLASSES = 3


def read_target(
    y: pd.Series, labels: pd.Series, arguments: argparse.Namespace
) -> tuple[Task, pd.Series, dict[str, Any]]:
    """Return the task, the target less its gaps, and JSON data that describes it.

    ``y`` is the target as any column is read. In ``labels``, cells such as ``01`` and ``5%`` are
    still as written, and classes that the source declares are categorical.
    """
    if _is_quantity(y.dropna(), labels.dropna(), arguments):
        return REGRESSION, *_quantity(y.dropna())
    return CLASSIFICATION, *_classes(labels, arguments)


def _is_quantity(y: pd.Series, labels: pd.Series, arguments: argparse.Namespace) -> bool:
    class_flags = {
        f"--model {arguments.model}": arguments.model != "formula",
        "--above": arguments.above is not None,
        "--positive": arguments.positive is not None,
        "--threshold": arguments.threshold is not None,
        "--merge-labels": arguments.merge_labels,
        "--keep-labels": arguments.keep_labels,
    }
    flag = next((flag for flag, is_given in class_flags.items() if is_given), None)
    if flag and arguments.task == REGRESSION.name:
        raise ValueError(f"{flag} is for classes. Leave it out, or leave out --task regression.")
    if flag or arguments.task:
        return bool(arguments.task == REGRESSION.name)
    count, is_text = labels.nunique(), labels.dtype.kind == "O"
    if y.dtype.kind not in "iuf" or labels.dtype == "category" or count <= 2:
        return False
    if is_text and labels.str.match("0[0-9]").any():  # 01 is a code
        return False
    if not is_text and (y % 1 != 0).any():
        return True
    if count <= _SURELY_CLASSES:
        return False
    if 2 * count > len(y) or not (count <= MOST_NUMERIC_CODES or _pass_for_classes(y)):
        return True
    values = labels[y.sort_values().index].unique() if is_text else sorted(map(int, y.unique()))
    raise ValueError(
        f"the target, {y.name!r}, has only {count} different numbers ({listing(values)}), so it "
        "could be a quantity or classes. Add --task regression to predict a number, or "
        "--task classification to predict a class."
    )


def _pass_for_classes(y: pd.Series) -> bool:
    try:
        encode_labels(y.to_numpy())
    except ValueError:
        return False
    return True


def _quantity(y: pd.Series) -> tuple[pd.Series, dict[str, Any]]:
    numbers = pd.to_numeric(y.astype(object) if y.dtype.kind == "O" else y, errors="coerce")
    numbers = numbers.astype(float)
    if len(unusable := y[~(numbers.abs() < float("inf"))]):
        raise ValueError(
            f"the target, {y.name!r}, holds {str(unusable.iloc[0])[:60]!r}, and regression needs "
            "finite numbers. Correct it, list it in --missing, or set --target to another column."
        )
    if numbers.nunique() < 2:
        raise ValueError(f"the target, {y.name!r}, never varies. Set --target to another column.")
    units = Units.of(numbers.to_numpy(), "")  # rounded, so that the model file gives no row away
    return numbers, {"range": units and [units.low, units.high]}


def _classes(labels: pd.Series, arguments: argparse.Namespace) -> tuple[pd.Series, dict[str, Any]]:
    if unlabelled := int(labels.isna().sum()):
        if not arguments.drop_unlabelled:
            raise ValueError(
                f"the target, {labels.name!r}, has missing labels in {counted(unlabelled, 'row')}. "
                "Label them, or leave them out with --drop-unlabelled."
            )
        labels = labels.dropna().convert_dtypes()
    is_meant = arguments.task or arguments.keep_labels or labels.nunique() == 2
    if is_meant and labels.dtype.kind in "iuf" and arguments.above is None:
        # Classifiers refuse fractions, so a few of them become text.
        is_text = (labels % 1 > 0).any() and labels.nunique() <= MOST_NUMERIC_CODES
        labels = (labels.astype(str) if is_text else labels).astype("category")
    y = class_labels(labels, arguments)
    counts = [(str(label), n) for label, n in y.value_counts(sort=False).items()]
    return y, {"classes": counts, "positive": choose_positive(y, arguments)}
