"""Scripts in the style of DEAP's users, timed at each step of docs/moving-over.md.

    python benchmarks/deap_scripts.py [SCRIPT ...]

A figure is evaluations per CPU second over those of the plain script, as the median of some
seeds. "Same" counts the seeds at which the last population after step 3 is the plain script's.
"""

import gc
import itertools
import math
import operator
import random
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
from deap import algorithms, base, creator, gp, tools
from spellings import BY_COLUMNS, BY_ROWS

import deapx

STEPS = ("1 fitness", "2 batch_map", "3 Tree, clone", "4 operators, loop")
POPULATION, GENERATIONS, SEEDS = 300, 20, range(200, 205)


class Script(NamedTuple):
    pset: gp.PrimitiveSetTyped
    weight: float
    evaluate: Callable
    #: Makes the fitness that takes the place of ``evaluate``.
    fitness: Callable


def arithmetic(arguments, division):
    pset = gp.PrimitiveSet("main", arguments)
    for function in (operator.add, operator.sub, operator.mul):
        pset.addPrimitive(function, 2)
    pset.addPrimitive(*division, name="div")
    pset.addEphemeralConstant("number", partial(random.uniform, -1, 1))
    return pset


def regression_by_rows(rows, waves=False):
    pset = arithmetic(2, BY_ROWS["div_try"])
    for function in (operator.neg, *(math.sin, math.cos) * waves):
        pset.addPrimitive(function, 1)
    points = np.random.default_rng(1).uniform(-2, 2, (rows, 2)).tolist()
    targets = [a**3 - a * b + 1 / (1 + b * b) for a, b in points]

    def evaluate(individual):
        function = gp.compile(individual, pset)
        try:
            misses = (function(*point) - y for point, y in zip(points, targets, strict=True))
            error = math.fsum(miss * miss for miss in misses) / rows
        except (OverflowError, ValueError):
            error = math.inf
        return (error if error == error else math.inf,)

    return Script(pset, -1.0, evaluate, partial(deapx.ErrorFitness, pset, points, targets))


def regression_by_columns():
    pset = arithmetic(4, BY_COLUMNS["div_where"])
    pset.addPrimitive(*BY_COLUMNS["exp_clipped"])
    pset.addPrimitive(np.sin, 1)
    X = np.random.default_rng(1).uniform(0.5, 3, (2000, 4))
    y, columns = X[:, 0] * np.exp(-X[:, 1]) + X[:, 2] / X[:, 3], X.T.copy()

    def evaluate(individual):
        error = np.sqrt(np.mean((gp.compile(individual, pset)(*columns) - y) ** 2))
        return (error if np.isfinite(error) else math.inf,)

    return Script(pset, -1.0, evaluate, partial(deapx.ErrorFitness, pset, X, y, "rmse"))


def typed_classifier():
    pset = gp.PrimitiveSetTyped("main", [float] * 6, bool)
    for function in (operator.add, operator.sub, operator.mul, BY_ROWS["div_if"][0]):
        pset.addPrimitive(function, [float, float], float)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(lambda p, q: p and q, [bool, bool], bool, name="both")
    pset.addPrimitive(lambda p, q: p or q, [bool, bool], bool, name="either")
    pset.addPrimitive(lambda p, a, b: a if p else b, [bool, float, float], float, name="choose")
    pset.addEphemeralConstant("number", partial(random.uniform, -1, 1), float)
    pset.addTerminal(True, bool)
    rows = np.random.default_rng(1).normal(size=(300, 6)).tolist()
    labels = [row[0] * row[1] > row[2] or row[3] > 1 for row in rows]

    def evaluate(individual):
        function = gp.compile(individual, pset)
        return (sum(function(*row) == y for row, y in zip(rows, labels, strict=True)) / len(rows),)

    return Script(pset, 1.0, evaluate, partial(deapx.LabelFitness, pset, rows, labels))


def parity():
    pset = gp.PrimitiveSet("main", 7)
    for function in (operator.and_, operator.or_):
        pset.addPrimitive(function, 2)
    pset.addPrimitive(lambda a, b: not (a and b), 2, name="nand")
    pset.addPrimitive(lambda a, b: not (a or b), 2, name="nor")
    cases = list(itertools.product([0, 1], repeat=7))
    bits = [sum(case) % 2 for case in cases]

    def evaluate(individual):
        function = gp.compile(individual, pset)
        return (sum(function(*case) == bit for case, bit in zip(cases, bits, strict=True)),)

    return Script(pset, 1.0, evaluate, partial(deapx.LabelFitness, pset, cases, bits, "hits"))


def lag(signal, steps):
    return np.concatenate((np.full(steps, signal[0]), signal[:-steps]))


def moving_average(signal, width):
    return np.convolve(signal, np.ones(width) / width)[: len(signal)]


def windowed_signals():
    pset, signal = gp.PrimitiveSetTyped("main", [np.ndarray] * 3, np.ndarray), np.ndarray
    for function in (np.add, np.subtract, np.multiply, BY_COLUMNS["div_where"][0]):
        pset.addPrimitive(function, [signal, signal], signal)
    for function in (lag, moving_average):
        pset.addPrimitive(function, [signal, int], signal)
    pset.addPrimitive(lambda n: n, [int], int, name="same")
    pset.addEphemeralConstant("window", partial(random.randint, 1, 20), int)
    columns = np.random.default_rng(1).normal(size=(3, 1000)).cumsum(axis=1)
    returns = lag(columns[0], 3) - moving_average(columns[1], 8)

    def score(outputs):
        gain = np.mean(np.tanh(outputs) * returns)
        return (gain if np.isfinite(gain) else -math.inf,)

    def evaluate(individual):
        return score(gp.compile(individual, pset)(*columns))

    return Script(pset, 1.0, evaluate, partial(deapx.ScoreFitness, pset, columns.T, score))


SCRIPTS = {
    "rows_20": partial(regression_by_rows, 20),
    "rows_400": partial(regression_by_rows, 400),
    "waves_20": partial(regression_by_rows, 20, waves=True),
    "waves_400": partial(regression_by_rows, 400, waves=True),
    "columns": regression_by_columns,
    "typed": typed_classifier,
    "parity": parity,
    "windows": windowed_signals,
}


def run(script, step, seed, population=POPULATION, generations=GENERATIONS):
    """Return the evaluations a second, and the last population, with the steps up to ``step``."""
    gc.collect()  # or a run would pay for the garbage of the one before
    pset, started = script.pset, time.process_time()
    creator.create("Fitness", base.Fitness, weights=(script.weight,))
    creator.create(
        "Individual", gp.PrimitiveTree if step < 3 else deapx.Tree, fitness=creator.Fitness
    )
    toolbox = base.Toolbox()
    toolbox.register("evaluate", script.evaluate if step < 1 else script.fitness())
    if step >= 2:
        toolbox.register("map", deapx.batch_map)
    if step >= 3:
        toolbox.register("clone", deapx.clone)
    if step < 4:
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.register("mate", gp.cxOnePoint)
        branch = partial(gp.genFull, min_=0, max_=2)
        toolbox.register("mutate", gp.mutUniform, expr=branch, pset=pset)
        for alias in ("mate", "mutate"):
            toolbox.decorate(alias, gp.staticLimit(operator.attrgetter("height"), 17))
    else:
        toolbox.register("select", deapx.sel_tournament, tournsize=3)
        toolbox.register("mate", deapx.cx_subtree, max_depth=17)
        toolbox.register("mutate", deapx.mut_subtree, pset=pset, max_depth=17)

    random.seed(seed)
    trees = [creator.Individual(gp.genHalfAndHalf(pset, 1, 3)) for _ in range(population)]
    loop = algorithms.eaSimple if step < 4 else deapx.evolve
    with np.errstate(all="ignore"):
        _, log = loop(trees, toolbox, 0.7, 0.2, generations, None, tools.HallOfFame(1), False)
    seconds = time.process_time() - started
    del creator.Fitness, creator.Individual
    return sum(log.select("nevals")) / seconds, list(map(str, trees))


def main(names):
    warnings.simplefilter("ignore", RuntimeWarning)
    print(f"{'':10}", *(f"{step:>18}" for step in STEPS), " same")
    for name in names or SCRIPTS:
        script = SCRIPTS[name]()
        run(script, 4, 0, generations=2)  # compiling is not timed
        rounds = [[run(script, step, seed) for step in range(5)] for seed in SEEDS]
        gains = [median(each[step][0] / each[0][0] for each in rounds) for step in range(1, 5)]
        same = sum(each[3][1] == each[0][1] for each in rounds)
        print(
            f"{name:10}", *(f"{gain:17.1f}x" for gain in gains), f" {same}/{len(SEEDS)}", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1:])
