"""The commands keep a file's declared types, and read the file once."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.data.reading import tables

pytestmark = pytest.mark.usefixtures("in_empty_folder")
FIT = ("--out", "model.json", "--model", "ensemble", "--set", "max_nodes=20")
TABLE = pd.DataFrame({"region": [1, 2, 3] * 30, "y": ["no", "yes", "no"] * 30})


def features():
    return deapx.load("model.json").encoder_.feature_names


def predicted(run, *arguments):
    return pd.read_csv(io.StringIO(run("predict", "model.json", *arguments).out))


def write_arff(name, frame, **kinds):
    attributes = "".join(f"@attribute {column} {kind}\n" for column, kind in kinds.items())
    rows = frame.to_csv(index=False, header=False)
    Path(name).write_text(f"@relation r\n{attributes}@data\n{rows}")


@pytest.mark.parametrize("source", ["t.arff", "t.csv", "t.parquet"])
def test_declared_codes_are_categories_whatever_the_format_of_new_rows(run, source):
    write_arff("t.arff", TABLE, region="{1,2,3}", y="{no,yes}")
    TABLE.to_csv("t.csv", index=False)
    TABLE.astype({"region": "category"}).to_parquet("t.parquet")
    TABLE.astype({"region": float}).to_parquet("floats.parquet")
    text = ["region"] if source == "t.csv" else []
    model = deapx.GPEnsembleClassifier(20).fit(*deapx.read_table(source, text=text))
    run("fit", source, *FIT, *(f"--text={name}" for name in text))
    assert features() == model.encoder_.feature_names == ["region=1", "region=2", "region=3"]
    for new in ("t.arff", "t.csv", "t.parquet", "floats.parquet"):
        assert predicted(run, new)["prediction"].tolist() == TABLE["y"].tolist()
        assert model.predict(deapx.read_table(new)[0]).tolist() == TABLE["y"].tolist()


@pytest.mark.parametrize("rows_a_ward", [1, 12])
def test_ward_numbers_and_one_word_are_fitted_as_advised(run, refused, rows_a_ward):
    wards = np.tile(np.arange(101, 151), rows_a_ward)
    noise = np.random.default_rng(0).normal(size=len(wards) + 1)
    frame = pd.DataFrame({"ward": [*wards, "ICU"], "noise": noise, "y": [*wards % 2, 0]})
    frame.to_csv("t.csv", index=False)
    assert "text" in refused("fit", "t.csv", *FIT)
    run("fit", "t.csv", *FIT, "--text", "ward")
    if rows_a_ward == 1:
        assert features() == ["noise"]
    else:
        assert predicted(run, "t.csv")["prediction"][:-1].tolist() == (wards % 2).tolist()


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_percentages_keep_their_meaning_in_a_column_of_declared_text(run, dtype):
    frame = pd.DataFrame({"rate": [f"{n}%" for n in range(10, 90)], "y": [0] * 40 + [1] * 40})
    frame.to_csv("t.csv", index=False)
    frame.astype({"rate": dtype}).to_parquet("text.parquet")
    frame.assign(rate=range(10, 90)).to_parquet("numbers.parquet")
    run("fit", "t.csv", *FIT)
    for new in ("text.parquet", "numbers.parquet"):
        pd.testing.assert_frame_equal(predicted(run, new), predicted(run, "t.csv"))


def test_kept_dates_match_those_of_another_format(run):
    frame = TABLE.assign(region=[f"2024-01-0{n}" for n in TABLE["region"]])
    frame.to_csv("t.csv", index=False)
    frame.assign(region=pd.to_datetime(frame["region"])).to_parquet("t.parquet")
    run("fit", "t.csv", *FIT, "--keep", "region")
    assert predicted(run, "t.parquet")["prediction"].tolist() == TABLE["y"].tolist()


def test_a_nominal_target_declares_its_classes(run):
    frame = TABLE.assign(y=["Aa", "AA", "aa"] * 30)
    write_arff("t.arff", frame, region="numeric", y="{Aa,AA,aa}")
    run("fit", "t.arff", *FIT)
    assert deapx.load("model.json").classes_.tolist() == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(("dropped", "kept"), [("note", "note.1"), ("note.1", "note")])
def test_one_of_two_columns_of_one_name_can_be_dropped(run, dropped, kept):
    Path("t.csv").write_text("dose,note,note,y\n" + "1,5,7,a\n2,6,9,b\n3,5,9,a\n" * 9)
    run("fit", "t.csv", *FIT, "--drop", dropped)
    assert features() == ["dose", kept]
    assert len(predicted(run, "t.csv")) == 27


def test_each_command_reads_its_file_once(run, monkeypatch):
    readings, read = [], tables.read_file
    monkeypatch.setattr(tables, "read_file", lambda *a, **k: readings.append(a) or read(*a, **k))
    TABLE.assign(note="x").to_csv("t.csv", index=False, header=False)
    run("fit", "t.csv", *FIT, "--target", "1", "--drop", "2", "--decimal", ".")
    assert len(readings) == 1
    run("predict", "model.json", "t.csv")
    assert len(readings) == 2


def test_libsvm_rows_may_lack_the_last_columns(run):
    Path("t.svm").write_text("0 1:1 3:2\n1 1:1\n1 1:2 2:1\n" * 10)
    Path("new.svm").write_text("1 1:1\n")
    run("fit", "t.svm", *FIT)
    pd.testing.assert_series_equal(
        predicted(run, "new.svm").iloc[0], predicted(run, "t.svm").iloc[1], check_names=False
    )
