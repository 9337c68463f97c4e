import numpy as np
import pytest

import deapx
from deapx.fuzzy import pooled_grids
from deapx.fuzzy.pooling import interaction_scores


def test_only_a_pair_that_interacts_scores_above_chance():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 20))
    y = ((X[:, 3] > 0.5) ^ (X[:, 11] > 0.5)) ^ (rng.random(1000) < 0.2)
    scores = np.triu(interaction_scores(X, y), 1)
    assert scores[3, 11] > 100
    scores[3, 11] = 0
    assert scores[scores > 0].mean() == pytest.approx(4, abs=0.7)


def test_an_exclusive_or_is_found_among_many_features():
    X = np.random.default_rng(0).random((900, 60))
    y = (X[:, 7] > 0.5) ^ (X[:, 41] > 0.5)
    model = deapx.FuzzyClassifier(random_state=0).fit(X[:600], y[:600])
    assert deapx.auc(y[600:], model.predict_proba(X[600:])[:, 1]) > 0.85


@pytest.mark.parametrize(
    ("shape", "counts"),
    [((50, 1), [1, 0, 0]), ((1001, 2), [2, 1, 0]), ((1000, 3), [3, 3, 0]), ((1001, 3), [3, 3, 1])],
)
def test_no_grid_is_repeated_and_triples_need_many_rows(shape, counts):
    grids = pooled_grids(np.zeros(shape), np.arange(shape[0]) % 2, np.random.default_rng(0))
    assert [sum(len(set(grid)) == width for grid, _ in grids) for width in (1, 2, 3)] == counts
