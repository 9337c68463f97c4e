"""The experiments of Irie & Hayashi's paper on pdi-Bagging, on a stand-in for its 2-D data."""

from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import KFold

import deapx
from recipes.selection_bias.design import DATASETS, PLAIN_SPLIT

FORMATS = ["25", "78T", "78R"]
METHODS = ["CA", "CC", "E", "MA", "MC"]
CONTROLS = ["vote", "bootstrap"]
WEIGHTS = [
    (1 / 3, 1 / 3, 1 / 3),
    (0.2, 0.4, 0.4),
    (0.2, 0.3, 0.5),
    (0.2, 0.5, 0.3),
    (0.5, 0.25, 0.25),
    (0.01, 0.495, 0.495),
    (0.05, 0.475, 0.475),
]


def model(name, fixed=None, formats=FORMATS, **grid):
    estimator = deapx.PDIBaggingClassifier(
        deapx.FuzzyClassifier(),
        n_estimators=5,
        sigma=0.5,
        voting="hard",
        max_points=None,
        scale=None,
    )
    grid = {"estimator__grid": formats, **grid}
    return {"name": name, "estimator": estimator, "params": fixed or {}, "grid": grid}


def plane_study(runs=30):
    """The paper has 10 trials, which cannot separate its methods. A trial is two folds."""
    models = [
        model("pdi", method=METHODS, weights=WEIGHTS),
        model("control", method=CONTROLS),
        model("single", {"n_estimators": 1}),
        model(
            "points", formats=["25", "78R"], method=["E", "CC"], points_per_source=[*range(1, 11)]
        ),
        {"name": "AdaBoost", "estimator": AdaBoostClassifier},
    ]
    return deapx.Study(
        title="pdi-Bagging",
        datasets=["2d"],
        models=models,
        runs=runs,
        split={"splitter": KFold(2), **PLAIN_SPLIT},
    )


def real_study(runs=10, datasets=DATASETS):
    """The five methods and the controls, with the estimator's defaults."""
    models = [
        {
            "name": "pdi",
            "estimator": deapx.PDIBaggingClassifier,
            "grid": {"method": METHODS + CONTROLS},
        },
        {"name": "single", "estimator": deapx.PDIBaggingClassifier, "params": {"n_estimators": 1}},
    ]
    return deapx.Study(
        title="pdi-Bagging on real tables",
        datasets=datasets,
        models=models,
        runs=runs,
        split=PLAIN_SPLIT,
    )
