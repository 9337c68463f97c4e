import numpy as np
import pytest
from deap import gp
from scipy.special import expit

import deapx
from deapx.additive.monotone import EITHER, FALLS, RISES, STILL, Constraints
from deapx.additive.search import fit_sums
from deapx.additive.sums import TermFactory
from deapx.evolution import seeded_random
from deapx.tasks import CLASSIFICATION
from deapx.trees import FUNCTIONS

DEFAULT = deapx.GPEnsembleClassifier().functions
DIRECTIONS = np.array([1, -1, 0])


def boosted(X, y, functions=DEFAULT, max_terms=100, **options):
    """The fitted log-odds, as a function of a table."""
    factory = TermFactory.of([f"x{at}" for at in range(X.shape[1])], functions, None)
    options["max_terms"] = max_terms
    with seeded_random(0):
        rng = np.random.default_rng(0)
        trees = fit_sums(X, [1.0 * y], CLASSIFICATION, factory, rng, None, **options)
    return lambda rows: deapx.evaluate_trees(trees, factory.sum_pset, rows)[0]


def wild_pairs(count):
    """Rows of any size, and those rows with x0 raised or x1 lowered."""
    rng = np.random.default_rng(1)
    is_tame = rng.random((2, count, 3)) < 0.6
    sizes = np.where(is_tame, 1, 10 ** rng.uniform(-3, 11, is_tame.shape))
    rows, steps = rng.normal(size=sizes.shape) * sizes
    return rows, rows + np.abs(steps) * DIRECTIONS * (rng.random((count, 3)) < 0.7)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mul(x2, x2)", STILL),
        ("min(sub(x0, x1), abs(x2))", RISES),
        ("mul(-2.0, x0)", FALLS),
        ("mul(abs(x2), x1)", FALLS),
        ("mul(max(x0, 0.0), max(neg(x1), 1.0))", RISES),
        ("div(1.0, max(x0, 1.0))", FALLS),
        ("add(x0, x1)", EITHER),
        ("mul(x0, x2)", EITHER),
        ("abs(x0)", EITHER),
        ("div(1.0, max(x0, 0.0))", EITHER),
        ("mul(exp(x0), exp(x0))", EITHER),
    ],
)
def test_directions_worked_by_hand(text, expected):
    pset = deapx.primitive_set(3, functions=FUNCTIONS)
    assert Constraints(pset, DIRECTIONS).moves(deapx.Tree.from_string(text, pset)) == expected


def test_what_is_proved_of_random_trees_holds_on_wild_rows():
    pset = deapx.primitive_set(3, functions=FUNCTIONS)
    pset.addPrimitive(lambda a: a * a, 1, name="own")
    constraints, pairs, proved = Constraints(pset, DIRECTIONS), wild_pairs(500), 0
    with seeded_random(0):
        trees = [deapx.Tree(gp.genHalfAndHalf(pset, 1, 4)) for _ in range(3000)]
    before, after = (deapx.evaluate_trees(trees, pset, rows) for rows in pairs)
    for tree, old, new in zip(trees, before, after, strict=True):
        if (moves := constraints.moves(tree)) in (RISES, FALLS):
            low, high = (old, new) if moves == RISES else (new, old)
            assert (low <= high + 1e-14 * np.abs(high)).all(), str(tree)
            proved += 1
    assert proved > 300


@pytest.mark.parametrize("functions", [DEFAULT, tuple(FUNCTIONS)])
def test_a_constrained_sum_is_monotone_everywhere_though_its_data_is_not(functions):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    odds = X[:, 0] + 2 * np.sin(3 * X[:, 0]) - X[:, 1] * (1 + X[:, 2]) + X[:, 2] ** 2 - 1
    y = rng.random(900) < expit(odds)
    before, after = wild_pairs(20_000)
    free = boosted(X[:600], y[:600], functions)
    assert np.nanmin(free(after) - free(before)) < -0.1
    scores = boosted(X[:600], y[:600], functions, monotone=DIRECTIONS)
    change = np.nan_to_num(scores(after)) - np.nan_to_num(scores(before))
    assert change.min() > -1e-12
    assert deapx.auc(y[600:], scores(X[600:])) > 0.75


def test_weights_decide_between_rows_that_disagree():
    X = np.random.default_rng(0).normal(size=(600, 2))
    is_heavy = np.arange(600) < 300
    y = (X[:, 0] > 0) == is_heavy
    scores = boosted(X, y, max_terms=300, weights=np.where(is_heavy, 4.0, 1.0))
    assert expit(scores(X))[X[:, 0] > 0.3].mean() == pytest.approx(0.8, abs=0.06)
    assert expit(scores(X))[X[:, 0] < -0.3].mean() == pytest.approx(0.2, abs=0.06)


def test_a_row_of_no_weight_is_left_out_and_the_unit_of_weights_is_nothing():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y, weights = X[:, 0] > X[:, 1] ** 2, np.repeat([1e300, 0], 100)
    weighted, cut = (
        boosted(X, y, max_terms=20, weights=weights),
        boosted(X[:100], y[:100], max_terms=20),
    )
    np.testing.assert_array_equal(weighted(X), cut(X))
