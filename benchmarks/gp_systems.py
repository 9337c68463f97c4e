"""One whole GP run in each system, as node-rows per CPU second.

A node-row is one node of one evaluated tree on one row, leaves included. Tree sizes differ
threefold between seeds and systems, so this rate is comparable where seconds are not.
Every system starts from trees of 100 nodes or more on average.
"""

import operator
import random
import time
from functools import partial
from unittest import mock

import numpy as np
from deap import algorithms, base, creator, gp, tools
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

import deapx

POPULATION, GENERATIONS = 300, 60

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.FitnessMax)


def make_table(rows, features=8, positives=0.35):
    """A noisy two-class problem, the same for every system."""
    return make_classification(
        rows, features, n_informative=5, weights=[1 - positives], flip_y=0.1, random_state=0
    )


def run_deapx(X, y, seed, replacement="generational"):
    random.seed(seed)
    started = time.process_time()
    pset = deapx.primitive_set(X.shape[1])
    toolbox = deapx.gp_toolbox(pset, X, y, replacement=replacement, init_depth=(6, 6))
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


def run_pyoperon(X, y, seed):
    """Operon in float32, with its own R2 fitness. The time spent counting nodes is left out."""
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable",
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
