import ast
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.utils.estimator_checks import parametrize_with_checks

import deapx
from deapx.regression import search
from deapx.regression.language import nesting

FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "abs")}


def table(rows=300, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*span, rows) for name, span in ranges.items()})


def quick(*args, **options):
    return deapx.GPRegressor(*args, **{"max_evaluations": 4000, "random_state": 0} | options)


def printed_nodes(text):
    """Count numbers, names, signs and functions with Python's own parser."""
    nodes = list(ast.walk(ast.parse(text, mode="eval")))
    signs = [n for n in nodes if isinstance(n, ast.UnaryOp)]
    return sum(isinstance(n, ast.BinOp | ast.Name | ast.Constant) for n in nodes) + sum(
        not isinstance(n.operand, ast.Constant) for n in signs
    )


@pytest.fixture(scope="module")
def friedman():
    X, y = make_friedman1(700, 6, noise=1, random_state=0)
    return pd.DataFrame(X * [1, 1e3, 1e-3, 1, 50, 1], columns=[*"abcdef"]), y


@pytest.fixture(scope="module")
def model(friedman):
    X, y = friedman
    return quick(max_evaluations=8000).fit(X[:400], y[:400])


@parametrize_with_checks(
    [deapx.GPRegressor(15, max_evaluations=1)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeating rows changes the random search"
    },
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setattr(search, "_SCOUT_CHILDREN", 6)
    monkeypatch.setattr(search, "_MAIN_CHILDREN", 6)
    check(estimator)


@pytest.mark.parametrize(
    ("law", "ranges"),
    [
        ("6.674e-11 * m * n / r**2", {"m": (1e22, 6e24), "n": (1e3, 1e5), "r": (7e6, 4e7)}),
        ("8.988e+09 * p * q / r**2", {"p": (1e-6, 1e-5), "q": (1e-6, 1e-5), "r": (0.1, 1)}),
        ("A * exp(-0.125 * E / T)", {"A": (1e6, 1e7), "E": (4e4, 6e4), "T": (500, 900)}),
        ("H - T * S", {"H": (-3e5, 1e5), "T": (250, 1200), "S": (-200, 250)}),
        ("p * (U / V)**1.4", {"p": (8e4, 3e5), "U": (0.5, 3), "V": (0.2, 2)}),
    ],
)
def test_a_law_comes_back_as_it_was_written_and_ends_the_search(law, ranges):
    X = table(idle=(1, 10), **ranges)
    found = deapx.GPRegressor(random_state=0).fit(X, eval(law, FUNCTIONS | dict(X)))
    assert found.formula_ == law
    assert found.n_evaluations_ < 10_000


def test_a_noisy_law_keeps_its_form_and_only_the_digits_that_the_rows_fix():
    X = table(n=(0.5, 5), T=(250, 600), V=(0.01, 0.1))
    y = 8.314 * X.n * X["T"] / X.V
    noises = 0.02 * y.std() * np.random.default_rng(1).normal(size=(5, len(y)))
    found = [quick().fit(X, y + noise).formula_.split(" * ", 1) for noise in noises]
    # Now and then the noise gives a significant intercept, as the first draw does (p = 0.007).
    assert sum(rest == "n * T / V" for _, rest in found) >= 4
    assert all(len(number) <= 5 and abs(float(number) - 8.314) < 0.05 for number, _ in found)


def test_noise_in_proportion_to_the_outcome_adds_no_idle_columns():
    rng = np.random.default_rng(20)
    X = rng.uniform(0.3, 5, (120, 4))
    y = 2 * np.pi * np.sqrt(X[:, 0] / X[:, 1]) * rng.normal(1, 0.02, 120)
    model = deapx.GPRegressor(random_state=0).fit(X, y)
    assert set(model.feature_counts()) == {"x0", "x1"}
    assert model.n_nodes_ <= 9


def test_the_printed_formula_is_the_model(model, friedman):
    X, y = friedman
    values = eval(model.formula_, FUNCTIONS | dict(X))
    np.testing.assert_allclose(values, model.predict(X), rtol=1e-9)
    assert model.n_nodes_ == printed_nodes(model.formula_) <= model.max_nodes
    assert r2_score(y[400:], values[400:]) > 0.85  # a line reaches 0.7

    expression = model.formula("sympy")
    symbols = list(expression.free_symbols)
    by_sympy = sympy.lambdify(symbols, expression)(*(X[str(s)].to_numpy() for s in symbols))
    np.testing.assert_allclose(by_sympy, values, rtol=1e-7)


def test_the_front_holds_the_choice_and_gives_any_other(model, friedman):
    X, y = friedman[0][:400], friedman[1][:400]
    front = model.front_
    assert model.formula_ in front.formula.tolist()
    assert (front["size"].diff()[1:] > 0).all()
    assert (front.rmse.diff()[1:] < 0).all()
    for row in front.itertuples():
        picked = model.pick(max_size=row.size)
        assert picked.formula_ == row.formula
        assert root_mean_squared_error(y, picked.predict(X)) == pytest.approx(row.rmse)
        assert picked.score(X, y) == pytest.approx(row.r2, abs=1e-9)


def test_it_is_saved_pickled_and_repeated(model, friedman, tmp_path):
    X, y = friedman
    deapx.save(model, tmp_path / "model.json")
    again = quick(max_evaluations=8000).fit(X[:400], y[:400])
    for other in (deapx.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)), again):
        assert other.formula_ == model.formula_
        pd.testing.assert_frame_equal(other.front_, model.front_)
        np.testing.assert_array_equal(other.predict(X), model.predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_no_formula_has_a_pole_where_a_pole_would_fit_best(seed):
    X = table(80, seed, x=(0, 4), z=(1, 2))
    X = X[(X.x - 2).abs() > 0.2]
    y = 1 / (X.x - 2) + 0.05 * np.random.default_rng(seed).normal(size=len(X))
    found = quick(random_state=seed).fit(X, y)
    grid = pd.DataFrame({"x": np.linspace(X.x.min(), X.x.max(), 100_001), "z": 1.5})
    for size in found.front_["size"]:
        assert np.abs(found.pick(max_size=size).predict(grid)).max() < 10 * np.ptp(y)


def test_a_spike_through_one_outlier_does_not_pass_for_a_law():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (200, 3)), columns=[*"abc"])
    found = quick(max_evaluations=1500).fit(X, 1.0 * (X.index == 3))
    dense = table(20_000, **{name: (X[name].min(), X[name].max()) for name in X})
    assert np.abs(found.predict(dense)).max() < 10


def test_a_law_is_found_with_no_node_to_spare():
    X = table(a=(1, 5), b=(1, 5), c=(1, 5))
    assert quick(5).fit(X, X.a + X.b + X.c).formula_ == "a + b + c"


def test_an_error_in_the_veto_is_not_hidden():
    def divides_by_zero(tree):
        return 1 / all(node.name != "pow" for node in tree) < 0

    X = table(x=(1, 5))
    with pytest.raises(ZeroDivisionError):
        quick(functions=["square"], veto=divides_by_zero).fit(X, X.x**2)


@pytest.mark.parametrize("shape", [(200, 8), (60, 300)])
def test_noise_gets_a_constant(shape):
    rng = np.random.default_rng(0)
    assert quick().fit(rng.normal(size=shape), rng.normal(size=shape[0])).n_nodes_ == 1


def test_a_few_columns_are_found_among_hundreds():
    X = np.random.default_rng(0).uniform(1, 3, (400, 200))
    assert quick().fit(X, 2 * X[:, 7] * X[:, 150] / X[:, 199]).formula_ == "2 * x7 * x150 / x199"


def test_weights_decide_which_rows_count():
    X = table(x=(1, 5))
    is_trusted = np.arange(len(X)) % 2 == 0
    y = np.where(is_trusted, 3 * X.x, 50 - X.x)
    found = quick().fit(X, y, sample_weight=np.where(is_trusted, 1e6, 1.0))
    np.testing.assert_allclose(found.predict(X), 3 * X.x, rtol=1e-3)


def test_a_few_heavy_rows_do_not_pass_for_many():
    rng = np.random.default_rng(0)
    weights = np.where(np.arange(600) < 12, 1e6, 1.0)
    assert quick().fit(rng.normal(size=(600, 3)), rng.normal(size=600), weights).n_nodes_ <= 5


def test_categories_gaps_and_names_that_clash_with_functions():
    X = table(600, pow=(1, 5), square=(1, 3))
    X["kind"] = np.resize([*"abc"], len(X))
    y = X["pow"] ** 2 * (1 + (X.kind == "b")) + X.square
    X.loc[:20, "square"] = np.nan
    found = quick().fit(X, y)
    assert set(found.feature_counts()) >= {"pow", "square", "kind=b"}
    assert found.score(X, y) > 0.999


def test_limits_hold_for_every_formula(friedman):
    X, y = friedman

    def uses_d(tree):
        return any(node.name == "d" for node in tree)

    found = quick(25, functions=["mul", "sin", "exp"], max_nesting=1, veto=uses_d).fit(X, y)
    assert found.n_nodes_ > 5
    for member in found.front_members_:
        tree = member["tree"]
        assert len(tree) <= 25
        assert nesting(tree) <= 1
        assert not {node.name for node in tree} & {"d", "log", "cos", "sqrt", "div"}


def test_a_function_of_the_users_own(tmp_path):
    def ramp(a):
        return a if a > 0 else 0.0

    X = table(x=(-2, 2), z=(1, 3))
    found = quick(functions=["mul", (ramp, 1)]).fit(X, X.z * np.maximum(X.x, 0))
    deapx.save(found.model_, tmp_path / "model.json")
    assert "ramp(" in found.formula_
    np.testing.assert_allclose(
        deapx.load(tmp_path / "model.json").predict(X), X.z * np.maximum(X.x, 0), atol=1e-6
    )


def test_a_time_budget_ends_the_search(friedman, monkeypatch):
    clock = iter(range(10_000))
    monkeypatch.setattr("deapx.regression.runs.perf_counter", lambda: next(clock))
    assert deapx.GPRegressor(max_seconds=5, random_state=0).fit(*friedman).n_evaluations_ < 1500


def test_a_row_where_the_formula_is_undefined_gets_the_mean():
    X = table(x=(1, 5))
    y = X.x**1.7
    found = quick().fit(X, y)
    with pytest.warns(UserWarning, match="undefined on 1 of the rows"):
        predicted = found.predict(pd.DataFrame({"x": [-1.0, 10.0]}))
    np.testing.assert_allclose(predicted, [y.mean(), 10**1.7])


@pytest.mark.parametrize(
    ("options", "scale", "message"),
    [
        ({"max_nodes": 0}, 1, "max_nodes"),
        ({"functions": ["sine"]}, 1, "sine"),
        ({"functions": "sin"}, 1, "must be a list"),
        ({"functions": [(lambda a: a, 1)]}, 1, "Define it with def"),
        ({"functions": [(np.median, 1)]}, 1, "cannot be compiled"),
        ({"veto": "sin"}, 1, "veto must be a function"),
        ({"max_seconds": 0}, 1, "max_seconds"),
        ({}, 1e200, "other units"),
    ],
)
def test_bad_input_is_refused(options, scale, message):
    X = table(x=(1, 5))
    with pytest.raises(ValueError, match=message):
        deapx.GPRegressor(**options).fit(X, scale * X.x)
