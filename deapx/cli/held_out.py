"""Judging a model on rows that it never saw, beside a linear model."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from deapx.arrays import Floats, Mask, Positions
from deapx.cli.thresholds import threshold_counts
from deapx.cli.training_table import Rows
from deapx.data import ColumnWarning, count_copies
from deapx.data.copies import first_rows
from deapx.data.frames import columns_of
from deapx.estimators import Estimator
from deapx.estimators.ensemble import OneClassWarning
from deapx.metrics import auc, auc_interval
from deapx.metrics.labels import smaller_class_first
from deapx.metrics.pair_counts import auc_rows
from deapx.tasks import (
    REGRESSION,
    Outputs,
    Task,
    positive_classes,
    stratified_folds,
    validation_split,
)

FRACTION = 0.25
_NEAR_PERFECT = 0.98
_BINS = 20
_LEAST_PAIRS = 10  # fewer numbers may line up with the outcome by luck


class Trial(NamedTuple):
    """What the model and then its linear rival, fitted on ``train``, gave for ``test``."""

    model: Any
    train: Positions
    test: Positions
    #: Each test row's probability of each class, or its predicted quantity in one column.
    values: list[Floats]
    #: The class that the model gave each test row; 0 for a quantity.
    called: Positions


def assess(model: Estimator, rows: Rows, positive: int | None, seed: int) -> dict[str, Any]:
    """Fit a copy of the model and a linear one on one split, and return their scores as JSON data.

    There are no ``test_rows`` and no scores if the table is too small to split.
    """
    task = model.task
    targets = task.encode(rows.y)[1]
    strata, copies = task.strata(targets), task.copies(rows.X, targets)
    originals = np.arange(len(targets)) if copies is None else first_rows(copies)
    if np.count_nonzero(np.round(FRACTION * np.bincount(strata[originals]))) < 2:
        return {"task": task.name}
    if rows.groups is None:
        train, test = validation_split(strata, FRACTION, np.random.default_rng(seed), copies)
        # Copies of a held-out row are no further evidence, and would narrow the interval.
        test = np.intersect1d(test, originals)
    else:
        splits = folds(task, rows, round(1 / FRACTION), seed)
        train, test = max(splits, key=lambda split: len(np.unique(strata[split[1]])))
    trial = fit_with_rival(model, rows, train, test)
    sizes = {"copies": count_copies(copies), "train_rows": len(train), "test_rows": len(test)}
    if task is REGRESSION:
        return {"task": task.name, **sizes, **_quantity_scores(rows.X, targets, trial)}
    return {"task": task.name, **sizes, **_class_scores(rows, positive, trial)}


def folds(task: Task, rows: Rows, count: int, seed: int) -> list[tuple[Positions, Positions]]:
    """Return the training and test rows of stratified folds, which part no group and no copies."""
    targets = task.encode(rows.y)[1]
    strata, copies = task.strata(targets), task.copies(rows.X, targets)
    if rows.groups is None:
        dealt = stratified_folds(strata, count, np.random.default_rng(seed), copies)
        tests = [np.flatnonzero(dealt == fold) for fold in range(count)]
    else:
        if (count := min(count, rows.groups.nunique())) < 2:
            raise ValueError(
                f"--group {rows.groups.name!r} has one value, so none can be held out."
            )
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed % 2**32)
        with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
            tests = [test for _, test in splitter.split(strata, strata, rows.groups.factorize()[0])]
    copies = np.arange(len(strata)) if copies is None else copies
    splits = [
        (np.flatnonzero(~np.isin(copies, copies[test])), test[first_rows(copies[test])])
        for test in tests
        if len(test)
    ]
    if rows.groups is not None and task is not REGRESSION:
        sizes = np.array([[len(np.unique(strata[side])) for side in split] for split in splits])
        if sizes[:, 0].min() < 2 or sizes[:, 1].max() < 2:
            raise ValueError(
                f"--group {rows.groups.name!r} has too few groups of each class to train on some "
                "and test on others. Name a column with more groups."
            )
    return splits


def fit_with_rival(model: Any, rows: Rows, train: Positions, test: Positions) -> Trial:
    """Fit a copy of the model, and a linear model on its features, and try both on ``test``."""
    labels, targets = model.task.encode(rows.y)
    known, new, weighting = rows.X.iloc[train], rows.X.iloc[test], rows.weighting(train)
    with warnings.catch_warnings():
        for category in ColumnWarning, OneClassWarning:  # only the whole table's are of use
            warnings.simplefilter("ignore", category)
        ours = clone(model).fit(known, rows.y.iloc[train], **weighting)
        scaler = StandardScaler().fit(features := ours.features(known))
        rival = LinearRegression() if labels is None else LogisticRegression(max_iter=1000)
        rival.fit(scaler.transform(features), targets[train], **weighting)
        scaled, predicted = scaler.transform(ours.features(new)), ours.predict(new)
        if labels is None:
            values = [predicted[:, None], rival.predict(scaled)[:, None]]
            return Trial(ours, train, test, values, np.zeros(len(test), np.intp))
        shares = np.zeros((2, len(test), len(labels)))  # training may lack a class
        shares[0][:, labels.searchsorted(ours.classes_)] = ours.predict_proba(new)
        shares[1][:, rival.classes_] = rival.predict_proba(scaled)
    return Trial(ours, train, test, list(shares), labels.searchsorted(predicted))


def metric_scores(task: Task, targets: Any, values: Floats) -> dict[str, float]:
    """Return each of the task's metrics, for one model's ``values`` as a `Trial` holds them."""
    if task is REGRESSION:
        outputs = Outputs(values[None], values.T)
    else:
        scored = positive_classes(values.shape[1])
        outputs = Outputs(values[None][..., scored], values.argmax(1)[None])
    return {metric.name: scorer(targets, outputs)[0] for metric, scorer in task.metrics.items()}


def _quantity_scores(X: pd.DataFrame, targets: Floats, trial: Trial) -> dict[str, Any]:
    """Each metric, for the model and then the rival. One that is undefined is None."""
    scores = [metric_scores(REGRESSION, targets[trial.test], values) for values in trial.values]
    metrics = {
        name: [float(each[name]) if np.isfinite(each[name]) else None for each in scores]
        for name in scores[0]
    }
    numbers, outcome = X.select_dtypes("number"), pd.Series(targets, X.index)
    with np.errstate(all="ignore"):
        shares = numbers.loc[:, numbers.count() >= _LEAST_PAIRS].corrwith(outcome) ** 2
    telling = shares[shares >= _NEAR_PERFECT].sort_values(ascending=False)
    return {"metrics": metrics, "telling_columns": list(telling.items())}


def _class_scores(rows: Rows, positive: int | None, trial: Trial) -> dict[str, Any]:
    """The AUCs of the positive class, or of each of several that has held-out rows."""
    model, train, test = trial.model, trial.train, trial.test
    labels, targets = model.task.encode(rows.y)
    scores = dict(zip(("model", "logistic"), trial.values, strict=True))
    counts = np.bincount(targets[test], minlength=len(labels))
    scored, decisions = np.flatnonzero(counts).tolist(), None
    if positive is not None:
        sides = targets[test] == positive, trial.called == positive, trial.values[0][:, positive]
        share = (targets[train] == positive).mean()
        scored, decisions = [positive], threshold_counts(model, positive, *sides, share)
    return {
        "decisions": decisions,
        "telling_columns": _telling_columns(rows.X, targets, scored, train, test),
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
