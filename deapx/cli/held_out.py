"""Judging a model on rows that it never saw, beside logistic regression."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deapx.data import ColumnWarning
from deapx.estimator import BaseClassifier, encode_labels, positive_classes, validation_split
from deapx.metrics import auc_interval

FRACTION = 0.25


def assess(model: BaseClassifier, X: pd.DataFrame, y: pd.Series, seed: int) -> dict[str, Any]:
    """Fit a copy of the model and the baseline on one split, and return their AUCs as JSON data.

    ``classes`` has an entry for each class that was scored against the rest: the second of two,
    or each of several that has held-out rows. It is empty if the table is too small to split.
    """
    labels, codes = encode_labels(y)
    if np.count_nonzero(np.round(FRACTION * np.bincount(codes))) < 2:
        return {"classes": []}
    train, test = validation_split(codes, FRACTION, np.random.default_rng(seed))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)  # only the whole table's are of use
        trial = clone(model).fit(X.iloc[train], codes[train])
        baseline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        baseline.fit(trial.features(X.iloc[train]), codes[train])
        scores = {
            "model": trial.predict_proba(X.iloc[test]),
            "logistic": baseline.predict_proba(trial.features(X.iloc[test])),
        }
    counts = np.bincount(codes[test], minlength=len(labels))
    return {
        "train_rows": len(train),
        "test_rows": len(test),
        "fewest_rows": int(counts[counts > 0].min()),
        "unscored": [str(label) for label in labels[counts == 0]],
        "classes": [
            {"label": str(labels[code])}
            | {
                name: list(auc_interval(codes[test] == code, values[:, code])[:3])
                for name, values in scores.items()
            }
            for code in positive_classes(len(labels))
            if counts[code]
        ],
    }
