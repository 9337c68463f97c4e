import gc
import operator
import pickle
import random
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from deap import algorithms, gp, tools
from sklearn.metrics import roc_auc_score

import deapx
from deapx.gp import batch_fitness

RECIPES = Path(__file__).parents[2] / "recipes"
PSET = deapx.primitive_set(3)
X = np.random.default_rng(0).normal(size=(150, 3)).round(1)
Y = X[:, 0] * X[:, 1] > X[:, 2] + 0.5


def run(toolbox, loop=deapx.evolve, ngen=6):
    random.seed(1)
    return loop(toolbox.population(n=40), toolbox, cxpb=0.8, mutpb=0.2, ngen=ngen, verbose=False)[0]


def assert_fitness_is_auc(population, pset=PSET, y=Y):
    for tree in population[:20]:
        scores = np.broadcast_to(gp.compile(tree, pset)(*X.T), len(X))
        assert tree.fitness.values[0] == pytest.approx(roc_auc_score(y, scores), abs=1e-12)


@pytest.mark.parametrize("replacement", ["generational", "parents", "sweep", "crowding"])
def test_a_run_improves_keeps_its_limits_and_obeys_the_seed(replacement):
    toolbox = deapx.gp_toolbox(PSET, X, Y, 3, replacement=replacement, max_depth=5, max_size=25)
    population = run(toolbox, ngen=15)
    assert_fitness_is_auc(population)
    assert all(tree.height <= 5 and len(tree) <= 25 for tree in population)
    assert max(t.fitness for t in population) > max(t.fitness for t in run(toolbox, ngen=0))
    assert list(map(str, run(pickle.loads(pickle.dumps(toolbox)), ngen=15))) == list(
        map(str, population)
    )


@pytest.mark.parametrize("y", [Y, ~Y, np.where(Y, "yes", "no")], ids=["rare", "common", "text"])
def test_the_greater_label_is_positive(y):
    assert_fitness_is_auc(run(deapx.gp_toolbox(PSET, X, y), ngen=1), y=y)


def test_stock_loops_operators_and_threads_work_with_the_same_parts():
    toolbox = deapx.gp_toolbox(PSET, X, Y)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.decorate("mate", gp.staticLimit(operator.attrgetter("height"), 8))
    assert_fitness_is_auc(run(toolbox, algorithms.eaSimple))
    plus = algorithms.eaMuPlusLambda(run(toolbox), toolbox, 20, 30, 0.6, 0.3, 3, verbose=False)
    assert_fitness_is_auc(plus[0])
    serial = run(toolbox)
    with ThreadPoolExecutor(4) as pool:
        toolbox.register("map", pool.map)
        assert [t.fitness.values for t in run(toolbox)] == [t.fitness.values for t in serial]


def test_registering_expr_changes_the_first_population():
    toolbox = deapx.gp_toolbox(PSET, X, Y)
    toolbox.register("expr", gp.genFull, PSET, 1, 1)
    assert set(map(len, toolbox.population(n=10))) == {3}


def test_constant_trees_score_a_half_and_overflow_scores_worst():
    evaluate = deapx.AUCFitness(PSET, X, Y)
    texts = ["1.5", "mul(mul(x0, 1e200), 1e200)", "div(x0, sub(x1, x1))"]
    trees = [deapx.Tree.from_string(text, PSET) for text in texts]
    assert evaluate.batch(trees) == [evaluate(t) for t in trees] == [(0.5,), (0.0,), (0.5,)]


@pytest.fixture
def groups(monkeypatch):
    """The size of each group of trees that is evaluated, and the thread that does it."""
    seen, fill = [], deapx.trees.TreeEvaluator.fill

    def watched(evaluator, trees, out):
        seen.append((len(trees), threading.current_thread()))
        return fill(evaluator, trees, out)

    monkeypatch.setattr(deapx.trees.TreeEvaluator, "fill", watched)
    return seen


def test_a_batch_too_large_for_memory_is_scored_in_groups(monkeypatch, groups):
    monkeypatch.setattr(batch_fitness, "_GROUP_VALUES", 10 * len(X))
    assert_fitness_is_auc(run(deapx.gp_toolbox(PSET, X, Y), ngen=1))
    assert [size for size, _ in groups] == [10] * 4 + [9] * 4


def test_a_small_batch_starts_no_thread(groups):
    run(deapx.gp_toolbox(PSET, X, Y, n_jobs=2), ngen=1)
    assert groups == [(40, threading.current_thread()), (36, threading.current_thread())]


def test_threads_work_at_the_same_time_and_give_the_same_run(monkeypatch, groups):
    def fill_together(*args):
        meeting.wait()  # breaks unless two threads are here at once
        return fill(*args)

    monkeypatch.setattr(batch_fitness, "_THREADED_VALUES", 1)
    one = run(deapx.gp_toolbox(PSET, X, Y), ngen=2)
    groups.clear()
    meeting, fill = threading.Barrier(2, timeout=20), deapx.trees.TreeEvaluator.fill
    monkeypatch.setattr(deapx.trees.TreeEvaluator, "fill", fill_together)
    two = run(deapx.gp_toolbox(PSET, X, Y, n_jobs=2), ngen=2)
    assert [size for size, _ in groups] == [20] * 2 + [18] * 4
    assert [(str(t), t.fitness.values) for t in one] == [(str(t), t.fitness.values) for t in two]


def test_an_own_primitive_sees_rows_in_the_users_order_and_not_sorted_by_class():
    pset = deapx.primitive_set(3)
    pset.addPrimitive(np.cumsum, 1)
    tree = deapx.Tree.from_string("cumsum(mul(x0, x0))", pset)
    tree.fitness.values = deapx.AUCFitness(pset, X, Y)(tree)
    assert_fitness_is_auc([tree], pset)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(150)}, "class"),
        ({"y": Y[1:]}, "150 rows but y has 149"),
        ({"X": np.where(X > 2, np.inf, X)}, "infinite values in column 'x"),
        ({"elitism": 10}, "elitism must be a number from 0 to 1"),
        ({"tournament_size": 0}, "tournament_size"),
        ({"replacement": "swep"}, "Did you mean 'sweep'"),
        ({"init_depth": (2, 6), "max_depth": 4}, "Lower init_depth or raise max_depth"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        deapx.gp_toolbox(**{"pset": PSET, "X": X, "y": Y, **change})


def test_the_faster_script_finds_what_the_stock_script_finds():
    recipe = runpy.run_path(RECIPES / "faster_deap_script.py")
    stock, faster = recipe["main"](population_size=20, generations=2)
    assert faster == pytest.approx(stock, abs=1e-12)


def test_the_steady_state_recipe_learns():
    assert runpy.run_path(RECIPES / "steady_state.py")["main"](60, generations=8) > 0.8


def test_each_class_is_scored_by_its_own_toolbox():
    def factory(X, y):
        toolbox = deapx.gp_toolbox(deapx.primitive_set(X.shape[1]), X, y)
        centre = X[y == 1].mean(axis=0)
        toolbox.register("scores", lambda tree, X: -np.abs(X - centre).sum(axis=1))
        return toolbox

    table, labels = deapx.load_dataset("iris")
    model = deapx.ToolboxClassifier(factory, population_size=10, generations=1, random_state=0)
    assert model.fit(table, labels).score(table, labels) > 0.85
    assert "(cm)" in model.formula_


def test_an_operator_that_forgets_its_tuple_is_named():
    toolbox = deapx.gp_toolbox(PSET, X, Y, n_jobs=None)
    toolbox.register("mutate", lambda tree: tree)
    with pytest.raises(ValueError, match="mutate must return a tuple"):
        run(toolbox)


def test_a_large_run_pauses_the_cycle_collector_only_within_a_generation():
    def mutate(tree):
        assert not gc.isenabled()
        raise KeyboardInterrupt

    toolbox = deapx.gp_toolbox(deapx.primitive_set(1), [[0], [1]], [0, 1], max_size=3)
    population = toolbox.population(n=1000)
    assert all(gc.isenabled() for _ in deapx.iter_evolve(population, toolbox, 0.8, 0.2, 1))
    toolbox.register("mutate", mutate)
    with pytest.raises(KeyboardInterrupt):
        deapx.evolve(population, toolbox, 0, 1, 1)
    assert gc.isenabled()
