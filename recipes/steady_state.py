"""
Steady state, stopped early
===========================

A steady-state run from registered parts, stopped early on a validation split.
"""

import random

import matplotlib.pyplot as plt
from deap import base, tools
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import deapx
from deapx import plots


def main(population_size=300, generations=60, patience=15):
    data = load_breast_cancer()
    X, X_test, y, y_test = train_test_split(
        data.data, data.target, stratify=data.target, random_state=0
    )
    X, X_valid, y, y_valid = train_test_split(X, y, stratify=y, random_state=0)
    pset = deapx.primitive_set(data.feature_names)

    toolbox = base.Toolbox()
    toolbox.register("expr", deapx.gen_half_and_half, pset, 2, 4)
    toolbox.register("individual", tools.initIterate, deapx.Tree, toolbox.expr)
    toolbox.register("clone", deapx.clone)
    toolbox.register("evaluate", deapx.AUCFitness(pset, X, y))
    toolbox.register("select", deapx.sel_tournament, tournsize=3)
    toolbox.register("mate", deapx.cx_subtree, max_size=31)
    toolbox.register("mutate", deapx.mut_subtree, pset=pset, max_size=31)
    toolbox.register("elite", deapx.sel_elite, rate=0.1)
    toolbox.register("replace", deapx.replace_sweep)  # or replace_parents, replace_crowding

    random.seed(0)
    population = [toolbox.individual() for _ in range(population_size)]
    validate = deapx.AUCFitness(pset, X_valid, y_valid)
    best, best_auc, found = None, -1.0, 0
    for generation in deapx.iter_evolve(population, toolbox, 0.8, 0.2, generations):
        leader = tools.selBest(generation.population, 1)[0]
        if (auc := validate(leader)[0]) > best_auc:
            best, best_auc, found = leader, auc, generation.number
        elif generation.number - found >= patience:
            break

    test = deapx.auc_interval(y_test, deapx.evaluate_trees([best], pset, X_test)[0])
    print(f"From generation {found}: {deapx.formula_text(best, pset)}")
    print(f"Test AUC {test.auc:.3f} (95% interval {test.low:.3f} to {test.high:.3f})")
    plots.plot_tree(best, pset)
    return test.auc


if __name__ == "__main__":
    main()
    plt.show()
