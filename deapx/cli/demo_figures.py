"""The two figures of ``deapx demo``."""

import pandas as pd
from matplotlib.figure import Figure

import deapx
from deapx import plots
from deapx.study.analysis.summary import mean_intervals, with_overfit_points

_MEASURES = {
    "test_accuracy": "Test accuracy",
    "overfit": "Overfit (accuracy points)",
    "size": "Nodes in the best formula",
}


def draw_gp(runs: pd.DataFrame) -> Figure:
    """Plot each measure against tournament size, with a row of panels for each elitism rate."""
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    runs = with_overfit_points(runs)
    rates = runs["elitism"].dropna().unique()
    panels = figure.subplots(len(rates), len(_MEASURES), sharey="col")
    for row, elitism in zip(panels, rates, strict=True):
        chosen = runs[runs["elitism"] == elitism]
        for ax, (measure, label) in zip(row, _MEASURES.items(), strict=True):
            means = mean_intervals(chosen, ["replacement", "tournament_size"], measure)
            plots.plot_effects(means, "tournament_size", hue="replacement", ylabel=label, ax=ax)
            ax.set(title=f"Elitism {elitism:.0%}", xlabel="Tournament size")
            ax.get_legend().remove()
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, title="Replacement", loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"GP on two moons: means and 95% intervals over {runs['run'].nunique()} runs")
    return figure


def draw_pdi(runs: pd.DataFrame) -> Figure:
    """Plot the methods beside their controls, and show on the 2-D problem what the method does."""
    figure = Figure(figsize=(15, 5.4), layout="constrained")
    comparison, virtual, decisions = figure.subplots(1, 3)
    rivals = runs[runs["replacement"].isna()]
    means = mean_intervals(rivals, "config").set_index("config").loc[rivals["config"].unique()]
    means = means.rename_axis("Model").reset_index()
    plots.plot_effects(means, "Model", ylabel="Test accuracy", ax=comparison)

    X, y = (part[:200] for part in deapx.make_2d_problem(0))
    model = deapx.PDIBaggingClassifier(random_state=0).fit(X, y)
    plots.plot_virtual_points(model, X, y, ax=virtual)
    plots.plot_decision_map(model, X, y, ax=decisions)
    titles = {
        comparison: f"Two moons: 95% intervals, {runs['run'].nunique()} runs",
        virtual: f"2-D problem: the first virtual points of {model.method}",
        decisions: "2-D problem: the ensemble's decisions",
    }
    for ax, title in titles.items():
        ax.set_title(title, pad=28)
    return figure
