"""
Accuracy against size
=====================

NSGA-II on accuracy and size: one run gives the most accurate rule of each length.
"""

import random

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import deapx


def main(population_size=300, generations=100):
    data = load_breast_cancer()
    X, X_test, y, y_test = train_test_split(
        data.data, data.target, stratify=data.target, random_state=0
    )
    pset = deapx.primitive_set(data.feature_names)

    toolbox = deapx.gp.breeding_toolbox(pset, elitism=0, max_size=31, weights=(1.0, -1.0))
    toolbox.register("evaluate", deapx.WithSize(deapx.LabelFitness(pset, X, y, "accuracy")))
    toolbox.register("select", deapx.sel_crowded)  # or tools.selTournamentDCD
    toolbox.register("survive", deapx.sel_nsga2, distinct=True)  # or tools.selNSGA2

    random.seed(0)
    population, _ = deapx.evolve(
        toolbox.population(n=population_size), toolbox, 0.8, 0.2, generations
    )

    test = deapx.LabelFitness(pset, X_test, y_test, "accuracy")
    front = {len(tree): tree for tree in deapx.sort_nondominated(population)[0]}
    print("Nodes  Train   Test  Benign if above 0")
    for size, tree in sorted(front.items()):
        text = deapx.formula_text(tree, pset, digits=3)
        print(f"{size:5}  {tree.fitness.values[0]:.3f}  {test(tree)[0]:.3f}  {text}")

    sizes = sorted(front)
    _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.plot(sizes, [front[size].fitness.values[0] for size in sizes], "o-", label="Training")
    ax.plot(sizes, [test(front[size])[0] for size in sizes], "s--", label="Test")
    ax.set(xlabel="Nodes", ylabel="Accuracy")
    ax.locator_params(axis="x", integer=True)
    ax.legend()


if __name__ == "__main__":
    main()
    plt.show()
