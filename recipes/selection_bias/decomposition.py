"""Bias and variance, with intervals over the nine data sets.

A decomposition uses all 50 runs of a configuration at once. So the data set is the unit here,
and an interval holds the spread between sets as well as the luck of the runs.
"""

import pandas as pd
from matplotlib.figure import Figure

from deapx import plots
from deapx.study import mean_intervals
from recipes.reproduction import interval_text
from recipes.selection_bias.design import SCHEMES

CELL = ["replacement", "tournament_size"]
PARTS = {
    "loss": "Test error",
    "bias": "Bias",
    "variance": "Variance",
    "gap": "Overfit",
    "excess": "Overfit less variance",
}


def in_points(parts):
    points = 100 * parts.set_index(["dataset", *CELL])
    return points.assign(excess=points["gap"] - points["variance"])


def over_sets(points):
    """Return each part's mean over the data sets, with a 95% t interval."""
    sets = points.reset_index().rename(columns={"dataset": "run"}).assign(dataset="all")
    means = {part: mean_intervals(sets, CELL, part, independent=True) for part in PARTS}
    return {
        part: table.sort_values(
            "replacement", key=lambda names: names.map(SCHEMES.index), kind="stable"
        )
        for part, table in means.items()
    }


def levels(parts):
    return over_sets(in_points(parts))


def changes(parts):
    """Return `over_sets` for the change from tournament 2, on the same set and scheme."""
    points = in_points(parts)
    change = points - points.xs(2, level="tournament_size")
    return over_sets(change.query("tournament_size > 2"))


def table(intervals, spec):
    return pd.DataFrame(
        {
            PARTS[part]: means.set_index(CELL).apply(
                lambda row: interval_text(row["mean"], row["low"], row["high"], spec), axis=1
            )
            for part, means in intervals.items()
        }
    )


def figure(parts):
    whole, intervals = Figure(figsize=(9, 3.2), layout="constrained"), changes(parts)
    axes = whole.subplots(1, 4, sharey=True)
    for ax, part in zip(axes, ("loss", "bias", "variance", "gap"), strict=True):
        plots.plot_effects(intervals[part], "tournament_size", hue="replacement", ax=ax)
        ax.get_legend().remove()
        ax.axhline(0, color="grey", linewidth=0.8)
        ax.set(xlabel="Tournament size", ylabel="")
        ax.set_title(PARTS[part], fontsize="medium")
    axes[0].set_ylabel("Change from tournament 2 (points)")
    whole.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return whole
