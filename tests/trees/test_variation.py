import copy
import operator
import os
import random
import subprocess
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest
from deap import base, creator, gp

import deapx
from deapx.trees.encoding import encode
from deapx.trees.tree import encoding_of

PSET = deapx.primitive_set(["a", "b", "c"])


def tree(text):
    return deapx.Tree.from_string(text, PSET)


@pytest.fixture
def force(monkeypatch):
    return lambda *draws: monkeypatch.setattr(random, "random", iter(draws).__next__)


def typed_set():
    """No terminal is a bool, which DEAP's own generators cannot cope with."""
    pset = gp.PrimitiveSetTyped("typed", [float, float], float)
    pset.addPrimitive(operator.add, [float, float], float)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(operator.and_, [bool, bool], bool)
    pset.addPrimitive(np.where, [bool, float, float], float)
    return pset


def assert_well_typed(nodes, kind):
    wanted = [kind]
    for node in nodes:
        assert issubclass(node.ret, wanted.pop())
        wanted.extend(reversed(getattr(node, "args", [])))
    assert not wanted


def test_crossover_swaps_the_drawn_subtrees(force):
    force(1.5 / 5, 2.5 / 3)
    children = deapx.cx_subtree(tree("add(mul(a, b), c)"), tree("sub(b, a)"))
    assert list(map(str, children)) == ["add(a, c)", "sub(b, mul(a, b))"]


@pytest.mark.parametrize("limit", [{"max_depth": 1}, {"max_size": 4}])
def test_a_child_past_a_limit_stays_as_its_own_parent(force, limit):
    force(1.5 / 5, 2.5 / 3)
    children = deapx.cx_subtree(tree("add(mul(a, b), c)"), tree("sub(b, a)"), **limit)
    assert list(map(str, children)) == ["add(a, c)", "sub(b, a)"]


@pytest.mark.parametrize("limit", [{"max_depth": 2}, {"max_size": 5}])
def test_children_may_reach_a_limit_exactly(force, limit):
    force(1.5 / 5, 2.5 / 5)
    children = deapx.cx_subtree(tree("add(mul(a, b), c)"), tree("sub(b, div(a, c))"), **limit)
    assert list(map(str, children)) == ["add(div(a, c), c)", "sub(b, mul(a, b))"]
    force(2.5 / 3, 0.5, 0.6, 0.9, 0.9, 0.1, 0.0, 0.75)
    assert str(deapx.mut_subtree(tree("add(a, b)"), PSET, **limit)[0]) == "add(a, mul(c, 1.0))"


def test_leaf_biased_crossover_draws_the_kind_and_then_the_node(force):
    force(0.05, 0.9, 0.5, 0.9)
    children = deapx.cx_subtree(tree("add(mul(a, b), c)"), tree("sub(b, div(a, a))"), leaf_rate=0.1)
    assert list(map(str, children)) == ["add(mul(a, b), div(a, a))", "sub(b, c)"]


def test_crossing_a_tree_with_itself_is_refused():
    only = tree("add(a, b)")
    with pytest.raises(ValueError, match="same object"):
        deapx.cx_subtree(only, only)


def test_subtree_mutation_grows_the_drawn_branch(force):
    force(2.5 / 3, 0.5, 0.6, 0.9, 0.9, 0.1, 0.0, 0.75)
    assert str(deapx.mut_subtree(tree("add(a, b)"), PSET)[0]) == "add(a, mul(c, 1.0))"


def test_point_mutation_changes_one_node_and_keeps_the_shape(force):
    assert deapx.mut_point(tree("add(a, b)"), deapx.primitive_set(["a", "b"]))[0].height == 1
    force(0.9, 0.9, 0.9)
    assert str(deapx.mut_point(tree("add(a, b)"), PSET)[0]) == "add(a, c)"
    force(0.0)
    assert str(deapx.mut_point(tree("add(a, b)"), PSET)[0])[:3] in ("sub", "mul", "div")


@pytest.mark.parametrize("pset", [PSET, typed_set()], ids=["plain", "typed"])
@pytest.mark.parametrize("kind", [deapx.Tree, gp.PrimitiveTree])
@pytest.mark.parametrize("max_size", [None, 15])
def test_every_operator_keeps_types_limits_and_encoding(pset, kind, max_size):
    random.seed(0)
    limits = {"max_depth": 5, "max_size": max_size}
    trees = [kind(deapx.gen_half_and_half(pset, 2, 5, **limits)) for _ in range(30)]
    heights = set()
    for _ in range(300):
        first, second, third, fourth = random.sample(trees, 4)
        deapx.cx_subtree(first, second, leaf_rate=random.choice([None, 0.1]), **limits)
        deapx.mut_subtree(third, pset, **limits)
        deapx.mut_point(fourth, pset)
        for each in (first, second, third, fourth):
            assert_well_typed(each, pset.ret)
            assert each.height == gp.PrimitiveTree(each).height <= 5
            assert len(each) <= (max_size or len(each))
            assert encoding_of(each) == encode(each)
            heights.add(each.height)
    assert 5 in heights


def test_stock_operators_treat_a_tree_as_deaps_own_and_keep_its_encoding():
    def run(kind):
        random.seed(0)
        trees = [kind(gp.genHalfAndHalf(PSET, 0, 3)) for _ in range(10)]
        for _ in range(200):
            first, second = random.sample(trees, 2)
            yield first.height, second.height
            gp.cxOnePoint(first, second)
            gp.mutUniform(first, partial(gp.genGrow, min_=0, max_=1), PSET)
            if kind is deapx.Tree:
                assert (first._encoding, second._encoding) == (encode(first), encode(second))
            yield str(first), [second.searchSubtree(at) for at in range(-1, len(second))]

    assert list(run(deapx.Tree)) == list(run(gp.PrimitiveTree))


@pytest.mark.parametrize(
    "edit",
    [
        ("__delitem__", 0),
        ("__iadd__", tree("a")),
        ("__imul__", 2),
        ("append", PSET.mapping["a"]),
        ("clear",),
        ("extend", tree("a")),
        ("insert", 0, PSET.mapping["a"]),
        ("pop",),
        ("remove", PSET.mapping["a"]),
        ("reverse",),
    ],
    ids=operator.itemgetter(0),
)
def test_no_list_method_leaves_the_old_encoding(edit):
    edited = tree("add(a, b)")
    encoding_of(edited)
    operator.methodcaller(*edit)(edited)
    with pytest.raises(ValueError, match="do not form one tree"):
        encoding_of(edited)


@pytest.mark.parametrize(
    "key", [slice(1, 3), slice(1, 1), slice(4, 9), slice(4, None), slice(5, 6), slice(-1, 5), 2, 0]
)
@pytest.mark.parametrize("nodes", [slice(0, 3), slice(1, 2), slice(0, 2), slice(0, 0), 1])
def test_any_assignment_acts_as_in_deap_and_leaves_no_wrong_encoding(key, nodes):
    def outcome(action):
        try:
            return action()
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            return type(error)

    ours, value = tree("add(mul(a, b), c)"), tree("sub(c, 2.0)")[nodes]
    stock = gp.PrimitiveTree(ours)
    encoding_of(ours)
    assert outcome(lambda: ours.__setitem__(key, value)) == outcome(
        lambda: stock.__setitem__(key, value)
    )
    assert ours == stock
    assert outcome(lambda: encoding_of(ours)) == outcome(lambda: encode(stock))


def test_variation_is_the_same_with_the_compiler_switched_off():
    script = (
        "import random, deapx; random.seed(0); pset = deapx.primitive_set(2)\n"
        "trees = [deapx.Tree(deapx.gen_half_and_half(pset, 2, 3)) for _ in range(2)]\n"
        "for _ in range(20):\n"
        "    deapx.mut_subtree(deapx.cx_subtree(*trees, max_depth=4)[0], pset)\n"
        "    print([(str(tree), tree._encoding, tree.height) for tree in trees])"
    )
    compiled, plain = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": switch}
        )
        for switch in "01"
    )
    assert compiled == plain


@pytest.mark.parametrize("columns", [1, 200])
def test_first_trees_are_ramped_and_a_fifth_of_their_leaves_are_constants(columns):
    random.seed(0)
    pset = deapx.primitive_set(columns)
    trees = [deapx.Tree(deapx.gen_half_and_half(pset)) for _ in range(500)]
    full = Counter(t.height for t in trees if len(t) == 2 ** (t.height + 1) - 1)
    assert {t.height for t in trees} == {2, 3, 4, 5, 6}
    assert all(full[depth] > 30 for depth in range(2, 7))
    leaves = [node.value for t in trees for node in t if node.arity == 0]
    numbers = [value for value in leaves if type(value) is float]
    assert len(numbers) / len(leaves) == pytest.approx(0.2, abs=0.02)
    assert -2 <= min(numbers) < -1.9 < 1.9 < max(numbers) <= 2


def test_impossible_first_trees_are_refused():
    with pytest.raises(ValueError, match="raise max_depth"):
        deapx.gen_half_and_half(PSET, 2, 6, max_depth=4)
    with pytest.raises(ValueError, match="limit of 100,000"):
        deapx.gen_half_and_half(PSET, 2, 40, max_depth=40)
    with pytest.raises(ValueError, match="No tree of type"):
        deapx.gen_half_and_half(typed_set(), type_=bool, max_size=2)


@pytest.mark.parametrize("duplicate", [deapx.clone, copy.deepcopy])
def test_a_clone_shares_nothing_that_can_change(duplicate):
    original = tree("add(a, b)")
    original.fitness.values = (0.75,)
    original.notes = ["kept"]
    copied = duplicate(original)
    assert (copied, copied.fitness.values, copied.notes) == (original, (0.75,), ["kept"])
    del copied.fitness.values
    copied.notes.clear()
    copied[1] = PSET.mapping["c"]
    assert (str(original), original.fitness.values, original.notes) == (
        "add(a, b)",
        (0.75,),
        ["kept"],
    )


def test_a_creator_class_on_tree_keeps_its_own_fitness():
    creator.create("VariationMin", base.Fitness, weights=(-1.0,))
    creator.create("VariationTree", deapx.Tree, fitness=creator.VariationMin)
    original = creator.VariationTree(tree("add(a, b)"))
    original.fitness.values = (2.0,)
    copied = deapx.clone(original)
    assert type(copied) is creator.VariationTree
    assert copied.fitness.wvalues == (-2.0,)


def test_formulas_show_the_users_names_with_few_brackets():
    pset = deapx.primitive_set(["a", "mean radius"])
    formula = deapx.Tree.from_string("mul(sub(a, sub(a, -2.0)), div(mean_radius, a))", pset)
    assert deapx.formula_text(formula, pset) == "(a - (a + 2)) * (`mean radius` / a)"
    scaled = deapx.formula_text(deapx.Tree(formula[6:]), pset, scaling=[(0, 1), (3, 2)])
    assert scaled == "(`mean radius` - 3) / 2 / a"
