import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_circles
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import deapx
from deapx.additive import compact
from deapx.plots import plot_tree

POINTS, Y = make_circles(400, noise=0.1, factor=0.5, random_state=0)
X = pd.DataFrame({"width (mm)": 500 + 20 * POINTS[:, 0], "depth": POINTS[:, 1] / 1000})


def small(n_components=3, **options):
    return deapx.GPTransformer(n_components, max_terms=25, random_state=0, **options)


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(compact, "_POPULATION", 20)
    monkeypatch.setattr(compact, "_GENERATIONS", 1)


@pytest.fixture(scope="module")
def model():
    return small().fit(X[:300], Y[:300])


@estimator_checks.parametrize_with_checks([deapx.GPTransformer(2, max_terms=2)])
def test_scikit_learn_checks(estimator, check, brief):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_scikit_learn_checks_of_names(check, brief):
    check("GPTransformer", deapx.GPTransformer(2, max_terms=2))


def test_a_line_on_the_features_separates_circles(model):
    line = LogisticRegression().fit(model.transform(X[:300]), Y[:300])
    assert deapx.auc(Y[300:], line.decision_function(model.transform(X[300:]))) > 0.97


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_quantity_of_any_size_gets_features(unit):
    y = POINTS[:, 0] * POINTS[:, 1] + np.abs(POINTS[:, 0])
    features = small().fit(X[:300], unit * y[:300]).transform(X)
    assert Ridge().fit(features[:300], y[:300]).score(features[300:], y[300:]) > 0.9


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_ten_classes_share_features_on_which_the_default_solver_converges():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(small(10), LogisticRegression()).fit(X[:1200], y[:1200])
    assert pipeline.score(X[1200:], y[1200:]) > 0.75


def test_no_feature_repeats_others_though_few_are_needed():
    features = small(10).fit_transform(*deapx.load_dataset("iris"))
    assert np.linalg.matrix_rank(features - features.mean(axis=0)) == 10


def test_one_flag_still_gives_as_many_columns_and_names_as_were_asked(brief):
    frame = small(6).set_output(transform="pandas").fit_transform(Y[:, None], Y)
    assert frame.shape[1] == frame.columns.nunique() == 6


def test_a_name_is_its_formula_in_the_users_columns_and_units(model):
    names = {"w": X["width (mm)"], "depth": X["depth"], "min": np.minimum, "max": np.maximum}
    names["softsign"] = lambda v: v / (1 + abs(v))
    lines = [line.split(": ") for line in model.formula_.splitlines()]
    columns = zip(lines, model.get_feature_names_out(), model.transform(X).T, strict=True)
    for (label, text), name, values in columns:
        np.testing.assert_allclose(eval(text.replace("`width (mm)`", "w"), names), values, 0, 1e-12)
        assert name == text if len(text) <= 120 else name.startswith(f"{label}(")


def test_an_earlier_step_may_name_the_columns(brief):
    names = " ".join(small().fit(POINTS, Y).get_feature_names_out(["east", "north"]))
    assert ("east" in names, "x0" in names) == (True, False)


@pytest.mark.parametrize(
    ("y", "given", "found"),
    [
        (np.array(["a", "b", "c", "d"] * 100), "auto", "classification"),
        (np.arange(400) % 5 * 10.0, "auto", "classification"),
        (np.arange(400) % 5 * 10.0, "regression", "regression"),
        (np.arange(400) % 5 / 2, "auto", "regression"),
        (np.arange(400) % 12 * 10, "auto", "regression"),
        (np.arange(400) % 12 * 10, "classification", "classification"),
        (pd.Categorical(np.arange(400) % 12 * 10), "auto", "classification"),
    ],
)
def test_the_task_follows_y_unless_it_is_given(y, given, found, brief):
    assert small(1, target_type=given).fit(X, y).target_type_ == found


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"n_components": 101}, Y, "n_components"),
        ({"target_type": "classes"}, Y, "target_type"),
        ({}, Y * 0, "same"),
        ({}, np.where(Y, np.nan, 1), "missing"),
        ({}, None, "requires y"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        small(**options).fit(X, y)


def test_fit_transform_hides_each_rows_label_from_its_categorys_effect():
    rng = np.random.default_rng(0)
    towns = rng.integers(300, size=3000)
    y = rng.random(3000) < rng.uniform(0.25, 0.75, 300)[towns]
    table = pd.DataFrame({"town": [f"town {town}" for town in towns], "z": rng.normal(size=3000)})
    model = small(1)
    honest = deapx.auc(y[:1500], model.fit_transform(table[:1500], y[:1500])[:, 0])
    values = model.transform(table)[:, 0]
    leaked, new = deapx.auc(y[:1500], values[:1500]), deapx.auc(y[1500:], values[1500:])
    assert abs(honest - new) < 0.05 < leaked - new


@pytest.mark.parametrize("count", [1, 3])
def test_gaps_and_categories_save_load_export_and_plot(count, tmp_path):
    table = X.assign(kind=np.where(POINTS[:, 0] > 0, "a", "b"), depth=X.depth.mask(X.index < 20))
    model = small(count).fit(table, POINTS.sum(axis=1))
    deapx.save(model, tmp_path / "model.json")
    deapx.save(model.model_, tmp_path / "formula.json")
    twin, module, expected = deapx.load(tmp_path / "model.json"), {}, model.transform(table)
    exec(twin.formula("numpy"), module)
    for transform in twin.transform, deapx.load(tmp_path / "formula.json").predict:
        np.testing.assert_array_equal(transform(table), expected)
    np.testing.assert_allclose(module["transform"](table), expected, atol=1e-12, strict=True)
    assert list(twin.get_feature_names_out()) == list(model.get_feature_names_out())
    assert "softsign" in [text.get_text() for text in plot_tree(twin, label="f0").texts]


def test_absurd_rows_get_bounded_features(model):
    rows = pd.DataFrame([[1e308, -1e308], [np.nan, 1e300]], columns=X.columns)
    assert np.abs(model.transform(rows)).max() < 100


def test_it_works_in_a_grid_search_and_predicts_nothing_itself(brief):
    pipeline = make_pipeline(small().set_output(transform="pandas"), LogisticRegression())
    search = GridSearchCV(pipeline, {"gptransformer__n_components": [1, 4]}, cv=2).fit(X, Y)
    assert search.best_estimator_[-1].n_features_in_ == 4
    assert not hasattr(search.best_estimator_[0], "predict")
