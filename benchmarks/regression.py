"""GPRegressor beside pyoperon, on one core; writes figures/regression.csv and regression.png.

    pip install --group peers . && python benchmarks/regression.py TABLES [SECTION ...]

TABLES is a folder of CSV files with the target last. The sections are `tables`, `features`, `laws`,
`budgets` and `sizes`, and take about 15 minutes in all. Times are CPU seconds. No default was
chosen on these seeds, these laws, or the two tables from scikit-learn.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from laws import HELD_OUT, sample
from matplotlib.figure import Figure
from pyoperon.sklearn import SymbolicRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import deapx
from deapx.plots.style import series_style

FIGURES = Path(__file__).parents[1] / "figures"
SEEDS = (11, 12, 13)


def operon(seed, evaluations=200_000):
    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrtabs,exp,logabs,sin,cos,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_evaluations=evaluations,
        population_size=500,
        max_length=40,
        model_selection_criterion="bayesian_information_criterion",
        n_threads=1,
        random_state=seed,
    )


def standardised_operon(seed, evaluations=200_000):
    pipeline = make_pipeline(StandardScaler(), operon(seed, evaluations))
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def ours(seed, evaluations=None):
    return deapx.GPRegressor(max_evaluations=evaluations, random_state=seed)


def measure(model, X, y, X_test, y_test):
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    inner = model.regressor_[-1] if hasattr(model, "regressor_") else model
    nodes = getattr(inner, "stats_", {}).get("model_complexity", getattr(inner, "n_nodes_", None))
    predicted = np.nan_to_num(model.predict(X_test).astype(float), posinf=1e30, neginf=-1e30)
    return {"r2": r2_score(y_test, predicted), "nodes": nodes, "seconds": seconds}


def on_tables(folder, models):
    tables = {path.stem: deapx.read_table(path) for path in sorted(Path(folder).glob("*.csv"))}
    tables["diabetes"] = load_diabetes(return_X_y=True, scaled=False)
    tables["friedman1"] = make_friedman1(1000, noise=1, random_state=0)
    for case, (X, y) in tables.items():
        for seed in SEEDS:
            parts = train_test_split(np.asarray(X, float), np.asarray(y, float), random_state=seed)
            split = parts[0][:3000], parts[2][:3000], parts[1], parts[3]
            for (model, budget), make in models.items():
                run = {"case": case, "seed": seed, "model": model, "budget": budget}
                yield run | measure(make(seed), *split)


def tables(folder):
    models = {
        "deapx": ours,
        "pyoperon": standardised_operon,
        "Histogram boosting": lambda seed: HistGradientBoostingRegressor(random_state=seed),
        "Linear regression": lambda seed: LinearRegression(),
    }
    return on_tables(folder, {(name, "default"): make for name, make in models.items()})


def budgets(folder):
    makers = {"deapx": (ours, 4000, 9000), "pyoperon": (standardised_operon, 20_000, 70_000)}
    models = {
        (name, str(count)): partial(make, evaluations=count)
        for name, (make, *counts) in makers.items()
        for count in counts
    }
    return on_tables(folder, models)


def features(folder):
    def ridge(seed):
        transformer = deapx.GPTransformer(target_type="regression", random_state=seed)
        return make_pipeline(transformer, Ridge())

    return on_tables(folder, {("Ridge on ten features", "default"): ridge})


def laws(folder):
    """500 rows with an idle column: clean twice, and once with noise. Test rows are clean."""
    for case in HELD_OUT:
        for seed, noise in zip(SEEDS, (0, 0, 0.02), strict=True):
            split = [*sample(case, 500, seed, noise), *sample(case, 1000, seed + 100)]
            for model, make in {"deapx": ours, "pyoperon": operon}.items():
                run = {"case": case, "seed": seed, "model": model, "budget": f"noise {noise}"}
                yield run | measure(make(seed), *map(np.array, split))


def sizes(folder):
    for rows, columns in (100, 10), (10_000, 10), (1_000_000, 10), (1000, 500), (100_000, 500):
        X, y = make_friedman1(rows + 2000, columns, noise=1, random_state=0)
        run = {"case": f"{rows:,} x {columns}", "seed": 0, "model": "deapx", "budget": "default"}
        yield run | measure(ours(0), X[:rows], y[:rows], X[rows:], y[rows:])


def draw(runs):
    runs = runs[runs.section.isin(["tables", "budgets"])].assign(r2=lambda t: t.r2.clip(0))
    means = runs.groupby(["model", "budget"])[["seconds", "r2"]].mean().sort_values("seconds")
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for number, model in enumerate(["deapx", "pyoperon", "Histogram boosting"]):
        points = means.loc[model]
        axes.plot(points.seconds, points.r2, label=model, **series_style(number))
    axes.set(xscale="log", xlabel="CPU seconds for a fit", ylabel="Mean test R²")
    axes.set_xticks([0.1, 0.2, 0.5, 1, 2, 5], ["0.1", "0.2", "0.5", "1", "2", "5"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(FIGURES / "regression.png", dpi=150)


def report(runs):
    by_table = runs[runs.section.isin(["tables", "features"])].assign(r2=lambda t: t.r2.clip(0))
    by_table = by_table.groupby(["model", "case"]).agg(
        r2=("r2", "mean"), worst=("r2", "min"), nodes=("nodes", "mean"), seconds=("seconds", "mean")
    )
    print(by_table.round(3).to_string(), by_table.groupby("model").mean().round(3), sep="\n")
    found = runs[runs.section == "laws"].assign(
        found=lambda t: 1 - t.r2 < 1e-9, within_1e5=lambda t: 1 - t.r2 < 1e-5
    )
    columns = ["found", "within_1e5", "nodes", "seconds"]
    print(found.groupby(["budget", "model"])[columns].mean().round(2))
    print(runs.loc[runs.section == "sizes", ["case", "r2", "nodes", "seconds"]].round(3))


def main(folder, *names):
    path, sections = FIGURES / "regression.csv", [tables, features, laws, budgets, sizes]
    kept = pd.read_csv(path) if path.exists() else pd.DataFrame({"section": []})
    ours(0, 500).fit(*sample("pendulum", 50, 0))  # compiling is not timed
    with threadpool_limits(1):
        for section in (each for each in sections if not names or each.__name__ in names):
            new = pd.DataFrame(section(folder)).assign(section=section.__name__)
            kept = pd.concat([kept[kept.section != section.__name__], new.round({"seconds": 3})])
            kept.to_csv(path, index=False)
    report(kept)
    draw(kept)


if __name__ == "__main__":
    main(*sys.argv[1:])
