"""The CPU time of one tuned child, here and in pyoperon: bred, tuned in 5 steps and evaluated.

Both start from the same trees, pyoperon's second generation, with its weight on every variable.
Each then breeds four generations with tournaments of 1, so that sizes stay alike.
"""

import random
import re
import statistics
import time
import warnings

import numpy as np
from pyoperon.sklearn import SymbolicRegressor
from sklearn.datasets import make_friedman1

import deapx

POPULATION, STEPS, FIRST, LAST, SEEDS = 500, 5, 2, 6, 3
FUNCTIONS = {"arithmetic": "add,sub,mul,div", "with exp, sin": "add,sub,mul,div,exp,sin"}


def operon_run(X, y, functions, length, generations, seed):
    """Return the seconds that a run takes, and its last trees as text."""
    model = SymbolicRegressor(
        allowed_symbols=f"{functions},constant,variable",
        population_size=POPULATION,
        generations=generations,
        max_evaluations=10**9,
        optimizer_iterations=STEPS,
        max_length=length,
        initialization_max_length=length,
        initialization_max_depth=10,
        tournament_size=1,
        reinserter="replace-worst",
        random_state=seed,
    )
    started = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - started
    texts = [model.get_model_string(one.Genotype, 6) for one in model.individuals_[:POPULATION]]
    return seconds, [text for text in texts if not re.search("nan|inf", text)]


def our_run(pset, X, y, texts, seed):
    """Return the seconds that a child takes, and the children's mean size."""
    trees = [deapx.parse_formula(text, pset) for text in texts]
    size = max(map(len, trees))
    toolbox = deapx.gp.breeding_toolbox(pset, 1, 0, max_depth=99, max_size=size, weights=(-1.0,))
    toolbox.register("evaluate", deapx.ErrorFitness(pset, X, y, scaled=True))
    toolbox.register("improve", deapx.tune_constants, pset=pset, X=X, y=y, steps=STEPS)
    random.seed(seed)
    population = list(map(type(toolbox.individual()), trees))
    run = deapx.iter_evolve(population, toolbox, 0.8, 0.2, LAST - FIRST)
    next(run)
    started = time.process_time()
    sizes = [len(child) for generation in run for child in generation.offspring]
    return (time.process_time() - started) / len(sizes), np.mean(sizes)


def compare(functions, rows, length, seed):
    """Return their and our mean size, both in our nodes, and microseconds a child."""
    X, y = make_friedman1(rows, n_features=5, noise=1, random_state=seed)
    pset = deapx.primitive_set([f"X{n + 1}" for n in range(5)], functions=functions.split(","))
    before, first = operon_run(X, y, functions, length, FIRST, seed)
    after, last = operon_run(X, y, functions, length, LAST, seed)
    their_size = np.mean([len(deapx.parse_formula(text, pset)) for text in first + last])
    ours, our_size = our_run(pset, X, y, first, seed)
    return their_size, our_size, (after - before) / (POPULATION * (LAST - FIRST)) * 1e6, ours * 1e6


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Model contains no variables")
    print("functions        rows  nodes, theirs/ours  pyoperon us  deapx us  ratio")
    for name, functions in FUNCTIONS.items():
        for rows, length in (100, 15), (100, 40), (1000, 15), (1000, 40), (10_000, 25):
            results = [compare(functions, rows, length, seed) for seed in range(SEEDS)]
            their_size, our_size, theirs, ours = map(statistics.median, zip(*results, strict=True))
            print(
                f"{name:14} {rows:6} {their_size:12.0f} {our_size:6.0f} {theirs:12.0f} "
                f"{ours:9.0f} {ours / theirs:6.2f}"
            )
