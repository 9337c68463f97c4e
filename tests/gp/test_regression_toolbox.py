import random

import numpy as np
import pytest
from deap import gp

import deapx

X = np.random.default_rng(0).uniform(1, 3, (120, 2))
Y = 4e4 * X[:, 0] / X[:, 1] + 7e5
PSET = deapx.primitive_set(["mass", "volume"])


def best_of_a_run(y, **options):
    random.seed(0)
    toolbox = deapx.regression_toolbox(PSET, X[:80], y[:80], **options)
    population, _ = deapx.evolve(toolbox.population(n=200), toolbox, 0.7, 0.3, 15)
    assert max(map(len, population)) <= options.get("max_size", 30)
    return max(population, key=lambda tree: tree.fitness)


def test_the_best_tree_itself_predicts_new_rows_in_their_units():
    np.testing.assert_allclose(gp.compile(best_of_a_run(Y), PSET)(*X[80:].T), Y[80:], rtol=1e-6)


def test_weights_bind_both_the_error_and_the_tuning():
    weights = np.arange(80) % 4
    best = best_of_a_run(np.where(np.arange(120) % 4, Y, 0), sample_weight=weights, max_size=15)
    errors = (gp.compile(best, PSET)(*X[:80].T) - Y[:80]) ** 2
    assert best.fitness.values[0] == pytest.approx(np.average(errors, weights=weights), abs=1e-6)
    assert errors.mean() < 1e-3 * Y.var()


def test_a_bad_target_is_refused_before_the_run():
    with pytest.raises(ValueError, match="missing"):
        deapx.regression_toolbox(PSET, X, Y * np.nan)
