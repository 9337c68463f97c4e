"""
Your own step in pdi-Bagging
============================

Your own formula for ``k*``, the class of a virtual point, beside the paper's.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import KFold, cross_val_score

import deapx
from deapx import plots


def least_worst_class(points, rows, X, y, criteria):
    """Take the class whose worst criterion is best, where the paper takes a weighted sum.

    ``criteria`` holds E1, E2 and E3 as (points, 3, classes). Leave the parameter out if your
    formula does not need them.
    """
    return np.unique(y)[criteria.max(axis=1).argmin(axis=1)]


def use_own_formula(toolbox):
    toolbox.register("assign_class", least_worst_class)


def main(trials=40):
    variants = {
        "own k*": {"configure": use_own_formula},
        "paper's k*": {},
        "vote": {"method": "vote"},
        "bootstrap": {"method": "bootstrap"},
    }
    scores = {}
    for name, options in variants.items():
        accuracies = []
        for seed in range(trials):
            model = deapx.PDIBaggingClassifier(
                deapx.FuzzyClassifier("25"), sigma=0.5, scale=None, random_state=seed, **options
            )
            accuracies.append(cross_val_score(model, *deapx.make_2d_problem(seed), cv=KFold(2)))
        scores[name] = np.mean(accuracies)
        print(f"{name:10} test accuracy {scores[name]:.1%}")

    X, y = deapx.make_2d_problem(0)
    model.set_params(method="CC", configure=use_own_formula, random_state=0)
    plots.plot_virtual_points(model.fit(X[:200], y[:200]), X[:200], y[:200])
    return scores


if __name__ == "__main__":
    main()
    plt.show()
