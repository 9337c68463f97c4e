"""Binary labels and their scores: the checks, and the tally that the metrics start from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats, Mask, Positions


class Tally(NamedTuple):
    """The distinct scores in rising order, and the count or weight of each class at each."""

    scores: Floats
    positives: NDArray[Any]
    negatives: NDArray[Any]


def checked_labels(y: ArrayLike, name: str = "y") -> NDArray[Any]:
    """Return one column of labels, of which none is missing."""
    labels = _column(np.asarray(y), name)
    if labels.dtype.kind in "US" and not isinstance(y, np.ndarray):
        # NumPy turns a NaN among strings into the text "nan".
        labels = np.asarray(y, dtype=object).ravel()
    if _has_missing(labels):
        raise ValueError(f"{name} has missing or infinite labels. Drop those rows or label them.")
    if not len(labels):
        raise ValueError(f"{name} is empty. Give rows of two classes.")
    return labels


def positive_rows(y: ArrayLike, name: str = "y") -> Mask:
    """Check labels of exactly two classes, and mark the rows that have the greater one."""
    labels = checked_labels(y, name)
    like_first: Mask = labels == labels[0]
    others = labels[~like_first]
    if not len(others):
        raise ValueError(
            f"{name} has only one class, {labels[:1].tolist()[0]!r}. Give rows of two classes."
        )
    if (others != others[0]).any():
        raise ValueError(
            f"{name} has {len(set(labels.tolist())):,} classes, but must have two. "
            f"Set one class against the rest, as in {name} == label."
        )
    try:
        return like_first if labels[0] > others[0] else ~like_first
    except TypeError:
        raise ValueError(
            f"{name} has labels that cannot be ordered, {labels[0]!r} and {others[0]!r}. "
            "Use only numbers or only strings."
        ) from None


def smaller_class_first(positive: Mask) -> tuple[Positions, int, bool]:
    """Return the order of rows that `auc_rows` wants, and that function's other two arguments."""
    first_is_positive = bool(2 * np.count_nonzero(positive) <= len(positive))
    first = positive if first_is_positive else ~positive
    few, many = np.flatnonzero(first), np.flatnonzero(~first)
    return np.concatenate((few, many)), len(few), first_is_positive


def labelled_scores(y_true: ArrayLike, y_score: ArrayLike) -> tuple[Mask, Floats]:
    """Check the arguments of a metric, and return the positive rows and the scores."""
    positive = positive_rows(y_true, "y_true")
    try:
        scores = np.asarray(y_score, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y_score must hold one number for each row: {error}.") from None
    scores = _column(scores, "y_score")
    if len(scores) != len(positive):
        raise ValueError(
            f"y_true has {len(positive):,} rows but y_score has {len(scores):,}. "
            "Give one score for each label."
        )
    if not np.isfinite(scores).all():
        raise ValueError("y_score has NaN or infinite values. Drop those rows or replace them.")
    return positive, scores


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return a weight of 0 or more for each row, not all 0. None gives ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.array(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold a number for each row: {error}.") from None
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Give one weight for each of {n_rows:,} rows."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight has negative, NaN or infinite values. Give 0 or more.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some rows a weight above 0.")
    return weights


def row_weights(sample_weight: ArrayLike, n_rows: int) -> Floats:
    """Check weights, and return them as counts of rows.

    Those above 0 are rescaled if their mean is below 1 or above a million, so that the calibration
    does not take shares for a lack of rows, and no product overflows.
    """
    weights = checked_weights(sample_weight, n_rows)
    shares = weights / weights.max()
    mean_share = shares[weights > 0].mean()
    return weights if 1 <= mean_share * weights.max() <= 1e6 else np.asarray(shares / mean_share)


def effective_weights(weights: Floats) -> Floats:
    """Scale weights to add up to Kish's effective number of rows: uneven ones count as fewer."""
    shares = weights / weights.max()
    return np.asarray(shares * shares.sum() / (shares @ shares))


def weighted_scores(
    y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike
) -> tuple[Mask, Floats, Floats]:
    """Return `labelled_scores` and the weights, without the rows of no weight."""
    positive, scores = labelled_scores(y_true, y_score)
    weights = row_weights(sample_weight, len(scores))
    kept = weights > 0
    if positive[kept].all() or not positive[kept].any():
        raise ValueError("sample_weight is zero for all of one class. Give weight to both.")
    return positive[kept], scores[kept], weights[kept]


def tally(y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None = None) -> Tally:
    """Check the arguments of a metric, and count the classes at each distinct score."""
    if sample_weight is not None:
        positive, scores, weights = weighted_scores(y_true, y_score, sample_weight)
        distinct, group = np.unique(scores, return_inverse=True)
        return Tally(distinct, *(np.bincount(group, weights * c) for c in (positive, ~positive)))
    positive, scores = labelled_scores(y_true, y_score)
    distinct, group, rows = np.unique(scores, return_inverse=True, return_counts=True)
    positives = np.bincount(group[positive], minlength=len(distinct))
    return Tally(distinct, positives, rows - positives)


def _column(values: NDArray[Any], name: str) -> NDArray[Any]:
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} has shape {values.shape}. Give one column, with a value a row.")
    return values.ravel()


def _has_missing(labels: NDArray[Any]) -> bool:
    if labels.dtype.kind != "O":
        return labels.dtype.kind in "fmM" and not np.isfinite(labels).all()
    try:
        return any(x is None or x != x or x in (np.inf, -np.inf) for x in set(labels.tolist()))
    except TypeError:  # pandas.NA has no truth value
        return True
