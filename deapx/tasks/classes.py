"""A target's classes: reading them, and scoring them one by one."""

from collections import Counter
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from deapx.arrays import Positions
from deapx.data.names import loose
from deapx.wording import listing

# Past this many classes, a target whose values mostly stand alone is taken for a mistake.
_FEW_CLASSES = 20
# Past this many, numbers are classes only if they run in order: 0 or 1, 2, 3 and so on.
_FEW_NUMBERS, _MOST_NUMBERED = 10, 100


class UnclearTargetError(ValueError):
    """Labels that may or may not be meant as classes.

    Attributes
    ----------
    cause : str
        The message without its advice, for callers that have options of their own.
    can_merge : bool
        Whether labels are spelt alike. Otherwise they look like a quantity.
    """

    cause: str
    can_merge: bool


def declare_classes(y: ArrayLike) -> pd.Categorical:
    """Return labels as a pandas Categorical, which says that each value is meant as a class.

    Pass checked labels or their positions on in this form, so that no subset is doubted afresh.
    """
    return pd.Categorical(np.asarray(y))


def encode_labels(y: ArrayLike) -> tuple[NDArray[Any], Positions]:
    """Return the classes in rising order, and each row's position among them.

    Unless ``y`` is categorical, labels that are spelt alike or look like a quantity raise an
    `UnclearTargetError`.
    """
    labels = column_or_1d(y, warn=True)
    # NumPy turns a NaN in a list of strings into the text "nan".
    missing = pd.isna(np.asarray(y, dtype=object) if isinstance(y, list | tuple) else labels)
    if missing.any():
        raise ValueError(
            f"y has missing labels (NaN or None), the first in row {missing.argmax()} (counting "
            "from 0). Drop those rows or label them."
        )
    try:
        classes = np.sort(pd.unique(labels)).astype(labels.dtype)
    except TypeError:
        raise ValueError(
            "y has labels that cannot be ordered. Use only numbers or only strings."
        ) from None
    values = classes.tolist()
    fraction = next((x for x in values if isinstance(x, Real) and x % 1 != 0), None)
    if fraction is not None:
        raise ValueError(
            f"Unknown label type: y is continuous, with values such as {fraction!r}, but a "
            "classifier needs classes. Cut it into classes, as in y > limit."
        )
    if len(classes) < 2:
        found = f"only one class, {values[0]!r}" if values else "no labels"
        raise ValueError(f"y has {found}. Give rows of at least two classes.")
    if len(classes) > max(_FEW_CLASSES, len(labels) / 2):
        raise ValueError(
            f"y has {len(classes):,} different values in {len(labels):,} rows, so it is "
            "continuous or an identifier. Pass class labels, or cut it into classes."
        )
    targets = classes.searchsorted(labels)
    if not _is_declared(y):
        _refuse_unclear(values, np.bincount(targets))
    if classes.dtype == object and not isinstance(values[0], str):
        return np.array(values), targets  # metrics refuse boxed numbers
    return classes, targets


def _is_declared(y: Any) -> bool:
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return True
    column = nw.from_native(y, pass_through=True, allow_series=True)
    if isinstance(column, nw.DataFrame):
        column = column[:, 0]
    return isinstance(column, nw.Series) and column.dtype in (nw.Categorical, nw.Enum)


def _refuse_unclear(values: list[Any], counts: Positions) -> None:
    spelt = Counter(loose(str(value)) for value in values)
    if alike := [value for value in values if spelt[loose(str(value))] > 1]:
        spellings = listing(map(repr, alike))
        cause = f"y has labels that differ only in letter case or spaces: {spellings}."
        advice = "To join them, spell them alike, as pandas.Series(y).str.strip().str.lower() does."
    elif _is_quantity(values, counts):
        cause = f"y has {len(values):,} different numbers, so it looks like a continuous quantity."
        advice = "If it is one, cut it into classes, as in y > limit."
    else:
        return
    error = UnclearTargetError(
        f"{cause} {advice} If each is meant as a class, pass pandas.Categorical(y)."
    )
    error.cause, error.can_merge = cause, bool(alike)
    raise error


def _is_quantity(values: list[Any], counts: Positions) -> bool:
    if len(values) <= _FEW_NUMBERS:
        return False
    numbers = np.sort(pd.to_numeric(np.array(values, dtype=object), errors="coerce"))
    if np.isnan(numbers).any():
        return False
    are_numbered = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    # A count also runs 0, 1, 2, but its neighbouring values are about equally common, and it has
    # a thin tail. Classes that a scikit-learn wrapper has numbered come in any order.
    sizes = np.log(counts) - np.log(counts).mean()
    is_count = 10 * counts.min() <= counts.max() and 2 * sizes[1:] @ sizes[:-1] > sizes @ sizes
    is_few = len(values) <= _FEW_CLASSES or (len(values) <= _MOST_NUMBERED and not is_count)
    return not (are_numbered and is_few)


def positive_classes(n_classes: int) -> range:
    """Return the classes that are each set against the rest: the second of two, or else all."""
    return range(1 if n_classes == 2 else 0, n_classes)


def has_both_sides(targets: Positions, position: int) -> bool:
    """Tell whether there are rows of a class and of the rest. A split or weights can leave none."""
    return bool(0 < np.count_nonzero(targets == position) < len(targets))
