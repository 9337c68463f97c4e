"""Does more selection pressure mean more overfit under lexicase, NSGA-II and regression too?

Every selector is set against a tournament of 2, on the same splits, first populations and budget.
The question is whether it overfits more. Two more contrasts explain the answer: whether it fits
the training rows more closely, which is the sign of more pressure, and whether it tests worse.
"""

from sklearn.datasets import load_diabetes, make_friedman1, make_friedman2, make_friedman3

import deapx
from recipes.selection_bias.design import DATASETS, PAPER, PLAIN_SPLIT
from recipes.selection_pressure.regressor import PlainRegressor

#: What the paper's 300 trees use in 60 generations, in round figures.
EVALUATIONS = 18_000
BASELINE = "tournament 2"
#: Friedman's three problems, each with its usual noise. Every run draws new rows.
GENERATED = {
    "friedman1": (make_friedman1, 1.0),
    "friedman2": (make_friedman2, 125.0),
    "friedman3": (make_friedman3, 0.1),
}


def models(estimator, fixed, lexicase):
    selectors = {
        BASELINE: {"tournament_size": 2},
        "tournament 15": {"tournament_size": 15},
        "lexicase": {"selection": lexicase},
        "NSGA-II": {"selection": "nsga2"},
    }
    fixed = {**fixed, "max_evaluations": EVALUATIONS}
    return [
        {"name": name, "estimator": estimator, "params": fixed | own}
        for name, own in selectors.items()
    ]


def classification_study(runs=15, datasets=DATASETS):
    fixed = {**PAPER, "generations": None, "replacement": "generational", "elitism": 0.0}
    return deapx.Study(
        title="Selection pressure in classification",
        datasets=datasets,
        models=models(deapx.GPClassifier, fixed, "lexicase"),
        runs=runs,
        split=PLAIN_SPLIT,
    )


def regression_study(runs=30):
    X, y = load_diabetes(return_X_y=True)
    generated = [
        {"name": name, "generator": generator, "params": {"n_samples": 200, "noise": noise}}
        for name, (generator, noise) in GENERATED.items()
    ]
    return deapx.Study(
        title="Selection pressure in regression",
        datasets=[*generated, {"name": "diabetes", "X": X, "y": y}],
        # On real-valued errors, plain lexicase would decide nearly every choice by one row.
        models=models(PlainRegressor, {}, "epsilon_lexicase"),
        runs=runs,
        split=PLAIN_SPLIT,
    )


STUDIES = {"regression": regression_study, "classification": classification_study}
