"""Symbolic regression with a choice of selection, at equal evaluations."""

from functools import partial

import numpy as np
from deap import tools

import deapx

#: Each problem's variables, their range, and the formula to find.
PROBLEMS = {
    "Koza-1": (["x"], (-1, 1), lambda x: x**4 + x**3 + x**2 + x),
    "Pagie-1": (["x", "y"], (-5, 5), lambda x, y: x**4 / (1 + x**4) + y**4 / (1 + y**4)),
    "Kotanchek": (
        ["x", "y"],
        (0.3, 4),
        lambda x, y: np.exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2),
    ),
}


def run(seed, problem, selection, evaluations):
    """Do one run. Every method gets the same rows from the same seed."""
    names, (low, high), formula = PROBLEMS[problem]
    X = np.random.default_rng(seed).uniform(low, high, (300, len(names)))
    y = formula(*X.T)
    pset = deapx.primitive_set(names)
    train = deapx.ErrorFitness(pset, X[:60], y[:60], "mae")
    test = deapx.ErrorFitness(pset, X[60:], y[60:], "mae")

    lexicase = partial(deapx.sel_lexicase, errors=train.case_errors)
    selectors = {
        "tournament of 2": partial(deapx.sel_tournament, tournsize=2),
        "tournament of 7": partial(deapx.sel_tournament, tournsize=7),
        "lexicase": lexicase,
        "ε-lexicase": partial(lexicase, epsilon="auto"),
        "down-sampled": partial(lexicase, epsilon="auto", sample=0.2),
    }
    toolbox = deapx.gp.breeding_toolbox(pset, elitism=0.01, max_size=50, weights=(-1.0,))
    toolbox.register("evaluate", train)
    toolbox.register("select", selectors[selection])
    # Errors are rounded so that all exact solutions tie, whatever their rounding noise.
    stats = tools.Statistics(lambda tree: round(tree.fitness.values[0], 10))
    stats.register("training error", min)
    population, logbook = deapx.evolve(
        toolbox.population(n=100), toolbox, 0.8, 0.2, stats=stats, max_evaluations=evaluations
    )
    (best,) = tools.selBest(population, 1)
    return {
        "test error": round(test(best)[0], 10),
        "nodes": len(best),
        "formula": deapx.formula_text(best, pset),
        "logbook": logbook,
    }
