"""How far to trust a formula's probabilities, on a table with more features than rows.

Among so many features some formula separates any labels, so its training rows say nothing of that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from deapx.arrays import Floats, Positions
from deapx.estimator import declare_classes, encode_labels, positive_classes, stratified_folds

_FOLDS, _NEVER_HELD_OUT = 3, -1
_LEAST_CONFIDENCE = 0.02  # 0 would lose the ranking


def held_out_confidence(
    fit_twin: Callable[[Positions], Any],
    features: Floats,
    folds: Positions,
    codes: Positions,
    weights: Floats,
) -> float:
    """Return the factor, up to 1, that makes twins' log-odds best on rows that they never saw."""
    judged = []
    for fold in sorted(set(folds.tolist()) - {_NEVER_HELD_OUT}):
        seen, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        try:
            encode_labels(declare_classes(codes[seen]))
        except ValueError:  # too few rows are left, as when each of many classes has two
            continue
        twin = fit_twin(seen)
        log_odds = twin.decision_function(features[rows]).reshape(len(rows), -1)
        right = codes[rows, None] == twin.classes_[list(positive_classes(len(twin.classes_)))]
        judged.append((np.where(right, log_odds, -log_odds), weights[rows]))

    def loss(factor: float) -> float:
        return sum(
            float(counts @ np.logaddexp(0, -factor * odds).sum(axis=1)) for odds, counts in judged
        )

    if not judged:
        return _LEAST_CONFIDENCE
    # Rounded, so that the order of the rows cannot show in the last digits.
    return round(float(minimize_scalar(loss, bounds=(_LEAST_CONFIDENCE, 1)).x), 3)


def twin_folds(features: Floats, codes: Positions, rng: np.random.Generator) -> Positions:
    """Return a fold for each row, stratified. Equal rows share one; no twin lacks a class."""
    distinct, copies = np.unique(np.column_stack([codes, features]), axis=0, return_inverse=True)
    classes = distinct[:, 0].astype(np.intp)
    folds = stratified_folds(classes, _FOLDS, rng)
    folds[np.bincount(classes)[classes] == 1] = _NEVER_HELD_OUT
    return folds[copies.ravel()]
