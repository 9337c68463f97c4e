"""Measures of predicted labels, from counts by class."""

import numpy as np

from deapx.arrays import Floats

LABEL_MEASURES = ("accuracy", "hits", "balanced_accuracy", "f1", "precision", "recall", "mcc")


def label_measure(measure: str, hits: Floats, predicted: Floats, actual: Floats) -> Floats:
    """Return one of `LABEL_MEASURES` for each model. A ratio of nothing to nothing is 0.

    The arguments have a row for each class and a column for each model: the rows that are
    rightly given the class, those that are given it, and those that have it.
    """
    right: Floats = hits.sum(axis=0)
    total = actual.sum()
    if measure in ("hits", "accuracy"):
        return right if measure == "hits" else right / total
    if measure == "mcc":
        spreads = (total**2 - (predicted**2).sum(axis=0)) * (total**2 - (actual**2).sum())
        return _ratio(right * total - (predicted * actual).sum(axis=0), np.sqrt(spreads.clip(0)))
    wholes = {"precision": predicted, "f1": (predicted + actual) / 2}
    by_class = _ratio(hits, wholes.get(measure, actual))
    if measure == "balanced_accuracy":
        return np.asarray(by_class[actual[:, 0] > 0].mean(axis=0))
    return np.asarray(by_class[1] if len(by_class) == 2 else by_class.mean(axis=0))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0))
