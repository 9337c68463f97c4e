"""New rows that are spelt or measured otherwise than the training table."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SHARES = [n * 37 % 99 + 1 for n in range(60)]


@pytest.fixture
def fit(run):
    def fit(cells, *flags):
        rows = (f"{cell};{'ab'[n > 50]}\n" for cell, n in zip(cells, SHARES, strict=True))
        Path("t.csv").write_text("v;y\n" + "".join(rows), encoding="utf-8")
        run("fit", "t.csv", "--model", "fuzzy", "--out", "m.json", *flags)

    return fit


@pytest.fixture
def scores(run):
    def scores(cells, *flags, separator=","):
        out = run("predict", "m.json", new(cells, separator), *flags).out
        return pd.read_csv(io.StringIO(out))["probability_b"].to_numpy()

    return scores


def new(cells, separator=","):
    text = "".join(f"{cell}{separator}k\n" for cell in ["v", *cells])
    Path("new.csv").write_text(text.replace("k", "note", 1), encoding="utf-8")
    return "new.csv"


def percent(n):
    return f"{n}%"


def fraction(n):
    return n / 100


@pytest.mark.parametrize("rows", [[38], [38, 70], SHARES])
@pytest.mark.parametrize(
    ("old", "now"), [(percent, str), (percent, fraction), (str, percent), (fraction, percent)]
)
def test_percentages_are_read_as_in_training(fit, scores, old, now, rows):
    fit(map(old, SHARES))
    np.testing.assert_allclose(scores(map(now, rows)), scores(map(old, rows)))


def test_a_number_that_may_be_a_percentage_or_a_fraction_stops(fit, scores, refused):
    fit(f"{n**3 / 10_000}%" for n in SHARES)
    message = refused("predict", "m.json", new([0.5]))
    assert "--multiply v=0.01" in message
    assert "--trust v" in message
    assert scores([0.5], "--multiply", "v=0.01") == pytest.approx(scores(["0.5%"]))
    assert scores([0.5], "--trust", "V") == pytest.approx(scores(["50%"]))


@pytest.mark.parametrize(
    ("factor", "rows"), [(1000, 1), (0.001, 1), (2.2, 60), (1 / 2.54, 60), (0.01, 60)]
)
def test_other_units_stop_until_they_are_converted(fit, scores, refused, factor, rows):
    masses = np.array(SHARES) / 2 + 50
    fit(masses)
    assert "--multiply v=" in refused("predict", "m.json", new(masses[:rows] * factor))
    converted = scores(masses[:rows] * factor, "--multiply", f"v={1 / factor}")
    np.testing.assert_allclose(converted, scores(masses[:rows]))


def test_fractions_stop_where_training_ran_from_0_to_100(fit, refused):
    fit(SHARES)
    assert "--multiply" in refused("predict", "m.json", new(map(fraction, SHARES)))


def test_many_rows_of_few_values_stop(fit, refused):
    fit(n % 3 + 1 for n in SHARES)
    assert "--multiply" in refused("predict", "m.json", new([6, 12, 18] * 10))


def test_another_currency_stops_but_a_dropped_sign_does_not(fit, scores, refused):
    fit(f"${n}" for n in SHARES)
    assert "€" in refused("predict", "m.json", new(["€38"]))
    assert scores([38]) == scores(["$38"]) == scores(["€19"], "--multiply", "v=2")


@pytest.mark.parametrize(("start", "rows"), [(1920, range(2021, 2031)), (0, [250]), (-50, [0.001])])
def test_later_years_and_single_extremes_are_scored(fit, scores, start, rows):
    fit(n + start for n in SHARES)
    assert len(scores(rows)) == len(rows)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_the_decimal_mark_is_the_one_that_suits_the_new_file(fit, scores, separator):
    fit((f"1,{n:02}5" for n in SHARES), "--decimal", ",")
    expected = scores(["1,125", "1,875"], separator=";")
    assert expected[0] < 0.5 < expected[1]
    np.testing.assert_allclose(scores(["1.125", "1.875"], separator=separator), expected)
    assert scores(["1.5"], separator=separator) == scores(["1,5"], separator=";")


def test_grouped_thousands_stay_thousands(fit, scores):
    fit((f"{n}.125" for n in SHARES), "--decimal", ",")
    assert scores(["70.125"], separator="\t") == scores([70125])


def test_two_decimal_marks_that_both_suit_stop(fit, scores, refused):
    fit((f"{n * 20 if n > 60 else 1},5" for n in SHARES), "--decimal", ",")
    assert "--decimal" in refused("predict", "m.json", new(["1.125"]))
    assert scores(["1.125"], "--decimal", ",") == scores([1125])


def test_recoded_categories_stop(fit, scores, refused):
    fit(["female", "male"][n > 50] for n in SHARES)
    assert "--trust v" in refused("predict", "m.json", new("FMFM"))
    assert len(scores("FMFM", "--trust", "v")) == 4


@pytest.mark.parametrize("setting", ["v", "v=many", "v=nan", "w=2"])
def test_a_mistake_in_multiply_is_named(fit, refused, setting):
    fit(SHARES)
    assert "--multiply" in refused("predict", "m.json", new([38]), "--multiply", setting)
