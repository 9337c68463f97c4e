import pickle
import random
from functools import partial

import numpy as np
import pytest
from deap import algorithms, tools

import deapx
from deapx.gp import kept_outputs
from deapx.trees import machine

X = np.random.default_rng(0).normal(size=(70, 2))
Y = X[:, 0] * X[:, 1] + X[:, 0]
FITNESSES = {
    "mse": partial(deapx.ErrorFitness, X=X, y=Y),
    "scaled": partial(deapx.ErrorFitness, X=X, y=Y, scaled=True),
    "scaled mae": partial(deapx.ErrorFitness, X=X, y=Y, measure="mae", scaled=True),
    "auc": partial(deapx.AUCFitness, X=X, y=Y > 0),
    "accuracy": partial(deapx.LabelFitness, X=X, y=Y > 0),
    "three classes": partial(deapx.LabelFitness, X=X, y=np.arange(70) % 3),
}


@pytest.fixture
def runs(monkeypatch):
    """The number of trees in each call of the compiled evaluator."""
    counts, run = [], machine.run

    def counting(*arguments):
        done = run(*arguments)
        counts.append(len(arguments[-1]) * done)
        return done

    monkeypatch.setattr(machine, "run", counting)
    return counts


def toolbox_for(pset, fitness):
    random.seed(0)
    weight = 1.0 if fitness.better == "higher" else -1.0
    toolbox = deapx.gp.breeding_toolbox(pset, max_size=15, weights=(weight,))
    toolbox.register("evaluate", fitness)
    return toolbox


@pytest.mark.parametrize("scheme", ["generational", "sweep", "survive", "eaSimple"])
@pytest.mark.parametrize("name", FITNESSES)
def test_lexicase_runs_each_tree_once(runs, name, scheme):
    pset = deapx.primitive_set(2)
    fitness = FITNESSES[name](pset)
    toolbox = toolbox_for(pset, fitness)
    toolbox.register("select", deapx.sel_lexicase, errors=fitness.case_errors)
    if scheme == "sweep":
        toolbox.register("replace", deapx.replace_sweep)
    if scheme == "survive":
        toolbox.register("survive", tools.selBest)
    loop = algorithms.eaSimple if scheme == "eaSimple" else deapx.evolve
    _, logbook = loop(toolbox.population(n=30), toolbox, 0.7, 0.2, 4, verbose=False)
    assert 50 < sum(runs) <= sum(logbook.select("nevals"))


@pytest.mark.parametrize("name", FITNESSES)
def test_a_primitive_that_is_not_compiled_is_called_no_more_often(name):
    calls = []

    def lagged(column):
        calls.append(len(column))
        return np.roll(column, 1)

    pset = deapx.primitive_set(2)
    pset.addPrimitive(lagged, 1)
    plain, keeping = FITNESSES[name](pset), FITNESSES[name](pset)
    trees, errors = toolbox_for(pset, plain).population(n=40), keeping.case_errors
    expected = plain.batch(trees), plain.case_errors(trees)
    assert keeping.batch(trees) == expected[0]
    assert calls
    calls.clear()
    np.testing.assert_array_equal(errors(trees[::-1]), expected[1][::-1])
    assert not calls


def test_outputs_that_nobody_reads_are_soon_not_kept(monkeypatch):
    monkeypatch.setattr(kept_outputs.KeepingEvaluator, "_room", 100_000)
    pset = deapx.primitive_set(2)
    fitness = FITNESSES["mse"](pset)
    toolbox, size = toolbox_for(pset, fitness), len(pickle.dumps(fitness))
    for _ in range(30):
        fitness.batch(trees := toolbox.population(n=40))
        fitness.case_errors(trees[:1])
        assert sum(map(len, fitness._evaluator._pages)) < 300
    assert len(pickle.dumps(fitness)) == size
    deapx.evolve(trees, toolbox, 0.8, 0.2, 12)
    assert not fitness._evaluator._pages


def test_kept_outputs_end_with_a_primitives_meaning():
    pset = deapx.primitive_set(["a", "b"])
    fitness, trees = FITNESSES["mse"](pset), [deapx.parse_formula("a + b", pset)]
    errors = fitness.case_errors
    fitness.batch(trees)
    pset.context["add"] = np.subtract
    assert errors(trees)[0] == pytest.approx((X[:, 0] - X[:, 1] - Y) ** 2)
