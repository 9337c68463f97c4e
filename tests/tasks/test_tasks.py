import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_squared_error, r2_score

import deapx
from deapx.additive.readable import fit_readable
from deapx.additive.search import fit_sums
from deapx.additive.sums import TermFactory
from deapx.data import TableEncoder
from deapx.evolution import seeded_random
from deapx.tasks import CLASSIFICATION, REGRESSION, IdentityLink

RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=30)
RESPONSES = {CLASSIFICATION: 1.0 * (RNG.random(30) < 0.4), REGRESSION: RNG.normal(size=30)}
each_task = pytest.mark.parametrize("task", RESPONSES, ids=lambda task: task.name)


def test_the_losses_are_those_of_scikit_learn():
    y, probabilities = RESPONSES[CLASSIFICATION], CLASSIFICATION.expected(SCORES)
    assert CLASSIFICATION.loss(y, SCORES) == pytest.approx(30 * log_loss(y, probabilities))
    y = RESPONSES[REGRESSION]
    assert REGRESSION.loss(y, SCORES) == pytest.approx(15 * mean_squared_error(y, SCORES))


@each_task
def test_derivatives_agree_with_finite_differences(task):
    y, step = RESPONSES[task], 1e-4
    up, down = ([task.loss(y, SCORES + s * row) for row in np.eye(30)] for s in (step, -step))
    gradient, hessian = task.derivatives(y, SCORES)
    np.testing.assert_allclose(gradient, np.subtract(up, down) / (2 * step), atol=1e-6)
    second = (np.add(up, down) - 2 * task.loss(y, SCORES)) / step**2
    np.testing.assert_allclose(hessian, second, atol=1e-4)


@each_task
def test_no_constant_beats_the_baseline(task):
    y = RESPONSES[task]
    assert task.derivatives(y, np.full(30, task.baseline(y)))[0].sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("y", "message"), [(["a", "b"], "use a classifier"), ([1.0, np.nan], "first in row 1")]
)
def test_a_quantity_must_be_numbers(y, message):
    with pytest.raises(ValueError, match=message):
        REGRESSION.encode(y)


@pytest.mark.parametrize(
    ("y", "strata"), [([4, 1, 3, 2], [1, 0, 1, 0]), ([5, 5, 5, 1], [1, 1, 1, 0]), ([2, 2], [0, 0])]
)
def test_a_quantity_is_stratified_at_its_median(y, strata):
    assert REGRESSION.strata(np.array(y, float)).tolist() == strata


@pytest.mark.parametrize("max_nodes", [None, 60])
def test_the_additive_search_and_the_writers_serve_regression(max_nodes):
    X, y = make_friedman1(600, n_features=5, noise=0.5, random_state=0)
    y = (y - y[:300].mean()) / y[:300].std()
    encoder = TableEncoder.fit(X[:300], scale=None if max_nodes else "standard")
    factory = TermFactory.of(encoder.feature_names, ["add", "sub", "mul", "abs"], None)
    with seeded_random(0):
        features, rng = encoder.transform(X[:300]), np.random.default_rng(0)
        problem = features, [y[:300]], REGRESSION
        if max_nodes:
            trees = fit_readable(*problem, encoder, factory, max_nodes=max_nodes)
        else:
            trees = fit_sums(*problem, factory, rng, None, max_terms=150)
    formula = deapx.Formula(tuple(trees), factory.sum_pset, encoder, IdentityLink())
    linear = LinearRegression().fit(X[:300], y[:300]).score(X[300:], y[300:])
    assert r2_score(y[300:], formula.predict(X[300:])) > linear

    exec(deapx.formulas.write(formula, "numpy"), exported := {})
    np.testing.assert_allclose(exported["predict"](X), formula.predict(X), atol=1e-12)
