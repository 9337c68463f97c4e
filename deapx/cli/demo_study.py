"""The demo's grid of runs, and its figure."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from tqdm import tqdm

from deapx.gp import GPClassifier
from deapx.metrics import auc

GRID: dict[str, tuple[Any, ...]] = {
    "replacement": ("generational", "parents", "sweep", "crowding"),
    "tournament_size": (2, 6, 15),
    "elitism": (0.0, 0.1),
}
MEASURES = {
    "test_auc": "Test AUC",
    "overfit": "Overfit (accuracy points)",
    "size": "Nodes in the best formula",
}
SEEDS = 12
BUDGET: dict[str, Any] = {"population_size": 300, "generations": 60}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")  # Okabe and Ito's colour-blind-safe set


def run_grid() -> pd.DataFrame:
    """Return a row for each configuration and seed. A seed also fixes the split."""
    X, y = load_breast_cancer(return_X_y=True)
    grid = [dict(zip(GRID, levels, strict=True)) for levels in product(*GRID.values())]
    jobs = [delayed(_run)(X, y, BUDGET, factors, seed) for seed in range(SEEDS) for factors in grid]
    with tqdm(total=len(jobs), desc="Compiling", unit="run") as bar:
        # Compiling here first lets the workers load the kernels from the cache.
        _run(X, y, {"population_size": 20, "generations": 2}, {}, 0)
        bar.set_description("Evolving")
        bar.reset()
        rows = []
        for row in Parallel(n_jobs=-1, return_as="generator")(jobs):
            rows.append(row)
            bar.update()
    return pd.DataFrame(rows)


def _run(X: Any, y: Any, budget: dict[str, Any], factors: dict[str, Any], seed: int) -> Any:
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=seed)
    model = GPClassifier(**budget, **factors, random_state=seed).fit(X_train, y_train)
    return {
        **factors,
        "seed": seed,
        "test_auc": auc(y_test, model.decision_function(X_test)),
        "overfit": 100 * (model.score(X_train, y_train) - model.score(X_test, y_test)),
        "size": model.n_nodes_,
    }


def draw(runs: pd.DataFrame) -> Figure:
    """Plot each measure against tournament size, with a row of panels for each elitism rate."""
    figure = Figure(figsize=(12, 7), layout="constrained")
    shape = len(GRID["elitism"]), len(MEASURES)
    panels = figure.subplots(*shape, sharex=True, sharey="col", gridspec_kw={"wspace": 0.06})
    places = np.arange(len(GRID["tournament_size"]))
    for (row, elitism), (column, measure) in product(
        enumerate(GRID["elitism"]), enumerate(MEASURES)
    ):
        ax = panels[row, column]
        for index, scheme in enumerate(GRID["replacement"]):
            chosen = runs[(runs["elitism"] == elitism) & (runs["replacement"] == scheme)]
            values = chosen.groupby("tournament_size", sort=False)[measure]
            style: dict[str, Any] = {"color": _COLOURS[index], "marker": "os^D"[index]}
            shifted = places + 0.06 * (index - 1.5)
            ax.errorbar(shifted, values.mean(), values.sem(), label=scheme, **style)
        ax.set(title=f"Elitism {elitism:.0%}", ylabel=MEASURES[measure])
        ax.set_xticks(places, map(str, GRID["tournament_size"]))
        ax.spines[["top", "right"]].set_visible(False)
    for ax in panels[-1]:
        ax.set_xlabel("Tournament size")
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, title="Replacement", loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"GP on breast cancer data: mean and standard error over {SEEDS} splits")
    return figure
