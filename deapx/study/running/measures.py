"""What a study records of a fitted model: scores, size, formula and curves."""

import copy
import itertools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from deapx.arrays import Floats, Mask, Positions
from deapx.estimator import has_both_sides, positive_classes, safe_to_pass
from deapx.metrics import auc_rows
from deapx.metrics.labels import smaller_class_first
from deapx.study.store.writer import ROC_POINTS

# How many values of formulas are held at once, unless one generation has more.
_MAX_VALUES = 2**20


def measure(
    model: Any,
    X: Any,
    y: NDArray[Any],
    train: Positions,
    test: Positions,
    *,
    keep_predictions: bool,
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return a fit's single values and its arrays, by the names that the store uses."""
    # One call for all rows is quicker than two, and a row's prediction ignores the other rows.
    classes, codes = np.unique(y, return_inverse=True)
    predicted = np.asarray(model.predict(safe_to_pass(X, model)))
    scores = _scores(model, X, classes)
    final = final_step(model)
    size = getattr(final, "n_nodes_", getattr(final, "n_rules_", None))
    formula = getattr(final, "formula_", None)
    measures: dict[str, Any] = {
        "size": size and int(size),
        "formula": None if formula is None else str(formula),
    }
    for part, rows in (("train", train), ("test", test)):
        measures[f"{part}_auc"] = float(_mean_auc(codes[rows], scores[None, rows])[0])
        measures[f"{part}_accuracy"] = float(np.mean(predicted[rows] == y[rows]))
        measures[f"n_{part}"] = len(np.unique(rows))  # a bootstrap repeats rows

    arrays: dict[str, NDArray[Any]] = {}
    if len(classes) == 2 and has_both_sides(codes[test], 1):
        rarer = int(2 * codes.sum() <= len(codes))
        arrays["roc"] = _roc(codes[test] == rarer, scores[test, 0] * (2 * rarer - 1))
    if keep_predictions:
        votes = np.full(len(y), -1, np.int16)
        votes[test] = np.searchsorted(classes, predicted[test])
        arrays["predictions"] = np.array([codes, votes], np.int16)
    if hasattr(final, "staged_trees_") and len(final.classes_) == len(classes):
        features = X if final is model or len(model) == 1 else model[:-1].transform(X.copy())
        arrays["curves"] = _curves(final, features, codes, train, test)
    return measures, arrays


def final_step(model: Any) -> Any:
    """Return a pipeline's classifier, or the model itself."""
    return model[-1] if isinstance(model, Pipeline) else model


def _scores(model: Any, X: Any, classes: NDArray[Any]) -> Floats:
    """Scores as (rows, 1) for two classes, and otherwise (rows, classes)."""
    # With two classes a margin ranks best, as it never saturates. With more, it is no score
    # for one class against the rest.
    methods = ["decision_function", "predict_proba"][:: 1 if len(classes) == 2 else -1]
    method = next((name for name in methods if hasattr(model, name)), None)
    _score_against_the_rest(model)
    X = safe_to_pass(X, model)
    own = getattr(model, method)(X) if method else model.predict(X)[:, None] == model.classes_
    own = np.asarray(own, dtype=np.float64)
    if np.isnan(own).any():
        raise ValueError(f"The model's {method} gave NaN.")
    scores = np.zeros((len(own), len(classes)))
    known = np.searchsorted(classes, model.classes_)
    scores[:, known] = np.column_stack([-own, own]) if own.ndim == 1 else own
    return np.nan_to_num(scores[:, positive_classes(len(classes))])


def _score_against_the_rest(model: Any) -> None:
    """Have a fitted SVM give a margin for each class, not for each pair. It predicts the same."""
    while model is not None:
        if isinstance(model, Pipeline):
            model = final_step(model)
        elif vars(model).get("decision_function_shape") == "ovo":
            model.decision_function_shape = "ovr"
        else:
            model = vars(model).get("best_estimator_", vars(model).get("estimator_"))


def _mean_auc(codes: Positions, scores: Floats) -> Floats:
    """For (models, rows, outputs) scores, each model's AUC, averaged one class against the rest."""
    aucs = []
    for output in range(scores.shape[2]):
        code = 1 if scores.shape[2] == 1 else output
        if has_both_sides(codes, code):
            order, n_first, first_is_positive = smaller_class_first(codes == code)
            aucs.append(
                auc_rows(np.ascontiguousarray(scores[:, order, output]), n_first, first_is_positive)
            )
    return np.asarray(np.mean(aucs, axis=0)) if aucs else np.full(len(scores), np.nan)


def _roc(positive: Mask, scores: Floats) -> NDArray[np.float32]:
    # roc_curve's checks would take a hundredth of a whole GP run.
    levels, ranks = np.unique(-scores, return_inverse=True)
    false, true = (
        np.bincount(ranks[rows] + 1, minlength=len(levels) + 1).cumsum() / rows.sum()
        for rows in (~positive, positive)
    )
    return np.asarray(np.interp(np.linspace(0, 1, ROC_POINTS), false, true), dtype=np.float32)


def _curves(model: Any, X: Any, codes: Any, train: Any, test: Any) -> NDArray[np.float32]:
    """A (generations, 4) array of `CURVES`, for the best model so far. Nothing is chosen by it."""
    stages, some = model.staged_trees_, copy.copy(model)
    step, aucs = max(_MAX_VALUES // (len(codes) * len(stages[0])), 1), []
    for start in range(0, len(stages), step):
        some.staged_trees_ = stages[start : start + step]
        values = np.nan_to_num(some.staged_formula_values(X), copy=False)
        values = values.reshape(len(values), len(codes), -1)
        aucs.append([_mean_auc(codes[rows], values[:, rows]) for rows in (train, test)])
    mean_sizes = np.zeros(len(stages))
    for _, records in itertools.groupby(model.logbook_, key=operator.itemgetter("label")):
        own = [record["mean_size"] for record in records]
        mean_sizes += np.pad(own, (0, len(stages) - len(own)), "edge")  # a run may stop early
    sizes = [sum(map(len, trees)) for trees in stages]
    return np.column_stack([*np.hstack(aucs), sizes, mean_sizes]).astype(np.float32)
