import datetime

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.data import ColumnWarning, TableEncoder, check_table
from deapx.tasks import encode_labels

pl = pytest.importorskip("polars")
DAYS = [datetime.date(2024, 1, 1 + n % 28) for n in range(60)]


@pytest.mark.parametrize("convert", [lambda X: X, pl.DataFrame.to_arrow, pl.DataFrame.lazy])
def test_a_frame_keeps_its_names_and_types(convert):
    zips = pl.Series(["10", "20", "30"] * 20, dtype=pl.Categorical)
    X = convert(pl.DataFrame({"zip": zips, "day": DAYS, "n": [0.5, None, 2.0, 1.0] * 15}))
    y = [0, 1, 0] * 20
    assert list(check_table(X)) == ["zip", "day", "n"]
    with pytest.warns(ColumnWarning, match="'day' holds dates"):
        model = deapx.GPEnsembleClassifier(10, random_state=0).fit(X, y)
    assert model.encoder_.feature_names == ["zip=10", "zip=20", "zip=30", "n"]
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "days",
    [
        [None, *DAYS[1:]],
        pd.to_datetime(DAYS),
        pd.to_datetime(DAYS, utc=True),
        pd.to_datetime(DAYS).to_period("M"),
        pd.array(DAYS, dtype="date32[pyarrow]"),
    ],
)
def test_dates_of_any_type_are_left_out(days):
    frame = pd.DataFrame({"day": days, "n": np.linspace(0, 1, 60)})
    with pytest.warns(ColumnWarning, match="dates"):
        encoder = TableEncoder.fit(frame)
    assert (encoder.columns[0].left_out, encoder.transform(frame).shape) == ("dates", (60, 1))


def test_a_polars_target_can_declare_its_classes():
    y = pl.Series(["Aa", "AA"] * 3)
    with pytest.raises(ValueError, match="letter case"):
        encode_labels(y)
    assert encode_labels(y.cast(pl.Categorical))[0].tolist() == ["AA", "Aa"]
