"""
A faster DEAP script
====================

Speed up an existing DEAP script by changing one line.

Both runs are DEAP's own eaSimple with stock operators, and find the same tree.
"""

import operator
import random
import time
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from deap import algorithms, base, creator, gp, tools
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

import deapx

X, y = load_breast_cancer(return_X_y=True)

pset = gp.PrimitiveSet("main", X.shape[1])
pset.addPrimitive(operator.add, 2)
pset.addPrimitive(operator.sub, 2)
pset.addPrimitive(operator.mul, 2)
pset.addEphemeralConstant("number", partial(random.uniform, -2, 2))

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.FitnessMax)


def evaluate(individual):
    scores = np.broadcast_to(gp.compile(individual, pset)(*X.T), len(y))
    return (round(roc_auc_score(y, scores), 12) if np.isfinite(scores).all() else 0.0,)


def make_toolbox():
    toolbox = base.Toolbox()
    toolbox.register("expr", gp.genHalfAndHalf, pset=pset, min_=2, max_=6)
    toolbox.register("individual", tools.initIterate, creator.Individual, toolbox.expr)
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=pset)
    for alias in ("mate", "mutate"):
        toolbox.decorate(alias, gp.staticLimit(operator.attrgetter("height"), 17))
    return toolbox


def run(label, toolbox, population_size, generations, ax):
    random.seed(0)
    best = tools.HallOfFame(1)
    population = toolbox.population(n=population_size)
    started = time.process_time()
    algorithms.eaSimple(population, toolbox, 0.8, 0.2, generations, halloffame=best, verbose=False)
    seconds, auc = time.process_time() - started, best[0].fitness.values[0]
    print(f"{label}: training AUC {auc:.4f} in {seconds:.2f} CPU s")
    ax.bar_label(ax.bar(label, seconds), fmt="%.2f s")
    return auc


def main(population_size=300, generations=10):
    _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.set_ylabel("CPU seconds for the run")
    toolbox = make_toolbox()
    before = run("As it was", toolbox, population_size, generations, ax)

    toolbox.register("evaluate", deapx.AUCFitness(pset, X, y))  # the one change
    after = run("With AUCFitness", toolbox, population_size, generations, ax)
    return before, after


if __name__ == "__main__":
    main()
    plt.show()
