"""What the papers' recipes share: keeping runs, paired contrasts, verdicts and writing tables."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from deapx.study import mean_intervals, run_study, to_markdown

FIGURES = Path(__file__).parents[1] / "figures"
VERDICT_RULE = "A claim holds if its interval is above 0, and does not hold if it is below."


def run_whole(study, folder):
    """Run or resume a study, and stop if a fit failed: its gap would bias every mean."""
    results = run_study(study, folder)
    if len(failures := results.failures):
        sys.exit(f"{len(failures)} fits of {study.title!r} failed: {failures['error'][0]}")
    return results


def keep_runs(runs, path):
    """Write runs without their formulas. The same runs give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    table = runs.drop(columns=["formula", "warning"], errors="ignore").round({"fit_seconds": 2})
    table.to_csv(path, index=False, float_format="%.6g", compression={"method": "gzip", "mtime": 0})


def read_runs(path, **options):
    """Read what `keep_runs` wrote, with accuracy and overfit in points."""
    runs = pd.read_csv(path, **options)
    runs[["train_accuracy", "test_accuracy"]] *= 100
    return runs.assign(gap=runs["train_accuracy"] - runs["test_accuracy"])


def contrast(first, second, metric, independent=False):
    """Return the paired effect of ``first`` over ``second``, two selections of runs.

    Each is averaged within a data set and run. The interval is corrected for shared rows, unless
    a data set is ``independent``, as for `mean_intervals`. A12 is the chance that a fit of the
    first beats one of the second, on the same data set.
    """
    means = [
        each.groupby(["dataset", "run"])[[metric, "n_train", "n_test"]].mean()
        for each in (first, second)
    ]
    paired = means[0].assign(change=means[0][metric] - means[1][metric]).dropna().reset_index()
    pooled = mean_intervals(paired.assign(all=0), "all", "change", independent=independent)
    interval = pooled.iloc[0]
    higher = paired.groupby("dataset")["change"].mean() > 0
    chances = []
    for name in higher.index:
        ours, theirs = (each.loc[each["dataset"] == name, metric] for each in (first, second))
        ranks = pd.concat([ours, theirs]).rank().to_numpy()[: len(ours)]
        chances.append((ranks.mean() - (len(ours) + 1) / 2) / len(theirs))
    return {
        "effect": interval["mean"],
        "low": interval["low"],
        "high": interval["high"],
        "A12": np.mean(chances),
        "sets": f"{higher.sum()} of {len(higher)}",
    }


def interval_text(mean, low, high, spec="+.2f"):
    return f"{mean:{spec}} ({low:{spec}} to {high:{spec}})"


def judge(claim, measure, effect):
    """Return a row of the verdicts, for a claim that says that ``effect`` is above 0."""
    verdict = (
        "holds" if effect["low"] > 0 else "does not hold" if effect["high"] < 0 else "can't tell"
    )
    digits = 4 if "AUC" in measure else 0 if measure == "nodes" else 2
    text = interval_text(effect["effect"], effect["low"], effect["high"], f"+.{digits}f")
    return {
        "claim": claim,
        "verdict": verdict,
        "effect (95% interval)": f"{text} {measure}",
        "A12": f"{effect['A12']:.2f}",
        "sets in favour": effect["sets"],
    }


def beside(ours, published, digits):
    """Return cells that read "ours (the paper's)". ``digits`` gives each column's decimals."""
    cells = {}
    for column, values in ours.items():
        theirs = published.reindex(index=ours.index, columns=[column])[column]
        cells[column] = [
            f"{mine:z.{digits(column)}f}" + ("" if pd.isna(other) else f" ({other:g})")
            for mine, other in zip(values, theirs, strict=True)
        ]
    return pd.DataFrame(cells, index=ours.index)


def write_page(path, title, preface, tables):
    """Write a Markdown page of titled tables."""
    sections = [
        f"## {heading}\n\n{to_markdown(table).strip()}" for heading, table in tables.items()
    ]
    path.write_text("\n\n".join([f"# {title}", preface, *sections]) + "\n", encoding="utf-8")
