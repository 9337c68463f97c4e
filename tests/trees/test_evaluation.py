import math
import operator
import pickle
import random
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from deap import gp

import deapx
from deapx.trees import FUNCTIONS, machine
from deapx.trees.encoding import encode
from deapx.trees.operations import OPERATIONS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EXTREMES = [0.0, -0.0, 1.0, -1.0, 1e-320, 1e-200, 1e200, -1e308, 3.5, np.nan, np.inf]


def table(rows, columns=3, extreme=False):
    rng = np.random.default_rng(rows)
    if extreme:
        return rng.choice(EXTREMES, (rows, columns))
    return rng.normal(size=(rows, columns)).round(1)


def grow(pset, count, depth=5):
    random.seed(count)
    return [deapx.Tree(deapx.gen_half_and_half(pset, 0, depth)) for _ in range(count)]


def by_columns(trees, pset, X):
    return np.array([np.broadcast_to(gp.compile(t, pset)(*X.T), len(X)) for t in trees], float)


def by_rows(trees, pset, rows):
    return np.array(
        [[f(*row) for row in rows] for f in (gp.compile(t, pset) for t in trees)], float
    )


@pytest.mark.parametrize("rows", [1, 31, 32, 33, 576, 1500])
@pytest.mark.parametrize("extreme", [False, True])
def test_arithmetic_equals_gp_compile_to_the_last_bit(rows, extreme):
    pset = deapx.primitive_set(3)
    trees, X = grow(pset, 80), table(rows, extreme=extreme)
    np.testing.assert_array_equal(deapx.evaluate_trees(trees, pset, X), by_columns(trees, pset, X))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_equals_gp_compile_on_extreme_values(name):
    pset = deapx.primitive_set(3, functions=[name])
    trees, X = grow(pset, 20, depth=1), table(300, extreme=True)
    np.testing.assert_allclose(
        deapx.evaluate_trees(trees, pset, X), by_columns(trees, pset, X), rtol=1e-14
    )


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=repr)
def test_every_recognised_function_means_what_python_says(operation):
    bitwise, arity = operation.is_bitwise, operation.arity
    X = (table(200) * 2).round() if bitwise else table(200).round() + (table(200) > 1) / 2
    for function in operation.functions:
        pset = gp.PrimitiveSet("p", 3)
        pset.addPrimitive(function, arity, name="f")
        tree = gp.PrimitiveTree([pset.mapping["f"], *pset.terminals[object][:arity]])
        values = deapx.evaluate_trees([tree], pset, X)[0]
        for value, case in zip(values, X.astype(int if bitwise else float).tolist(), strict=True):
            try:
                expected = float(function(*case[:arity]))
            except (ArithmeticError, ValueError, TypeError):
                assert not np.isfinite(value)
            else:
                assert value == pytest.approx(expected, rel=1e-14, nan_ok=True)


def test_a_batch_holds_each_distinct_subtree_once():
    trees = grow(deapx.primitive_set(2), 200, depth=3)
    distinct = {
        str(gp.PrimitiveTree(tree[tree.searchSubtree(at)]))
        for tree in trees
        for at in range(len(tree))
    }
    words = np.frombuffer(b"".join(map(encode, trees)), np.int32)
    assert len(machine._share_subtrees(words)[0]) == len(distinct) < sum(map(len, trees)) / 2


def test_a_primitive_is_known_by_its_function_and_not_by_its_name():
    X = table(20, 2)
    for function, expected in [(operator.mul, X.prod(axis=1)), (np.hypot, np.hypot(*X.T))]:
        pset = gp.PrimitiveSet("p", 2)
        pset.addPrimitive(function, 2, name="add")
        tree = deapx.Tree.from_string("add(ARG0, ARG1)", pset)
        np.testing.assert_array_equal(deapx.evaluate_trees([tree], pset, X)[0], expected)


def catching_div(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def swallowing_log(a):
    try:
        return math.log(a)
    except Exception:
        return 0.0


def catching_pole(a):
    try:
        return 1 / (a - 2)
    except ZeroDivisionError:
        return 1


def choose(a, b, c, d):
    return c if a < b else d


def array_div(a, b):
    return np.where(np.abs(b) > 1e-9, np.divide(a, b), 1.0)


@pytest.mark.parametrize(
    ("function", "arity"),
    [(catching_div, 2), (catching_pole, 1), (swallowing_log, 1), (choose, 4), (array_div, 2)],
)
def test_own_primitives_give_what_they_give_row_by_row(function, arity):
    pset = deapx.primitive_set(3, functions=["add", "sub", "mul", "neg"])
    pset.addPrimitive(function, arity)
    pset.addTerminal(math.pi, "pi")
    pset.addTerminal(2)
    trees, X = grow(pset, 300, depth=3), table(40).round()
    rounding = 1e-13 if function is swallowing_log else 0  # the compiled log is not the C library's
    np.testing.assert_allclose(
        deapx.evaluate_trees(trees, pset, X), by_rows(trees, pset, X.tolist()), rtol=rounding
    )


def test_an_own_primitive_may_write_to_its_operand_or_use_the_whole_column():
    def floor_in_place(a):
        a[a < 0] = 0
        return a

    pset = deapx.primitive_set(["x"])
    pset.addPrimitive(floor_in_place, 1)
    pset.addPrimitive(lambda a: a - np.mean(a), 1, name="centre")
    x = table(30, 1)[:, 0]
    texts = ["sub(x, floor_in_place(x))", "centre(x)"]
    trees = [deapx.Tree.from_string(text, pset) for text in texts]
    values = deapx.evaluate_trees(trees, pset, x[:, None])
    np.testing.assert_array_equal(values, [np.minimum(x, 0), x - x.mean()])


@pytest.mark.parametrize("own", [False, True])
def test_typed_sets(own):
    pset = gp.PrimitiveSetTyped("typed", [float, float, bool], float)
    for function in (operator.and_, operator.or_):
        pset.addPrimitive(function, [bool, bool], bool)
    pset.addPrimitive(operator.not_, [bool], bool)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(operator.add, [float, float], float)
    pick = (lambda c, a, b: a if c else b) if own else np.where
    pset.addPrimitive(pick, [bool, float, float], float, name="pick")
    pset.addTerminal(True, bool)
    pset.addEphemeralConstant("number", partial(random.uniform, -1, 1), float)
    trees, X = grow(pset, 80, depth=4), table(30)
    X[:, 2] = X[:, 2] > 0
    rows = [(a, b, bool(c)) for a, b, c in X.tolist()]
    np.testing.assert_array_equal(deapx.evaluate_trees(trees, pset, X), by_rows(trees, pset, rows))


def test_an_untyped_multiplexer_set():
    pset = gp.PrimitiveSet("mux", 3)
    for function, arity in [(operator.and_, 2), (operator.xor, 2), (operator.not_, 1)]:
        pset.addPrimitive(function, arity)
    pset.addPrimitive(lambda c, a, b: a if c else b, 3, name="pick")
    pset.addTerminal(1)
    trees, X = grow(pset, 100, depth=3), (table(20) > 0).astype(int)
    np.testing.assert_array_equal(
        deapx.evaluate_trees(trees, pset, X), by_rows(trees, pset, X.tolist())
    )


def test_values_that_are_not_numbers_pass_between_own_primitives():
    pset = gp.PrimitiveSetTyped("typed", [float], float)
    pset.addPrimitive(lambda x, pair: pair[0] * x + pair[1], [float, tuple], float, name="line")
    pset.addTerminal((2.0, 1.0), tuple)
    pset.addTerminal((3.0, 0.0), tuple)
    trees, X = grow(pset, 20, depth=3), table(9, 1)
    np.testing.assert_array_equal(deapx.evaluate_trees(trees, pset, X), by_rows(trees, pset, X))


def test_trees_edited_in_place_by_any_operator_are_never_stale():
    pset = deapx.primitive_set(3)
    trees, X = grow(pset, 12, depth=4), table(10)
    edits = [
        gp.cxOnePoint,
        partial(gp.cxOnePointLeafBiased, termpb=0.1),
        deapx.cx_subtree,
        lambda a, _: gp.mutUniform(a, partial(gp.genFull, min_=0, max_=2), pset),
        lambda a, _: gp.mutNodeReplacement(a, pset),
        lambda a, _: gp.mutEphemeral(a, "all"),
        lambda a, _: gp.mutInsert(a, pset),
        lambda a, _: gp.mutShrink(a),
        lambda a, _: deapx.mut_subtree(a, pset),
        lambda a, _: deapx.mut_point(a, pset),
        lambda a, b: (a.clear(), a.extend(b)),
        lambda a, _: (a.pop(), a.append(deapx.constant(7))),
    ]
    for edit in edits * 15:
        pair = random.sample(trees, 2)
        deapx.evaluate_trees(pair, pset, X)
        edit(*pair)
        np.testing.assert_array_equal(
            deapx.evaluate_trees(pair, pset, X), by_columns(pair, pset, X)
        )


def test_any_layout_of_the_table_gives_the_same_values():
    pset = deapx.primitive_set(["a", "b", "c"])
    trees, X = grow(pset, 20), table(50).round()
    frozen = X.copy()
    frozen.flags.writeable = False
    expected = by_columns(trees, pset, X)
    for form in (
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.astype(np.float32),
        X.tolist(),
        frozen,
        pd.DataFrame(X, columns=["a", "b", "c"]),
    ):
        np.testing.assert_array_equal(deapx.evaluate_trees(trees, pset, form), expected)
    assert X.flags.writeable
    assert deapx.evaluate_trees([], pset, X).shape == (0, 50)
    assert deapx.evaluate_trees(trees, pset, X[:0]).shape == (20, 0)


def test_awkward_column_names_compile_and_stay_apart():
    names = ["mean radius", "mean_radius", "add", "class", "1", "ARG0", "x", "x", "ﬁ", "fi", ""]
    pset = deapx.primitive_set(names)
    trees = [deapx.Tree([leaf]) for leaf in pset.terminals[object] if isinstance(leaf, gp.Terminal)]
    X = table(4, len(names))
    np.testing.assert_array_equal(deapx.evaluate_trees(trees, pset, X), X.T)
    np.testing.assert_array_equal(by_columns(trees, pset, X), X.T)


def test_arguments_may_be_renamed_after_a_run():
    pset = deapx.primitive_set(3)
    trees, X = grow(pset, 20), table(5)
    before = deapx.evaluate_trees(trees, pset, X)
    pset.renameArguments(x0="age")
    np.testing.assert_array_equal(deapx.evaluate_trees(trees, pset, X), before)


def test_a_tree_too_deep_for_gp_compile_is_evaluated():
    pset = deapx.primitive_set(["x"])
    tree = deapx.Tree([pset.mapping["add"], pset.mapping["x"]] * 5000 + [pset.mapping["x"]])
    assert deapx.evaluate_trees([tree], pset, [[2.0]]) == 10002
    assert tree.height == 5000


def test_pickled_trees_mean_the_same_in_another_process():
    pset = deapx.primitive_set(["b", "a", "c"])
    trees, X = grow(pset, 10), table(5)
    expected = deapx.evaluate_trees(trees, pset, X)
    assert pickle.loads(pickle.dumps(trees)) == trees
    script = (
        "import deapx, pickle, sys; job = pickle.load(sys.stdin.buffer);"
        "pickle.dump(deapx.evaluate_trees(*job), sys.stdout.buffer)"
    )
    job = pickle.dumps((trees[::-1], pset, X))
    output = subprocess.check_output([sys.executable, "-c", script], input=job)
    np.testing.assert_array_equal(pickle.loads(output)[::-1], expected)


def test_bad_input_is_refused_by_name():
    pset = deapx.primitive_set(["a", "b"])
    add, a = pset.mapping["add"], pset.mapping["a"]
    X = table(3, 2)
    for nodes in ([], [add, a], [a, a], [a, add, a]):
        with pytest.raises(ValueError, match="do not form one tree"):
            deapx.evaluate_trees([deapx.Tree(nodes)], pset, X)
    with pytest.raises(ValueError, match="'a', which pset does not define"):
        deapx.evaluate_trees([deapx.Tree([a])], deapx.primitive_set(2), X)
    with pytest.raises(ValueError, match=r"2 arguments, but its shape is \(3, 3\)"):
        deapx.evaluate_trees([deapx.Tree([a])], pset, table(3))
    with pytest.raises(ValueError, match="another order"):
        deapx.evaluate_trees([deapx.Tree([a])], pset, pd.DataFrame(X, columns=["b", "a"]))
    with pytest.raises(TypeError, match=r"\[tree\]"):
        deapx.evaluate_trees(deapx.Tree([a]), pset, X)
    with pytest.raises(ValueError, match="Did you mean 'sqrt'"):
        deapx.primitive_set(2, functions=["sqr"])
