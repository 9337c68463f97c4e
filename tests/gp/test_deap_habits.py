"""What DEAP's users do with their sets and toolboxes works here as it does there."""

import functools
import itertools
import math
import operator
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from deap import base, gp, tools
from sklearn.metrics import roc_auc_score

import deapx
from deapx.trees import TreeEvaluator

X = np.random.default_rng(0).normal(size=(120, 3))
Y = (X[:, 0] * X[:, 1] + X[:, 2] > 0) * 1
SMALL = {"population_size": 40, "generations": 4, "random_state": 0}


def tree_class(fitness):
    class Individual(deapx.Tree):
        def __init__(self, nodes):
            self.fitness = fitness()
            super().__init__(nodes)

    return Individual


class Error(base.Fitness):
    weights = (-1.0,)


class Constrained(base.ConstrainedFitness):
    weights = (1.0,)


def assert_as_compiled(tree, pset, rows):
    expected = [float(gp.compile(tree, pset)(*row)) for row in rows]
    assert deapx.evaluate_trees([tree], pset, rows)[0].tolist() == expected


def test_each_individual_is_scored_with_its_own_adf():
    adf, main = gp.PrimitiveSet("ADF0", 1), gp.PrimitiveSet("MAIN", 3)
    adf.addPrimitive(operator.neg, 1)
    main.addADF(adf)
    fitness, call = deapx.AUCFitness(main, X, Y), gp.PrimitiveTree.from_string("ADF0(ARG2)", main)
    for body in ("ARG0", "neg(ARG0)"):
        function = gp.compileADF([call, gp.PrimitiveTree.from_string(body, adf)], [main, adf])
        assert fitness(call)[0] == pytest.approx(roc_auc_score(Y, function(*X.T)))


def test_a_named_number_may_change_during_a_run():
    pset = deapx.primitive_set(1)
    pset.addTerminal(1.0, name="level")
    evaluator, tree = TreeEvaluator(pset, [[0.0]]), deapx.parse_formula("level", pset)
    for level in (1.0, 2.0):
        pset.context["level"] = level
        assert evaluator.values([tree]).item() == level


def test_a_column_hides_a_terminal_of_its_name():
    pset = deapx.primitive_set(["d", "e"])
    tree = deapx.Tree([pset.mapping["e"]])
    pset.addTerminal(math.e, name="e")
    assert_as_compiled(tree, pset, [[1.0, 5.0]])


def test_whole_numbers_do_not_wrap_round():
    pset = gp.PrimitiveSetTyped("main", [int], float)
    pset.addPrimitive(operator.mul, [int, int], int)
    pset.addPrimitive(lambda a: a / 2, [int], float, name="half")
    tree = gp.PrimitiveTree.from_string("half(mul(mul(ARG0, ARG0), mul(ARG0, ARG0)))", pset)
    assert_as_compiled(tree, pset, [[60_000], [3]])


def test_a_string_is_not_the_column_that_it_spells():
    pset = gp.PrimitiveSetTyped("main", [float], float)
    pset.addPrimitive(lambda word, a: a if word == "x" else -a, [str, float], float, name="pick")
    pset.renameArguments(ARG0="x")
    column = pset.mapping["x"]
    pset.addTerminal("x", str)
    assert_as_compiled(
        deapx.Tree([pset.mapping["pick"], *pset.terminals[str], column]), pset, [[2]]
    )


def test_new_trees_follow_an_exchange_of_primitives():
    pset = deapx.primitive_set(2, functions=["div"])
    deapx.gen_half_and_half(pset)
    pset.primitives[object].clear()
    pset.addPrimitive(np.sin, 1)
    assert deapx.gen_half_and_half(pset)[0].name == "sin"


@pytest.mark.parametrize("mutate", [deapx.mut_point, deapx.mut_subtree])
def test_a_lone_number_from_deaps_parser_mutates(mutate):
    pset = deapx.primitive_set(2)
    assert str(mutate(deapx.Tree.from_string("1.5", pset), pset)[0]) != "1.5"


def test_a_parsed_tree_has_the_sets_type():
    pset = gp.PrimitiveSetTyped("main", [float], float)
    pset.addPrimitive(operator.lt, [float, float], bool)
    assert deapx.parse_formula("2", pset)[0].ret is float
    with pytest.raises(ValueError, match="of type float, not bool"):
        deapx.parse_formula("np.less(ARG0, 1)", pset)


def test_a_result_of_the_wrong_shape_never_reaches_the_kernel():
    pset = deapx.primitive_set(3)
    with pytest.raises(ValueError, match="out must have shape"):
        TreeEvaluator(pset, X).fill([deapx.parse_formula("x0", pset)], np.empty((1, 121)))


def test_a_selector_is_never_asked_for_more_than_it_is_given():
    def select(individuals, k):
        assert k <= len(individuals)
        return tools.selBest(individuals, k)

    toolbox = deapx.gp_toolbox(deapx.primitive_set(3), X, Y, elitism=0)
    toolbox.register("select", select)
    assert deapx.evolve(toolbox.population(n=5), toolbox, 1, 0, 1)[1][1]["nevals"] == 5


def test_individual_can_be_unregistered_and_registered_again():
    toolbox = deapx.gp_toolbox(deapx.primitive_set(3), X, Y)
    toolbox.unregister("individual")
    toolbox.register("individual", list)
    assert toolbox.population(n=2) == [[], []]


def minimise(toolbox):
    auc, kind = toolbox.evaluate, tree_class(Error)
    toolbox.register("individual", lambda: kind(toolbox.expr()))
    toolbox.register("evaluate", lambda tree: (1 - auc(tree)[0],))


def test_given_and_resumed_trees_take_the_registered_fitness():
    model = deapx.GPClassifier(configure=minimise, initial_formulas=["x0 * x1 + x2", "x2"], **SMALL)
    for generations in (4, 8):
        model.set_params(warm_start=True, generations=generations).fit(X, Y)
        assert roc_auc_score(Y, model.formula_values(X)) == 1


@pytest.mark.parametrize("most_nodes", [3, 0])
def test_a_constrained_toolbox_gives_a_feasible_model_or_says_that_there_is_none(most_nodes):
    def factory(X, y):
        toolbox = deapx.gp_toolbox(deapx.primitive_set(3), X, y, max_size=9, init_depth=(2, 2))
        auc, kind = toolbox.evaluate, tree_class(Constrained)

        def evaluate(tree):
            tree.fitness.constraint_violation = [len(tree) > most_nodes]
            return None if len(tree) > most_nodes else auc(tree)

        toolbox.register("evaluate", evaluate)
        toolbox.register("individual", lambda: kind(toolbox.expr()))
        return toolbox

    model = deapx.ToolboxClassifier(factory, **SMALL)
    if most_nodes:
        assert model.fit(X, Y).n_nodes_ <= most_nodes
        assert model.staged_formula_values(X).shape == (5, len(X))
    else:
        with pytest.raises(ValueError, match="broke a constraint"):
            model.fit(X, Y)


def test_models_that_share_a_set_keep_their_own_column_names():
    factory = functools.partial(deapx.gp_toolbox, deapx.primitive_set(3))
    first, second = (
        deapx.ToolboxClassifier(factory, **SMALL).fit(pd.DataFrame(X, columns=[*names]), Y)
        for names in ("abc", "uvw")
    )
    assert set(first.feature_counts()) <= {*"abc"}
    assert set(second.feature_counts()) <= {*"uvw"}


def test_an_ensembles_hook_may_add_anything_to_the_set():
    def configure(toolbox):
        toolbox.pset.addTerminal(math.pi, name="pi")
        toolbox.pset.addEphemeralConstant("sign", functools.partial(random.choice, [-1, 1]))
        toolbox.pset.addPrimitive(lambda a: a * a, 1, name="square")

    thirds = np.digitize(X[:, 0] ** 2, [0.2, 1])
    model = deapx.GPEnsembleClassifier(36, max_terms=5, configure=configure, random_state=0)
    assert model.fit(X, thirds).score(X, thirds) > 0.6


def run_python(script, **variables):
    command = [sys.executable, "-c", f"import deapx, numba, numpy\n{script}"]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_numba_compiles_generated_functions_and_an_unpickled_set_keeps_its_constants(tmp_path):
    pset = deapx.primitive_set(1)
    script = (
        "import pickle; from deap import gp\n"
        f"pset = pickle.loads({pickle.dumps(pset)!r})\n"
        "print(numba.njit(gp.compile('x0 + 1', pset))(1))\n"
        f"deapx.save((deapx.parse_formula('x0', pset), pset), {str(tmp_path / 'tree')!r})"
    )
    assert run_python(script) == ["2"]
    assert "constant" in deapx.load(tmp_path / "tree")[1].mapping


def test_auc_is_the_same_with_the_compiler_switched_off():
    script = f"print(deapx.auc({Y.tolist()}, {X[:, 2].tolist()}))"
    assert run_python(script, NUMBA_DISABLE_JIT="1") == [str(deapx.auc(Y, X[:, 2]))]


def test_a_typed_set_may_be_declared_with_an_iterator(tmp_path):
    pset = gp.PrimitiveSetTyped("main", itertools.repeat(float, 2), float, "IN")
    pset.addPrimitive(operator.add, [float, float], float)
    pset.addPrimitive(math.hypot, [float, float], float)
    assert_as_compiled(gp.PrimitiveTree.from_string("hypot(IN0, IN1)", pset), pset, [[3.0, 4.0]])
    deapx.save((gp.PrimitiveTree.from_string("add(IN0, IN1)", pset), pset), tmp_path / "tree")
    assert_as_compiled(*deapx.load(tmp_path / "tree"), [[3.0, 4.0]])


def test_own_primitives_may_need_whole_numbers():
    pset = gp.PrimitiveSet("main", 3, "IN")
    pset.addPrimitive(lambda a, b: not (a & b), 2, name="nand")
    pset.addPrimitive(lambda a, b, c: (a, b)[c], 3, name="pick")
    pset.addPrimitive(operator.xor, 2)
    pset.addTerminal(1)
    for _ in range(30):
        tree = gp.PrimitiveTree(gp.genHalfAndHalf(pset, 1, 3))
        assert_as_compiled(tree, pset, list(itertools.product([0, 1], repeat=3)))


def test_a_protected_remainder_of_whole_numbers_keeps_its_protection():
    def mod(a, b):
        try:
            return a % b
        except ZeroDivisionError:
            return 1

    pset = gp.PrimitiveSet("main", 1)
    pset.addPrimitive(mod, 2)
    pset.addPrimitive(operator.lt, 2)
    assert_as_compiled(gp.PrimitiveTree.from_string("mod(3, lt(ARG0, 0))", pset), pset, [[1], [-1]])
