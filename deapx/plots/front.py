"""Trade-offs: a score against formula size, and the fronts of several methods."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from deapx.checks import check_columns
from deapx.plots.labels import add_legend, note_no_data, size_with_legend, wrap_names
from deapx.plots.style import COLOURS, Styles, get_axes, series_style, styles_for

_STEPS: dict[str, Any] = {"drawstyle": "steps-post", "linewidth": 1.2, "markersize": 4.5}


def plot_front(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the best training score within each size.

    A classifier's score is AUC, with any validation AUC of the same formulas. A regressor's is
    RMSE, and its chosen formula is ringed.

    Parameters
    ----------
    model : GPClassifier, GPRegressor or DataFrame
        A fitted model, or its ``front_``.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    front = model if isinstance(model, pd.DataFrame) else getattr(model, "front_", None)
    if front is None:
        raise ValueError("model has no front_. Pass a fitted GPClassifier or GPRegressor.")
    if "rmse" in front:
        return _draw_errors(front, getattr(model, "formula_", None), ax)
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
    return _draw(series, "AUC", ax)


def plot_fronts(
    fronts: Mapping[Any, pd.DataFrame],
    x: str,
    y: str,
    *,
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the points of each method's front, in two of its objectives.

    Parameters
    ----------
    fronts : mapping
        From a label to ``Results.fronts(dataset, config)``, or to one run's rows of it. Empty
        tables are left out.
    x, y : str
        The objectives.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    styles = styles_for(fronts, styles)
    drawn = {label: front for label, front in fronts.items() if len(front)}
    ax = get_axes(ax, size_with_legend(list(drawn)))
    ax.set(xlabel=wrap_names([x])[0], ylabel=wrap_names([y])[0])
    if not drawn:
        return note_no_data(ax)
    points = []
    for (label, front), name in zip(drawn.items(), wrap_names(drawn), strict=True):
        check_columns(f"fronts[{label!r}]", front, [x, y])
        # Hollow markers leave in view the fronts that lie under them.
        styles[label].update(linestyle="", fillstyle="none", markeredgewidth=0.7)
        points += ax.plot(front[x], front[y], label=name, markersize=3.5, **styles[label])
    add_legend(ax, points, list(drawn))
    return ax


def _draw_errors(front: pd.DataFrame, chosen: str | None, ax: Axes | None) -> Axes:
    check_columns("front", front, ["size", "rmse", "formula"])
    nodes, errors, is_chosen = front["size"], front["rmse"], front["formula"] == chosen
    series = {"training": (nodes, errors, series_style(0))} if len(front) else {}
    if is_chosen.any():
        ring = {"color": COLOURS[1], "marker": "o", "markersize": 11, "fillstyle": "none"}
        series["chosen"] = nodes[is_chosen], errors[is_chosen], ring | {"linestyle": ""}
    return _draw(series, "RMSE", ax)


def _draw(series: dict[str, Any], score: str, ax: Axes | None) -> Axes:
    ax = get_axes(ax, size_with_legend(list(series)))
    ax.set(xlabel="Size (nodes)", ylabel=score)
    if not series:
        return note_no_data(ax)
    lines = [
        ax.plot(sizes, scores, **(_STEPS | style))[0] for sizes, scores, style in series.values()
    ]
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    add_legend(ax, lines, list(series))
    return ax
