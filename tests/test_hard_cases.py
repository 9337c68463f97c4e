"""Every estimator on the awkward tables that make other libraries silently wrong."""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss

import deapx

MODELS = {
    "gp": deapx.GPClassifier(population_size=150, generations=15, random_state=0),
    "ensemble": deapx.GPEnsembleClassifier(max_terms=50, random_state=0),
    "formula": deapx.GPEnsembleClassifier(30, max_terms=25, random_state=0),
    "fuzzy": deapx.FuzzyClassifier(random_state=0),
    "pdi": deapx.PDIBaggingClassifier(random_state=0),
}
every_model = pytest.mark.parametrize("name", MODELS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 4))
Y = X[:, 0] - X[:, 1] + X[:, 2] ** 2 + 0.5 * RNG.normal(size=900) > 1
TRAIN, TEST = slice(300), slice(300, None)


def with_cells(where, value):
    table = X.copy()
    table[where] = value
    return table


def read_only():
    table = X.copy()
    table.flags.writeable = False
    return table


TABLES = {
    "shifted by 1e9": X + 1e9,
    "scaled by 1e-12": X * 1e-12,
    "scaled by 1e150": X * 1e150,
    "mixed units": X * [1e-12, 1e150, 1, 1] + [0, 0, 1e9, 0],
    "a row of 1e300": with_cells([5, 400], 1e300),
    "NaN": with_cells(RNG.random(X.shape) < 0.02, np.nan),
    "constant and repeated columns": np.column_stack([X, X[:, :2], np.ones(900), np.zeros(900)]),
    "float32": X.astype(np.float32),
    "Fortran order": np.asfortranarray(X),
    "read-only": read_only(),
}


def score(name, table):
    model = clone(MODELS[name]).fit(table[TRAIN], Y[TRAIN])
    return deapx.auc(Y[TEST], model.predict_proba(table[TEST])[:, 1])


@functools.cache
def clean_score(name):
    return score(name, X)


@every_model
@pytest.mark.parametrize("case", TABLES)
def test_an_awkward_table_is_about_as_good_as_a_clean_one(name, case):
    before = TABLES[case].copy()
    assert score(name, TABLES[case]) > clean_score(name) - 0.04 > 0.85
    np.testing.assert_array_equal(TABLES[case], before)


@every_model
@pytest.mark.parametrize(
    "case", ["a class of two rows", "more features than rows", "two rows", "constant"]
)
def test_a_thin_table_gives_sound_probabilities(name, case):
    table, labels = {
        "a class of two rows": (X[:100], np.where(np.arange(100) < 2, 2, Y[:100])),
        "more features than rows": (X.reshape(12, 300), Y[:12]),
        "two rows": (X[:2], [0, 1]),
        "constant": (np.ones((40, 2)), np.arange(40) < 10),
    }[case]
    model = clone(MODELS[name]).fit(table, labels)
    probabilities = model.predict_proba(np.vstack([table, table[:1] * 1e300]))
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.score(table, labels) >= np.bincount(labels).max() / len(labels) - 0.02


@every_model
def test_many_constant_and_repeated_columns_change_little(name):
    padded = np.column_stack([X, X[:, [3] * 40], np.ones((900, 100))])
    assert score(name, padded) > clean_score(name) - 0.01


@every_model
@pytest.mark.parametrize("signal", [0, 6])
def test_a_wide_table_gives_confidence_only_where_it_is_due(name, signal):
    labels = np.arange(400) % 2
    table = np.random.default_rng(1).normal(size=(400, 100))
    table[:, :30] += signal * labels[:, None]
    probabilities = clone(MODELS[name]).fit(table[:30], labels[:30]).predict_proba(table[30:])
    # A coin has a log loss of 0.69.
    assert log_loss(labels[30:], probabilities) < (0.4 if signal else 0.9)


@every_model
def test_reordered_or_missing_columns_are_refused(name):
    frame = pd.DataFrame(X[:60], columns=list("abcd"))
    model = clone(MODELS[name]).fit(frame, Y[:60])
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("dcba")])
    with pytest.raises(ValueError, match="now missing:\n- d"):
        model.predict(frame[list("abc")])
    numbered = clone(MODELS[name]).fit(pd.DataFrame(X[:60]), Y[:60])
    with pytest.raises(ValueError, match="order"):
        numbered.predict(pd.DataFrame(X[:60])[[3, 2, 1, 0]])
