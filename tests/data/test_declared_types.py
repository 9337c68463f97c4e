"""A column's declared type reaches the estimator, its saved file, studies and the commands."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import deapx
from deapx.data import ColumnWarning, TableEncoder
from deapx.data.units import Units, surely_suit

REGIONS = ["1", "2", "3"] * 30
LABELS = ["no", "yes", "no"] * 30
FEATURES = ["region=1", "region=2", "region=3"]
TEXTS = {
    "string": lambda cells: pd.DataFrame({"region": cells}, dtype="string"),
    "python string": lambda cells: pd.DataFrame({"region": cells}, dtype="string[python]"),
    "pandas arrow": lambda cells: pd.DataFrame({"region": cells}, dtype=pd.ArrowDtype(pa.string())),
    "polars": lambda cells: pl.DataFrame({"region": cells}),
    "arrow": lambda cells: pa.table({"region": cells}),
}
CATEGORICALS = {
    "integers": lambda cells: pd.DataFrame({"region": pd.Categorical(map(int, cells))}),
    "enum": lambda cells: pl.DataFrame({"region": cells}, {"region": pl.Enum(sorted(set(cells)))}),
    "dictionary": lambda cells: pa.table({"region": pa.array(map(int, cells)).dictionary_encode()}),
}


def each(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


@each(TEXTS | CATEGORICALS)
def test_declared_numbers_are_categories_in_a_saved_model(make, tmp_path):
    model = deapx.GPEnsembleClassifier(20, random_state=0).fit(make(REGIONS), LABELS)
    deapx.save(model, tmp_path / "model.json")
    loaded = deapx.load(tmp_path / "model.json")
    assert loaded.encoder_.feature_names == FEATURES
    for rows in (make(REGIONS), pd.DataFrame({"region": map(float, REGIONS)})):
        assert loaded.predict(rows).tolist() == LABELS


@pytest.mark.parametrize("dtype", [None, object])
def test_numbers_in_text_of_no_declared_type_are_numbers(dtype):
    X = pd.DataFrame({"region": REGIONS}, dtype=dtype)
    assert TableEncoder.fit(X).transform(X)[:3].tolist() == [[1], [2], [3]]


@each(TEXTS)
def test_declared_text_may_be_numbers_with_one_word(make):
    cells = [*map(str, range(50))] * 4 + ["ICU"]
    with pytest.raises(ValueError, match="holds numbers, but also 'ICU'"):
        TableEncoder.fit(pd.DataFrame({"region": cells}))
    with pytest.warns(ColumnWarning, match="commonest"):
        assert len(TableEncoder.fit(make(cells)).feature_names) == 30


@each(TEXTS)
@pytest.mark.parametrize(
    "cells", [[f"2024-01-0{n}" for n in REGIONS], [str(7 * n) for n in range(90)]]
)
def test_declared_text_of_dates_or_identifiers_is_left_out(make, cells):
    with pytest.warns(ColumnWarning, match="left out"), pytest.raises(ValueError, match="only id"):
        TableEncoder.fit(make(cells))


def test_a_kept_date_is_the_same_as_text_and_as_a_timestamp():
    texts = ["2024-01-10", "2024-01-10T10:00", "2024-01-10T01:00", "2024-01-01"]
    forms = [pd.DataFrame({"day": c}) for c in (texts, pd.to_datetime(texts, format="ISO8601"))]
    for training, new in (forms, forms[::-1]):
        encoder = TableEncoder.fit(deapx.data.keep_columns(training, ["day"]))
        assert np.array_equal(encoder.transform(new), encoder.transform(training))


@pytest.mark.parametrize(
    "model",
    [
        deapx.GPEnsembleClassifier(20),
        LogisticRegression(),
        make_pipeline(OneHotEncoder(), LogisticRegression()),
    ],
    ids=["ours", "encoded for it", "encodes itself"],
)
@pytest.mark.parametrize("cells", ["123", "abc"])
def test_a_study_gives_any_estimator_declared_text_with_gaps(model, cells, tmp_path):
    X = TEXTS["string"]([*cells, None] * 30)
    study = deapx.Study(datasets=[{"X": X, "y": [0, 1, 0, 0] * 30}], models=[model], runs=1)
    results = deapx.run_study(study, tmp_path, jobs=1, progress=False)
    assert results.runs["test_auc"].tolist() == [1]


def test_the_quick_check_of_units_passes_only_what_the_full_one_does():
    rng = np.random.default_rng(0)
    units = Units.of(rng.lognormal(size=200), "")
    values = rng.lognormal(size=(4, 2000)) * 10 ** rng.uniform(-3, 3, 2000)
    values[rng.random(values.shape) < 0.2] = np.nan
    sure = surely_suit([units] * 2000, values)
    suits = np.array([units.suits(column) for column in values.T])
    assert sure.sum() > 300
    assert suits[sure].all()


def test_declared_categories_that_differ_in_spaces_stay_apart(tmp_path):
    head = "@relation r\n@attribute c {' a',a,' b'}\n@attribute y {no,yes}\n@data\n"
    (tmp_path / "a").write_text(head + "' a',no\na,yes\n' b',no\n" * 30)
    X, y = deapx.read_table(tmp_path / "a")
    with pytest.warns(ColumnWarning, match="only in letter case or spaces"):
        model = deapx.GPEnsembleClassifier(20, random_state=0).fit(X, y)
    deapx.save(model, tmp_path / "model.json")
    loaded = deapx.load(tmp_path / "model.json")
    assert loaded.encoder_.feature_names == ["c= a", "c=a", "c=b"]
    assert loaded.predict(X).tolist() == LABELS
    assert loaded.predict(pd.DataFrame({"c": [" a", "b "]})).tolist() == ["no", "no"]
    exec(model.formula("numpy"), exported := {})
    assert np.allclose(np.ravel(exported["formula"](X)), model.decision_function(X))
    assert set(TableEncoder.fit(X.astype("string")).columns[0].known) == {"a", "b"}
