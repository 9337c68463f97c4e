import numpy as np
import pandas as pd
import pytest

from deapx.data import copy_groups, count_copies
from deapx.tasks import stratified_folds, validation_split

RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=100)
THRICE = RNG.permutation(np.arange(300) % 100)


@pytest.mark.parametrize(
    "table",
    [
        RNG.normal(size=(100, 1)),
        RNG.integers(100, size=(100, 5)),
        pd.DataFrame({"ward": RNG.choice(["a", "b", None], 100), "dose": RNG.random(100)}),
    ],
)
def test_copies_are_found_whatever_their_identifiers(table):
    frame = pd.DataFrame(table).iloc[THRICE].assign(id=range(300), code=list(map(str, range(300))))
    groups = copy_groups(frame, LABELS[THRICE])
    assert groups.tolist() == pd.factorize(THRICE)[0].tolist()
    assert count_copies(groups) == 200
    assert copy_groups(table, LABELS) is None


@pytest.mark.parametrize(
    "table",
    [
        RNG.choice(["a", "b", "c"], (600, 3)),
        RNG.choice([f"town {number}" for number in range(100)], (600, 1)),
        RNG.integers(3, size=(600, 3)),
        RNG.integers(20, 80, size=(600, 1)),
    ],
)
def test_rows_that_repeat_by_chance_are_no_copies(table):
    assert copy_groups(table, RNG.integers(2, size=600)) is None


def test_a_split_keeps_copies_on_one_side_and_its_shares():
    labels, rng = LABELS[THRICE], np.random.default_rng(0)
    groups = copy_groups(RNG.normal(size=(100, 2))[THRICE], labels)
    train, test = validation_split(labels, 0.25, rng, groups)
    assert set(THRICE[train]).isdisjoint(THRICE[test])
    assert len(test) == pytest.approx(75, abs=3)
    folds = stratified_folds(labels, 5, rng, groups)
    assert len(set(zip(THRICE, folds, strict=True))) == 100
    assert np.bincount(folds).tolist() == [60] * 5


def test_only_columns_that_models_leave_out_are_ignored():
    rng = np.random.default_rng(1)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=300), "D")
    table = pd.DataFrame(rng.normal(size=(100, 2))[THRICE]).add_prefix("noise")
    table = table.assign(date=days.strftime("%Y-%m-%d"), patient_id=[0, *range(299)])
    assert count_copies(copy_groups(table, LABELS[THRICE])) == 200
    people = pd.DataFrame({"income": rng.permutation(200) * 37, "age": rng.integers(18, 90, 200)})
    assert copy_groups(people, people["age"].to_numpy() > 50) is None
