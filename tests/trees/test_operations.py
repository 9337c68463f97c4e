"""One contract for every record: its kernel, derivative, bounds and sympy form fit its function."""

import itertools
import math

import numpy as np
import pytest
import sympy
from deap import gp

import deapx
from deapx.trees.intervals import Interval
from deapx.trees.operations import OPERATIONS

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.parametrize("operation", OPERATIONS.values(), ids=repr),
]
SIZES = [0.0, 5e-324, 1e-200, 0.5, 1.0, 2.0, 2.5, 40.0, 705.0, 1e200, math.inf]
EXTREMES = [math.nan, *SIZES, *(-size for size in SIZES)]


def tree_and_set(operation):
    pset = gp.PrimitiveSet("main", operation.arity)
    pset.addPrimitive(operation.function, operation.arity, name="f")
    return deapx.Tree([pset.mapping["f"], *pset.terminals[object]]), pset


def test_the_kernel_gives_the_functions_values(operation):
    values = range(-4, 9) if operation.is_bitwise else EXTREMES
    X = np.array(list(itertools.product(values, repeat=operation.arity)), float)
    tree, pset = tree_and_set(operation)
    compiled = deapx.evaluate_trees([tree], pset, X)[0]
    np.testing.assert_allclose(compiled, operation(*X.T), rtol=1e-15, atol=1e-322)


def test_the_derivative_agrees_with_finite_differences(operation):
    # Not near 0, where a remainder jumps within any step that floats allow.
    rng, shape = np.random.default_rng(0), (operation.arity, 200)
    operands = rng.uniform(0.1, 3, shape) * rng.choice([-1, 1], shape)
    result = operation(*operands)
    derivatives = operation.derivative(*operands, result)
    assert len(derivatives) == operation.arity
    for step, derivative in zip(
        np.eye(operation.arity)[..., None] * 1e-7, derivatives, strict=True
    ):
        expected = (operation(*operands + step) - operation(*operands - step)) / 2e-7
        defined = np.isfinite(expected)
        assert defined.sum() > 40
        found = np.broadcast_to(derivative, 200)[defined]
        np.testing.assert_allclose(found, expected[defined], rtol=1e-4, atol=1e-6)


def test_the_bounds_hold_every_value_and_are_finite_only_without_nan(operation):
    rng = np.random.default_rng(0)
    for _ in range(150):
        ends = np.sort(rng.choice(EXTREMES[1:], (operation.arity, 2)))
        inside = [[v for v in EXTREMES if low <= v <= high] for low, high in ends]
        values = operation(*np.array(list(itertools.product(*inside))).T)
        bounds = operation.bounds(*itertools.starmap(Interval, ends.tolist()))
        assert not ((values < bounds.low) | (values > bounds.high)).any(), ends
        if bounds.finite and np.isfinite(ends).all():
            assert not np.isnan(values).any(), ends


def test_the_sympy_form_has_the_same_value(operation):
    tree, pset = tree_and_set(operation)
    expression = deapx.formula_sympy(tree, pset)
    symbols = [sympy.Symbol(argument, real=True) for argument in pset.arguments]
    cases = [[6, 3]] if operation.is_bitwise else [[0.5, 2, 3], [-0.75, 3, 1], [2.5, 2.5, 0]]
    for case in cases:
        expected = float(operation(*np.array(case[: operation.arity], float)))
        if math.isfinite(expected):
            value = expression.subs(dict(zip(symbols, map(sympy.Rational, case), strict=False)))
            assert float(value) == pytest.approx(expected)
