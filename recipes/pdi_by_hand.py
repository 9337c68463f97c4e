"""
pdi-Bagging in a toolbox
========================

pdi-Bagging assembled by hand in a DEAP toolbox, with the paper's settings.
"""

import matplotlib.pyplot as plt
import numpy as np
from deap import base

import deapx
from deapx import pdi


def make_toolbox(method):
    toolbox = base.Toolbox()
    toolbox.register("learner", pdi.fit_clone, estimator=deapx.FuzzyClassifier("78R", scale=None))
    toolbox.register("select_sources", pdi.select_sources, method=method)
    toolbox.register("generate", pdi.generate_points, sigma=0.5)
    toolbox.register("assign_class", pdi.assign_class, weights=(0.2, 0.4, 0.4))
    toolbox.register("vote", pdi.vote, voting="hard")
    if method == "bootstrap":
        toolbox.register("real_rows", pdi.bootstrap_rows)
    return toolbox


def main(trials=40):
    scores, spreads = {}, {}
    for method in ("CC", "MC", "vote", "bootstrap"):  # the last two are the controls
        accuracies = []
        for seed in range(trials):
            X, y = deapx.make_2d_problem(seed)
            ensemble = deapx.pdi_bagging(X[:200], y[:200], make_toolbox(method), 5, seed)
            accuracies.append(np.mean(ensemble.predict(X[200:]) == y[200:]))
        scores[method], spreads[method] = np.mean(accuracies), accuracies
        print(f"{method:10} test accuracy {scores[method]:.1%}")

    _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.boxplot(list(spreads.values()), tick_labels=list(spreads))
    ax.set_ylabel("Test accuracy")
    return scores


if __name__ == "__main__":
    main()
    plt.show()
