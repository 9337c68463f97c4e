"""A target's classes: reading them, and scoring them one by one."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from deapx.arrays import Positions

# Past this many classes, a target whose values mostly stand alone is taken for a mistake.
_FEW_CLASSES = 20


def encode_labels(y: ArrayLike) -> tuple[NDArray[Any], Positions]:
    """Return the classes in rising order, and each row's position among them."""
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
    if classes.dtype == object and not isinstance(values[0], str):
        return np.array(values), classes.searchsorted(labels)  # metrics refuse boxed numbers
    return classes, classes.searchsorted(labels)


def positive_classes(n_classes: int) -> range:
    """Return the classes that are each set against the rest: the second of two, or else all."""
    return range(1 if n_classes == 2 else 0, n_classes)


def has_both_sides(codes: Positions, code: int) -> bool:
    """Tell whether there are rows of a class and of the rest. A split or weights can leave none."""
    return bool(0 < np.count_nonzero(codes == code) < len(codes))
