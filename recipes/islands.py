"""
Islands
=======

Populations evolve side by side, and now and then pass their best round a ring.
"""

import random

import matplotlib.pyplot as plt
from deap import tools
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import deapx


def main(population_size=75, generations=60, n_islands=4, interval=10, migrants=3):
    data = load_breast_cancer()
    X, X_test, y, y_test = train_test_split(
        data.data, data.target, stratify=data.target, random_state=0
    )
    pset = deapx.primitive_set(data.feature_names)
    toolbox = deapx.gp_toolbox(pset, X, y, tournament_size=3, max_size=31)

    random.seed(0)
    islands = [toolbox.population(n=population_size) for _ in range(n_islands)]
    best = tools.HallOfFame(1)
    runs = [
        deapx.iter_evolve(one, toolbox, 0.8, 0.2, generations, halloffame=best) for one in islands
    ]
    history = []
    # Each turn of zip advances every island by a generation.
    for number, _ in enumerate(zip(*runs, strict=True)):
        scores = [max(tree.fitness.values[0] for tree in island) for island in islands]
        history.append(scores)
        if number and number % interval == 0:
            diversity = deapx.genotype_diversity([tree for island in islands for tree in island])
            print(
                f"Generation {number}:",
                *(f"{auc:.4f}" for auc in scores),
                f"{diversity:.0%} distinct",
            )
            # The emigrants are all chosen first, so that none moves twice.
            emigrants = [tools.selBest(island, migrants) for island in islands]
            for island, arrivals in zip(islands, emigrants[-1:] + emigrants[:-1], strict=True):
                island[:] = tools.selBest(island, population_size - migrants)
                island += map(toolbox.clone, arrivals)

    print(deapx.formula_text(best[0], pset, digits=3))
    print(f"Test AUC {deapx.AUCFitness(pset, X_test, y_test)(best[0])[0]:.3f}")

    _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.plot(history, label=[f"Island {number + 1}" for number in range(n_islands)])
    ax.set(xlabel="Generation", ylabel="Best training AUC")
    ax.legend()


if __name__ == "__main__":
    main()
    plt.show()
