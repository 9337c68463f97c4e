"""Leaks and unclear targets in ``deapx fit``, and what its notes give away."""

import json

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.cli.summary import NOTES_KEY

pytestmark = pytest.mark.usefixtures("in_empty_folder")
ALONE = "One column alone"


def command(table, *flags):
    table.to_csv("t.csv", index=False)
    return ["fit", "t.csv", "--out", "m.json", "--model", "fuzzy", *flags]


def noise(rows=120, **columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)), columns=list("abcd"))
    return table.assign(**columns)


def notes():
    return deapx.model_files.read_notes("m.json")[NOTES_KEY]


def classes():
    return deapx.load("m.json").classes_.tolist()


@pytest.mark.parametrize("numbered", [False, True])
def test_copies_of_noise_score_as_noise(run, numbered):
    table = pd.concat([noise(100, y=[0, 1] * 50)] * 3)
    if numbered:
        table.insert(0, "id", range(300))
    assert "Copies of other rows: 200" in run(*command(table, "--model", "ensemble")).out
    held_out = notes()["held_out"]
    assert (held_out["train_rows"], held_out["test_rows"]) == (228, 24)
    assert held_out["classes"][0]["model"][1] < 0.5  # the interval's lower end


def test_rows_that_repeat_by_chance_are_no_copies(run):
    table = (noise(200) > 0).assign(y=lambda table: table["a"] | table["b"])
    assert "Copies" not in run(*command(table)).out
    assert notes()["held_out"]["test_rows"] == 50


def test_a_counter_is_left_out_unless_it_is_kept(run):
    table = noise(patient_id=range(1, 121), y=[0] * 60 + [1] * 60)
    result = run(*command(table))
    assert "patient_id (identifiers)" in result.out
    assert "--keep" in result.out
    assert ALONE not in result.out
    assert "near-perfect score: patient_id" in run(*command(table, "--keep", "PATIENT_ID")).out
    assert "patient_id" in deapx.load("m.json").encoder_.feature_names
    assert len(run("predict", "m.json", "t.csv").out.splitlines()) == 121


def test_what_cannot_be_kept_is_refused(refused):
    table = noise(name=[f"p{row}" for row in range(120)], y=[0, 1] * 60)
    assert "--keep cannot keep 'name'" in refused(*command(table, "--keep", "name"))
    assert "--keep cannot keep 'a'" in refused(*command(table, "--keep", "a", "--drop", "a"))


def test_predict_needs_no_column_that_python_left_out(run):
    X = noise(patient_id=range(120))
    with pytest.warns(UserWarning, match="patient_id"):
        deapx.save(deapx.FuzzyClassifier(random_state=0).fit(X, X["a"] > 0), "m.json")
    X.to_csv("all.csv", index=False)
    X.drop(columns="patient_id").to_csv("few.csv", index=False)
    assert run("predict", "m.json", "few.csv") == run("predict", "m.json", "all.csv")


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, a: a / 10 - y,
        lambda y, a: np.where(y, "paid", np.where(a > 0, "late", "lost")),
        lambda y, a: np.where(y, np.nan, a),
        lambda y, a: np.where(y, 0, a + 5 * np.sign(a)),
    ],
)
def test_a_column_that_gives_the_answer_away_is_named(run, leak):
    table, y = noise(400), np.arange(400) % 2
    assert ALONE in run(*command(table.assign(leak=leak(y, table["a"]), y=y))).out
    assert [name for name, _ in notes()["held_out"]["telling_columns"]] == ["leak"]


def test_the_notes_hold_no_rows_values(run):
    table = noise(ward=["rare disease"] + ["north"] * 60 + ["south"] * 59, y=[0, 1] * 60)
    run(*command(table))
    text = json.dumps(notes()["table"])
    assert "rare disease" not in text
    assert not any(f"{value:.6f}"[:-2] in text for value in table[list("abcd")].to_numpy().flat)


def test_labels_spelt_alike_have_a_flag_for_each_reading(run, refused):
    table = noise(y=["hi", "hi", "HI", "lo"] * 30)
    message = refused(*command(table))
    for flag, expected in ("--merge-labels", ["hi", "lo"]), ("--keep-labels", ["HI", "hi", "lo"]):
        assert flag in message
        run(*command(table, flag))
        assert classes() == expected


def test_a_quantity_has_a_flag_for_each_reading(run, refused):
    table = noise(age=list(range(30, 54, 2)) * 10)
    message = refused(*command(table))
    assert "--keep-labels" in message
    assert "--above" in message
    run(*command(table, "--above", 40))
    assert notes()["table"]["classes"] == [["<=40", 60], [">40", 60]]
    assert "another target" in refused(*command(table, "--keep-labels"))
    run(*command(table, "--keep-labels", "--force"))
    assert classes() == list(range(30, 54, 2))


def test_above_is_advised_for_fractions_and_refused_for_words(refused):
    assert "--above" in refused(*command(noise()))
    assert "holds numbers" in refused(*command(noise(y=["p", "q"] * 60), "--above", 1))
    assert "one side" in refused(*command(noise(), "--above", 99))


def test_signs_as_labels_come_out_as_they_went_in(run):
    run(*command(noise(y=lambda table: np.where(table["a"] > 0, "+", "-"))))
    run("predict", "m.json", "t.csv", "--out", "p.csv")
    run("predict", "m.json", "t.csv", "--out", "p.csv")
    assert set(pd.read_csv("p.csv")["prediction"]) == {"+", "-"}
