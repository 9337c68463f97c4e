"""Test AUC of our classifiers and of baselines; writes figures/model_quality.csv and its figure.

    python benchmarks/model_quality.py TABLES [TABLES ...] [--out results]

Each TABLES is a folder of CSV files with the label last. Those of two classes are used.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import deapx
from deapx.plots.style import GREY, series_style

FIGURES = Path(__file__).parents[1] / "figures"
SEED = 23
MODELS = {
    "Logistic": make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
    "Forest": RandomForestClassifier(),
    "Boosting": HistGradientBoostingClassifier(),
    "One tree": deapx.GPClassifier(),
    "80 nodes": deapx.GPEnsembleClassifier(80),
    "Full": deapx.GPEnsembleClassifier(),
    "Features": make_pipeline(deapx.GPTransformer(), LogisticRegression()),
    "Fuzzy": deapx.FuzzyClassifier(),
    "pdi": deapx.PDIBaggingClassifier(),
    "Vote": deapx.PDIBaggingClassifier(method="vote"),
}


def measure(path, out):
    """Return the mean AUC, size and time of each model on one table; None for many classes."""
    X, y = deapx.read_table(path)
    if y.nunique() != 2:
        return None
    study = deapx.Study(
        datasets=[{"name": path.stem, "X": X, "y": y == y.value_counts().idxmin()}],
        models=[{"name": name, "estimator": model} for name, model in MODELS.items()],
        runs=1,
        seed=SEED,
        split=StratifiedShuffleSplit(5 if len(y) < 3000 else 2, test_size=0.25, random_state=SEED),
    )
    runs = deapx.run_study(study, Path(out, path.stem), jobs=1).runs
    means = runs.groupby(["dataset", "config"], sort=False)[["test_auc", "size", "fit_seconds"]]
    return means.mean().round(4).reset_index().assign(rows=len(y))


def draw(gains):
    shown = gains[["80 nodes", "Full", "Forest"]].sort_values("Full")
    ax = Figure(figsize=(6.0, 5.0), layout="constrained").subplots()
    for number, (name, column) in enumerate(shown.items()):
        ax.plot(column, shown.index, linestyle="", label=name, **series_style(number))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xscale("symlog", linthresh=0.02)
    ticks = [-0.02, -0.01, 0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4]
    ax.set_xticks(ticks, map("{:g}".format, ticks))
    ax.set(xlabel="Test AUC less logistic regression's")
    ax.grid(axis="y", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right")
    deapx.plots.save_figure(ax, FIGURES / "model_quality.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--out", default="results")
    arguments = parser.parse_args()
    paths = [path for folder in arguments.tables for path in sorted(folder.glob("*.csv"))]
    results = pd.concat([measure(path, arguments.out) for path in paths])
    results.to_csv(FIGURES / "model_quality.csv", index=False)
    auc = results.pivot_table("test_auc", "dataset", "config", sort=False)
    gains = auc.sub(auc["Logistic"], axis=0)
    summary = {"Mean": auc.mean(), "Median gain": gains.median()}
    print(pd.concat([auc, pd.DataFrame(summary).T]).round(3).to_string())
    print(results.groupby("config", sort=False)[["size", "fit_seconds"]].median().round(2))
    draw(gains)


if __name__ == "__main__":
    main()
