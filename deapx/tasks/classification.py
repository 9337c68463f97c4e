"""Classification: a formula for the second of two classes, or for each of more against the rest."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, softmax
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.pipeline import Pipeline

from deapx.arrays import Floats, Mask, Positions
from deapx.metrics import Calibration, auc_rows
from deapx.metrics.labels import smaller_class_first
from deapx.tasks.classes import encode_labels, has_both_sides, positive_classes
from deapx.tasks.metric import Metric, Outputs, Scorer
from deapx.tasks.task import Task

AUC = Metric("auc", "AUC", is_share=True, scale="0.5 is chance, 1 is perfect")
ACCURACY = Metric("accuracy", "accuracy", is_share=True)
ROC_POINTS = 101


@dataclass(frozen=True, eq=False)
class ClassLink:
    """Turns the values of formulas into log-odds, probabilities and labels.

    Attributes
    ----------
    classes
        The labels, in rising order.
    calibrations
        Each formula's map to log-odds. Without them, the values are log-odds already.
    threshold
        For two classes: the second is predicted where its probability is above this. With None,
        the most probable class is.
    """

    classes: NDArray[Any]
    calibrations: tuple[Calibration, ...] = ()
    threshold: float | None = None

    @property
    def labels(self) -> list[Any]:
        """The class that each formula sets against the rest."""
        return list(self.classes.tolist()[positive_classes(len(self.classes)).start :])

    def scores(self, values: Floats) -> Floats:
        """Return the log-odds."""
        if not self.calibrations:
            return np.nan_to_num(values)
        pairs = zip(self.calibrations, values.T, strict=True)
        return np.column_stack([calibration.log_odds(column) for calibration, column in pairs])

    def probabilities(self, values: Floats) -> Floats:
        """Return the probability of each class, as a (rows, classes) array."""
        is_binary = values.shape[1] == 1
        if not self.calibrations:
            odds = self.scores(values)
            shares = expit(np.hstack((-odds, odds))) if is_binary else softmax(log_expit(odds), 1)
            return np.asarray(shares)
        pairs = zip(self.calibrations, values.T, strict=True)
        shares = np.column_stack([calibration.probabilities(row) for calibration, row in pairs])
        if is_binary:
            return np.hstack((1 - shares, shares))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, values: Floats) -> NDArray[Any]:
        """Return the label for each row: by the threshold, or else the most probable."""
        shares = self.probabilities(values)
        if self.threshold is None:
            return np.asarray(self.classes[shares.argmax(axis=1)])
        return np.asarray(self.classes[(shares[:, 1] > self.threshold).astype(np.intp)])


def _mean_auc(targets: Positions, outputs: Outputs) -> Floats:
    """Each model's AUC, averaged over the classes that have rows, each against the rest."""
    scores, aucs = outputs.scores, []
    for formula in range(scores.shape[2]):
        positive = 1 if scores.shape[2] == 1 else formula
        if has_both_sides(targets, positive):
            order, n_first, first_is_positive = smaller_class_first(targets == positive)
            ordered = np.ascontiguousarray(scores[:, order, formula])
            aucs.append(auc_rows(ordered, n_first, first_is_positive))
    return np.asarray(np.mean(aucs, axis=0)) if aucs else np.full(len(scores), np.nan)


def _accuracy(targets: Positions, outputs: Outputs) -> Floats:
    return np.asarray(np.mean(outputs.predictions == targets, axis=1))


class Classification(Task):
    """Targets are positions among the classes, scores are log-odds, and the loss is logistic.

    A response is 0 or 1, or else a probability.
    """

    name = "classification"
    loss_name = "logistic"
    metrics: ClassVar[dict[Metric, Scorer]] = {AUC: _mean_auc, ACCURACY: _accuracy}
    overfit_metric = ACCURACY

    def encode(self, y: ArrayLike) -> tuple[NDArray[Any], Positions]:
        return encode_labels(y)

    def strata(self, targets: Positions) -> Positions:
        return targets

    def responses(self, targets: Positions) -> list[Floats]:
        return [1.0 * (targets == positive) for positive in positive_classes(targets.max() + 1)]

    def baseline(self, response: Floats, weights: Floats | None = None) -> float:
        share = np.average(response, weights=weights)
        return float(np.log(share / (1 - share)))

    def expected(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores))

    def loss(self, response: Floats, scores: Floats, weights: Floats | float = 1.0) -> float:
        return float((weights * (np.logaddexp(0, scores) - response * scores)).sum())

    def derivatives(self, response: Floats, scores: Floats) -> tuple[Floats, Floats]:
        probabilities = expit(scores)
        return probabilities - response, np.maximum(probabilities * (1 - probabilities), 1e-6)

    def outputs(self, model: Any, X: Any, classes: NDArray[Any] | None) -> Outputs:
        assert classes is not None
        labels = np.asarray(model.predict(X.copy())).reshape(len(X))
        predictions = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        predictions[classes[predictions] != labels] = -1  # a label that no row has
        return Outputs(_scores(model, X, classes, labels)[None], predictions[None])

    def predictions(self, model: Any, X: Any) -> dict[str, NDArray[Any]]:
        shares = model.predict_proba(X)
        names = [f"probability_{label}" for label in model.classes_.tolist()]
        with warnings.catch_warnings(action="ignore"):  # the same rows have just drawn them
            labels = model.predict(X)
        return {"prediction": labels, **dict(zip(names, shares.T, strict=True))}

    def arrays(
        self, targets: Positions, outputs: Outputs, test: Positions, *, with_predictions: bool
    ) -> dict[str, NDArray[Any]]:
        """Return the ``roc`` of the rarer of two classes, and the test rows' ``predictions``."""
        arrays: dict[str, NDArray[Any]] = {}
        if outputs.scores.shape[2] == 1 and has_both_sides(targets[test], 1):
            rarer = int(2 * targets.sum() <= len(targets))
            scores = outputs.scores[0, test, 0] * (2 * rarer - 1)
            arrays["roc"] = true_positive_rates(targets[test] == rarer, scores)
        if with_predictions:
            votes = np.full(len(targets), -1)
            votes[test] = outputs.predictions[0, test]
            arrays["predictions"] = np.array([targets, votes], np.int16)
        return arrays

    def holdout(self, test_size: float) -> Any:
        return StratifiedShuffleSplit(1, test_size=test_size)

    def kfold(self, folds: int) -> Any:
        return StratifiedKFold(folds, shuffle=True)


def _scores(model: Any, X: Any, classes: NDArray[Any], labels: NDArray[Any]) -> Floats:
    """Scores as (rows, 1) for two classes, and otherwise (rows, classes)."""
    # With two classes a margin ranks best, as it never saturates. With more, it is no score
    # for one class against the rest.
    methods = ["decision_function", "predict_proba"][:: 1 if len(classes) == 2 else -1]
    method = next((name for name in methods if hasattr(model, name)), None)
    _score_against_the_rest(model)
    own = getattr(model, method)(X.copy()) if method else labels[:, None] == model.classes_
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
            model = model[-1]
        elif vars(model).get("decision_function_shape") == "ovo":
            model.decision_function_shape = "ovr"
        else:
            model = vars(model).get("best_estimator_", vars(model).get("estimator_"))


def true_positive_rates(positive: Mask, scores: Floats) -> NDArray[np.float32]:
    """Return the ROC curve at evenly spaced false-positive rates from 0 to 1."""
    # roc_curve's checks would take a hundredth of a whole GP run.
    levels, ranks = np.unique(-scores, return_inverse=True)
    false, true = (
        np.bincount(ranks[rows] + 1, minlength=len(levels) + 1).cumsum() / rows.sum()
        for rows in (~positive, positive)
    )
    return np.asarray(np.interp(np.linspace(0, 1, ROC_POINTS), false, true), dtype=np.float32)


CLASSIFICATION = Classification()
