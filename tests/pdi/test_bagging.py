import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import deapx

RECIPES = Path(__file__).parents[2] / "recipes"
X, Y = (part[:200] for part in deapx.make_2d_problem(0))
FRAME = pd.DataFrame(X * [50, 1000] + [20, 0], columns=["age", "dose"])
NAMES = np.array(["no", "yes"])[Y]


@parametrize_with_checks([deapx.PDIBaggingClassifier(n_estimators=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def recording(toolbox):
    seen, learner = [], toolbox.learner
    toolbox.register("learner", lambda X, y, rng: seen.append((X, y)) or learner(X, y, rng))
    return seen


def test_each_member_trains_on_the_real_rows_and_its_own_layer_alone():
    toolbox = deapx.pdi_toolbox(method="E")
    seen = recording(toolbox)
    ensemble = deapx.pdi_bagging(X, NAMES, toolbox, 3, 0, points_per_source=2)
    for number, (layer, (rows, labels)) in enumerate(zip(ensemble.layers, seen, strict=True)):
        wrong = np.flatnonzero(ensemble.members[number - 1].predict(X) != NAMES) if number else []
        assert layer.rows.tolist() == np.repeat(wrong, 2).tolist()
        np.testing.assert_array_equal(rows, np.vstack([X, layer.points]))
        assert labels.tolist() == [*NAMES, *deapx.assign_class(layer.points, layer.rows, X, NAMES)]
    assert len(ensemble.layers[2].rows) > 0
    assert np.mean(ensemble.predict(X) == NAMES) > 0.8


def test_registering_a_step_changes_the_algorithm():
    toolbox = deapx.pdi_toolbox()
    toolbox.register("select_sources", lambda X, y, predicted, layer: [layer])
    toolbox.register("generate", lambda sources, rng: 1 - sources)
    toolbox.register("assign_class", lambda points, rows, X, y: 1 - y[rows])
    toolbox.register("vote", lambda scores: scores[-1])
    ensemble = deapx.pdi_bagging(X, Y, toolbox, 3, 0)
    np.testing.assert_array_equal(ensemble.layers[2].points, 1 - X[[2]])
    assert ensemble.layers[2].classes == 1 - Y[2]
    np.testing.assert_array_equal(ensemble.predict(X), ensemble.members[2].predict(X))


def test_v_limits_the_points_and_the_controls_have_none():
    limited = deapx.pdi_bagging(X, Y, deapx.pdi_toolbox(method="CA"), 2, 0, max_points=7)
    assert len(set(limited.layers[1].rows)) == 7
    for method, resampled in [("vote", False), ("bootstrap", True)]:
        toolbox = deapx.pdi_toolbox(method=method)
        seen = recording(toolbox)
        deapx.pdi_bagging(X, Y, toolbox, 2, 0)
        for rows, _ in seen:
            assert (len(rows), len(np.unique(rows, axis=0)) < 200) == (200, resampled)


@pytest.mark.parametrize(("theta", "members"), [(0.5, 1), (1.0, 5)])
def test_theta_stops_on_rows_that_no_member_trains_on(theta, members):
    seen = []
    model = deapx.PDIBaggingClassifier(
        method="E", theta=theta, configure=lambda t: seen.append(recording(t)), random_state=0
    ).fit(X, Y)
    assert len(model.ensemble_.members) == len(model.ensemble_.validation_accuracy) == members
    assert len(seen[0][0][0]) == 160
    for layer in model.layers_[1:]:
        assert np.abs(layer.points - X[layer.rows]).max() < 0.3


def test_layers_regions_and_rules_are_in_the_users_units():
    region = {"bounds": {"age": (40, 55)}, "right_angled": True}
    learner = deapx.FuzzyClassifier(5, regions=[region])
    model = deapx.PDIBaggingClassifier(learner, n_estimators=2, random_state=0).fit(FRAME, NAMES)
    layer, member = model.layers_[1], model.member(1)
    assert (np.abs(layer.points - FRAME.to_numpy()[layer.rows]) < [15, 300]).all()
    assert set(layer.classes) == {"no", "yes"}
    assert layer.criteria.shape == (len(layer.rows), 3, 2)
    assert re.search(r"if age is [a-z ]+ \(40 to ", member.rules_text())
    both = (model.member(0).predict_proba(FRAME) + member.predict_proba(FRAME)) / 2
    np.testing.assert_allclose(model.predict_proba(FRAME), both)


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), DecisionTreeClassifier(), LinearSVC()])
def test_any_classifier_can_be_the_learner_and_units_do_not_matter(learner):
    model = deapx.PDIBaggingClassifier(learner, voting="hard", random_state=0)
    predicted = model.fit(X, NAMES).predict(X)
    assert np.mean(predicted == NAMES) > 0.65
    assert np.mean(model.fit(FRAME, NAMES).predict(FRAME) == predicted) > 0.98


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "mc"}, "Did you mean 'MC'"),
        ({"sigma": 0}, "sigma must be"),
        ({"weights": (1, 1)}, "weights must be three"),
        ({"n_estimators": 0}, "n_estimators"),
        ({"theta": 90}, "theta must be"),
        ({"estimator": LinearSVC}, "estimator must be a scikit-learn classifier"),
        ({"scale": None}, r"must lie in \[0, 1\].*scale='quantile'"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        deapx.PDIBaggingClassifier(**arguments).fit(FRAME, Y)


@pytest.mark.parametrize("recipe", ["pdi_by_hand", "pdi_own_class_formula", "pdi_real_table"])
def test_recipes_report_both_controls(recipe):
    scores = runpy.run_path(RECIPES / f"{recipe}.py")["main"](trials=1)
    assert {"vote", "bootstrap"} < set(scores)
    assert min(scores.values()) > 0.7


def test_a_hard_vote_counts_what_its_members_predict():
    member = FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    model = deapx.PDIBaggingClassifier(member, method="vote", voting="hard", scale=None).fit(X, Y)
    np.testing.assert_array_equal(model.predict(X), member.fit(X, Y).predict(X))
    assert (member.predict(X) != member.predict_proba(X).argmax(axis=1)).any()


@pytest.mark.parametrize("labels", [Y + 1, NAMES], ids=["numbers", "text"])
def test_a_members_class_weights_go_by_the_users_labels(labels):
    member = LogisticRegression(
        class_weight={labels.min() if labels.dtype.kind == "i" else "no": 9}
    )
    model = deapx.PDIBaggingClassifier(member, method="vote", scale=None).fit(X, labels)
    np.testing.assert_allclose(model.predict_proba(X), member.fit(X, labels).predict_proba(X))


def test_a_member_that_works_in_place_changes_nothing():
    def probabilities(copy):
        member = make_pipeline(StandardScaler(copy=copy), LogisticRegression())
        return deapx.PDIBaggingClassifier(member, random_state=0).fit(X, Y).predict_proba(X)

    np.testing.assert_array_equal(probabilities(False), probabilities(True))
