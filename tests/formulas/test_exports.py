"""Exports against the model itself, each run by its real engine."""

import csv
import io
import math
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from deap import gp

import deapx
from deapx.cli import main
from deapx.data import CategoryColumn, NumberColumn, TableEncoder
from deapx.formulas import Formula, write
from deapx.metrics import fit_calibration
from deapx.metrics.calibration import certain_calibration
from deapx.tasks import ClassLink, FeatureLink, IdentityLink
from deapx.trees.operations import OPERATIONS

pytestmark = [
    pytest.mark.filterwarnings("ignore::deapx.data.ColumnWarning"),
    pytest.mark.filterwarnings("ignore:The formula is undefined"),
]

TOWN, DOSE = 'town"; DROP TABLE data; --\n{0}', "=dose's"
TOWNS = ("O'Hara", 'a"b;\nc', "=1+1", "C*", "New York", "a", "A", "Évry", "Straße", "(missing)")
NEW_TOWNS = [
    "o'hara ",
    "Cork",
    "New  York",
    "\tnew york\xa0",
    " A",
    "ÉVRY",
    "E\u0301vry",
    "STRASSE",
]
INEXACT = {"np.remainder", "np.fmod", "np.floor_divide"}
INEXACT |= {name for name, operation in OPERATIONS.items() if operation.is_bitwise}


def formula_of(columns, texts, link, **options):
    encoder = TableEncoder(tuple(columns))
    functions = ("add", "sub", "mul", "div", "min", "max", "softsign", "log", "sqrt", "exp")
    pset = deapx.primitive_set(encoder.feature_names, functions=functions)
    pset.addPrimitive(np.sqrt, 1, name="root")
    trees = tuple(deapx.parse_formula(text, pset) for text in texts)
    return Formula(trees, pset, encoder, link, by_name=True, **options)


def numbers(*names):
    return [NumberColumn(name, 0.0) for name in names]


def awkward_cells():
    effects = ((1, tuple(np.linspace(-1, 1, 60).round(3).tolist())),)
    columns = [
        CategoryColumn(TOWN, TOWNS, shares=(0.1,) * len(TOWNS)),
        CategoryColumn("code", ("1", "2.5"), ("0",), shares=(0.3, 0.2)),
        CategoryColumn("zip", (), tuple(f"z{n}" for n in range(60)), effects=effects),
        NumberColumn(DOSE, 7.0, 5.0, 2.0, marks_gaps=True),
        NumberColumn("flag", 0.0),
    ]
    names = TableEncoder(tuple(columns)).feature_names
    text = " + ".join(f"{(-1) ** at * (at + 1) / 17} * `{name}`" for at, name in enumerate(names))
    cells = {
        TOWN: [*TOWNS, *NEW_TOWNS, None, " "],
        "code": ["1", "1.0", "01", "TRUE", " 2.50", "0", "7", "x", None, "false"],
        "zip": ["z0", "Z31", "z59 ", "z?", None],
        DOSE: [1.0, np.nan, 1e15, -0.1234567890123456],
        "flag": [True, False],
    }
    X = pd.DataFrame({name: values * (20 // len(values)) for name, values in cells.items()})
    link = ClassLink(np.array(["=no", 'it\'s "yes"']))
    return formula_of(columns, [text], link, feature_limit=5.0), X


def calibrated(n_classes):
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=200), 1e9 + rng.normal(size=200) / 100, rng.integers(-1, 2, 200)]
    maps = [fit_calibration(s - s.mean() > s.std() * rng.normal(size=200), s) for s in samples]
    maps = [*maps, certain_calibration(False)][: 1 if n_classes == 2 else n_classes]
    extremes = [0, 1e-300, -1e300, 1e300, 4, 0.5, maps[0].threshold]
    X = pd.DataFrame({name: [*s[:20], *extremes] for name, s in zip("abc", samples, strict=True)})
    link = ClassLink(np.arange(n_classes), tuple(maps))
    return formula_of(numbers(*"abc"), ["a", "b", "c", "a"][: len(maps)], link), X


def every_operation():
    def own(a, b):
        try:
            return math.log(a) / b if (a > 0.3) & (b < 3) else math.exp(400 * b) * 1e-300
        except (ZeroDivisionError, OverflowError):
            return 7.0

    pset = gp.PrimitiveSet("main", 2)
    pset.addPrimitive(own, 2)
    pset.addPrimitive(np.sqrt, 1, name="root")
    texts = ["own(ARG0, ARG1)"]
    for at, operation in enumerate(op for name, op in OPERATIONS.items() if name not in INEXACT):
        pset.addPrimitive(operation.function, operation.arity, name=f"f{at}")
        for operands in (["ARG0", "ARG1", "2.0"], ["root(ARG0)", "ARG1", "2.0"]):
            texts.append(f"f{at}({', '.join(operands[: operation.arity])})")
    trees = tuple(gp.PrimitiveTree.from_string(text, pset) for text in texts)
    X = pd.DataFrame(
        [(a, b) for a in (-2.5, -1, 0, 0.25, 0.5, 1, 3) for b in (-2, 0, 0.5, 3)],
        columns=["ARG0", "ARG1"],
    )
    encoder = TableEncoder(tuple(numbers(*X)))
    return Formula(trees, pset, encoder, FeatureLink(len(trees)), by_name=True), X


def fitted(estimator, target):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"n": rng.integers(0, 9, 120), "x": rng.normal(size=120)})
    X["town"] = rng.choice(["Cork", "Bray", None], 120)
    y = target(X["n"] / 4 + X["x"] + (X["town"] == "Cork") + rng.normal(size=120) / 3)
    X.loc[::9, "x"] = np.nan
    return estimator.set_params(random_state=0).fit(X, y).model_, X[:20]


def small(texts, link):
    X = pd.DataFrame({"a": [-900, -4, 0, 1, 3, 900], "b": [2, 0, 0, 2, 2, 7]})
    return formula_of(numbers("a", "b"), texts, link), X


CASES = {
    "awkward cells": awkward_cells,
    "calibrated": lambda: calibrated(2),
    "calibrated classes": lambda: calibrated(4),
    "operations": every_operation,
    "fallback": lambda: small(["np.sqrt(a) + a / b"], IdentityLink(2.5)),
    "threshold": lambda: small(["a / 2 - b"], ClassLink(np.array([3, 7]), threshold=0.2)),
    "constant": lambda: small(["2"], IdentityLink()),
    "far classes": lambda: small(["a", "a - b", "a + 1 - b"], ClassLink(np.array(list("xyz")))),
    "deep": lambda: small(["softsign(b / max(a, 2 + " * 60 + "a" + "))" * 60], IdentityLink()),
    "long": lambda: small(
        [" + ".join(f"softsign(max(a * {k / 7} - b, b / {k + 0.1}) - 1)" for k in range(1200))],
        IdentityLink(),
    ),
    "tree": lambda: fitted(deapx.GPClassifier(population_size=40, generations=3), lambda s: s > 1),
    "readable": lambda: fitted(deapx.GPEnsembleClassifier(max_nodes=80), lambda s: 1 * (s > 1)),
}


@pytest.fixture(scope="module")
def cases():
    return {name: make() for name, make in CASES.items()}


def expected(formula, X):
    link, predictions = formula.link, formula.predict(X)
    if isinstance(link, FeatureLink):
        return pd.DataFrame(predictions, columns=link.labels)
    result = pd.DataFrame({"prediction": predictions})
    if isinstance(link, ClassLink):
        shares = link.probabilities(formula.link_input(formula.features(X)))
        result[[f"probability_{label}" for label in link.classes]] = shares
    return result


def assert_same(found, wanted):
    pd.testing.assert_frame_equal(found, wanted, check_dtype=False, rtol=1e-9, atol=1e-12)


def run_sql(query, X, affinity=None):
    with closing(sqlite3.connect(":memory:")) as database:
        if affinity is None:
            X.to_sql("data", database, index=False)
        else:  # as the sqlite3 shell imports a CSV file
            names, *rows = csv.reader(io.StringIO(X.to_csv(index=False)))
            columns = ", ".join('"' + name.replace('"', '""') + f'" {affinity}' for name in names)
            database.execute(f"CREATE TABLE data ({columns})")
            database.executemany(f"INSERT INTO data VALUES ({','.join('?' * len(names))})", rows)
        return pd.read_sql(query, database)


@pytest.mark.parametrize("name", CASES)
def test_sql_predicts_as_the_model_does(cases, name):
    formula, X = cases[name]
    query, wanted = write(formula, "sql"), expected(formula, X)
    assert len(query) < 20_000 + 200 * formula.n_nodes
    for affinity in (None, "TEXT", "INTEGER"):
        assert_same(run_sql(query, X, affinity), wanted)


@pytest.mark.parametrize("name", CASES)
def test_numpy_predicts_as_the_model_does(cases, name):
    (formula, X), module = cases[name], {}
    exec(write(formula, "numpy"), module)
    found = [module[f](X) for f in ("predict", "predict_proba", "transform") if f in module]
    found, wanted = pd.concat(map(pd.DataFrame, found), axis=1), expected(formula, X)
    assert_same(found.set_axis(wanted.columns, axis=1), wanted)


def filled_down(formula, X, path):
    """Do as an analyst does: paste the two rows, enter the table, and fill the formulas down."""
    headings, formulas = csv.reader(io.StringIO(write(formula, "spreadsheet")), delimiter="\t")
    assert max(map(len, formulas)) <= 8192
    rows = [headings]
    for number, cells in enumerate(X.astype(object).where(X.notna(), None).to_numpy().tolist(), 2):
        moved = [
            re.sub(r'("[^"]*")|\b([A-Z]{1,3})2\b', lambda m, n=number: m[1] or f"{m[2]}{n}", text)
            for text in formulas[len(cells) :]
        ]
        # A cell that starts with = is entered as a formula that gives that text.
        rows.append([f'="{c}"' if str(c).startswith("=") else c for c in cells] + moved)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t").writerows(rows)


@pytest.fixture(scope="module")
def sheets(cases, tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    folder = tmp_path_factory.mktemp("sheets")
    spoilt = cases["fallback"][0], pd.DataFrame({"a": ["four", "NA", " 4 "], "b": 2})
    for name, (formula, X) in {**cases, "spoilt": spoilt}.items():
        filled_down(formula, X, folder / f"{name}.csv")
    untouched = write(cases["awkward cells"][0], "spreadsheet")
    (folder / "untouched.csv").write_text(untouched, encoding="ascii")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    options = ["--headless", "--infilter=CSV:9,34,76,1,,1033", "--convert-to", "xlsx"]
    files = sorted(folder.glob("*.csv"))
    subprocess.run(["soffice", profile, *options, *files], cwd=folder, check=True, timeout=300)
    return folder


def read_sheet(path):
    headings, *rows = openpyxl.load_workbook(path, data_only=True).active.values
    return pd.DataFrame(rows, columns=headings)


@pytest.mark.parametrize("name", CASES)
def test_a_spreadsheet_predicts_as_the_model_does(cases, sheets, name):
    formula, X = cases[name]
    sheet, wanted = read_sheet(sheets / f"{name}.xlsx"), expected(formula, X)
    assert list(sheet)[: X.shape[1]] == list(X)
    found = sheet[wanted.columns]
    if name == "operations":  # an infinite value shows as an error
        overflows = wanted.abs() > 1e308
        assert ((found == "#NUM!") == overflows).all(axis=None)
        found = found.mask(overflows, wanted).astype(float)
    assert_same(found, wanted)


def test_the_exported_text_opens_as_a_sheet_that_scores_an_empty_row(cases, sheets):
    formula, X = cases["awkward cells"]
    wanted = expected(formula, pd.DataFrame(dict.fromkeys(X, (None,))))
    assert_same(read_sheet(sheets / "untouched.xlsx")[wanted.columns], wanted)


def test_text_in_place_of_a_number_gets_no_prediction_in_a_spreadsheet(sheets):
    assert read_sheet(sheets / "spoilt.xlsx")["prediction"].tolist() == ["#N/A", 0, 4]


def test_text_in_place_of_a_number_gets_no_prediction_in_sql(cases):
    X = pd.DataFrame({"a": ["four", "1,5", "1-2", "1.2.3", "-", "NA", " 4 ", ".4E+1"], "b": 2})
    found = run_sql(write(cases["fallback"][0], "sql"), X, "TEXT")["prediction"]
    np.testing.assert_array_equal(found, [np.nan] * 5 + [0, 4, 4])


def test_sql_needs_just_the_columns_that_the_formula_uses():
    formula, X = small(["2 * a"], IdentityLink())
    assert run_sql(write(formula, "sql"), X[["a"]])["prediction"].tolist() == list(2 * X["a"])
    with pytest.raises(pd.errors.DatabaseError, match=r"no such column: data\.a"):
        run_sql(write(formula, "sql"), X[["b"]])


@pytest.mark.parametrize("form", ["sql", "spreadsheet"])
@pytest.mark.parametrize(
    ("function", "message"),
    [(np.fmod, "np.fmod, which has no exact form"), (lambda a, b: a - np.mean(b), "your own 'f'")],
)
def test_an_operation_that_a_language_lacks_is_named(form, function, message):
    pset = gp.PrimitiveSet("main", 2)
    pset.addPrimitive(function, 2, name="f")
    tree = gp.PrimitiveTree.from_string("f(ARG0, ARG1)", pset)
    with pytest.raises(ValueError, match=message):
        write(replace(small(["a"], IdentityLink())[0], trees=(tree,), pset=pset), form)


def test_models_past_a_languages_limits_are_refused():
    names = [f"x{at}" for at in range(16_400)]
    with pytest.raises(ValueError, match="columns or more, and Excel allows 16,384"):
        write(formula_of(numbers(*names), ["x0"], IdentityLink()), "spreadsheet")
    with pytest.raises(ValueError, match="SQLite allows 2,000"):
        write(formula_of(numbers(*names[:2001]), ["+".join(names[:2001])], IdentityLink()), "sql")
    with pytest.raises(ValueError, match="Excel allows 8,192"):
        write(formula_of(numbers("a", "b" * 9000), ["a"], IdentityLink()), "spreadsheet")


def test_the_shown_query_gives_what_the_predict_command_writes(tmp_path, capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90).round(2), "town": rng.choice(["a", "b", "NA"], 90)})
    y = np.where(X["town"] == "a", "p", np.where(X["x"] > 0, "q", "r"))
    model = deapx.GPClassifier(population_size=40, generations=3, random_state=0)
    deapx.save(model.fit(X.replace("NA", None), y), path := str(tmp_path / "model.json"))
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert main(["predict", path, str(tmp_path / "rows.csv")]) == 0
    wanted = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert main(["show", path, "--as", "sql", "--id", "key"]) == 0
    found = run_sql(capsys.readouterr().out, X.assign(key=range(90)), "INTEGER")
    assert_same(found, wanted.reset_index(names="key"))
