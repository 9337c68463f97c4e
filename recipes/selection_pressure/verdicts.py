"""Each selector against a tournament of 2, as paired contrasts."""

import pandas as pd

from recipes.reproduction import contrast, judge, read_runs
from recipes.selection_pressure.design import BASELINE, GENERATED

#: For each claim, its column and unit, and whether it says that the selector's value is higher.
CLASSIFICATION = {
    "overfits more": ("gap", "points of accuracy", True),
    "fits the training rows better": ("train_auc", "AUC", True),
    "tests worse": ("test_auc", "AUC", False),
}
REGRESSION = {
    "overfits more": ("gap", "points of R²", True),
    "fits the training rows better": ("train", "points of R²", True),
    "tests worse": ("test", "points of R²", False),
}


def read_groups(folder):
    """Return the runs and the claims of each group of data sets, which is judged on its own."""
    runs = pd.read_csv(folder / "regression_runs.csv.gz")
    # One pole on a test row can put R² below -1,000, and would decide any mean alone.
    train, test = (100 * runs[column].fillna(0).clip(lower=0) for column in ("train_r2", "test_r2"))
    runs = runs.assign(train=train, test=test, gap=train - test)
    generated = runs["dataset"].isin(GENERATED)
    return {
        "Nine classification sets": (
            read_runs(folder / "classification_runs.csv.gz"),
            CLASSIFICATION,
        ),
        "Three generated regressions": (runs[generated], REGRESSION),
        "Diabetes regression": (runs[~generated], REGRESSION),
    }


def verdicts(runs, claims, independent=tuple(GENERATED)):
    selectors = dict(list(runs.groupby("model", sort=False)))
    baseline, rows = selectors.pop(BASELINE), []
    for claim, (metric, unit, higher) in claims.items():
        for name, own in selectors.items():
            pair = (own, baseline) if higher else (baseline, own)
            effect = contrast(*pair, metric, independent)
            rows.append(judge(f"{name} {claim}", unit, effect))
    return pd.DataFrame(rows)


def verdicts_by_run(runs, claims):
    """A check, added after the runs: a run's problems share a seed, so average them first."""
    table = verdicts(runs.assign(dataset="all"), claims, independent=True)
    return table.drop(columns=["A12", "sets in favour"])
