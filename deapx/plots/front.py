"""The figure of AUC against formula size."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from deapx.checks import check_columns
from deapx.plots.labels import add_legend, note_no_data, size_with_legend
from deapx.plots.style import get_axes, series_style


def plot_front(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the best training AUC within each size, and any validation AUC of the same formulas.

    Parameters
    ----------
    model : GPClassifier or DataFrame
        A fitted model, or its ``front_``.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    front = model if isinstance(model, pd.DataFrame) else getattr(model, "front_", None)
    if front is None:
        raise ValueError("model has no front_. Pass a fitted GPClassifier, or its front_.")
    check_columns("front", front, ["label", "size", "auc"])
    runs = list(front.groupby("label", sort=False))
    kinds = {"auc": ("training", "-", None), "validation_auc": ("validation", "--", "white")}
    series = {
        (f"{label}, {name}" if len(runs) > 1 else name): (
            rows["size"],
            rows[column],
            {"linestyle": line, "markerfacecolor": face, **series_style(number)},
        )
        for number, (label, rows) in enumerate(runs)
        for column, (name, line, face) in kinds.items()
        if column in front
    }
    ax = get_axes(ax, size_with_legend(list(series)))
    ax.set(xlabel="Size (nodes)", ylabel="AUC")
    if not series:
        return note_no_data(ax)
    lines = [
        ax.plot(sizes, aucs, drawstyle="steps-post", linewidth=1.2, markersize=4.5, **style)[0]
        for sizes, aucs, style in series.values()
    ]
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    add_legend(ax, lines, list(series))
    return ax
