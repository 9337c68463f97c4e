import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import deapx
from deapx.cli import held_out, main
from deapx.cli.summary import NOTES_KEY
from deapx.cli.training_table import Rows
from deapx.tasks import CLASSIFICATION, validation_split

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore:The model predicts .* for every training row"),
]
FEATURES = ["income", "=home", "branch"]
FIT = ["fit", "loans.csv", "--out", "m.json"]


def loans(rows=800):
    """About one loan in twelve is bad, and none is likelier bad than good."""
    rng = np.random.default_rng(0)
    income, home = rng.uniform(10, 90, rows).round(5), rng.choice(["own", "<b>rent"], rows)
    is_bad = rng.random(rows) < expit(-1.6 - income / 25 + 1.2 * (home != "own"))
    ids = [f"{row:05}" for row in range(rows)]
    columns = {"id": ids, "income": income, "=home": home, "branch": "north"}
    return pd.DataFrame(columns | {"status": np.where(is_bad, "bad", "good")})


def write(table, path="loans.csv"):
    table.to_csv(path, index=False)
    return path


def read(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    table, model = str(write(loans(), folder / "loans.csv")), str(folder / "m.json")
    assert main(["fit", table, "--out", model, "--threshold", "0.1"]) == 0
    return model


def test_a_rare_class_is_not_missed_in_silence(run):
    write(loans())
    out = run(*FIT).out
    assert "Positive    bad" in out
    assert re.search("misses (all|most) of the bad rows. To catch more, set a lower --thr", out)
    assert "probabilities expect about" in run("predict", "m.json", "loans.csv").err


def test_the_threshold_is_on_the_positive_class_and_its_counts_are_held_out(run, saved):
    result = run("predict", saved, write(loans()))
    table = read(result.out)
    assert (table["prediction"] == "bad").equals(table["probability_bad"] > 0.1)
    assert not result.err
    X, y = loans()[FEATURES], loans()["status"]
    train, test = validation_split((y == "good").to_numpy(int), 0.25, np.random.default_rng(0))
    twin = deapx.GPEnsembleClassifier(80, random_state=0).fit(X.iloc[train], y[train])
    is_called, is_bad = twin.predict_proba(X.iloc[test])[:, 0] > 0.1, y[test] == "bad"
    caught, missed, alarms = (is_called & is_bad), (~is_called & is_bad), (is_called & ~is_bad)
    pattern = rf"0.1 \(in use\) +{caught.sum()} \(\d+%\) +{missed.sum()} +{alarms.sum()} "
    assert re.search(pattern, run("show", saved).out)


def test_the_printed_lines_add_up_to_the_log_odds_of_the_positive_class(run, saved):
    shown, model, X = run("show", saved).out, deapx.load(saved), loans()[FEATURES]
    lines = shown.split("the log-odds of bad")[1].split("\n\n")[0].splitlines()[2:]
    names = [re.split(r"   +", line.strip())[-2] for line in lines]
    assert names == [*model.importance(X, by="term").index, "constant"]
    text = "0 " + " ".join(re.split(r"   +", line)[-1] for line in lines)
    printed = model.model_.with_trees([deapx.parse_formula(text, model.pset_)])
    np.testing.assert_allclose(expit(printed.values(X)[:, 0]), model.predict_proba(X)[:, 0])


@pytest.mark.parametrize(("positive", "direction"), [("bad", "down"), ("GOOD", "up")])
def test_monotone_speaks_of_the_positive_class(run, positive, direction):
    write(loans())
    run(*FIT, "--positive", positive, "--monotone", f"Income={direction}")
    rising = loans()[FEATURES].assign(income=np.linspace(-100, 300, 800), **{"=home": "own"})
    steps = np.diff(deapx.load("m.json").predict_proba(rising)[:, 0])
    assert steps.max() <= 0 > steps.min()


def test_weights_reach_the_fit_and_are_no_feature(run):
    write(loans().assign(w=np.where(loans()["status"] == "bad", 1000, 100)))
    assert "w (--weight)" in run(*FIT, "--target", "status", "--weight", "W").out
    chances = read(run("predict", "m.json", write(loans(), "new.csv")).out)["probability_bad"]
    assert chances.mean() > 3 * (loans()["status"] == "bad").mean()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--positive", "worse"], "'bad', 'good'"),
        (["--threshold", "10"], "0.1 is 10%"),
        (["--threshold", "0.1", "--model", "fuzzy"], "--model formula or ensemble"),
        (["--monotone", "income"], "COLUMN=up"),
        (["--monotone", "incom=up"], "Did you mean 'income'"),
        (["--monotone", "income=up", "--monotone", "income=down"], "both up and down"),
        (["--monotone", "=home=up"], "categories"),
        (["--weight", "=home"], "A weight is a number"),
        (["--weight", "status"], "the target"),
        (["--weight", "income", "--model", "pdi"], "takes no weights"),
        (["--group", "branch"], "one value"),
        (["--group", "status"], "the target"),
        (["--report", "page.pdf"], ".html"),
        (["--report", "mine.html"], "--force"),
    ],
)
def test_a_mistake_is_named_and_saves_nothing(refused, flags, cause):
    write(loans(100))
    Path("mine.html").write_text("<p>Mine")
    assert cause in refused(*FIT, *flags)
    assert not Path("m.json").exists()


def test_reasons_are_each_rows_largest_and_ids_stay_as_written(run, saved):
    rows = loans(40).assign(id=["=1+1", "NA", *loans(38)["id"]])
    result = read(run("predict", saved, write(rows), "--id", "ID", "--reasons", 5).out)
    assert list(result)[:2] == ["id", "prediction"]
    assert list(result)[4:] == ["reason_1", "effect_1_on_bad", "reason_2", "effect_2_on_bad"]
    assert result["id"].fillna("NA").tolist() == ["'=1+1", *rows["id"][1:]]
    expected = deapx.load(saved).reasons(rows[FEATURES], label="bad")
    for row, name in expected.abs().idxmax(axis=1).items():
        text = f"{name} = {rows[name][row]}".removesuffix(".0").replace("=home", "'=home")
        assert result["reason_1"][row] == text
        assert result["effect_1_on_bad"][row] == pytest.approx(expected[name][row], rel=1e-3)
    assert result["reason_2"].isna().equals((expected == 0).any(axis=1))
    alone = read(run("predict", saved, write(rows[7:8]), "--id", "id", "--reasons", 1).out)
    assert alone.iloc[0].tolist() == result.iloc[7, :6].tolist()


def test_with_many_classes_reasons_are_for_the_predicted_one(run):
    run("fit", "iris", "--out", "m.json")
    X, model = deapx.load_dataset("iris")[0], deapx.load("m.json")
    result = read(run("predict", "m.json", write(X), "--reasons", 4).out)
    expected = [
        model.reasons(X).loc[row, label].sum() for row, label in result["prediction"][::30].items()
    ]
    np.testing.assert_allclose(result.filter(like="effect").sum(axis=1)[::30], expected, atol=0.02)


def test_predict_needs_only_the_used_columns_and_replaces_its_own_output(run, refused, saved):
    whole = run("predict", saved, write(loans())).out
    assert run("predict", saved, write(loans()[FEATURES[:2]]), "--trust", "branch") == (whole, "")
    assert "'income'" in refused("predict", saved, write(loans()[FEATURES[1:]]))
    command = ["predict", saved, write(loans(), "new.csv"), "--out", "p.csv"]
    for _ in range(2):
        run(*command, "--id", "=home", "--reasons", 2)
    assert "--force" in refused(*command)
    assert "not a column" in refused(*command, "--id", "name")
    clash = write(loans().assign(prediction=1))
    assert "name of a result" in refused("predict", saved, clash, "--id", "prediction")


def test_folds_part_no_group_and_test_each_row_once():
    table = loans(200)
    groups = pd.Series(np.arange(200) // 8, name="patient")
    splits = held_out.folds(
        CLASSIFICATION, Rows(table[FEATURES], table["status"], None, groups), 5, 0
    )
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(200))
    for train, test in splits:
        assert set(groups[train]).isdisjoint(groups[test])


def test_the_report_has_scores_of_groups_never_fitted_on_and_names_as_text(run):
    table = loans().assign(branch=["<i>north", "south"] * 400)
    write(table)
    run(*FIT, "--group", "branch", "--report")
    page, areas = Path("m.html").read_text(), []
    for _, rows in table.groupby("branch"):
        others = table.drop(rows.index)
        twin = deapx.GPEnsembleClassifier(80, random_state=0).fit(
            others[FEATURES[:2]], others["status"]
        )
        areas.append(roc_auc_score(rows["status"], twin.decision_function(rows[FEATURES[:2]])))
        assert f"<td>400</td><td>{areas[-1]:.3f}</td>" in page
    assert f"<strong>{np.mean(areas):.3f} (" in page
    assert page.count("<img") == 1 + len(
        deapx.load("m.json").contributions(table[FEATURES[:2]]).columns
    )
    assert "&lt;i&gt;north" in page
    assert "<i>" not in page
    assert "<b>" not in page
    assert "branch" not in deapx.model_files.read_notes("m.json")[NOTES_KEY]["table"]["features"]


def test_the_report_of_a_quantity_has_r2_and_residuals_and_replaces_an_earlier_one(run):
    x = np.linspace(1, 5, 60)
    write(pd.DataFrame({"x": x, "y": x * x}))
    for _ in range(2):
        run(*FIT, "--set", "max_evaluations=300", "--report", "page.html")
    page = Path("page.html").read_text()
    assert re.search(r"Cross-validated R²</dt>\s*<dd>\s*<strong>1.000", page)
    assert "Predicted against observed" in page
    assert "Residuals." in page


def test_a_constant_model_has_a_report_and_no_reasons(run):
    write(pd.DataFrame({"x": [1, 1, 1, 2, 2, 2] * 10, "y": list("abb") * 20}))
    run(*FIT, "--report")
    assert "the score is a constant" in Path("m.html").read_text()
    result = read(run("predict", "m.json", "loans.csv", "--reasons", 2).out)
    assert result.shape == (60, 3)


def test_ids_that_a_typed_file_holds_as_floats_keep_their_digits(run, saved):
    loans(2).assign(id=[123456789012.0, None]).to_parquet("t.parquet")
    lines = run("predict", saved, "t.parquet", "--id", "id").out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", "123456789012", ""]
