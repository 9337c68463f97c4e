"""One whole GP run in each system, as node-rows per CPU second.

A node-row is one node of one evaluated tree on one row, leaves included. Tree sizes differ
threefold between seeds and systems, so this rate is comparable where seconds are not.
pyoperon starts from trees of 300 nodes on average, and the others from full trees of 127.
"""

import operator
import random
import time
import timeit
from functools import partial
from unittest import mock

import numpy as np
from deap import algorithms, base, creator, gp, tools
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

import deapx

POPULATION, GENERATIONS = 300, 60
ARITHMETIC = ("add", "sub", "mul", "div")
TRANSCENDENTAL = (*ARITHMETIC, "sin", "cos", "exp", "log")

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.FitnessMax)


def make_table(rows, features=8, positives=0.35):
    """A noisy two-class problem, the same for every system."""
    return make_classification(
        rows, features, n_informative=5, weights=[1 - positives], flip_y=0.1, random_state=0
    )


def run_deapx(X, y, seed, replacement="generational", depth=6, functions=ARITHMETIC):
    random.seed(seed)
    started = time.process_time()
    pset = deapx.primitive_set(X.shape[1], functions=functions)
    toolbox = deapx.gp_toolbox(pset, X, y, replacement=replacement, init_depth=(depth, depth))
    run = deapx.iter_evolve(toolbox.population(n=POPULATION), toolbox, 0.8, 0.2, GENERATIONS)
    nodes = sum(sum(map(len, generation.offspring)) for generation in run)
    return nodes * len(y) / (time.process_time() - started)


def run_deap(X, y, seed, fitness=None):
    """A stock eaSimple script with NumPy primitives; ``fitness`` replaces its ``evaluate``."""
    random.seed(seed)
    started = time.process_time()
    pset = deapx.primitive_set(X.shape[1])
    columns = np.ascontiguousarray(X.T)

    def stock(individual):
        with np.errstate(all="ignore"):
            scores = np.broadcast_to(gp.compile(individual, pset)(*columns), len(y))
        return (roc_auc_score(y, scores) if np.isfinite(scores).all() else 0.0,)

    evaluate = stock if fitness is None else fitness(pset, X, y)
    sizes = []
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda tree: sizes.append(len(tree)) or evaluate(tree))
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=pset)
    for alias in ("mate", "mutate"):
        toolbox.decorate(alias, gp.staticLimit(operator.attrgetter("height"), 17))
    population = [creator.Individual(gp.genFull(pset, 6, 6)) for _ in range(POPULATION)]
    algorithms.eaSimple(population, toolbox, 0.8, 0.2, GENERATIONS, verbose=False)
    return sum(sizes) * len(y) / (time.process_time() - started)


def run_pyoperon(X, y, seed, functions=ARITHMETIC):
    """Operon in float32, with its own R2 fitness. The time spent counting nodes is left out."""
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols=",".join([*functions, "constant", "variable"]).replace("log", "logabs"),
        population_size=POPULATION,
        pool_size=270,
        generations=GENERATIONS,
        crossover_probability=0.8,
        mutation_probability=0.2,
        tournament_size=2,
        reinserter="replace-worst",
        optimizer_iterations=0,
        local_search_probability=0.0,
        objectives=["r2"],
        max_length=600,
        max_depth=17,
        initialization_method="btc",
        initialization_max_length=600,
        max_evaluations=10**9,
        n_threads=1,
        random_state=seed,
    )
    sizes, counting = [], []

    class Counted(pyoperon.GeneticProgrammingAlgorithm):
        def Run(self, rng, _, *options):
            def count():
                before = time.process_time()
                sizes.append([each.Genotype.Length for each in self.Individuals])
                counting.append(time.process_time() - before)

            super().Run(rng, count, *options)

    with mock.patch.object(pyoperon, "GeneticProgrammingAlgorithm", Counted):
        started = time.process_time()
        model.fit(X.astype(np.float32), y.astype(np.float32))
        seconds = time.process_time() - started - sum(counting)
    # Individuals holds the last parents and their children in some order, the next parents first.
    parents = [sum(each[:POPULATION]) for each in sizes]
    nodes = parents[0] + sum(map(sum, sizes[1:])) - sum(parents[:-1])
    return nodes * len(y) / seconds


def run_gplearn(X, y, seed):
    """gplearn with its own log-loss fitness."""
    from gplearn.genetic import SymbolicClassifier

    model = SymbolicClassifier(
        population_size=POPULATION,
        generations=GENERATIONS + 1,
        tournament_size=2,
        init_depth=(6, 6),
        init_method="full",
        parsimony_coefficient=0.0,
        p_crossover=0.8,
        p_subtree_mutation=0.2,
        p_hoist_mutation=0.0,
        p_point_mutation=0.0,
        low_memory=True,
        random_state=seed,
    )
    started = time.process_time()
    with np.errstate(all="ignore"):
        model.fit(X, y)
    seconds = time.process_time() - started
    return POPULATION * sum(model.run_details_["average_length"]) * len(y) / seconds


def fastest(function, repeats=5):
    """The least CPU time of several calls."""
    return min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeats))


def evaluate_deapx(X, seed, count=200, size=151):
    """``evaluate_trees`` on unrelated trees of one size."""
    random.seed(seed)
    pset = deapx.primitive_set(X.shape[1])
    trees = [deapx.Tree(deapx.gen_half_and_half(pset, 6, 6)) for _ in range(count)]
    for tree in trees:
        while len(tree) < size:
            leaf = random.choice([at for at, node in enumerate(tree) if not node.arity])
            tree[leaf : leaf + 1] = deapx.gen_half_and_half(pset, 1, 1)
    seconds = fastest(lambda: deapx.evaluate_trees(trees, pset, X))
    return sum(map(len, trees)) * len(X) / seconds


def evaluate_pyoperon(X, seed, count=200, size=151):
    import pyoperon as op

    table = np.asfortranarray(X, dtype=np.float32)  # the Dataset borrows it
    dataset, rng = op.Dataset(table), op.RandomGenerator(seed)
    kinds = ("Add", "Sub", "Mul", "Div", "Constant", "Variable")
    problem = op.Problem(dataset)
    problem.ConfigurePrimitiveSet(sum(getattr(op.NodeType, kind).value for kind in kinds))
    pset = problem.PrimitiveSet
    creator = op.BalancedTreeCreator(pset, [v.Hash for v in dataset.Variables], 0.0)
    trees = [creator(rng, size, 1, 17) for _ in range(count)]
    out, rows = np.empty(count * len(X), np.float32), op.Range(0, len(X))
    seconds = fastest(lambda: op.EvaluateTrees(trees, dataset, rows, out, 1))
    return sum(tree.Length for tree in trees) * len(X) / seconds
