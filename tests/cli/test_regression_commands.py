import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, root_mean_squared_error

import deapx
from deapx.cli.summary import NOTES_KEY
from deapx.tasks import validation_split

pytestmark = pytest.mark.usefixtures("in_empty_folder")
QUICK = ["--set", "max_evaluations=1000"]
QUICK_CLASSES = ["--set", "max_terms=1"]
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (120, 2)).round(3), columns=["a", "b"])
Y = (X["a"] * X["b"] + np.random.default_rng(1).normal(0, 0.2, 120)).round(3)


def command(y, *flags, table=X, **options):
    table[: len(y)].assign(y=y).to_csv("t.csv", index=False, **options)
    return ["fit", "t.csv", "--out", "m.json", *flags]


def notes():
    return deapx.model_files.read_notes("m.json")[NOTES_KEY]


def regressor():
    return deapx.GPRegressor(max_evaluations=1000, random_state=0)


def predictions(output):
    return pd.read_csv(io.StringIO(output)).to_dict("series")


def test_held_out_scores_are_those_of_models_that_never_saw_the_rows(run):
    out = run(*command(Y, *QUICK)).out
    train, test = validation_split((Y.median() < Y).to_numpy(int), 0.25, np.random.default_rng(0))
    twins = [twin.fit(X.iloc[train], Y[train]) for twin in (regressor(), LinearRegression())]
    for name, scorer in ("r2", r2_score), ("rmse", root_mean_squared_error):
        expected = [scorer(Y[test], twin.predict(X.iloc[test])) for twin in twins]
        assert notes()["held_out"]["metrics"][name] == pytest.approx(expected)
        assert [name.upper(), *(f"{n:#.4g}" for n in expected)] in map(str.split, out.splitlines())
    assert regressor().fit(X, Y).formula_ == deapx.load("m.json").formula_
    assert deapx.load("m.json").formula_ in out


def test_show_and_predict_follow(run, refused):
    fitted, model = run(*command(Y, *QUICK)).out, deapx.load("m.json")
    assert fitted.split("Refitted")[0] in run("show", "m.json").out
    for form in "text", "latex":
        assert run("show", "m.json", "--as", form).out.strip() == model.formula(form)
    exec(run("show", "m.json", "--as", "numpy").out, module := {})
    written = predictions(run("predict", "m.json", "t.csv").out)
    assert list(written) == ["prediction"]
    for values in written["prediction"], module["predict"](X):
        np.testing.assert_allclose(values, model.predict(X))

    for _ in range(2):
        run("predict", "m.json", "t.csv", "--out", "p.csv")
    Path("p.csv").write_text("prediction\n1.5,checked\n")
    assert "--force" in refused("predict", "m.json", "t.csv", "--out", "p.csv")


def test_a_shorter_formula_that_fits_nearly_as_well_is_offered(run):
    assert "Shorter" not in run(*command(X["a"] * X["b"], *QUICK)).out
    out = run(*command(Y + 0.5 * np.sin(3 * X["a"]), "--set", "max_evaluations=3000")).out
    formula, advice = out.split("Shorter")[1].splitlines()[1:3]
    model = deapx.load("m.json")
    shorter = model.pick(max_size=int(advice.rstrip(".").split("=")[1]))
    assert shorter.formula_ == formula != model.formula_
    assert shorter.score(X, model.predict(X)) > 0.99


def test_a_regressor_from_python_serves_too(run):
    deapx.save(model := regressor().fit(X, Y), "m.json")
    X.to_csv("t.csv", index=False)
    assert model.formula_ in run("show", "m.json").out
    written = predictions(run("predict", "m.json", "t.csv").out)
    np.testing.assert_allclose(written["prediction"], model.predict(X))


def test_rows_with_no_outcome_are_left_out_and_counted(run):
    out = run(*command(Y.mask(Y.index < 3), *QUICK)).out
    assert "3 rows with no outcome" in out
    assert "all 117 rows" in out


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0.5, 1.5] * 30, "classification"),
        ([0, 1, 2] * 20, "classification"),
        (["01", "02", "03", "04"] * 15, "classification"),
        ([0.5, 1.5, 2.5] * 20, "regression"),
        ([7, 30, 12, 95, 41, 12, 66, 8], "regression"),
        (list(range(20, 60)) * 3, "regression"),
    ],
)
def test_a_clear_target_needs_no_option(run, y, task):
    run(*command(y, *(QUICK if task == "regression" else QUICK_CLASSES)))
    assert notes()["table"]["task"] == deapx.load("m.json").task.name == task


@pytest.mark.parametrize(
    "y", [[1, 2, 3, 4, 5] * 12, [3.0, 5.0, 8.0, 6.0, None] * 12, ["$5", "$10", "$20", "$40"] * 15]
)
def test_a_few_numbers_are_asked_about(refused, y):
    assert "--task regression" in refused(*command(y))


def test_task_settles_it(run):
    ratings = [1, 2, 3, 4] * 15
    run(*command(ratings, "--task", "regression", *QUICK))
    assert isinstance(deapx.load("m.json"), deapx.GPRegressor)
    run(*command(ratings, "--task", "classification", *QUICK_CLASSES))
    assert deapx.load("m.json").classes_.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("rows", [20, 120])
@pytest.mark.parametrize(("pattern", "factor"), [("{}%", 0.01), ("€ {}", 1), ("{}", 1)])
def test_an_outcome_is_read_as_any_column_is(run, rows, pattern, factor):
    y = [pattern.format(f"{20 * a:.2f}".replace(".", ",")) for a in X["a"][:rows]]
    run(*command(y, *QUICK, sep=";", decimal=","))
    written = predictions(run("predict", "m.json", "t.csv").out)["prediction"]
    np.testing.assert_allclose(written, 20 * factor * X["a"][:rows], rtol=1e-3)


def test_copies_and_a_column_that_gives_the_outcome_away_are_named(run):
    table = pd.concat([X.assign(cents=100 * Y + 1)] * 2, ignore_index=True)
    out = run(*command([*Y, *Y], *QUICK, table=table)).out
    assert "Copies of other rows: 120" in out
    assert "near-perfect score: cents (R2 1.000)." in out
    assert notes()["held_out"]["test_rows"] == 30


def test_a_tiny_table_still_gives_a_model(run):
    assert "No held-out R2" in run(*command(Y[:4], *QUICK)).out
    assert "rough" in run(*command(Y[:12], *QUICK)).out


@pytest.mark.parametrize(
    ("y", "flags", "cause"),
    [
        (["low", "high"] * 9, [], "holds 'low'"),
        ([*Y[:9], np.inf], [], "holds 'inf'"),
        ([2.5] * 9, [], "never varies"),
        (Y, ["--model", "fuzzy"], "--model fuzzy is for classes"),
        (Y, ["--above", "0"], "--above is for classes"),
        (Y, ["--set", "max_node=9"], "Did you mean 'max_nodes'?"),
    ],
)
def test_a_mistake_is_one_line(refused, y, flags, cause):
    assert cause in refused(*command(y, "--task", "regression", *flags))
