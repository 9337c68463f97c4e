"""Every table and figure of the study of selection bias, from its committed runs."""

import pandas as pd
from matplotlib.figure import Figure

from deapx import plots
from deapx.study import mean_intervals
from recipes.reproduction import VERDICT_RULE, read_runs, write_page
from recipes.selection_bias import decomposition
from recipes.selection_bias.design import SCHEMES
from recipes.selection_bias.tables import paper_tables
from recipes.selection_bias.verdicts import adaptive_verdicts, verdicts

MEASURES = {
    "test_auc": "Test AUC",
    "gap": "Overfit (accuracy points)",
    "size": "Nodes in the best tree",
}


def effects_figure(panels, x, xlabel, hue="replacement"):
    """A row of panels for each selection of runs, and a column for each measure."""
    figure = Figure(figsize=(9, 0.4 + 2.6 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), len(MEASURES), sharey="col", squeeze=False)
    for row, (title, runs) in zip(grid, panels.items(), strict=True):
        for ax, (metric, label) in zip(row, MEASURES.items(), strict=True):
            intervals = mean_intervals(runs, [hue, x], metric)
            intervals = intervals.sort_values(hue, key=lambda names: names.map(SCHEMES.index))
            plots.plot_effects(intervals, x, hue=hue, ylabel=label, ax=ax)
            ax.get_legend().remove()
            ax.set_xlabel(xlabel)
            ax.set_title(title, fontsize="medium")
    legend = {"loc": "outside lower center", "ncols": 4, "frameon": False}
    figure.legend(*grid[0, 0].get_legend_handles_labels(), **legend)
    return figure


def draw_all(folder):
    runs = read_runs(folder / "runs.csv.gz")
    lengths = read_runs(
        folder / "length_runs.csv.gz", dtype={"max_size": str}, keep_default_na=False
    )
    adaptive = read_runs(folder / "adaptive_runs.csv.gz")
    facts = pd.read_csv(folder / "datasets.csv", index_col="dataset")
    parts = pd.read_csv(folder / "bias_variance.csv")

    preface = (
        "Each cell is ours, with the paper's in brackets. AUC is on test rows; train, test and "
        "overfit are accuracy points. G is generational, S steady state, and E 10% elitism."
    )
    for steady in ("sweep", "parents"):
        tables = paper_tables(runs, facts, steady)
        write_page(folder / f"tables_{steady}.md", f"Tables, with S as {steady}", preface, tables)
    write_page(
        folder / "verdicts.md",
        "Verdicts",
        VERDICT_RULE,
        {
            "Steady state as sweep": verdicts(runs, lengths, "sweep"),
            "Steady state as parents": verdicts(runs, lengths, "parents"),
            "The self-adaptive tournament": adaptive_verdicts(runs, adaptive),
            "Bias, variance and the gap, in points": decomposition.table(
                decomposition.levels(parts), ".1f"
            ),
            "Their change from tournament 2, in points": decomposition.table(
                decomposition.changes(parts), "+.2f"
            ),
        },
    )

    def by_elitism(chosen):
        return {
            "No elites": chosen.query("elitism == 0"),
            "10% elites": chosen.query("elitism == 0.1"),
        }

    papers = runs[runs["replacement"].isin(SCHEMES[:2])]
    pairs = runs.query("tournament_size == 2")
    pairs = pairs.assign(percent=(100 * pairs["elitism"]).round().astype(int))
    by_limit = {
        "At most 31 nodes": lengths[lengths["max_size"] == "31"],
        "No size limit": lengths[lengths["max_size"] != "31"],
    }
    figures = {
        "tournament": effects_figure(by_elitism(papers), "tournament_size", "Tournament size"),
        "readings": effects_figure(by_elitism(runs), "tournament_size", "Tournament size"),
        "elitism": effects_figure({"Tournament 2": pairs}, "percent", "Elites (%)"),
        "length": effects_figure(by_limit, "generations", "Generations"),
        "bias_variance": decomposition.figure(parts),
    }
    for name, figure in figures.items():
        plots.save_figure(figure, folder / f"{name}.png")
