"""How far to trust a formula's probabilities, on a table with more features than rows.

Among so many features some formula separates any labels, so its training rows say nothing of that.
"""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.base import clone

from deapx.arrays import Floats, Positions
from deapx.tasks import declare_classes, encode_labels, positive_classes, stratified_folds

_FOLDS, _NEVER_HELD_OUT = 3, -1
_LEAST_CONFIDENCE = 0.02  # 0 would lose the ranking


def confidence(
    model: Any,
    table: Any,
    targets: Positions,
    seed: int,
    weights: Floats | None = None,
    **changes: Any,
) -> float:
    """Return the factor, up to 1, that makes the log-odds of refits best on rows they never saw.

    A refit has the model's parameters with these ``changes``, and is not judged in its turn.
    """
    n_rows = len(targets) if weights is None else weights.sum()
    if model._is_refit or len(model.encoder_.feature_names) <= n_rows or not np.ptp(targets):
        return 1.0
    features = model.encoder_.transform(table)
    folds = _folds(features, targets, np.random.default_rng(seed))
    try:
        unfitted = clone(model).set_params(random_state=seed, **changes)
        return _best_factor(unfitted, features, folds, targets, weights)
    except Exception as error:  # the user's own code may be tied to these very rows
        warnings.warn(
            "With more features than rows, the probabilities may be far too sure. They could "
            f"not be checked, since a fit on part of the rows raised {error!r}.",
            stacklevel=4,
        )
        return 1.0


def _best_factor(
    unfitted: Any, features: Floats, folds: Positions, targets: Positions, weights: Floats | None
) -> float:
    judged = []
    for fold in sorted(set(folds.tolist()) - {_NEVER_HELD_OUT}):
        seen, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        try:
            encode_labels(declare_classes(targets[seen]))
        except ValueError:  # too few rows are left, as when each of many classes has two
            continue
        refit = clone(unfitted)
        refit._is_refit = True
        options = {} if weights is None else {"sample_weight": weights[seen]}
        refit.fit(features[seen], targets[seen], **options)
        log_odds = refit.decision_function(features[rows]).reshape(len(rows), -1)
        right = targets[rows, None] == refit.classes_[list(positive_classes(len(refit.classes_)))]
        judged.append(
            (
                np.where(right, log_odds, -log_odds),
                np.ones(len(rows)) if weights is None else weights[rows],
            )
        )

    def loss(factor: float) -> float:
        return sum(
            float(counts @ np.logaddexp(0, -factor * odds).sum(axis=1)) for odds, counts in judged
        )

    if not judged:
        return _LEAST_CONFIDENCE
    # Rounded, so that the order of the rows cannot show in the last digits.
    return round(float(minimize_scalar(loss, bounds=(_LEAST_CONFIDENCE, 1)).x), 3)


def _folds(features: Floats, targets: Positions, rng: np.random.Generator) -> Positions:
    """Return a fold for each row, stratified. Equal rows share one; no refit lacks a class."""
    distinct, copies = np.unique(np.column_stack([targets, features]), axis=0, return_inverse=True)
    classes = distinct[:, 0].astype(np.intp)
    folds = stratified_folds(classes, _FOLDS, rng)
    folds[np.bincount(classes)[classes] == 1] = _NEVER_HELD_OUT
    return folds[copies.ravel()]
