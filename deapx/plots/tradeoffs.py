"""Figures of what a model's error is made of: size against overfit, and bias against variance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from deapx.checks import check_columns
from deapx.plots.labels import (
    FONT_SIZE,
    add_legend,
    label_rows,
    legend_capacity,
    note_no_data,
    size_with_legend,
    size_with_rows,
    wrap_names,
)
from deapx.plots.style import COLOURS, GREY, Styles, get_axes, styles_for
from deapx.tasks import Metric
from deapx.tasks.classification import ACCURACY


def plot_size_overfit(
    summary: pd.DataFrame,
    *,
    metric: Metric | None = None,
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a point for each configuration at its mean size and its overfit.

    The size axis is logarithmic if the sizes differ more than 30-fold. If the legend cannot hold
    every name, the first rows are named and the rest are grey dots.

    Parameters
    ----------
    summary : DataFrame
        Columns ``size`` and ``overfit``, indexed by label, as from ``summarize``. Rows that lack
        either are left out. Columns ``overfit_low`` and ``overfit_high`` add intervals.
    metric : Metric, optional
        What overfit is measured in. By default what ``summarize`` used, or else accuracy.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    check_columns("summary", summary, ["size", "overfit"])
    columns = ["size", "overfit", "overfit_low", "overfit_high"]
    values = summary.reindex(columns=columns).to_numpy(dtype=float, na_value=np.nan)
    drawn = np.flatnonzero(np.isfinite(values[:, :2]).all(axis=1))
    keys = list(summary.index[drawn])
    ax = get_axes(ax, size_with_legend(keys))
    metric = metric or Metric(*summary.attrs.get("overfit") or ACCURACY)
    gap = " \N{MINUS SIGN} ".join(["training", "test"][:: metric.sign])
    ax.set(xlabel="Mean size", ylabel=f"Overfit\n({gap} {wrap_names([metric.title])[0]})")
    if not keys:
        return note_no_data(ax)

    count = legend_capacity(ax, keys)
    keys, points, styles = keys[:count], [], styles_for(summary.index, styles)
    for number, key, name in zip(drawn[:count], keys, wrap_names(keys), strict=True):
        size, overfit, low, high = values[number]
        style = {**styles[key], "linestyle": ""}
        points += ax.plot(size, overfit, markersize=6, label=name, **style)
        ax.vlines(size, low, high, color=style["color"], linewidth=0.9, alpha=0.6, zorder=1)
    if len(rest := values[drawn[count:], :2]):
        points += ax.plot(*rest.T, ".", color="0.7", markersize=5, zorder=0.5)
        keys.append(f"{len(rest)} more")
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    if 0 < 30 * values[drawn, 0].min() < values[drawn, 0].max():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    add_legend(ax, points, keys)
    return ax


def plot_bias_variance(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each configuration's 0/1 loss, and its parts as bars.

    Bias and the variance that adds errors are stacked to the right of zero. The variance that
    removes errors, on rows where the usual prediction is wrong, runs to the left.

    Parameters
    ----------
    table : DataFrame
        Columns ``loss``, ``bias``, ``unbiased_variance`` and ``biased_variance``, indexed by label.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    columns = ["loss", "bias", "unbiased_variance", "biased_variance"]
    check_columns("table", table, columns)
    loss, bias, unbiased, biased = table[columns].to_numpy(dtype=float, na_value=np.nan).T
    keys = list(table.index)
    width, height = size_with_rows(keys)
    ax = get_axes(ax, (width, height + 0.4))
    ax.set_xlabel("Share of test predictions")
    if np.isnan(loss).all():
        return note_no_data(ax)

    rows = np.arange(len(keys))
    bar: dict[str, Any] = {"height": 0.65, "edgecolor": "white", "linewidth": 0.5}
    ax.barh(rows, bias, color=COLOURS[0], label="bias", **bar)
    ax.barh(rows, unbiased, left=bias, color=COLOURS[4], label="unbiased variance", **bar)
    ax.barh(rows, -biased, color=COLOURS[5], hatch="////", label="biased variance", **bar)
    ax.plot(loss, rows, "D", color="black", mec="white", mew=0.6, markersize=5.5, label="0/1 loss")
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.use_sticky_edges = False
    label_rows(ax, keys)
    ax.spines["left"].set_visible(False)
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=FONT_SIZE
    )
    return ax
