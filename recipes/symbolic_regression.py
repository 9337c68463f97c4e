"""
The ideal gas law
=================

Symbolic regression with a toolbox: the pressure of an ideal gas, from readings in SI units.
"""

import random

import matplotlib.pyplot as plt
import numpy as np
from deap import tools

import deapx
from deapx import plots


def main(population_size=200, generations=20):
    X = np.random.default_rng(0).uniform([0.5, 250, 0.01], [5, 400, 0.05], (400, 3))
    y = 8.314 * X[:, 0] * X[:, 1] / X[:, 2]
    pset = deapx.primitive_set(["moles", "kelvin", "volume"])
    toolbox = deapx.regression_toolbox(pset, X[:200], y[:200], max_size=9)

    random.seed(0)
    best = tools.HallOfFame(1)
    deapx.evolve(toolbox.population(n=population_size), toolbox, 0.7, 0.3, generations, None, best)

    (r2,) = deapx.ErrorFitness(pset, X[200:], y[200:], "r2")(best[0])
    law = deapx.simplify(best[0], pset)
    print("pressure =", deapx.formula_text(law, pset, digits=4))
    print(f"Test R2: {r2:.6f}")
    plots.plot_tree(law, pset, digits=4)


if __name__ == "__main__":
    main()
    plt.show()
