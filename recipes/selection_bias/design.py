"""The experiments of Fitzgerald & Ryan, "Selection Bias and Generalisation Error in GP"."""

import deapx

DATASETS = ["bio", "bt", "bupa", "car", "gc", "hs", "ion", "pima", "wbc"]
SCHEMES = ["generational", "sweep", "parents", "crowding"]
TOURNAMENTS = [2, 3, 6, 9, 12, 15]
#: The papers split rows without regard to copies, of which several of these sets have many.
PLAIN_SPLIT = {"copies": "ignore"}
#: Every setting of the paper is spelt out, so that no default can change the experiment.
PAPER = {
    "population_size": 300,
    "generations": 60,
    "crossover_rate": 0.8,
    "mutation_rate": 0.2,
    "functions": ("add", "sub", "mul", "div"),
    "max_depth": 17,
    "max_size": None,
    "init_depth": (2, 6),
    "scale": None,
    "threshold_criterion": "accuracy",
}


def model(name, fixed=None, **grid):
    params = {key: value for key, value in {**PAPER, **(fixed or {})}.items() if key not in grid}
    return {"name": name, "estimator": deapx.GPClassifier, "params": params, "grid": grid}


def main_study(runs=50, datasets=DATASETS):
    """The paper's grid under every reading of steady state, and the self-adaptive tournament."""
    models = [
        model("main", replacement=SCHEMES, tournament_size=TOURNAMENTS, elitism=[0.0, 0.1]),
        model("elites", replacement=SCHEMES, tournament_size=[2], elitism=[0.2, 0.3, 0.4]),
        model("adaptive", replacement=SCHEMES[:2], tournament_size=["adaptive"], elitism=[0.1]),
    ]
    return deapx.Study(
        title="Selection bias", datasets=datasets, models=models, runs=runs, split=PLAIN_SPLIT
    )


def length_study(runs=50, datasets=("gc", "car")):
    """Conclusion 7: does a generational run under a size limit gain more from running longer?"""
    grid = {"replacement": SCHEMES[:3], "max_size": [31, None], "generations": [60, 180]}
    models = [model("length", tournament_size=[2], elitism=[0.1], **grid)]
    return deapx.Study(
        title="Run length", datasets=list(datasets), models=models, runs=runs, split=PLAIN_SPLIT
    )


def bootstrap_study(runs=50, datasets=DATASETS):
    """Bootstrap splits, from which bias and variance can really be told apart."""
    grid = {"replacement": SCHEMES[:3], "tournament_size": [2, 6, 15], "elitism": [0.0]}
    models = [model("bootstrap", **grid)]
    return deapx.Study(
        title="Bias and variance",
        datasets=datasets,
        models=models,
        runs=runs,
        split={"kind": "bootstrap", **PLAIN_SPLIT},
    )


STUDIES = {"main": main_study, "bootstrap": bootstrap_study, "length": length_study}
