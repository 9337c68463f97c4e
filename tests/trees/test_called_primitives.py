"""Own primitives that cannot be compiled are called as they were written to be."""

import math
import operator
import random
import statistics
import warnings

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats
from deap import base, gp

import deapx

X = np.array([[1.0, 0.0], [2.0, 4.0], [3.0, -2.0], [7.0, 0.0], [-4.0, 2.0]])
WEIGHTS = np.arange(5.0)
calls = []
memory = 0.0


def evaluate(text, table=X, **primitives):
    pset = deapx.primitive_set(["a", "b"])
    for name, (function, arity) in primitives.items():
        pset.addPrimitive(function, arity, name=name)
    tree = gp.PrimitiveTree.from_string(text, pset)
    return deapx.evaluate_trees([tree], pset, table)[0], gp.compile(tree, pset), pset


def lag(v):
    out = np.zeros_like(v)
    out[1:] = v[:-1]
    return out


def standardised(v):
    spread = np.std(v)
    return (v - v.mean()) / spread if spread > 0 else v


def guarded_rank(v):
    try:
        return scipy.stats.rankdata(v)
    except Exception:
        return v


def counted_centre(v):
    calls.append(1)
    return v - np.mean(v)


def spares_numbers(v):
    return v if isinstance(v, int | float) else np.cumsum(v)


@numba.njit
def running_total(v):
    out = v.copy()
    for i in range(1, len(v)):
        out[i] += out[i - 1]
    return out


@pytest.mark.parametrize(
    "function",
    [
        lambda v: (v - np.min(v)) / (np.max(v) - np.min(v) + 1e-9),
        lambda v: v - np.min(v),
        lambda v: v - min(v),
        lambda v: v / len(v),
        lambda v: v * WEIGHTS,
        lambda v: v - v[0],
        lambda v: np.median([v, v[::-1], v * v], axis=0),
        lambda v: v - v[v > 0].sum(),
        lambda v: np.zeros_like(v) if np.any(v < 0) else v,
        lambda v: pd.Series(v).rolling(2, min_periods=1).mean().values,
        *(np.cumsum, np.mean, scipy.stats.rankdata, scipy.stats.zscore),
        *(lag, standardised, guarded_rank, counted_centre, spares_numbers, running_total),
    ],
)
def test_a_function_of_the_whole_column_gets_it(function):
    values, compiled, pset = evaluate("sub(f(mul(a, 2.0)), b)", f=(function, 1))
    np.testing.assert_allclose(values, compiled(*X.T))
    status = deapx.primitive_report(pset)["f"]
    assert not status.compiled
    assert status.runs.startswith("on whole columns")


def guarded_gamma(a, b):
    try:
        return math.gamma(a / b)
    except Exception:
        return -1.0


def guarded_library(a, b):
    try:
        return statistics.geometric_mean([a, b])
    except Exception:
        return a


def guarded_erf(a, b):
    try:
        return scipy.special.erf(a / b)
    except ZeroDivisionError:
        return 5.0


def halved(a, b):
    while abs(a) > 1:
        a /= 2
    return a + b


def raising_numpy(a, b):
    with np.errstate(all="raise"):
        try:
            return np.divide(a, b)
        except FloatingPointError:
            return 9.0


def warned(a, b):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return np.log(b)
        except RuntimeWarning:
            return 9.0


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: statistics.fmean([a, b]),
        lambda a, b: round(a / 3, 2),
        lambda a, b: abs(a**0.5),
        lambda a, b: {0.0: a}.get(b, -1),
        lambda a, b: [a, b][int(a) % 2],
        lambda a, b: a if (a > b) is True else b,
        lambda a, b: np.median([a, b, 2]),
        lambda a, b: np.array([a, b]).mean(),
        lambda a, b: np.max(np.abs([a, b])),
        lambda a, b: np.dot([a, b], [0.3, 0.7]),
        lambda a, b: max(np.float32(a), b),
        lambda a, b: 0.0 if np.iscomplex(a**0.5) else a**0.5,
        lambda a, b: math.gamma(abs(a)) if isinstance(a, int | float) else 0,
        lambda a, b: len(str(a)),
        *(guarded_gamma, guarded_library, guarded_erf, halved, raising_numpy, warned),
    ],
)
def test_a_function_of_single_numbers_gets_them(function):
    values, compiled, pset = evaluate("add(f(a, b), f(1.0, 0.0))", f=(function, 2))
    np.testing.assert_allclose(values, [compiled(*row) for row in X.tolist()])
    assert deapx.primitive_report(pset)["f"].reason.startswith("it ")


def test_the_report_says_why_and_calls_nothing():
    pset = deapx.primitive_set(1, functions=["add"])
    pset.addPrimitive(counted_centre, 1)
    pset.addPrimitive(lambda a: math.gamma(a), 1, name="gamma")
    pset.addPrimitive(lambda a: a + random.gauss(0, 1) + np.random.rand(), 1, name="noisy")  # noqa: NPY002
    calls.clear()
    before = random.getstate(), np.random.get_state()[2]  # noqa: NPY002
    assert repr(deapx.primitive_report(pset)).splitlines() == [
        "add             compiled",
        "counted_centre  on whole columns: it calls numpy.mean",
        "gamma           row by row: it calls math.gamma, which has no kernel",
        "noisy           row by row, with the whole tree: it draws with random.gauss",
    ]
    assert (random.getstate(), np.random.get_state()[2]) == before  # noqa: NPY002
    assert not calls


@pytest.mark.parametrize(
    "noisy",
    [
        lambda a: a + random.random(),
        lambda a: random.gauss(a, 1),
        lambda a: random.choice([a, -a, 2 * a]),
        lambda a: a if random.random() < 0.5 else -a,
    ],
)
def test_draws_are_made_for_each_row_and_node_in_deaps_order(noisy):
    random.seed(1)
    values, compiled, _ = evaluate("sub(f(a), f(a))", f=(noisy, 1))
    random.seed(1)
    assert values.tolist() == [compiled(*row) for row in X.tolist()]


def test_a_generator_of_the_users_own_draws_for_each_row():
    rng = np.random.default_rng(0)
    values = evaluate("f(0.0)", f=(lambda a: a + rng.normal(), 1))[0]
    assert values.tolist() == np.random.default_rng(0).normal(size=len(X)).tolist()


def test_primitives_that_share_a_memory_run_in_deaps_order():
    def swap(a):
        global memory
        memory, a = a, memory
        return a

    values = evaluate("add(swap(a), recall(b))", swap=(swap, 1), recall=(lambda b: memory, 1))[0]
    assert values.tolist() == [1, 3, 5, 10, 3]


@pytest.mark.parametrize("constant", ["2.0", "2", "add(1, 1)"])
def test_a_constant_is_a_column_where_a_column_can_stand(constant):
    assert evaluate(f"lag({constant})", lag=(lag, 1))[0].tolist() == [0, 2, 2, 2, 2]


def test_a_window_keeps_its_whole_number():
    def moving_sum(v, n):
        return v if n <= 1 else np.convolve(v, np.ones(n))[: len(v)]

    pset = gp.PrimitiveSetTyped("main", [np.ndarray], np.ndarray)
    pset.addPrimitive(moving_sum, [np.ndarray, int], np.ndarray)
    pset.addPrimitive(operator.add, [int, int], int)
    tree = gp.PrimitiveTree.from_string("moving_sum(ARG0, add(1, 1))", pset)
    assert deapx.evaluate_trees([tree], pset, X[:, :1]).tolist() == [[1, 3, 5, 10, 3]]
    assert evaluate("f(a, 2)", f=(moving_sum, 2))[0].tolist() == [1, 3, 5, 10, 3]
    assert evaluate("f(a, 1)", f=(lambda v, n: np.roll(v, n), 2))[0].tolist() == [-4, 1, 2, 3, 7]


def test_a_function_written_for_pandas_gets_a_series():
    values = evaluate("f(a, 2)", f=(lambda v, n: v.rolling(n).max().fillna(0), 2))[0]
    assert values.tolist() == [0, 2, 3, 7, 7]


def test_a_lag_sees_the_users_order_of_rows_under_auc():
    pset = deapx.primitive_set(1)
    pset.addPrimitive(lag, 1)
    fitness = deapx.AUCFitness(pset, [[1], [0], [1], [0], [0]], [0, 1, 0, 1, 0])
    assert fitness(deapx.parse_formula("lag(x0)", pset)) == (1,)


def fussy(v):
    if np.min(v) < 0:
        raise RuntimeError("no negatives")
    return v


class Error(base.Fitness):
    weights = (-1.0,)


def test_a_tree_that_raises_is_the_worst_and_is_counted():
    pset = deapx.primitive_set(["a"])
    pset.addPrimitive(fussy, 1)
    good, bad = (deapx.parse_formula(text, pset) for text in ("fussy(a * a)", "fussy(a)"))
    bad.fitness = Error()
    for fitness, expected in [
        (deapx.AUCFitness(pset, [1, -2], [0, 1]), [(1,), (0,)]),
        (deapx.ErrorFitness(pset, [1, -2], [1, 4]), [(0,), (math.inf,)]),
        (deapx.LabelFitness(pset, [1, -2], [0, 1]), [(0.5,), (0,)]),
        (deapx.ScoreFitness(pset, [1, -2], lambda v: (v.sum(),)), [(5,), (math.inf,)]),
    ]:
        with pytest.raises(RuntimeError, match="no negatives"):
            fitness.batch([bad, bad])
        fitness.batch([good])
        with warnings.catch_warnings(action="ignore"):
            assert fitness.batch([good, bad]) == expected
        assert fitness(bad) == expected[1]  # one unlucky child does not end a run
        assert fitness.failures == 4
    with pytest.warns(RuntimeWarning, match="no negatives"):
        assert np.isnan(deapx.evaluate_trees([good, bad], pset, [1, -2])[1]).all()


def test_a_primitive_that_always_raises_is_reported():
    def broken(a):
        raise ValueError("unfinished")

    with pytest.raises(ValueError, match="unfinished"):
        evaluate("f(a)", f=(broken, 1))


def test_a_typed_set_may_return_text():
    pset = gp.PrimitiveSetTyped("main", [float], str)
    pset.addPrimitive(lambda a, yes, no: yes if a > 2 else no, [float, str, str], str, name="pick")
    pset.addPrimitive(operator.add, [str, str], str)
    for word in ("big", "small"):
        pset.addTerminal(word, str, name=word)
    tree = gp.PrimitiveTree.from_string("pick(ARG0, add(big, big), small)", pset)
    words = ["small", "small", "bigbig", "bigbig", "small"]
    assert deapx.evaluate_trees([tree], pset, X[:, :1]).tolist() == [words]
    assert deapx.LabelFitness(pset, X[:, :1], [*words[:4], "bigbig"])(tree) == (0.8,)
    with pytest.raises(ValueError, match="gives 'small', but a number is needed"):
        deapx.ErrorFitness(pset, X[:, :1], X[:, 1])(tree)


def test_what_is_not_compiled_is_refused_with_its_reason(tmp_path):
    pset = deapx.primitive_set(1)
    pset.addPrimitive(standardised, 1)
    tree = deapx.parse_formula("standardised(x0)", pset)
    with pytest.raises(ValueError, match=r"calls numpy\.std"):
        deapx.formula_numpy(tree, pset)
    with pytest.raises(ValueError, match=r"calls numpy\.std"):
        deapx.save((tree, pset), tmp_path / "tree.json")


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: 1.0 if np.allclose(b, 0) else a / b,
        lambda a, b: np.log(a) if np.all(a > 0) else b,
        lambda a, b: scipy.stats.norm.cdf(a) + random.random(),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_function_with_two_readings_is_refused_until_it_is_declared(function):
    with pytest.raises(ValueError, match=r"deapx\.by_rows\(function\) or as deapx\.by_columns"):
        evaluate("f(a, b)", f=(function, 2))
    for declare, call in [
        (deapx.by_rows, lambda f: [f(*row) for row in X.tolist()]),
        (deapx.by_columns, lambda f: f(*X.T)),
    ]:
        random.seed(1)
        values, compiled, _ = evaluate("f(a, b)", f=(declare(function), 2))
        random.seed(1)
        np.testing.assert_allclose(values, call(compiled))


def test_a_primitive_that_keeps_a_history_gets_single_numbers():
    history = []
    previous = (lambda a: history.append(a) or history[max(len(history) - 2, 0)], 1)
    assert evaluate("f(a)", f=previous)[0].tolist() == [1, 1, 2, 3, 7]


def test_a_table_of_truth_values_stays_one():
    table = np.array([[False, False], [True, False], [True, True]])
    values = evaluate("nand(a, nand(a, b))", table, nand=(lambda a, b: ~(a & b), 2))[0]
    assert values.tolist() == [1, 0, 1]


def test_a_set_of_series_gets_series():
    pset = gp.PrimitiveSetTyped("main", [pd.Series], pd.Series)
    pset.addPrimitive(lambda a: a.clip(lower=2) / a.std(), [pd.Series], pd.Series, name="f")
    tree = gp.PrimitiveTree.from_string("f(ARG0)", pset)
    values = deapx.evaluate_trees([tree], pset, [1, np.nan, 3, 5])[0]
    np.testing.assert_array_equal(values, [1, np.nan, 1.5, 2.5])


def test_the_low_digits_of_a_large_product_of_integers_are_exact():
    pset = gp.PrimitiveSetTyped("main", [int, int], int)
    pset.addPrimitive(lambda a, b: (a * b) & 0xFF, [int, int], int, name="f")
    tree = gp.PrimitiveTree.from_string("f(ARG0, ARG1)", pset)
    assert deapx.evaluate_trees([tree], pset, [[123456789, 987654321]]) == 133
