import io
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import deapx
from deapx.cli import main
from deapx.cli.fit import MODELS
from deapx.cli.summary import NOTES_KEY
from deapx.tasks import validation_split

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SMALL = ["--model", "gp", "--set", "population_size=40", "--set", "generations=4"]
FEATURES = ["Age", "dose", "ward"]


def patients(rows=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"p{row}" for row in range(rows)],
            "Age": rng.integers(20, 80, rows),
            "outcome": "",
            "dose": rng.normal(5, 2, rows).round(2),
            "ward": rng.choice(["01", "02", "Süd"], rows),
        }
    )
    risk = table["Age"] / 15 - table["dose"] / 2 + (table["ward"] == "01") + rng.normal(size=rows)
    table["outcome"] = np.where(risk > 1, "ill", "wohl ✓")
    table.loc[[3, 7], "dose"] = np.nan
    return table


def write(table, path="new.csv", **options):
    table.to_csv(path, index=False, **options)
    return path


def record(path="m.json"):
    return deapx.model_files.read_notes(path)[NOTES_KEY]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A fuzzy model, since every column moves its probabilities."""
    folder = tmp_path_factory.mktemp("model")
    table, model = str(write(patients(), folder / "patients.csv")), str(folder / "m.json")
    assert main(["fit", table, "--target", "outcome", "--out", model, "--model", "fuzzy"]) == 0
    return model


def assert_predicts(output, path, rows):
    model, result = deapx.load(path), pd.read_csv(io.StringIO(output))
    assert list(result) == ["prediction", *(f"probability_{label}" for label in model.classes_)]
    assert result["prediction"].tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(result.iloc[:, 1:], model.predict_proba(rows), atol=1e-12)


def test_fit_says_what_it_read_and_saves_the_model_of_all_rows(run):
    out = run("fit", write(patients()), "--target", " OUTCOME", "--out", "m.json", *SMALL).out
    for fact in ["120 rows, 5 columns", "ward (3)", "dose (2)", "id (identifiers", "all 120 rows"]:
        assert fact in out
    twin = deapx.GPClassifier(population_size=40, generations=4, random_state=0)
    twin.fit(patients()[FEATURES], patients()["outcome"])
    assert deapx.load("m.json").formula_ == twin.formula_
    assert twin.formula(digits=4) in out


@pytest.mark.parametrize("name", ["breast_cancer", "iris"])
def test_held_out_aucs_are_those_of_models_that_never_saw_the_rows(run, name):
    out = run("fit", name, "--out", "m.json", "--seed", 3, *SMALL).out
    X, y = deapx.load_dataset(name)
    groups = deapx.data.copy_groups(X, y.to_numpy())  # iris has one flower twice
    train, test = validation_split(y.to_numpy(), 0.25, np.random.default_rng(3), groups)
    test = test[~X.duplicated().to_numpy()[test]]
    twins = {
        "model": deapx.GPClassifier(population_size=40, generations=4, random_state=3),
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    }
    for key, twin in twins.items():
        scores = twin.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        scores = scores[:, 1] if y.nunique() == 2 else scores
        expected = roc_auc_score(y[test], scores, multi_class="ovr")
        aucs = [entry[key][0] for entry in record()["held_out"]["classes"]]
        assert np.mean(aucs) == pytest.approx(expected)
        assert f"{expected:.3f} (" in out


@pytest.mark.parametrize("name", MODELS)
def test_every_model_goes_through_fit_show_and_predict(run, name):
    table = write(patients(60))
    fitted = run("fit", table, "--target", 2, "--out", "m.json", "--model", name).out
    shown = run("show", "m.json").out
    assert fitted.split("Refitted")[0] in shown
    assert shown.split("\n\n", 3)[-1] in fitted
    assert_predicts(run("predict", "m.json", table).out, "m.json", patients(60)[FEATURES])


@pytest.mark.parametrize(
    ("labels", "remark"),
    [
        ("a" * 19 + "b", "No held-out AUC"),
        ("a" * 17 + "bbb", "only 1 held-out row"),
        ("a" * 10 + "b" * 9 + "c", "too few rows to test: c"),
    ],
)
def test_tiny_classes_still_give_a_model(run, labels, remark):
    table = write(pd.DataFrame({"x": range(20), "y": list(labels)}))
    assert remark in run("fit", table, "--out", "m.json", *SMALL).out
    assert set(deapx.load("m.json").classes_) == set(labels)


def test_a_number_is_a_name_before_it_is_a_position(run):
    table = write(pd.DataFrame({"a": range(20), "b": [0, 1] * 10, "c": 1.5, "0": [3, 4] * 10}))
    for target, name in [("0", "0"), ("1", "b"), ("-1", "0")]:
        run("fit", table, "--header", "True", "--target", target, "--out", name, *SMALL)
        assert record(name)["table"]["target"] == name


def test_a_dropped_column_cannot_stop_the_reading(run, refused):
    table = write(patients().assign(id=[*range(119), "lost"]))
    command = ["fit", table, "--target", "outcome", "--out", "m.json", *SMALL]
    assert "'lost'" in refused(*command)
    run(*command, "--drop", "ID", "--drop", 3)
    assert list(deapx.load("m.json").feature_names_in_) == ["Age", "ward"]


def test_text_makes_categories_of_numeric_codes(run):
    table = write(pd.DataFrame({"code": ["01", "1", "2"] * 10, "y": list("abb") * 10}))
    run("fit", table, "--text", "code", "--out", "m.json", *SMALL)
    assert deapx.load("m.json").encoder_.feature_names == ["code=01", "code=1", "code=2"]


def test_unlabelled_rows_are_left_out_only_on_request(run, refused):
    table = write(pd.DataFrame({"x": range(21), "y": [0, 1] * 10 + [None]}))
    assert "--drop-unlabelled" in refused("fit", table, "--out", "m.json")
    assert "1 row with no" in run("fit", table, "--out", "m.json", "--drop-unlabelled", *SMALL).out
    assert repr(deapx.load("m.json").classes_.tolist()) == "[0, 1]"


def test_set_reads_numbers_words_and_lists(run):
    settings = ["functions=add,mul", "scale=none", "replacement=sweep", "init-depth=1,3"]
    run("fit", "iris", "--out", "m.json", *SMALL, *(f"--set={text}" for text in settings))
    model = deapx.load("m.json")
    assert (tuple(model.functions), model.scale) == (("add", "mul"), None)
    assert (model.replacement, tuple(model.init_depth)) == ("sweep", (1, 3))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target", "outcom"], "Did you mean 'outcome'?"),
        (["--target", "9"], "0 to 4"),
        (["--target", "dose", "--drop-unlabelled"], "continuous"),
        (["--drop", "outcome"], "is the target"),
        (["--drop", "wart"], "Did you mean 'ward'?"),
        (["--set", "generation=3"], "Did you mean 'generations'?"),
        (["--set", "generations=many"], "generations"),
        (["--set", "generations"], "KEY=VALUE"),
        (["--model", "forest"], "fuzzy"),
        (["--seed", "-1"], "--seed"),
        (["--out", "./new.csv"], "overwrite"),
        (["--out", "absent/m.json"], "cannot write"),
        (["--out", "."], "folder"),
    ],
)
def test_a_mistake_in_fit_is_one_line_and_changes_no_file(refused, tmp_path, flags, cause):
    table = tmp_path / write(patients())
    before = table.read_bytes()
    assert cause in refused("fit", table, "--target", "outcome", "--out", "m.json", *SMALL, *flags)
    assert (os.listdir(), table.read_bytes()) == (["new.csv"], before)


def test_wrong_files_are_named(refused, saved):
    table = write(patients())
    assert "no file absent.csv" in refused("fit", "absent.csv", "--out", "m.json")
    assert "absent.json: No such file" in refused("show", "absent.json")
    assert "not a deapx model" in refused("predict", table, saved)
    assert "overwrite" in refused("predict", saved, table, "--out", saved)
    assert "no formula" in refused("show", saved, "--as", "latex")
    assert "'dose'" in refused("predict", saved, write(patients().drop(columns="dose")))
    assert "no names" in refused("predict", saved, write(patients()[FEATURES[:2]], header=False))


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda table: table.iloc[:, ::-1], {}),
        (lambda table: table.rename(columns=lambda name: f" {name.upper()} "), {}),
        (lambda table: table[FEATURES].assign(extra="new", id=[*range(119), "lost"]), {}),
        (lambda table: table.assign(outcome=None), {}),
        (lambda table: table, {"sep": ";", "decimal": ",", "encoding": "utf-16"}),
        (lambda table: table, {"header": False}),
        (lambda table: table.drop(columns="outcome"), {"header": False}),
        (lambda table: table[FEATURES], {"header": False}),
    ],
)
def test_predict_finds_its_columns(run, saved, change, options):
    result = run("predict", saved, write(change(patients()), **options))
    assert_predicts(result.out, saved, patients()[FEATURES])
    assert not result.err


def test_numbered_names_in_a_header_are_told_from_no_header(run):
    table = patients()[["Age", "dose", "outcome"]].set_axis(["x1", "x0", "y"], axis=1)
    run("fit", write(table), "--out", "m.json", "--model", "fuzzy")
    for path in write(table[["x0", "x1"]], "a.csv"), write(table, "b.csv", header=False):
        assert_predicts(run("predict", "m.json", path).out, "m.json", table[["x1", "x0"]])


def test_a_category_that_looks_like_a_number_stays_itself(run, saved):
    rows = patients().query("ward == '01'")[FEATURES].head(1)
    assert_predicts(run("predict", saved, write(rows)).out, saved, rows)


def test_empty_rows_and_new_categories_are_kept_with_a_warning(run, saved, tmp_path):
    rows = pd.DataFrame({"Age": [30, None, 70], "dose": [1.5, None, 2], "ward": ["02", None, "Z"]})
    messages = run("predict", saved, write(rows), "--out", "p.csv").err
    assert_predicts((tmp_path / "p.csv").read_text("utf-8"), saved, rows)
    assert "1 empty row" in messages
    assert "1 row: 'Z'" in messages


def test_predict_remembers_what_marks_a_gap(run):
    table = write(patients().fillna(-999))
    run("fit", table, "--target", 2, "--missing=-999.0", "--out", "m.json", "--model", "fuzzy")
    assert_predicts(run("predict", "m.json", table).out, "m.json", patients()[FEATURES])


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
def test_a_model_saved_from_python_works(run, convert):
    rows = patients()[["Age", "dose"]]
    deapx.save(deapx.FuzzyClassifier(random_state=0).fit(convert(rows), rows["Age"] > 50), "m.json")
    assert "Classes: False, True" in run("show", "m.json").out
    assert_predicts(run("predict", "m.json", write(rows)).out, "m.json", convert(rows))


def test_a_label_is_not_written_as_a_spreadsheet_formula(run):
    table = write(pd.DataFrame({"x": range(20), "y": ["=1+1"] * 10 + ["b"] * 10}))
    run("fit", table, "--out", "m.json", *SMALL)
    assert run("predict", "m.json", table).out.splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize("form", ["text", "latex", "numpy"])
def test_show_as_prints_the_formula_alone(run, form):
    run("fit", "breast_cancer", "--out", "m.json", *SMALL)
    expected = deapx.load("m.json").formula(form=form)
    assert run("show", "m.json", "--as", form).out.strip() == expected.strip()


def test_latex_names_each_of_several_classes(run):
    run("fit", "iris", "--out", "m.json", *SMALL)
    lines = run("show", "m.json", "--as", "latex").out.splitlines()
    assert lines[::2] == ["% class 0", "% class 1", "% class 2"]
    assert lines[1::2] == list(deapx.load("m.json").formula(form="latex").values())


def test_a_column_that_is_not_used_cannot_stop_the_reading(run, saved):
    table = write(patients().assign(extra=[*range(119), "lost"]))
    assert_predicts(run("predict", saved, table).out, saved, patients()[FEATURES])
    position = patients().shape[1]
    flags = ["--target", patients().columns[-1], "--model", "fuzzy", "--out", "other.json"]
    assert "extra (--drop)" in run("fit", table, "--drop", position, *flags).out


def test_an_ascii_console_gets_escapes_but_csv_stays_utf8(saved, monkeypatch):
    for command, label in [
        (["show", saved], rb"wohl \u2713"),
        (["predict", saved, write(patients())], "wohl ✓".encode()),
    ]:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
        assert main(command) == 0
        assert label in sys.stdout.buffer.getvalue()


def test_a_closed_pipe_is_quiet_and_costs_no_model(monkeypatch, capsys):
    for command, status in [
        (["fit", "iris", "--out", "m.json", *SMALL], 0),
        (["show", "m.json"], 141),
    ]:
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as pipe, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", pipe)
            assert main(command) == status
    assert not capsys.readouterr().err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "deapx", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "deapx.cli.fit" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "deap"}


def test_a_model_saved_from_python_matches_values_and_warns_of_new_categories(run, tmp_path):
    rows = pd.DataFrame({"flag": pd.Categorical([True, False] * 15), "code": [1, 2, 3] * 10})
    rows = rows.astype("category")
    deapx.save(deapx.FuzzyClassifier(random_state=0).fit(rows, [1, 0, 0] * 10), "m.json")
    (tmp_path / "new.csv").write_text("flag,code\nTRUE,1.0\nFALSE,2.0\n")
    result = run("predict", "m.json", "new.csv")
    assert_predicts(result.out, "m.json", rows[:2])
    assert not result.err
    line, missed = run("predict", "m.json", write(rows.assign(code=9))).err.splitlines()
    assert "The prediction is 1 for 0 rows" in missed
    assert "never saw, in 30 rows: '9'" in line


@pytest.mark.parametrize("text", ["a,y\n,\n1,\n-1,\n,", 'a\n\n1\n-1\n""'])
def test_predict_writes_a_row_for_each_empty_one(run, tmp_path, text):
    run(
        "fit",
        write(pd.DataFrame({"a": range(-9, 9), "y": [0] * 9 + [1] * 9})),
        "--out",
        "m.json",
        *SMALL,
    )
    (tmp_path / "new.csv").write_text(text)
    rows = pd.DataFrame({"a": [None, 1, -1, None]})
    assert_predicts(run("predict", "m.json", "new.csv").out, "m.json", rows)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("@relation r\n@attribute c {NA,x,z}\n@attribute y {no,yes}\n@data\n", []),
        ("c,y\n", ["--verbatim", "c"]),
    ],
)
def test_a_category_na_is_not_a_gap_in_predict(run, tmp_path, header, flags):
    (tmp_path / "train").write_text(header + "NA,yes\nx,no\nz,no\n" * 10)
    run("fit", "train", "--out", "m.json", "--model", "fuzzy", *flags)
    (tmp_path / "new.csv").write_text("n,c\n1,NA\n2,x\n3,?\n")
    result = run("predict", "m.json", "new.csv")
    assert [line.split(",")[0] for line in result.out.splitlines()[1:3]] == ["yes", "no"]
    (line,) = result.err.splitlines()
    assert "1 empty row" in line


def test_accents_match_however_unicode_spells_them(run):
    text = "Größe,town,y\n" + "".join(f"{n},{['Köln', 'Cork'][n % 2]},{n % 2}\n" for n in range(20))
    for form in ("NFC", "NFD"):
        Path(form).write_text(unicodedata.normalize(form, text), encoding="utf-8")
    run("fit", "NFC", "--model", "fuzzy", "--out", "accents.json")
    assert run("predict", "accents.json", "NFD") == run("predict", "accents.json", "NFC")


def test_an_analysts_table_gives_one_model_from_csv_excel_and_parquet(run, refused):
    days = pd.date_range("2025-01-01", periods=4).repeat(10)
    share, price = np.arange(40) / 40, np.arange(40) % 7 * 1000 + 0.5
    answer = np.where(share > 0.5, "yes", "no")
    table = pd.DataFrame(
        {"day": days, "date": days.date, "share": share, "price": price, "y": answer}
    )
    table.to_parquet("t.parquet")
    table.to_excel("t.xlsx", index=False)
    shown = {
        "share": table["share"].map("{:.1%}".format),
        "price": table["price"].map("€{:,.2f}".format),
    }
    table.assign(**shown, y=[answer[0].upper(), *answer[1:]]).to_csv("t.csv", index=False)
    formulas = set()
    for file in ("t.parquet", "t.xlsx", "t.csv"):
        flags = ["--model", "gp", "--set", "generations=1", "--merge-labels", "--out", "a.json"]
        assert "day (dates), date (dates)" in run("fit", file, *flags, "--force").out
        model = deapx.load("a.json")
        assert model.classes_.tolist() == ["no", "yes"]
        formulas.add((model.formula_, *(round(c.fill, 9) for c in model.encoder_.columns)))
    assert len(formulas) == 1
    assert ".csv" in refused("predict", "a.json", "t.csv", "--out", "p.xlsx")
