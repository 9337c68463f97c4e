import json
import re

import numpy as np
import pandas as pd
import pytest
from deap import gp

import deapx
from deapx.summaries import rounded_apart

SMALL = {"population_size": 20, "generations": 0, "random_state": 0}
MODELS = {
    "fuzzy": deapx.FuzzyClassifier(random_state=0),
    "minmax": deapx.FuzzyClassifier(3, scale="minmax", random_state=0),
    "pdi": deapx.PDIBaggingClassifier(random_state=0),
    "gp": deapx.GPClassifier(initial_formulas="age", **SMALL),
}


@pytest.mark.parametrize("rows", [4, 12, 60, 1000])
@pytest.mark.parametrize("name", MODELS)
def test_a_file_holds_no_exact_value_of_a_column(tmp_path, name, rows):
    rng = np.random.default_rng(rows)
    X = pd.DataFrame({"age": np.sort(rng.uniform(20, 90, rows))})
    model = MODELS[name].fit(X, np.arange(rows) >= rows // 2)
    deapx.save(model, tmp_path / "m.json")
    text = json.dumps(json.loads((tmp_path / "m.json").read_text())["model"])
    numbers = np.array(re.findall(r"\d+\.\d+", text), dtype=float)
    assert not (np.abs(X.to_numpy() - numbers) < 1e-9).any()
    loaded = deapx.load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_whole_numbers_are_not_listed_either():
    rng = np.random.default_rng(0)
    ages, other = rng.integers(20, 90, 2000).astype(float), rng.random(2000)
    assert deapx.data.UnitScaling.fit(ages[:, None]).knots[0].shape == (2, 9)
    # Rounding errors split each age into several scores.
    scores = (ages + 100 * other) - 100 * other
    assert len(deapx.metrics.fit_calibration(ages + 30 * other > 70, scores).knots) <= 11


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([21.37, 44.9, 58.2, 87.01], [20, 45, 60, 90]),
        ([0, 1], [0, 1]),
        ([48.13512, 48.13721, 48.13968], [48.135, 48.1372, 48.1398]),
        ([-np.finfo(float).max, 0, 5e-324], [-np.finfo(float).max, 0, 5e-324]),
    ],
)
def test_summaries_are_round_and_cover_the_range(given, expected):
    assert rounded_apart(np.array(given, dtype=float)).tolist() == expected


def test_an_ensembles_cut_points_are_not_its_rows_values():
    rng = np.random.default_rng(0)
    ages = rng.uniform(20, 90, (60, 1))
    model = deapx.GPEnsembleClassifier(random_state=0).fit(ages, np.sin(ages[:, 0] / 8) > 0)
    constants = {node.value for node in model.trees_[0] if isinstance(node, gp.Terminal)}
    numbers = np.array([value for value in constants if isinstance(value, float)])
    assert len(numbers) > 50
    assert (np.abs(model.features(ages) - numbers) < 2e-5).any(axis=1).sum() <= 3  # by chance
