import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss

import deapx
from deapx import GPEnsembleClassifier
from deapx.additive.readable.shapes import SHAPES, SYMMETRIC
from deapx.additive.readable.variables import Role, Variable
from deapx.cli.model_text import model_text
from deapx.estimators.ensemble import OneClassWarning

FORMS = pytest.mark.parametrize("form", [{"max_nodes": 60}, {"max_terms": 40}])


def loans(count, shift=0.0):
    rng = np.random.default_rng(count)
    X = pd.DataFrame(
        {
            "income": rng.uniform(10_000, 90_000, count).round(),
            "age": rng.integers(18, 80, count),
            "job": rng.choice(["fixed", "part time", "self"], count),
            "owner": rng.integers(2, size=count),
            "noise": rng.normal(size=count),
        }
    )
    is_gap = rng.random(count) < 0.1
    X.loc[is_gap, "income"] = np.nan
    odds = shift - 5e-5 * X["income"].fillna(50_000).clip(upper=60_000) + 0.08 * abs(X["age"] - 45)
    odds += 1.2 * (X["job"] == "part time") - X["owner"] + 1.5 * is_gap + 1
    return X, rng.random(count) < expit(odds), expit(odds)


X, Y, _ = loans(2500)


@pytest.fixture(scope="module")
def model():
    return GPEnsembleClassifier(80).fit(X, Y)


def test_it_states_the_true_model_in_plain_words(model):
    for condition in ("job is `part time`", "owner > 0", "income is missing"):
        assert re.search(rf" [+-] \([\d.]+ if {condition}\)", model.formula_)
    assert "noise" not in model.formula_
    new, labels, truth = loans(5000)
    assert log_loss(labels, model.predict_proba(new)) < log_loss(labels, truth) + 0.01
    assert f"income {model.encoder_.columns[0].fill:.0f}" in model.probability_rule()
    assert r"\text{job} \text{ is } \text{part time}" in model.formula("latex")


def test_the_text_reads_back_as_the_model_with_as_many_nodes(model):
    tree = deapx.parse_formula(model.formula_, model.pset_)
    assert len(tree) == model.n_nodes_ <= 80
    values = deapx.evaluate_trees([tree], model.pset_, model.features(X))[0]
    np.testing.assert_array_equal(values, model.decision_function(X))


def test_conditions_mean_what_they_say(model):
    text = "-(2 if job is self and age <= 30) + (0.5 * (age - 1) if income is missing)"
    tree = deapx.parse_formula(text, model.pset_)
    expected = -2 * ((X["job"] == "self") & (X["age"] <= 30))
    expected = expected + 0.5 * (X["age"] - 1) * X["income"].isna()
    values = deapx.evaluate_trees([tree], model.pset_, model.features(X))[0]
    np.testing.assert_array_equal(values, expected)
    assert deapx.formula_text(tree, model.pset_) == text
    with pytest.raises(ValueError, match="no conditions"):
        deapx.parse_formula("2 if x0", deapx.primitive_set(1))


def test_another_seed_gives_the_same_formula(model):
    assert GPEnsembleClassifier(80, random_state=5).fit(X, Y).formula_ == model.formula_


def test_there_are_at_most_twelve_terms():
    table = np.random.default_rng(0).normal(size=(1100, 20))
    model = GPEnsembleClassifier(200, functions=["add"]).fit(table, table.sum(axis=1) > 0)
    summands = re.split(r" [+-] (?![^(]*\))", model.formula_)[1:]  # at the signs outside brackets
    assert len({frozenset(re.findall(r"x\d+", each)) for each in summands}) == 12
    assert not re.search("min|max|abs", model.formula_)


def test_a_function_that_no_shape_has_is_evolved():
    table = np.random.default_rng(0).normal(size=(400, 1)) * 3
    labels = np.cos(table[:, 0] * 1.5) > 0
    model = GPEnsembleClassifier(30, functions=["add", "mul", "cos"], random_state=0)
    assert model.fit(table, labels).score(table, labels) > 0.9
    assert "cos(" in model.formula_


@pytest.mark.parametrize(
    ("roles", "shape"),
    [(roles, shape) for roles, shapes in SHAPES.items() for shape in shapes]
    + [((Role.QUANTITY,) * 2, shape) for shape in SYMMETRIC],
)
def test_a_shapes_slopes_hold_far_outside_the_training_range(roles, shape):
    def variables(columns):
        pairs = zip(roles, columns, strict=True)
        return [Variable(r, 0, [], 1.0 * (v > 1) if r is Role.CONDITION else v) for r, v in pairs]

    rng = np.random.default_rng(0)
    constants = shape.constants(variables(rng.lognormal(size=(len(roles), 99))), shape.grid)
    rows = rng.standard_cauchy((len(roles), 500)) ** 3
    for at, slope in enumerate(shape.slopes):
        higher = rows.copy()
        higher[at] += rng.lognormal(sigma=3, size=500)
        rise = shape.values(variables(higher), constants) - shape.values(variables(rows), constants)
        assert (slope * rise >= 0).all()


@FORMS
def test_monotone_holds_against_the_data_and_far_outside_it(form):
    directions = {"age": 1, "income": -1, "owner": 1}
    model = GPEnsembleClassifier(**form, monotone=directions, random_state=0).fit(X, Y)
    steps = np.sort(np.r_[-np.logspace(-1, 30, 60), np.logspace(-1, 30, 200), 15:85])
    rows = X.iloc[np.arange(20).repeat(len(steps))]
    for name, direction in directions.items():
        scores = model.decision_function(rows.assign(**{name: np.tile(steps, 20)}))
        rises = direction * np.diff(scores.reshape(20, -1))
        assert rises.min() >= 0
        assert rises.max() > 0 or name == "owner"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"monotone": {"incom": 1}}, "no column.*income"),
        ({"monotone": {"job": 1}}, "categories"),
        ({"monotone": {"age": 2}}, "1 for rising"),
        ({"monotone": [1, 0]}, "must be a dict"),
        ({"threshold": 1.5}, "between 0 and 1"),
        ({"class_weight": {"bad": 2}}, "the classes are"),
        ({"class_weight": {True: -1}}, "above 0"),
    ],
)
def test_bad_options_are_named(options, said):
    with pytest.raises(ValueError, match=said):
        GPEnsembleClassifier(80, **options).fit(X, Y)


@pytest.mark.parametrize("options", [{"monotone": {"age": 1}}, {"threshold": 0.2}])
def test_options_for_two_classes_refuse_more(options):
    with pytest.raises(ValueError, match="for two classes, and y has 3"):
        GPEnsembleClassifier(80, **options).fit(X, np.arange(len(X)) % 3)


def test_weights_act_as_in_logistic_regression():
    table, weights = X[["owner"]], 1 + 4 * (Y & (X["owner"] == 1))
    model = GPEnsembleClassifier(20, class_weight="balanced").fit(table, Y, weights)
    twin = LogisticRegression(class_weight="balanced").fit(table, Y, weights)
    np.testing.assert_allclose(model.predict_proba(table), twin.predict_proba(table), atol=0.01)


@FORMS
def test_a_rare_class_draws_a_warning_whose_remedy_works_everywhere(form, tmp_path):
    table, labels, _ = loans(2000, shift=-4)
    table = table[["age", "owner", "job"]]
    with pytest.warns(OneClassWarning, match="False for every training row.*threshold"):
        GPEnsembleClassifier(**form, random_state=0).fit(table, labels)
    with warnings.catch_warnings(action="error"):
        model = GPEnsembleClassifier(**form, threshold="balanced", random_state=0)
        predictions = model.fit(table, labels).predict(table)
    assert model.threshold_ == pytest.approx(labels.mean(), rel=0.01)
    np.testing.assert_array_equal(predictions, model.predict_proba(table)[:, 1] > model.threshold_)
    assert balanced_accuracy_score(labels, predictions) > 0.6
    assert f"above {model.threshold_}" in model.probability_rule()

    deapx.save(model, tmp_path / "model.json")
    loaded = deapx.load(tmp_path / "model.json")
    assert loaded.formula_ == model.formula_
    exec(loaded.formula("numpy"), exported := {})
    np.testing.assert_array_equal(loaded.predict(table), predictions)
    np.testing.assert_array_equal(exported["predict"](table), predictions)


def test_only_the_ratios_of_weights_matter_and_uneven_ones_admit_no_noise():
    weights = np.random.default_rng(0).lognormal(5, 1.2, len(Y))
    small, large = (GPEnsembleClassifier(80).fit(X, Y, weights * k) for k in (2.0**-20, 1))
    assert small.formula_ == large.formula_
    assert "noise" not in large.formula_
    assert all(len(term.columns) < 2 for term in large.model_.terms())


def test_of_a_column_in_two_units_only_the_first_is_used():
    table = X.assign(months=12 * X["age"] + np.random.default_rng(0).normal(0, 2, len(X)))
    used = GPEnsembleClassifier(80).fit(table, Y).feature_counts()
    assert "age" in used
    assert "months" not in used


def test_the_command_line_says_what_fills_a_gap_and_prints_whole_numbers_whole(model):
    text = model_text(model)
    assert f"income {model.encoder_.columns[0].fill:.0f}" in text
    assert not re.search(r"\d\.0\b", text)
