"""Judging a model on rows that it never saw, beside a linear model."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deapx.arrays import Floats, Mask, Positions
from deapx.data import ColumnWarning, count_copies
from deapx.data.copies import first_rows
from deapx.data.frames import columns_of
from deapx.estimators import Estimator
from deapx.metrics import auc, auc_interval
from deapx.metrics.labels import smaller_class_first
from deapx.metrics.pair_counts import auc_rows
from deapx.tasks import CLASSIFICATION, REGRESSION, positive_classes, validation_split

FRACTION = 0.25
_NEAR_PERFECT = 0.98
_BINS = 20
_LEAST_PAIRS = 10  # fewer numbers may line up with the outcome by luck


class _Trial(NamedTuple):
    """One split, with the model and its linear rival each fitted on the training rows."""

    X: pd.DataFrame
    labels: Any
    targets: Any
    train: Positions
    test: Positions
    #: The model and the rival, each with the test rows as it takes them.
    fitted: list[tuple[Any, Any]]


def assess(model: Estimator, X: pd.DataFrame, y: pd.Series, seed: int) -> dict[str, Any]:
    """Fit a copy of the model and a linear one on one split, and return their scores as JSON data.

    There are no ``test_rows`` and no scores if the table is too small to split.
    """
    task = model.task
    linear, score = _JUDGES[task]
    labels, targets = task.encode(y)
    strata, groups = task.strata(targets), task.copies(X, targets)
    originals = np.arange(len(targets)) if groups is None else first_rows(groups)
    if np.count_nonzero(np.round(FRACTION * np.bincount(strata[originals]))) < 2:
        return {"task": task.name}
    train, test = validation_split(strata, FRACTION, np.random.default_rng(seed), groups)
    # Copies of a held-out row are no further evidence, and would narrow the interval.
    test = np.intersect1d(test, originals)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)  # only the whole table's are of use
        ours = clone(model).fit(X.iloc[train], y.iloc[train])
        rival = make_pipeline(StandardScaler(), clone(linear))
        rival.fit(ours.features(X.iloc[train]), targets[train])
        fitted = [(ours, X.iloc[test]), (rival, ours.features(X.iloc[test]))]
        scores = score(_Trial(X, labels, targets, train, test, fitted))
    sizes = {"copies": count_copies(groups), "train_rows": len(train), "test_rows": len(test)}
    return {"task": task.name, **sizes, **scores}


def _quantity_scores(trial: _Trial) -> dict[str, Any]:
    """Each metric, for the model and then the rival. One that is undefined is None."""
    outputs = [REGRESSION.outputs(model, rows, None) for model, rows in trial.fitted]
    metrics = {}
    for metric, scorer in REGRESSION.metrics.items():
        values = (float(scorer(trial.targets[trial.test], each)[0]) for each in outputs)
        metrics[metric.name] = [value if np.isfinite(value) else None for value in values]
    numbers, outcome = trial.X.select_dtypes("number"), pd.Series(trial.targets, trial.X.index)
    with np.errstate(all="ignore"):
        shares = numbers.loc[:, numbers.count() >= _LEAST_PAIRS].corrwith(outcome) ** 2
    telling = shares[shares >= _NEAR_PERFECT].sort_values(ascending=False)
    return {"metrics": metrics, "telling_columns": list(telling.items())}


def _class_scores(trial: _Trial) -> dict[str, Any]:
    """The AUCs of the second of two classes, or of each of several that has held-out rows."""
    X, labels, targets, train, test, fitted = trial
    shares = (model.predict_proba(rows) for model, rows in fitted)
    scores = dict(zip(("model", "logistic"), shares, strict=True))
    counts = np.bincount(targets[test], minlength=len(labels))
    scored = [position for position in positive_classes(len(labels)) if counts[position]]
    return {
        "telling_columns": _telling_columns(X, targets, scored, train, test),
        "fewest_rows": int(counts[counts > 0].min()),
        "unscored": [str(label) for label in labels[counts == 0]],
        "classes": [
            {"label": str(labels[position])}
            | {
                name: list(auc_interval(targets[test] == position, values[:, position])[:3])
                for name, values in scores.items()
            }
            for position in scored
        ],
    }


_JUDGES = {
    CLASSIFICATION: (LogisticRegression(max_iter=1000), _class_scores),
    REGRESSION: (LinearRegression(), _quantity_scores),
}


def _telling_columns(
    X: pd.DataFrame, targets: Positions, scored: list[int], train: Positions, test: Positions
) -> list[tuple[str, float]]:
    """Return the columns that alone tell the classes apart, with their held-out AUCs."""
    found, sides = [], [targets == position for position in scored]
    for name, cells in zip(X.columns.tolist(), columns_of(X), strict=True):
        values = np.asarray(cells, dtype=float) if cells.dtype.kind in "if" else None
        bins = pd.factorize(cells)[0] + 1 if values is None else _bins(values, train)
        areas: list[float] = []
        for target in sides:
            areas.append(_best_auc(values, bins, target, train, test))
            if sum(1 - area for area in areas) > (1 - _NEAR_PERFECT) * len(sides):
                break
        else:
            found.append((str(name), float(np.mean(areas))))
    return sorted(found, key=lambda pair: -pair[1])


def _bins(values: Floats, train: Positions) -> Positions:
    """Number each value's quantile among the training rows. Gaps get 0."""
    known = np.sort(values[train][~np.isnan(values[train])])
    edges = known[:: max(len(known) // _BINS, 5)]
    # Counting from both sides gives a value that many rows share a bin of its own.
    bins = edges.searchsorted(values, "left") + edges.searchsorted(values, "right") + 1
    return np.where(np.isnan(values), 0, bins)


def _best_auc(
    values: Floats | None, bins: Positions, target: Mask, train: Positions, test: Positions
) -> float:
    """Score rows by their bin's share of the class or by their value, as training favours."""
    hits, rows = (np.bincount(bins[train], w, bins.max() + 1) for w in (target[train], None))
    prior = target[train].mean()
    # A training row's own label is left out of its share.
    own = np.zeros(len(bins))
    own[train] = 1
    scores = (hits[bins] - own * target + prior) / (rows[bins] - own + 1)
    # Unlike auc, this checks nothing, which would be most of the work on a wide table.
    order, size, is_positive = smaller_class_first(target[train])
    area = auc_rows(scores[train[order]][None], size, is_positive)[0]
    if values is not None and np.isfinite(values).all():
        rising = auc_rows(values[train[order]][None], size, is_positive)[0]
        if max(rising, 1 - rising) >= area:
            area, scores = max(rising, 1 - rising), values if rising > 0.5 else -values
    # Among many columns, some would sort a few held-out rows by luck.
    return auc(target[test], scores[test]) if area > 0.9 else 0.5
