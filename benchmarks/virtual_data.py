"""Do virtual data help on imbalanced tables? Each variant's test AUC against the plain vote's.

    python benchmarks/virtual_data.py TABLES [TABLES ...] --out DIR [--only NAME ...] [--splits 10]

The folders hold two-class CSV files with the label last. It writes DIR/virtual_data.csv: mean AUCs
and paired differences from the vote, with 95% intervals by the corrected resampled t-test.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

import deapx


def generate_smote(sources, rng, *, rows, X, y):
    """SMOTE (Chawla et al., 2002): a point on the way to one of 5 neighbours in the class."""
    points = sources.copy()
    for label in np.unique(y[rows]):
        own, peers = y[rows] == label, X[y == label]
        near = NearestNeighbors(n_neighbors=min(5, len(peers) - 1)).fit(peers).kneighbors()[1]
        places = np.searchsorted(np.flatnonzero(y == label), rows[own])
        ends = peers[near[places, rng.integers(near.shape[1], size=len(places))]]
        points[own] += rng.random((len(places), 1)) * (ends - sources[own])
    return points


def use_smote(toolbox):
    toolbox.register("generate", generate_smote)
    toolbox.register("assign_class", lambda points, rows, X, y: y[rows])
    toolbox.unregister("criteria")


LEARNERS = {"fuzzy": None, "tree": DecisionTreeClassifier(min_samples_leaf=5)}
VARIANTS = {
    "vote": {"method": "vote"},
    "bootstrap": {"method": "bootstrap"},
    "SMOTE": {"method": "balanced", "max_points": None, "configure": use_smote},
    "balanced": {"method": "balanced", "max_points": None},
    "MC": {},
    "MC along": {"direction": "along"},
    "MC across": {"direction": "across"},
    "MC covariance": {"direction": "covariance"},
}


def tables(folders, only):
    for path in (path for folder in folders for path in sorted(Path(folder).glob("*.csv"))):
        if not only or path.stem in only:
            X, y = deapx.read_table(path)
            if y.nunique() == 2:
                yield {"name": path.stem, "X": X, "y": y == y.value_counts().idxmin()}


def against_the_vote(runs, learner):
    """A row for each variant and table, and one for the mean over the tables."""
    own = runs[runs["config"].str.startswith(learner)]
    own = own.assign(config=own["config"].str.removeprefix(f"{learner} "))
    # Every table has the same share of test rows, so their mean takes the same correction.
    columns = ["test_auc", "n_train", "n_test"]
    overall = own.groupby(["config", "run", "fold"], as_index=False)[columns].mean()
    own = pd.concat([own, overall.assign(dataset="mean")], ignore_index=True)
    means = own.groupby(["dataset", "config"], as_index=False, sort=False)["test_auc"].mean()
    tests = deapx.study.compare(own, reference="vote").rename(columns={"first": "config"})
    kept = ["dataset", "config", "difference", "low", "high", "p_holm"]
    table = means.merge(tests[kept], how="left").rename(columns={"config": "variant"})
    return table.assign(learner=learner).set_index(["learner", "variant", "dataset"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--only", nargs="+", help="file names, without .csv")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    study = deapx.Study(
        title="Virtual data on imbalanced tables",
        datasets=list(tables(arguments.tables, arguments.only)),
        models=[
            {"name": f"{kind} {name}", "estimator": deapx.PDIBaggingClassifier(learner, **options)}
            for kind, learner in LEARNERS.items()
            for name, options in VARIANTS.items()
        ],
        runs=arguments.splits,
        seed=arguments.seed,
    )
    runs = deapx.run_study(study, arguments.out).runs
    table = pd.concat([against_the_vote(runs, learner) for learner in LEARNERS]).round(4)
    table.to_csv(arguments.out / "virtual_data.csv")
    print(table["test_auc"].unstack(sort=False).to_string())
    print(table.xs("mean", level="dataset").to_string())
