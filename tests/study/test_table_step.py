"""A study gives every library's estimators what the table step gives ours."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import deapx

RNG = np.random.default_rng(0)
OURS = deapx.GPClassifier(population_size=20, generations=2)


def run(folder, model, **dataset):
    study = deapx.Study(datasets=[dataset], models=[model], runs=2)
    results = deapx.run_study(study, folder, jobs=1, progress=False)
    assert results.failures.empty
    return results.runs


@pytest.mark.parametrize("model", [OURS, LogisticRegression()], ids=["ours", "logistic"])
def test_an_identifier_is_left_out_unless_it_is_kept(model, tmp_path):
    X = pd.DataFrame({"patient_id": np.arange(400), "noise": RNG.normal(size=400)})
    table = {"X": X, "y": np.arange(400) >= 200}
    assert run(tmp_path, model, **table)["test_auc"].max() < 0.7
    assert run(tmp_path, model, **table, keep=["patient_id"])["test_auc"].min() > 0.95


def test_many_categories_keep_their_effects_and_noise_gains_none(tmp_path):
    town, effects = RNG.integers(100, size=3000), RNG.normal(0, 2, 100)
    X = pd.DataFrame({"town": [f"t{number}" for number in town]})
    y = effects[town] + RNG.logistic(size=3000) > 0
    assert run(tmp_path, LogisticRegression(), X=X, y=y)["test_auc"].min() > 0.8
    assert run(tmp_path, LogisticRegression(), X=X, y=RNG.permutation(y))["test_auc"].max() < 0.57


def test_labels_that_are_spelt_alike_stop_a_study_until_they_are_kept(tmp_path):
    table = {"X": RNG.normal(size=(60, 2)), "y": ["Aa", "AA", "aa"] * 20}
    with pytest.raises(ValueError, match="keep_labels = true"):
        run(tmp_path, OURS, **table)
    assert run(tmp_path, OURS, **table, keep_labels=True)["formula"].str.count("\n").eq(2).all()


def test_a_polars_frame_keeps_its_names_and_categories(tmp_path):
    codes = RNG.choice(["10", "20", "30"], 90)
    X = pl.DataFrame({"ward": pl.Series(codes, dtype=pl.Categorical)})
    assert run(tmp_path, OURS, X=X, y=codes == "20")["formula"].str.contains("ward=").all()
