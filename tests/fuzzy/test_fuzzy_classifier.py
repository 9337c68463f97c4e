import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.datasets import load_iris, make_classification
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import deapx
from deapx.data.two_dimensional import base_points


@parametrize_with_checks([deapx.FuzzyClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_2d_problem_has_its_stated_points():
    X, y = base_points()
    np.testing.assert_allclose(X[:3], [(0.5, 0.35), (0.275, 0.65), (0.725, 0.15)])
    np.testing.assert_allclose(X.sum(axis=0), [101.650391, 99.971111], atol=1e-6)
    assert (y.sum(), y[168::8].tolist()) == (90, [0, 0, 1, 0])
    noisy, labels = deapx.make_2d_problem(0)
    assert 0.049 < np.abs(noisy - np.tile(X, (2, 1))).max() <= 0.05
    assert labels.tolist() == y.tolist() * 2
    np.testing.assert_array_equal(noisy, deapx.make_2d_problem(0)[0])


@pytest.mark.parametrize(
    ("grid", "rules", "accuracy"), [("25", 25, 86.2), ("78T", 78, 89.5), ("78R", 78, 90.5)]
)
def test_the_papers_models_reach_their_accuracy(grid, rules, accuracy):
    models = [deapx.FuzzyClassifier(grid, scale=None, random_state=seed) for seed in range(40)]
    trials = [
        cross_val_score(model, *deapx.make_2d_problem(seed), cv=KFold(2))
        for seed, model in enumerate(models)
    ]
    assert 100 * np.mean(trials) == pytest.approx(accuracy, abs=1)
    assert models[0].fit(*deapx.make_2d_problem(0)).n_rules_ == rules


@pytest.mark.parametrize("grid", ["pooled", 3])
def test_three_classes_are_learnt(grid):
    model = deapx.FuzzyClassifier(grid, random_state=0)
    assert cross_val_score(model, *load_iris(return_X_y=True)).mean() > 0.9


def test_units_do_not_matter_and_regions_are_named_in_them():
    X, y = deapx.make_2d_problem(0)
    frame = pd.DataFrame(X * [100, 1e-6] + [1e4, 0], columns=["age", "dose"])
    fitted = [
        deapx.FuzzyClassifier(5, regions=[{"bounds": bounds}], random_state=0).fit(table, y)
        for table, bounds in [(X, {0: (0.4, 0.7)}), (frame, {"age": (10040, 10070)})]
    ]
    np.testing.assert_allclose(fitted[0].blocks_[0].axes[0], fitted[1].blocks_[0].axes[0])
    assert np.mean(fitted[0].predict(X) == fitted[1].predict(frame)) > 0.97


def test_rules_read_in_the_users_names_and_units():
    frame = pd.DataFrame({"age (years)": np.linspace(20, 100, 81)})
    y = np.where(frame["age (years)"] > 60, "old", "young")
    model = deapx.FuzzyClassifier(2, schedule={"rounds": 0}, random_state=0).fit(frame, y)
    young, old = model.rule_base_.consequents[0]
    effect = (young - old) / 2  # the two rules are mirror images, so the average lies halfway
    assert {line.split(", of")[0] for line in model.rules_text().splitlines()[:2]} == {
        f"if age (years) is {words} then score of 'young' {change:+.2f}; covers 50% of rows"
        for words, change in [("low (at most 60)", effect), ("high (at least 60)", -effect)]
    }
    assert "1 more rules" in model.rules_text(top=1)


def test_an_explanation_adds_up_to_the_prediction():
    X, y = make_classification(200, 6, random_state=0)
    model = deapx.FuzzyClassifier(random_state=0).fit(X, y)
    fired = model.explain(X, row=7)
    assert model.n_rules_ > len(fired)
    assert fired["share"].sum() == pytest.approx(1)
    assert fired["contribution"].sum() == pytest.approx(logit(model.predict_proba(X)[7, 1]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": 5}, r"about 10\^21 rules.*grid='pooled'"),
        ({"grid": "78R"}, "is for 2 features"),
        ({"grid": [2, 2]}, "2 counts for 30 features"),
        ({"regions": [{"bounds": {"x99": (0, 1)}}]}, "Did you mean 'x9'"),
        ({"regions": [{"bounds": {0: (50, 60)}}]}, "none of the training range"),
        ({"schedule": {"round": 1}}, "Did you mean 'rounds'"),
        ({"schedule": {"rate": -1}}, "rate must be"),
        ({"scale": None}, r"must lie in \[0, 1\]"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        deapx.FuzzyClassifier(**arguments).fit(*make_classification(50, 30, random_state=0))


def test_a_wide_table_still_gets_its_rare_class_predicted():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.25
    X = rng.normal(size=(600, 1000))
    X[:, :50] += y[:, None]
    predicted = deapx.FuzzyClassifier(random_state=0).fit(X[:300], y[:300]).predict(X[300:])
    assert predicted[y[300:]].mean() > 0.6 > 0.05 > predicted[~y[300:]].mean()


def test_an_unscaled_model_refuses_rows_in_other_units():
    X, y = deapx.make_2d_problem(0)
    with pytest.raises(ValueError, match=r"must lie in \[0, 1\]"):
        deapx.FuzzyClassifier(scale=None).fit(X, y).predict(100 * X)
