"""Rerun the study of selection bias: python -m recipes.selection_bias [FOLDER]

It takes about 90 minutes on two cores, downloads the nine data sets, and resumes if stopped.
"""

import sys
from pathlib import Path

import pandas as pd

import deapx
from recipes.reproduction import FIGURES, keep_runs, run_whole
from recipes.selection_bias import design, drawing


def main(folder="studies/selection_bias", out=FIGURES / "selection_bias"):
    results = {
        name: run_whole(study(), Path(folder, name)) for name, study in design.STUDIES.items()
    }
    keep(results, out)
    drawing.draw_all(out)


def keep(results, out):
    """Write the small files that every table and figure is drawn from."""
    runs = results["main"].runs
    adaptive = runs["model"] == "adaptive"
    keep_runs(runs[~adaptive], out / "runs.csv.gz")
    keep_runs(runs[adaptive], out / "adaptive_runs.csv.gz")
    keep_runs(results["length"].runs, out / "length_runs.csv.gz")

    bootstrap = results["bootstrap"]
    gaps = bootstrap.runs.assign(gap=lambda r: r["train_accuracy"] - r["test_accuracy"])
    cells = gaps.groupby(["dataset", "config", "replacement", "tournament_size"])["gap"].mean()
    parts = deapx.study.bias_variance_table(bootstrap).merge(cells.reset_index())
    parts.drop(columns="config").round(5).to_csv(out / "bias_variance.csv", index=False)

    facts = {}
    for name in design.DATASETS:
        X, y = deapx.load_dataset(name)
        minority = round(100 * y.value_counts(normalize=True).min(), 1)
        facts[name] = {"features": X.shape[1], "rows": len(X), "minority %": minority}
    pd.DataFrame(facts).T.to_csv(out / "datasets.csv", index_label="dataset")


if __name__ == "__main__":
    main(*sys.argv[1:2])
