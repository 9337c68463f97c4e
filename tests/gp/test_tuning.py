import copy
import math
import operator
import random
from functools import partial

import numpy as np
import pytest
from deap import base, creator, gp
from scipy.optimize import curve_fit
from sklearn.linear_model import LinearRegression, LogisticRegression

import deapx
from deapx import constant_gradients
from deapx.trees import FUNCTIONS, constant, tuning
from deapx.trees.encoding import encode
from deapx.trees.operations import OPERATIONS
from deapx.trees.tuning import Tuner

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 2, (600, 2))
Y = 2.5 * np.exp(-1.3 * X[:, 0]) + 0.7 * X[:, 1] + RNG.normal(0, 0.01, 600)
PSET = deapx.primitive_set(["a", "b"], functions=FUNCTIONS)


def parse(text, pset=PSET):
    return deapx.parse_formula(text, pset)


def places(tree):
    return [at for at, node in enumerate(tree) if type(getattr(node, "value", "")) is float]


def numbers(tree):
    return [tree[at].value for at in places(tree)]


def differences(tree, pset, rows, step):
    """Central differences, through `gp.compile`."""

    def values(at, change):
        nudged = gp.PrimitiveTree(tree)
        nudged[at] = constant(tree[at].value + change)
        function = gp.compile(nudged, pset)
        return np.array([function(*row) for row in rows.tolist()], float)

    with np.errstate(all="ignore"):
        found = [(values(at, step) - values(at, -step)) / (2 * step) for at in places(tree)]
    return np.reshape(found, (-1, len(rows)))


@pytest.mark.parametrize("name", [name for name, op in OPERATIONS.items() if not op.is_bitwise])
def test_the_gradient_of_every_operation_is_that_of_finite_differences(name):
    operation, pset = OPERATIONS[name], gp.PrimitiveSet("one", 1)
    pset.addPrimitive(operator.mul, 2)
    pset.addPrimitive(operation.function, operation.arity, "f")
    operands = [f"mul({number}, ARG0)" for number in (0.31, 0.23, 0.41)[: operation.arity]]
    tree = gp.PrimitiveTree.from_string(f"mul(1.5, f({', '.join(operands)}))", pset)
    rows = X[:20, :1]
    expected = differences(tree, pset, rows, 1e-6)
    np.testing.assert_allclose(constant_gradients(tree, pset, rows), expected, 1e-5, 1e-7)


def guarded_div(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def root_or_square(a):
    return math.sqrt(a) if a > 0 else a * a


def first(a, b):
    return a


def test_gradients_of_random_trees_pass_through_traced_primitives():
    pset = deapx.primitive_set(2, functions=["add", "sub", "mul", "sin", "tanh"])
    for function, arity in (guarded_div, 2), (root_or_square, 1), (first, 2):
        pset.addPrimitive(function, arity)
    compared = 0
    for _ in range(60):
        tree, rows = deapx.Tree(deapx.gen_half_and_half(pset, 2, 4)), X[:9] - 1.2
        coarse, fine = (differences(tree, pset, rows, step) for step in (1e-5, 1e-6))
        smooth = np.isclose(coarse, fine, 1e-5, 1e-8)
        found = constant_gradients(tree, pset, rows)
        np.testing.assert_allclose(found[smooth], fine[smooth], 1e-4, 1e-6)
        compared += np.count_nonzero(fine[smooth])
    assert compared > 200


def test_gradients_are_the_same_in_every_block_of_rows():
    tree = parse("exp(0.3 * a) / (b + 2.0) + 1.0")
    pieces = [constant_gradients(tree, PSET, rows) for rows in np.split(X, 6)]
    np.testing.assert_array_equal(constant_gradients(tree, PSET, X), np.hstack(pieces))


@pytest.mark.parametrize("n_rows", [40, 600])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_constants_are_those_that_scipy_finds(n_rows, weighted):
    rows, y, weights = X[:n_rows], Y[:n_rows], 1 + weighted * np.arange(n_rows)
    expected = curve_fit(
        lambda x, p, q, r: p * np.exp(q * x[:, 0]) + r * x[:, 1], rows, y, [1, -1, 1], weights**-0.5
    )[0]
    options = {"sample_weight": weights} if weighted else {}
    (tree,) = deapx.tune_constants(
        [parse("1.0 * exp(-1.0 * a) + 1.0 * b")], PSET, rows, y, steps=30, **options
    )
    np.testing.assert_allclose(numbers(tree), expected, 1e-4)


def test_the_logistic_loss_gives_logistic_regression():
    y = np.where(RNG.random(600) < 1 / (1 + np.exp(2 * X[:, 1] - 2 * X[:, 0])), "yes", "no")
    weights = np.arange(600) % 3
    model = LogisticRegression(C=np.inf, tol=1e-10).fit(X, y, weights)
    trees = [parse("0.0 * a + 0.0 * b + 9.0")]
    deapx.tune_constants(trees, PSET, X, y, loss="logistic", steps=40, sample_weight=weights)
    np.testing.assert_allclose(numbers(trees[0]), [*model.coef_[0], *model.intercept_], atol=1e-3)


def test_a_scaled_tree_finds_a_law_at_any_offset():
    y = 1e6 + 40 / (X[:, 0] + 0.75)
    (tree,) = deapx.tune_constants([parse("1.0 / (a + 2.0)")], PSET, X, y, scaled=True)
    assert deapx.ErrorFitness(PSET, X, y, "nmse", scaled=True)(tree)[0] < 1e-14


@pytest.mark.parametrize("n_rows", [50, 600])
def test_terms_get_the_weights_of_linear_regression(n_rows):
    rows, y, weights = X[:n_rows], Y[:n_rows], RNG.uniform(1, 3, n_rows)
    columns = np.column_stack([np.exp(rows[:, 0]), rows[:, 1]])
    model = LinearRegression().fit(columns, y, weights)
    fits = Tuner(PSET, rows, y, weights, linear="terms").tune([parse("exp(a) - b + b")], 0)
    found = fits.weights[~np.isnan(fits.weights)]
    np.testing.assert_allclose([*found, *fits.intercepts], [*model.coef_, 0, model.intercept_])
    assert fits.deviances[0] == pytest.approx(weights @ (model.predict(columns) - y) ** 2)


@pytest.mark.parametrize("scaled", [False, True])
def test_no_tree_gets_worse_and_no_shared_node_changes(scaled):
    trees = [deapx.Tree(deapx.gen_half_and_half(PSET, 1, 5)) for _ in range(300)]
    fitness, sharers = deapx.ErrorFitness(PSET, X, Y, scaled=scaled), copy.deepcopy(trees)
    texts, before = list(map(str, trees)), np.ravel(fitness.batch(trees))
    for tree in trees:
        tree.fitness.values = (1.0,)
    state = random.getstate()
    deapx.tune_constants(trees + trees[:5], PSET, X, Y, steps=4, scaled=scaled)
    after = np.ravel(fitness.batch(trees))
    assert (after <= before * (1 + 1e-9)).all()
    assert (after < 0.99 * before).sum() > 20
    assert list(map(str, sharers)) == texts
    assert [tree.fitness.valid for tree in trees] == list(map(operator.eq, map(str, trees), texts))
    assert all(tree._encoding == encode(tree) for tree in trees)
    assert random.getstate() == state


def test_a_stock_individual_keeps_its_kinds_of_leaf():
    pset = gp.PrimitiveSet("stock", 2)
    pset.addPrimitive(operator.mul, 2)
    pset.addTerminal(math.pi, "pi")
    pset.addEphemeralConstant("tuned_whole", partial(random.randint, 1, 1))
    creator.create("TunedFitness", base.Fitness, weights=(-1.0,))
    creator.create("TunedTree", gp.PrimitiveTree, fitness=creator.TunedFitness)
    mul, pi, column, ephemeral = map(pset.mapping.get, ("mul", "pi", "ARG0", "tuned_whole"))
    tree = creator.TunedTree([mul, pi, mul, ephemeral(), column])
    deapx.tune_constants([tree], pset, X, 0.25 * math.pi * X[:, 0])
    assert (tree[1], type(tree[3]), tree[3].value) == (pi, ephemeral, pytest.approx(0.25))
    assert gp.compile(tree, pset)(4.0, 0.0) == pytest.approx(math.pi)


def test_whole_numbers_of_a_typed_set_stay_whole():
    pset = gp.PrimitiveSetTyped("typed", [float, float], float)
    pset.addPrimitive(operator.mul, [float, float], float)
    pset.addPrimitive(operator.pow, [float, int], float)
    pset.addTerminal(2, int)
    tree = gp.PrimitiveTree.from_string("mul(1.0, pow(ARG0, 2))", pset)
    deapx.tune_constants([tree], pset, X, 3 * X[:, 0] ** 2.5)
    assert (tree[1].value > 3, tree[1].ret, tree[-1].value) == (True, float, 2)


def test_a_tree_that_is_not_compiled_is_left_with_a_warning():
    pset = deapx.primitive_set(["a", "b"])
    pset.addPrimitive(np.cumsum, 1)
    trees = [parse("2.0 * cumsum(a)", pset), parse("2.0 * a", pset)]
    with pytest.warns(UserWarning, match="not compiled"):
        deapx.tune_constants(trees, pset, X, 3 * X[:, 0])
    assert numbers(trees[0]) + numbers(trees[1]) == pytest.approx([2, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "huber"}, "loss must be"),
        ({"loss": "logistic", "y": Y > 1, "scaled": True}, "for the logistic loss"),
        ({"y": Y[:5]}, "5"),
        ({"y": Y * np.nan}, "missing"),
        ({"steps": -1}, "steps"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        deapx.tune_constants([parse("2.0 * a")], PSET, X, **{"y": Y} | options)


def test_too_many_constants_are_refused(monkeypatch):
    monkeypatch.setattr(tuning, "MAX_CONSTANTS", 2)
    assert deapx.tune_constants([], PSET, X, Y) == []
    with pytest.raises(ValueError, match="3 constants"):
        deapx.tune_constants([parse("a"), parse("1.0 + 2.0 * a + 3.0 * b")], PSET, X, Y)
