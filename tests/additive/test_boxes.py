import numpy as np
import pytest

import deapx
from deapx.additive.boxes import BoxGrower
from deapx.additive.gain import GainFitness
from deapx.additive.monotone import EITHER, Constraints
from deapx.additive.stagewise import take_steps
from deapx.tasks import CLASSIFICATION

X = np.random.default_rng(0).uniform(-2, 2, (1000, 3))
INSIDE = (X[:, 0] > 0.5) & (X[:, 1] < -0.3)


def grown(functions, y=INSIDE, monotone=None):
    pset, rng = deapx.primitive_set(3, functions=functions), np.random.default_rng(0)
    derivatives = CLASSIFICATION.derivatives(1.0 * y, np.zeros(len(y)))
    fitness = GainFitness(
        pset, X, *derivatives, np.ones((1, len(y))), n_rows=1000, rng=rng, ridge=1
    )
    boxes = BoxGrower(pset, monotone).grow(fitness, 20, 4, 0.02, rng, [])
    return pset, [deapx.Tree(nodes) for _, nodes in boxes]


@pytest.mark.parametrize(("meet", "inside"), [("min", 1), ("max", -1)])
def test_a_planted_box_is_found(meet, inside):
    pset, trees = grown(["sub", meet])
    found = inside * deapx.evaluate_trees(trees, pset, X) > 0
    # Growth is greedy, so a first, slanted condition may clip the corner.
    assert (found == INSIDE).mean(axis=1).max() > 0.97


def test_a_slanted_border_is_found():
    y = X[:, 0] + X[:, 2] > 1
    pset, trees = grown(["add", "sub"], y)
    assert ((deapx.evaluate_trees(trees, pset, X) > 0) == y).mean(axis=1).max() > 0.97


def test_boxes_are_grown_monotone():
    y, monotone = np.abs(X).max(axis=1) < 1.3, np.array([1, -1, 0])
    for given, is_mixed in (None, True), (monotone, False):
        pset, trees = grown(["add", "sub", "min"], y, given)
        assert (EITHER in map(Constraints(pset, monotone).moves, trees)) == is_mixed


@pytest.mark.parametrize("functions", [("add", "mul"), ("sub", "abs"), ("sub", "max")])
def test_terms_use_no_other_function_but_to_centre_and_scale(functions):
    model = deapx.GPEnsembleClassifier(max_terms=400, functions=functions, random_state=0)
    (total,) = model.fit(X[:300], INSIDE[:300]).trees_
    squashes = [at for at, node in enumerate(total) if node.name == "softsign"]
    assert len(squashes) > 20
    for at in squashes:
        term = total[total.searchSubtree(at + 1)]
        if term[0].name == "mul" and not term[1].arity:
            term = term[2 + (term[2].name == "sub") :]
        assert {node.name for node in term if node.arity} <= set(functions)


def test_clusters_are_learnt():
    rng = np.random.default_rng(0)
    cluster = rng.integers(40, size=1600)
    rows = rng.normal(size=(40, 6))[cluster] + 0.3 * rng.normal(size=(1600, 6))
    model = deapx.GPEnsembleClassifier(random_state=0).fit(rows[:800], cluster[:800] % 2)
    assert deapx.auc(cluster[800:] % 2, model.decision_function(rows[800:])) > 0.98


def test_steps_match_a_plain_twin_and_skip_what_is_forbidden_or_not_finite():
    rng = np.random.default_rng(0)
    values, hessian = rng.normal(size=(5, 50)), rng.uniform(0.1, 1, 50)
    squashed = values / (1 + abs(values))
    gradient = np.array([-3, 2, 1, -9, -9]) @ squashed + 0.3
    values[3, 7] = np.inf
    signs = np.array([[True, True]] * 4 + [[True, False]])
    offset, weights, changes = take_steps(values, gradient.copy(), hessian, signs, 8, 0.3)

    centred = (squashed - np.average(squashed, 1, hessian)[:, None])[:3]
    expected = np.zeros(3)
    for _ in range(8):
        sums = centred @ (gradient + hessian * (expected @ centred))
        steps = -sums / (centred**2 @ hessian + 1)
        best = (-steps * sums).argmax()
        expected[best] += 0.3 * steps[best]
    np.testing.assert_allclose(weights, [*expected, 0, 0])
    np.testing.assert_allclose(changes, offset + weights @ squashed)
