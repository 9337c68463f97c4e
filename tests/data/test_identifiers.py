import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.data import ColumnWarning, TableEncoder, keep_columns

pytestmark = pytest.mark.filterwarnings("ignore::deapx.data.ColumnWarning")
RNG = np.random.default_rng(0)
COUNTER = np.arange(1, 301)


def is_left_out(name, values):
    frame = pd.DataFrame({name: values, "noise": RNG.normal(size=len(values))})
    return TableEncoder.fit(frame, names=frame.columns).columns[0].left_out == "identifiers"


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "No.", "x0", "Teilnehmer"])
@pytest.mark.parametrize(
    "values",
    [
        COUNTER,
        COUNTER[::-1] + 1e5,
        RNG.permutation(COUNTER)[:150],
        np.cumsum(RNG.integers(1, 9, 300)),
        np.r_[1001:1100, 5001:5100],
        np.where(COUNTER == 7, np.nan, COUNTER),
        np.sort(RNG.integers(10**6, 10**7, 300)),
    ],
)
def test_counters_and_identifiers_are_left_out(name, values):
    assert is_left_out(name, values)


def test_a_named_identifier_may_repeat_or_go_in_steps():
    assert is_left_out("subject_id", COUNTER.repeat(4))
    assert is_left_out("record no", COUNTER * 10)


def test_a_counter_is_seen_through_a_bootstrap_resample():
    table = np.column_stack([COUNTER, RNG.normal(size=300)])[RNG.integers(300, size=300)]
    assert TableEncoder.fit(table).feature_names == ["x1"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dose_mg", COUNTER),
        ("Age", np.arange(18, 91)),
        ("price", np.sort(RNG.choice(5000, 300, replace=False))),
        ("x0", COUNTER * 5),
        ("x0", COUNTER / 4),
        ("x0", COUNTER.repeat(3)),
        ("x0", np.arange(1900, 2025)),
        ("x0", np.sort(RNG.integers(18, 90, 100))),
        ("x0", np.sort(RNG.integers(50_000, 900_000, 300))),
        ("x0", RNG.integers(0, 60_000, 1000)),
        ("lipid", RNG.integers(100, 400, 100)),
        ("number_of_staff", RNG.integers(1, 9000, 100)),
    ],
)
def test_measurements_are_kept_even_if_sorted(name, values):
    assert not is_left_out(name, values)


def test_a_sorted_table_is_not_learnt_from_its_counter_unless_that_is_kept():
    X, y = pd.DataFrame({"visit": COUNTER, "noise": RNG.normal(size=300)}), COUNTER > 150
    model = deapx.GPEnsembleClassifier(10, random_state=0)
    with pytest.warns(ColumnWarning, match="'visit'.*keep_columns"):
        assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) < 0.7
    assert model.fit(keep_columns(X, ["Visit"])[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


def test_the_advice_works_for_an_array_and_for_dates():
    table = np.column_stack([COUNTER, RNG.normal(size=300)])
    assert TableEncoder.fit(keep_columns(table, ["x0"])).feature_names == ["x0", "x1"]
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-02"] * 3)})
    assert len(TableEncoder.fit(keep_columns(days, ["day"])).feature_names) == 1


def test_the_twins_of_a_wide_table_keep_the_column_that_their_model_kept():
    X = pd.DataFrame(RNG.normal(size=(60, 61))).add_prefix("g").assign(dose=COUNTER[:60])
    model = deapx.GPClassifier(population_size=200, generations=3, random_state=0)
    assert model.fit(X, X["dose"] > 30).confidence_ > 0.2


def test_members_keep_the_classes_that_were_declared_to_their_ensemble():
    y = pd.Categorical(np.r_[np.arange(22).repeat(2), np.zeros(44, int)])
    model = deapx.PDIBaggingClassifier(n_estimators=1, random_state=0)
    assert len(model.fit(RNG.normal(size=(88, 2)), y).classes_) == 22
