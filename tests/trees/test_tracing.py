"""Own primitives that are traced: they run compiled, and give what ``gp.compile`` gives."""

import contextlib
import itertools
import math
import operator
import pickle
import random

import numba
import numpy as np
import pytest
import sympy
from deap import gp

import deapx
from benchmarks.spellings import BY_COLUMNS, BY_ROWS
from deapx.trees import TreeEvaluator

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SPELLINGS = BY_ROWS | BY_COLUMNS
BRANCH_POINTS = [0.0, 1.0, 2.0, 0.5, 2.5, 3.0, 1e-3, 1e-6, 1e-9, 1e-10, 50.0, 709.0, 710.0, 1e9]
AWKWARD = [
    sign * value
    for point in [*BRANCH_POINTS, 1e-320, 1e200, math.inf, math.nan]
    for value in (point, math.nextafter(point, math.inf), math.nextafter(point, 0))
    for sign in (1, -1)
]
LIMIT = 1.0


def single(function, arity):
    """The tree that applies ``function`` to the arguments, and its set."""
    pset = gp.PrimitiveSet("main", arity)
    pset.addPrimitive(function, arity, name="own")
    return deapx.Tree([pset.mapping["own"], *pset.terminals[object]]), pset


def awkward_rows(arity):
    if arity <= 2:
        return np.array(list(itertools.product(AWKWARD, repeat=arity)))
    return np.random.default_rng(0).choice(AWKWARD, (3000, arity))


def assert_agrees_by_rows(values, function, X, **tolerance):
    expected, defined = np.full(len(X), np.nan), np.ones(len(X), bool)
    for row, case in enumerate(X.tolist()):
        try:
            expected[row] = function(*case)
        except (ArithmeticError, ValueError):
            defined[row] = False
    tolerance = tolerance or {"rtol": 1e-14, "atol": 1e-322}
    np.testing.assert_allclose(values[defined], expected[defined], **tolerance)
    return defined


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_is_compiled_and_agrees_at_its_branch_points(name):
    function, arity = SPELLINGS[name]
    (tree, pset), X = single(function, arity), awkward_rows(arity)
    assert deapx.primitive_report(pset)["own"] == (True, "compiled", "")
    evaluator = TreeEvaluator(pset, X)
    values = evaluator.values([tree])[0]
    assert not evaluator.interpreted
    if name in BY_COLUMNS:
        np.testing.assert_allclose(values, function(*X.T.copy()), rtol=1e-14, atol=1e-322)
    else:
        defined = assert_agrees_by_rows(values, function, X)
        assert not np.isfinite(values[~defined]).any()


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_saves_loads_and_exports(name, tmp_path):
    function, arity = SPELLINGS[name]
    (tree, pset), X = single(function, arity), awkward_rows(arity)
    values = deapx.evaluate_trees([tree], pset, X)[0]

    deapx.save((tree, pset), tmp_path / "tree.json")
    loaded, loaded_pset = pickle.loads(pickle.dumps(deapx.load(tmp_path / "tree.json")))
    np.testing.assert_array_equal(deapx.evaluate_trees([loaded], loaded_pset, X)[0], values)
    assert deapx.formula_text(loaded, loaded_pset) == deapx.formula_text(tree, pset)

    module = {}
    exec(deapx.formula_numpy(tree, pset), module)
    np.testing.assert_allclose(module["formula"](X), values, rtol=1e-14, atol=1e-322)

    expression = deapx.formula_sympy(tree, pset)
    symbols = [sympy.Symbol(argument, real=True) for argument in pset.arguments]
    case = [1.5, 0.25, -3.0, 2.0][:arity]
    value = float(expression.subs(dict(zip(symbols, case, strict=True))))
    assert value == pytest.approx(deapx.evaluate_trees([tree], pset, [case]).item())


def random_expression(depth):
    if depth == 0 or random.random() < 0.15:
        return random.choice(["a", "b", "a", "b", "0", "1", "2.0", "-0.5"])
    form = random.choice(
        [
            *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} % {})", "({} // {})"),
            *("abs({})", "min({}, {})", "max({}, {})", "({} or {})", "({} and {})", "(not {})"),
            *("math.sqrt({})", "math.floor({})", "int({})", "round({})", "float({})", "(-{})"),
            *("({} if {} < {} else {})", "({} if {} == {} else {})", "({} <= {} != {})"),
            *("math.fmod({}, {})", "({} if math.isfinite({}) else 2)", "helper({}, {})"),
        ]
    )
    return form.format(*(random_expression(depth - 1) for _ in range(form.count("{}"))))


def random_primitive():
    caught = random.choice(["ZeroDivisionError", "ValueError", "ArithmeticError", "Exception"])
    source = (
        f"def helper(a, b):\n    return a / b if b > -1 else a\n"
        f"def own(a, b):\n"
        f"    try:\n        a = {random_expression(2)}\n"
        f"    except {caught}:\n        return {random_expression(1)}\n"
        f"    if {random_expression(1)}:\n        b += 1\n"
        f"    return {random_expression(2)}\n"
    )
    scope = {"math": math}
    exec(source, scope)
    return scope["own"], source


def test_generated_primitives_agree_with_python_to_the_last_bit():
    points = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 2.5, 1e-300, -7.25, math.inf, math.nan]
    X, compiled = np.array(list(itertools.product(points, repeat=2))), 0
    for _ in range(250):
        function, source = random_primitive()
        tree, pset = single(function, 2)
        compiled += deapx.primitive_report(pset)["own"].compiled
        with contextlib.suppress(ZeroDivisionError, ValueError):  # it raises whatever it is given
            values = deapx.evaluate_trees([tree], pset, X)[0]
            # Python's integers are exact past 2**53.
            assert_agrees_by_rows(values, function, X, rtol=2e-16, err_msg=source)
    assert compiled > 230


def test_trees_of_many_traced_primitives_agree_with_gp_compile():
    pset = deapx.primitive_set(3, functions=["add", "sub", "mul"])
    for name in ("div_try", "div_or", "mod_try", "if_less", "median", "nand", "instance", "steps"):
        pset.addPrimitive(*BY_ROWS[name], name=name)
    pset.addPrimitive(lambda a: a, 1, name="same")
    pset.addPrimitive(lambda a: 3, 1, name="three")
    trees = [deapx.Tree(deapx.gen_half_and_half(pset, 0, 4)) for _ in range(200)]
    X = np.random.default_rng(0).normal(size=(40, 3)).round()
    for tree, values in zip(trees, deapx.evaluate_trees(trees, pset, X), strict=True):
        assert assert_agrees_by_rows(values, gp.compile(tree, pset), X, rtol=0).all()


def test_a_caught_division_inside_a_numpy_call_takes_its_handler():
    def squashed(a, b):
        try:
            return np.tanh(a / (b - 2))
        except ZeroDivisionError:
            return 0.0

    tree, pset = single(squashed, 2)
    assert deapx.evaluate_trees([tree], pset, [[1, 2]]) == 0


def test_an_uncaught_error_of_math_is_nan_whatever_follows_it():
    tree, pset = single(lambda a: 1.0 if math.log(a) > 0 else 2.0, 1)
    values = deapx.evaluate_trees([tree], pset, [3, 0.5, 0, -1])[0]
    np.testing.assert_array_equal(values, [1, 2, np.nan, np.nan])


def test_math_raises_nothing_inside_numba():
    @numba.njit
    def checked_log(a):
        value = math.log(a)
        return value if math.isfinite(value) else -9.0

    tree, pset = single(checked_log, 1)
    assert deapx.primitive_report(pset)["own"].compiled
    assert deapx.evaluate_trees([tree], pset, [1, 0, -1]).tolist() == [[0, -9, -9]]


def test_typed_truth_values():
    pset = gp.PrimitiveSetTyped("main", [float, float], bool)
    pset.addPrimitive(lambda a, b: a < b, [float, float], bool, name="less")
    pset.addPrimitive(lambda p, q: p and not q, [bool, bool], bool, name="but")
    pset.addPrimitive(lambda p, q: p ^ q, [bool, bool], bool, name="xor")
    pset.addPrimitive(lambda p, a, b: a if p == True else b, [bool, float, float], float, "pick")  # noqa: E712
    pset.addTerminal(True, bool)
    assert all(status.compiled for status in deapx.primitive_report(pset).values())
    X = np.random.default_rng(0).normal(size=(30, 2))
    for _ in range(50):
        tree = deapx.Tree(deapx.gen_half_and_half(pset, 1, 4))
        values = deapx.evaluate_trees([tree], pset, X)[0]
        assert assert_agrees_by_rows(values, gp.compile(tree, pset), X, rtol=0).all()


def test_a_setting_that_changes_during_a_run_is_not_frozen(monkeypatch):
    settings, shift = {"scale": 1.0}, 0.0
    tree, pset = single(lambda a: min(a, LIMIT) * settings["scale"] + shift, 1)
    fitness = deapx.ErrorFitness(pset, np.full(2000, 5.0), np.zeros(2000), "mae")
    assert fitness(tree) == (1,)
    monkeypatch.setitem(globals(), "LIMIT", 2.0)
    assert fitness(tree) == (2,)
    settings["scale"] = 3.0
    assert fitness(tree) == (6,)
    shift = 1.0
    assert fitness(tree) == (7,)
    pset.context["own"] = operator.neg
    assert fitness(tree) == (5,)


def test_a_primitive_is_traced_once_for_any_number_of_calls(monkeypatch):
    from deapx.trees import vocabulary

    traced, trace = [], vocabulary.trace
    monkeypatch.setattr(vocabulary, "trace", lambda *args: traced.append(args) or trace(*args))
    tree, pset = single(*BY_ROWS["mul_clamped"])
    for value in range(5):
        assert deapx.evaluate_trees([tree], pset, [[value, 2]]) == 2 * value
    assert len(traced) == 1


def test_sympy_differentiates_a_traced_primitive():
    tree, pset = single(lambda a: a * a if a > 0 else -3 * a, 1)
    x = sympy.Symbol("ARG0", real=True)
    slope = deapx.formula_sympy(tree, pset).diff(x)
    assert [slope.subs(x, at) for at in (2, -2)] == [4, -3]


def test_lists_arrays_and_absent_settings_are_not_frozen_either():
    weights, matrix, settings = [1.0, 2.0], np.ones((2, 2)), {}
    tree, pset = single(lambda a: a * sum(weights) * matrix[0][1] + settings.get("shift", 0), 1)
    assert deapx.primitive_report(pset)["own"].compiled
    assert deapx.evaluate_trees([tree], pset, [1]) == 3
    weights.append(7.0)
    assert deapx.evaluate_trees([tree], pset, [1]) == 10
    matrix *= 2
    assert deapx.evaluate_trees([tree], pset, [1]) == 20
    settings["shift"] = 1
    assert deapx.evaluate_trees([tree], pset, [1]) == 21


def guarded_where(a, b):
    try:
        return np.where(b != 0, a / b, 0.0)
    except Exception:
        return 1.0


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (guarded_where, [2, 0]),
        (lambda a, b: (a / b if b else 1) if isinstance(a, int | float) else 0, [2, 1]),
        (lambda a, b: 0 if np.any(np.isnan(a)) else a if b > 2 else b, [6, 0]),
        (lambda a, b: np.all([a > 0, b > 0]), [1, 0]),
    ],
)
def test_a_function_is_read_as_it_was_meant(function, expected):
    tree, pset = single(function, 2)
    assert deapx.primitive_report(pset)["own"].compiled
    assert deapx.evaluate_trees([tree], pset, [[6, 3], [6, 0]]).tolist() == [expected]
