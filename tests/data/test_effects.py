"""Gaps that tell something, unknown categories and columns of many categories."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import fisher_exact
from sklearn.metrics import roc_auc_score

import deapx
from deapx.data import ColumnWarning, TableEncoder
from deapx.data.effects import gaps_tell

pytestmark = pytest.mark.filterwarnings("ignore::deapx.data.ColumnWarning")


def towns(n_rows, n_towns, strength, seed=0):
    rng = np.random.default_rng(seed)
    town, x = rng.integers(n_towns, size=n_rows), rng.normal(size=n_rows)
    odds = strength * rng.normal(size=n_towns)[town] + x / 2
    frame = pd.DataFrame({"town": [f"t{each}" for each in town], "x": x})
    return frame, (rng.random(n_rows) < expit(odds)).astype(int), odds


def assert_exported_and_saved(model, X, path):
    namespace = {}
    exec(model.formula("numpy"), namespace)
    np.testing.assert_allclose(namespace["formula"](X), model.formula_values(X), atol=1e-9)
    deapx.save(model, path)
    np.testing.assert_array_equal(deapx.load(path).predict_proba(X), model.predict_proba(X))


def test_a_gap_that_tells_something_is_a_feature_and_one_that_does_not_is_none(tmp_path):
    rng = np.random.default_rng(0)
    X = (
        pd.DataFrame(rng.normal(5, size=(1000, 9)))
        .add_prefix("c")
        .mask(rng.random((1000, 9)) < 0.2)
    )
    y = rng.random(1000) < np.where(X["c0"].isna(), 0.8, 0.2)
    model = deapx.GPEnsembleClassifier(20, random_state=0).fit(X, y)
    assert model.encoder_.feature_names == ["c0", "c0=(missing)", *X.columns[1:]]
    assert model.encoder_.scaling[1] == (0, 1)
    assert "if c0 is missing" in model.formula_
    assert model.predict_proba(X[X["c0"].isna()])[:, 1].mean() > 2 * y.mean()
    assert_exported_and_saved(model, X, tmp_path / "model.json")
    assert model.features(X.fillna(1.0))[:, 1].max() == 0


@pytest.mark.parametrize(("cell", "said"), [(None, "has gaps in 1 row"), ("maybe", "never saw")])
def test_an_unknown_cell_scores_between_the_categories_and_is_pointed_out(cell, said, tmp_path):
    X = pd.DataFrame({"smokes": ["no", "yes"] * 100})
    y = np.random.default_rng(0).random(200) < np.tile([0.1, 0.9], 100)
    model = deapx.GPEnsembleClassifier(10, random_state=0).fit(X, y)
    new = pd.DataFrame({"smokes": ["no", cell, "yes"]})
    with pytest.warns(ColumnWarning, match=said):
        assert (np.diff(model.predict_proba(new)[:, 1]) > 0.2).all()
    assert_exported_and_saved(model, new, tmp_path / "model.json")


@pytest.mark.parametrize("kind", ["GPClassifier", "GPEnsembleClassifier", "FuzzyClassifier"])
def test_a_hundred_categories_keep_their_effects(kind, tmp_path):
    X, y, odds = towns(5000, 100, 2)
    model = getattr(deapx, kind)(random_state=0).fit(X[:3000], y[:3000])
    assert model.encoder_.feature_names == ["town=(effect)", "x"]
    auc = roc_auc_score(y[3000:], model.predict_proba(X[3000:])[:, 1])
    assert auc > roc_auc_score(y[3000:], odds[3000:]) - 0.03
    if kind != "FuzzyClassifier":
        assert_exported_and_saved(model, X.replace("t1", "new"), tmp_path / "model.json")


@pytest.mark.parametrize(("strength", "copies"), [(1, 1), (0, 3)])
def test_a_training_row_does_not_see_its_own_label_or_that_of_a_copy(strength, copies):
    X, y, odds = towns(3000, 600, strength)
    X, y, odds = X.loc[X.index.repeat(copies)], y.repeat(copies), (odds - X["x"] / 2).repeat(copies)
    encoder = TableEncoder.fit(X, y=y, names=X.columns)
    assert encoder.feature_names == ["town=(effect)", "x"]
    honest = roc_auc_score(y, encoder.transform(encoder.for_training(X, y))[:, 0])
    assert honest < roc_auc_score(y, odds) + 0.03 < roc_auc_score(y, encoder.transform(X)[:, 0])


def test_categories_of_noise_get_no_effect_and_each_telling_class_gets_one():
    X, y, _ = towns(3000, 100, 0)
    assert not TableEncoder.fit(X, y=y).columns[0].effects
    y = X["town"].str[1:].astype(int).to_numpy() % 3
    assert TableEncoder.fit(X, y=y).feature_names[:3] == [f"x0=(effect {n})" for n in range(3)]


@pytest.mark.parametrize("n_towns", [3, 100])
def test_the_encoder_holds_nothing_that_only_one_row_has(n_towns):
    X, y, _ = towns(2001, n_towns, 2)
    X.loc[5, "town"] = "lives with Ann Smith"
    held = repr(TableEncoder.fit(X, y=y))
    assert "Smith" not in held
    assert not any(f"{value:.6f}"[:-1] in held for value in X["x"])


@pytest.mark.parametrize("hits", range(21))
def test_gaps_are_judged_as_by_fishers_exact_test(hits):
    y, is_gap = np.arange(100) < 30, np.isin(np.arange(100), np.r_[:hits, 80 + hits : 100])
    cells = [[hits, 20 - hits], [30 - hits, 50 + hits]]
    p = 2 * min(fisher_exact(cells, side).pvalue for side in ("less", "greater"))
    assert gaps_tell(is_gap, y.astype(int), 1) == (p < 0.01)
    assert gaps_tell(is_gap, y.astype(int), 300) == (p < 0.0001)
