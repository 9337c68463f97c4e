"""Each task's metrics, arrays and splitters, against scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_validate

from deapx.study.design.entries import Study
from deapx.study.design.sources import load_source
from deapx.study.running.fitting import Order, do_fit
from deapx.study.running.scoring import Scoring
from deapx.study.store.scorecard import Scorecard
from deapx.tasks import CLASSIFICATION, REGRESSION, Outputs
from deapx.tasks.regression import MAE, R2, RMSE

NAMES = np.array(["no", "yes", "maybe"])
SCORINGS = {
    "auc": "roc_auc_ovr",
    "accuracy": "accuracy",
    "r2": "r2",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
}


def labelled(n_classes):
    X, y = make_classification(90, 6, n_informative=3, n_classes=n_classes, random_state=0)
    return X, NAMES[y]


@pytest.mark.parametrize(
    ("task", "model", "table"),
    [
        (CLASSIFICATION, LogisticRegression(), labelled(2)),
        (CLASSIFICATION, LogisticRegression(), labelled(3)),
        (REGRESSION, Ridge(), make_regression(90, 4, noise=30, random_state=0)),
    ],
)
def test_a_fit_has_scikit_learns_metrics_and_directions(task, model, table):
    study = Study(datasets=[table], models=[model], split="kfold")
    source = load_source(study.datasets[0], study, task)[1]
    scoring = pickle.dumps(Scoring(Scorecard.of(task), "data", {}))
    order = Order("cell", 0, 2, pickle.dumps(model), pickle.dumps(source), [], None, scoring)
    outcome = do_fit(order, source.table)
    assert outcome.error is None
    folds = [source.divide(*table, 0, 2)]
    expected = cross_validate(
        model,
        *table,
        cv=folds,
        scoring={metric.name: SCORINGS[metric.name] for metric in task.metrics},
        return_train_score=True,
    )
    for metric in task.metrics:
        for name in (metric.on("train").name, metric.on("test").name):
            # scikit-learn negates those of which lower is better.
            assert metric.sign * outcome.metrics[name] == pytest.approx(expected[name][0])


def test_errors_are_for_each_model_and_survive_huge_values():
    targets, values = np.array([1.0, 3.0]), np.array([[1, 3], [2, 2], [1e200, -1e200]])
    outputs = Outputs(values[..., None], values)
    found = {metric: scorer(targets, outputs) for metric, scorer in REGRESSION.metrics.items()}
    np.testing.assert_allclose([found[RMSE], found[MAE]], [[0, 1, 1e200]] * 2)
    np.testing.assert_allclose(found[R2], [1, 0, -np.inf], atol=1e-12)
    assert np.isnan(REGRESSION.metrics[R2](np.ones(2), outputs)).all()


@pytest.mark.parametrize("rarer", [0, 1])
def test_the_roc_is_of_the_rarer_class(rarer):
    targets = np.where(np.arange(103) < 30, rarer, 1 - rarer)
    scores = targets + np.random.default_rng(0).normal(size=103)
    outputs = Outputs(scores[None, :, None], targets[None])
    roc = CLASSIFICATION.arrays(targets, outputs, np.arange(103), with_predictions=False)["roc"]
    false, true, _ = metrics.roc_curve(targets, scores if rarer else -scores, pos_label=rarer)
    np.testing.assert_allclose(roc, np.interp(np.linspace(0, 1, 101), false, true), atol=1e-6)


def test_classes_are_split_in_proportion():
    y = np.arange(200) < 40
    for splitter in (CLASSIFICATION.holdout(0.2), CLASSIFICATION.kfold(5)):
        for seed in range(5):
            splitter.random_state = seed
            assert {y[test].sum() for _, test in splitter.split(y, y)} == {8}
