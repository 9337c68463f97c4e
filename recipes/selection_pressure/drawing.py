"""The tables and the figure of the study of selection pressure, from its committed runs."""

import pandas as pd
from matplotlib.figure import Figure

from deapx import plots
from recipes.reproduction import VERDICT_RULE, contrast, write_page
from recipes.selection_pressure.design import BASELINE, GENERATED
from recipes.selection_pressure.verdicts import read_groups, verdicts, verdicts_by_run

PANELS = {
    "fits the training rows better": "Training",
    "overfits more": "Overfit",
    "tests worse": "Test",
}


def means_table(runs, claims):
    columns = {
        f"{title} ({claims[claim][1]})": claims[claim][0] for claim, title in PANELS.items()
    } | {"Nodes": "size"}
    selectors = runs.groupby(runs["model"].rename("selector"), sort=False)
    table = pd.DataFrame({heading: selectors[name].mean() for heading, name in columns.items()})
    table = table.apply(
        lambda column: column.map(("{:.3f}" if "AUC" in column.name else "{:.1f}").format)
    )
    if "test_r2" in runs:
        table["Fits with test R² below 0"] = selectors["test_r2"].agg(
            lambda r2: f"{(~(r2 >= 0)).sum()} of {len(r2)}"
        )
    return table


def changes_figure(groups):
    figure = Figure(figsize=(9, 6), layout="constrained")
    for row, (group, (runs, claims)) in zip(figure.subfigures(3), groups.items(), strict=True):
        row.suptitle(f"{group}: change from {BASELINE}", fontsize="medium", weight="bold")
        selectors = dict(list(runs.groupby("model", sort=False)))
        baseline = selectors.pop(BASELINE)
        for ax, (claim, title) in zip(row.subplots(1, 3, sharey=True), PANELS.items(), strict=True):
            metric, unit, _ = claims[claim]
            effects = pd.DataFrame(
                contrast(own, baseline, metric, list(GENERATED)) for own in selectors.values()
            )
            margins = effects["high"] - effects["effect"]
            ax.errorbar(effects["effect"], list(selectors), xerr=margins, fmt="o", color="#0072B2")
            ax.axvline(0, color="grey", linewidth=0.8)
            ax.set(xlabel=f"{title} ({unit})", ylim=(len(selectors) - 0.5, -0.5))
            ax.locator_params("x", nbins=5)
            ax.spines[["top", "right"]].set_visible(False)
    return figure


def draw_all(folder):
    groups, tables = read_groups(folder), {}
    for group, (runs, claims) in groups.items():
        tables[group] = verdicts(runs, claims)
        tables[f"{group}: means"] = means_table(runs, claims)
        if runs["dataset"].isin(GENERATED).all():
            tables[f"{group}: a later check, by run"] = verdicts_by_run(runs, claims)
    preface = f"Each selector is set against {BASELINE}. {VERDICT_RULE}"
    write_page(folder / "verdicts.md", "Verdicts", preface, tables)
    plots.save_figure(changes_figure(groups), folder / "changes.png")
