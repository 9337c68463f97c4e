import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from deapx.data import NumberColumn, TableEncoder, fit_scaling

NORMAL = np.random.default_rng(0).normal(size=500)


def test_a_clean_array_passes_without_a_copy():
    X = NORMAL.reshape(-1, 5)
    assert TableEncoder.fit(X, scale="auto").transform(X) is X


def test_missing_numbers_get_the_training_median_and_the_input_is_kept():
    nan = np.nan
    encoder = TableEncoder.fit([[1, nan], [2, nan], [nan, nan], [4, nan], [90, nan]])
    new = np.array([[nan, nan], [1000, 7]])
    assert encoder.transform(new).tolist() == [[3, 0], [1000, 7]]
    assert np.isnan(new[0]).all()


def test_every_kind_of_missing_number_is_read():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], dtype="Int64"),
            "flag": pd.array([True, True, None], dtype="boolean"),
            "boxed": pd.Series([None, pd.NA, 2.5], dtype=object),
            "single": np.float32([0.5, np.nan, 1.5]),
        }
    )
    encoder = TableEncoder.fit(frame, names=frame.columns)
    assert encoder.feature_names == list(frame.columns)
    expected = [[1, 1, 2.5, 0.5], [2, 1, 2.5, 1], [3, 1, 2.5, 1.5]]
    assert encoder.transform(frame).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([1.0, np.inf], "infinite value in row 1"),
        (pd.to_timedelta(["1 day", None]), "timedelta"),
        ([1j, 2j], "complex"),
    ],
)
def test_a_column_that_is_not_numbers_is_refused_by_name(cells, cause):
    frame = pd.DataFrame({"good": [1, 2], "bad": cells})
    with pytest.raises(ValueError, match=f"'bad'.*{cause}"):
        TableEncoder.fit(frame, names=frame.columns)
    with pytest.raises(ValueError, match=f"'bad'.*{cause}"):
        TableEncoder.fit(np.eye(2), names=frame.columns).transform(frame)


def test_another_number_of_columns_is_refused():
    with pytest.raises(ValueError, match=r"3 columns.* had 2"):
        TableEncoder.fit(np.eye(2)).transform(np.eye(3))


def test_the_state_survives_json():
    encoder = TableEncoder.fit(NORMAL.reshape(-1, 2) + 1e9, scale="standard")
    saved = json.loads(json.dumps(asdict(encoder), allow_nan=False))
    assert TableEncoder(tuple(NumberColumn(**column) for column in saved["columns"])) == encoder


def test_standard_scaling_worked_by_hand():
    values = np.array([100.0, 111.1, 123.44, 135.8, 9000.0])  # distances 12.3, 12.4, 23.4, 8877
    assert fit_scaling(values, "standard") == (123.0, 12.0)
    assert fit_scaling(values, None) == (0, 1)


@pytest.mark.parametrize(
    "values",
    [
        NORMAL,
        2000 + 10 * NORMAL,
        5e4 + 2e4 * NORMAL,
        1.0 * (NORMAL > 2),
        np.full(9, 3.0),
        np.append(NORMAL, 1e300),
        np.append(NORMAL > 2, 1e300),
    ],
)
def test_auto_leaves_ordinary_columns_alone(values):
    assert fit_scaling(values, "auto") == (0, 1)


@pytest.mark.parametrize("outlier", [[], [1e300]])
@pytest.mark.parametrize("values", [NORMAL + 1e9, NORMAL * 1e-12, NORMAL * 1e150])
def test_auto_brings_extreme_columns_near_one(values, outlier):
    X = np.append(values, outlier)[:, None]
    scaled = TableEncoder.fit(X, scale="auto").transform(X)[:, 0]
    assert np.isfinite(scaled).all()
    assert 0.5 < np.median(np.abs(scaled)) < 2
    assert np.corrcoef(scaled[: len(NORMAL)], NORMAL)[0, 1] > 0.999999


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["auto", "standard", None])
def test_the_ends_of_the_floats_give_finite_features(scale):
    rng, huge = np.random.default_rng(0), np.finfo(float).max
    X = rng.choice([-huge, -1, 0, 5e-324, 1e-323, 1, huge, np.nan], size=(4, 500))
    assert np.isfinite(TableEncoder.fit(X, scale=scale).transform(X)).all()
