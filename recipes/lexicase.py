"""
Lexicase selection
==================

A tournament against three kinds of lexicase on a regression, with equal evaluations.
"""

import random
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from deap import tools

import deapx


def main(population_size=300, generations=60, runs=5):
    X = np.random.default_rng(0).uniform(-3, 3, (600, 2))
    y = X[:, 0] ** 2 / (1 + X[:, 1] ** 2) + X[:, 1] ** 3 / 5
    pset = deapx.primitive_set(["u", "v"])
    train = deapx.ErrorFitness(pset, X[:200], y[:200], "mae")
    test = deapx.ErrorFitness(pset, X[200:], y[200:], "mae")

    lexicase = partial(deapx.sel_lexicase, errors=train.case_errors)
    selectors = {
        "tournament of 4": partial(deapx.sel_tournament, tournsize=4),
        "lexicase": lexicase,
        "epsilon-lexicase": partial(lexicase, epsilon="auto"),
        "down-sampled epsilon": partial(lexicase, epsilon="auto", sample=0.1),
    }
    stats = tools.Statistics()
    stats.register("outputs", deapx.output_diversity, pset=pset, X=X[:200])

    _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.set(xlabel="Share of distinct outputs in the last population", ylabel="Test error (MAE)")
    print(f"{f'Medians of {runs} runs':22} Test error  Distinct outputs")
    for name, select in selectors.items():
        toolbox = deapx.gp.breeding_toolbox(pset, elitism=0.01, max_size=40, weights=(-1.0,))
        toolbox.register("evaluate", train)
        toolbox.register("select", select)
        results = []
        for seed in range(runs):
            random.seed(seed)
            population, budget = (
                toolbox.population(n=population_size),
                population_size * generations,
            )
            _, logbook = deapx.evolve(
                population, toolbox, 0.8, 0.2, stats=stats, max_evaluations=budget
            )
            results.append((*test(tools.selBest(population, 1)[0]), logbook[-1]["outputs"]))
        error, diversity = np.median(results, axis=0)
        print(f"{name:22} {error:10.3f}  {diversity:16.0%}")
        errors, diversities = np.transpose(results)
        ax.scatter(diversities, errors, label=name)
    ax.legend(title="A point for each run")


if __name__ == "__main__":
    main()
    plt.show()
