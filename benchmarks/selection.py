"""Lexicase and NSGA-II beside DEAP's, and whole runs beside a tournament's, in CPU time."""

import random
import statistics
import time
from functools import partial

import numpy as np
from deap import base, creator, tools

import deapx
from deapx.estimators.search_options import SELECTIONS


def seconds(function, seeds=range(5)):
    times = []
    for seed in seeds:
        random.seed(seed)
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return statistics.median(times)


def ratio(function, baseline, repeats=7):
    """Time the two in turn, so that a change in the machine's load hits both."""
    pairs = [[seconds(each, [seed]) for each in (function, baseline)] for seed in range(repeats)]
    return statistics.median(ours / theirs for ours, theirs in pairs)


def scored(values):
    creator.create(f"Fitness{values.shape[1]}", base.Fitness, weights=(-1.0,) * values.shape[1])
    population = [deapx.Tree() for _ in values]
    for one, row in zip(population, values.tolist(), strict=True):
        one.fitness = getattr(creator, f"Fitness{values.shape[1]}")(row)
    return population


def selectors(rng):
    errors = rng.exponential(size=(300, 200))
    population = scored(errors)
    stock = seconds(partial(tools.selAutomaticEpsilonLexicase, population, 300), [0])
    for epsilon in ("auto", "dynamic"):
        # A new function at each call, so that nothing is remembered.
        ours = seconds(
            lambda e=epsilon: deapx.sel_lexicase(population, 300, lambda _: errors, epsilon=e)
        )
        print(f"sel_lexicase, {epsilon}, 300 x 200: {ours * 1e3:.1f} ms, {stock / ours:.0f}x DEAP")
    population = scored(rng.random((600, 2)))
    stock, ours = (seconds(partial(f, population, 300)) for f in (tools.selNSGA2, deapx.sel_nsga2))
    print(f"sel_nsga2, 300 of 600: {ours * 1e3:.1f} ms, {stock / ours:.0f}x DEAP")


def regression(X, y, replacement, **options):
    pset = deapx.primitive_set(X.shape[1])
    error = deapx.ErrorFitness(pset, X, y)
    toolbox = deapx.gp.breeding_toolbox(
        pset, 3, replacement=replacement, max_size=50, weights=(-1.0,)
    )
    toolbox.register("evaluate", error)
    if options:
        toolbox.register("select", deapx.sel_lexicase, errors=error.case_errors, **options)
    deapx.evolve(toolbox.population(n=300), toolbox, 0.8, 0.2, 30)


def runs(rng):
    kinds = [
        {"epsilon": 0},
        {"epsilon": "auto"},
        {"epsilon": "dynamic"},
        {"epsilon": "auto", "sample": 0.1},
    ]
    for rows, replacement in [(200, "generational"), (2000, "generational"), (200, "sweep")]:
        X = rng.normal(size=(rows, 5))
        run = partial(regression, X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]), replacement)
        ratios = [f"{kind} {ratio(partial(run, **kind), run):.1f}x" for kind in kinds]
        print(f"Regression, {rows} rows, {replacement}, over a tournament:", *ratios, sep="\n  ")
    X, y = deapx.load_dataset("breast_cancer")

    def fit(selection):
        deapx.GPClassifier(selection=selection, random_state=random.getrandbits(31)).fit(X, y)

    for name in SELECTIONS[1:]:
        times = ratio(partial(fit, name), partial(fit, "tournament"))
        print(f"GPClassifier, breast cancer, {name}: {times:.1f}x")


if __name__ == "__main__":
    selectors(np.random.default_rng(0))
    runs(np.random.default_rng(0))
