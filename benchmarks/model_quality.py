"""Test AUC, size and fit time of our models and of baselines, on every two-class table in a folder.

    python benchmarks/model_quality.py TABLES --out DIR [--splits 10] [--seed 0] [--sizes]
    python benchmarks/model_quality.py TABLES --features classification|regression [--splits 10]

The tables are CSV files with the label last. With --sizes it also tries several budgets of nodes,
and draws figures/model_size.png. With --features it scores a linear model on ten evolved features
instead, by AUC or by R2.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import deapx
from deapx.plots.style import GREY, series_style

MODELS = {
    "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "Random forest": RandomForestClassifier(),
    "Gradient boosting": HistGradientBoostingClassifier(),
    "GPClassifier()": deapx.GPClassifier(),
    "GPEnsembleClassifier(80)": deapx.GPEnsembleClassifier(80),
    "GPEnsembleClassifier()": deapx.GPEnsembleClassifier(),
    "FuzzyClassifier()": deapx.FuzzyClassifier(),
    "PDIBaggingClassifier()": deapx.PDIBaggingClassifier(),
    "  its plain vote": deapx.PDIBaggingClassifier(method="vote"),
    "  its bootstrap": deapx.PDIBaggingClassifier(method="bootstrap"),
}
SIZES = {f"GPEnsembleClassifier({n})": deapx.GPEnsembleClassifier(n) for n in (15, 35)}
FEATURE_MODELS = {
    "classification": {
        "Columns": make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
        "Features": make_pipeline(deapx.GPTransformer(random_state=0), LogisticRegression()),
    },
    "regression": {
        "Columns": make_pipeline(SimpleImputer(), StandardScaler(), Ridge()),
        "Features": make_pipeline(
            deapx.GPTransformer(target_type="regression", random_state=0), Ridge()
        ),
    },
}


def tables(folder):
    for path in sorted(Path(folder).glob("*.csv")):
        X, y = deapx.read_table(path)
        if y.nunique() == 2:
            yield {"name": path.stem, "X": X, "y": y == y.value_counts().idxmin()}


def compare_features(folder, task, splits, seed):
    """Return each table's mean test score for each model."""
    if task == "classification":
        data = {table["name"]: (table["X"], table["y"]) for table in tables(folder)}
        splitter, scoring = StratifiedShuffleSplit, "roc_auc"
    else:
        frames = {path.stem: pd.read_csv(path) for path in sorted(Path(folder).glob("*.csv"))}
        data = {name: (frame.iloc[:, :-1], frame.iloc[:, -1]) for name, frame in frames.items()}
        splitter, scoring = ShuffleSplit, "r2"
    cv, scores = splitter(splits, test_size=0.25, random_state=seed), pd.DataFrame()
    for name, (X, y) in data.items():
        for label, model in FEATURE_MODELS[task].items():
            result = cross_validate(model, X, y, scoring=scoring, cv=cv, error_score="raise")
            scores.loc[name, label] = result["test_score"].mean()
    return scores


def draw(means, path):
    ax = Figure(figsize=(6.0, 3.6), layout="constrained").subplots()
    families = {"GPEnsembleClassifier": "GPEnsemble", "GPClassifier (one tree)": "GPClassifier"}
    for number, (label, prefix) in enumerate(families.items()):
        points = means[means.index.str.startswith(prefix)].sort_values("size")
        ax.semilogx(points["size"], points["test_auc"], label=label, **series_style(number))
    for name, style in [("Logistic regression", "--"), ("Random forest", ":")]:
        ax.axhline(means.loc[name, "test_auc"], color=GREY, linestyle=style, label=name)
    ax.set(xlabel="Nodes in the model (mean)", ylabel="Mean test AUC")
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right")
    deapx.plots.save_figure(ax, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables")
    parser.add_argument("--out", default="results")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sizes", action="store_true")
    parser.add_argument("--features", choices=FEATURE_MODELS)
    arguments = parser.parse_args()
    pd.set_option("display.width", 200, "display.max_columns", 50)
    if arguments.features:
        scores = compare_features(
            arguments.tables, arguments.features, arguments.splits, arguments.seed
        )
        print(scores.round(3), scores.mean().round(4), sep="\n")
        raise SystemExit
    chosen = MODELS | (SIZES if arguments.sizes else {})
    study = deapx.Study(
        title="Model quality",
        datasets=list(tables(arguments.tables)),
        models=[{"name": name, "estimator": model} for name, model in chosen.items()],
        runs=1,
        seed=arguments.seed,
        split=StratifiedShuffleSplit(arguments.splits, test_size=0.25, random_state=arguments.seed),
    )
    runs = deapx.run_study(study, arguments.out).runs
    by_table = runs.groupby(["config", "dataset"], sort=False)[
        ["test_auc", "size", "fit_seconds"]
    ].mean()
    means = by_table.groupby("config", sort=False).mean()
    print(
        by_table["test_auc"].unstack().round(3),
        by_table["fit_seconds"].unstack().round(2),
        sep="\n",
    )
    print(means.round(4))
    if arguments.sizes:
        draw(means, Path(__file__).parents[1] / "figures" / "model_size.png")
