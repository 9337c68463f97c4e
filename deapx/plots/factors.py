"""Figures of a score by factor, and by configuration and data set."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from deapx.checks import check_columns
from deapx.plots.labels import (
    FONT_SIZE,
    add_legend,
    label_columns,
    label_rows,
    name_of,
    names_width,
    note_no_data,
    panel_size,
    size_with_legend,
    size_with_rows,
    wrap_names,
)
from deapx.plots.style import GREY, get_axes, series_style

_MOST_WRITTEN_CELLS = 600


def plot_effects(
    intervals: pd.DataFrame,
    x: str,
    *,
    hue: str | None = None,
    ylabel: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean and its interval at each level of a factor.

    Numeric levels are sorted, evenly spaced and joined by lines. Levels whose names would not fit
    side by side become rows, and the score then runs across.

    Parameters
    ----------
    intervals : DataFrame
        Columns ``mean``, ``low``, ``high`` and the factors, as from ``mean_intervals``.
    x : str
        The factor's column.
    hue : str, optional
        A second factor's column, with a series for each level.
    ylabel : str, optional
        The name of the score. By default the one that ``mean_intervals`` gave, or "Test AUC".
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    factors = [x] if hue is None else [x, hue]
    check_columns("intervals", intervals, [*factors, "mean", "low", "high"])
    if intervals.duplicated(factors).any():
        raise ValueError(
            f"intervals has several rows for one level of {factors}. "
            "Group by these alone, or name the other factor as hue."
        )
    places, levels = _levels(intervals[x])
    series, hues = _levels(pd.Series(0, intervals.index) if hue is None else intervals[hue])
    names, hue_names = wrap_names(levels), wrap_names(hues)
    across = 4.8 if ax is None else panel_size(ax)[0] - (0 if hue is None else 1.2)
    as_rows = len(names) * (1.2 * names_width(names) + 0.08) > across - 0.7
    # A short scale of numbers reads across, however narrow the panel.
    as_rows &= not (len(levels) <= 12 and all(_is_number(v) and len(str(v)) <= 3 for v in levels))
    size = (4.8, 3.4)
    if as_rows:
        width, height = size_with_rows(levels)
        size = (width, max(height, 1 + 0.07 * min(len(hues), 6) * len(levels)))
    ax = get_axes(ax, size if hue is None else size_with_legend(hues, size))
    ylabel = intervals.attrs.get("heading", "Test AUC") if ylabel is None else ylabel
    score, factor = wrap_names([ylabel, x])
    ax.set(xlabel=score if as_rows else factor, ylabel=factor if as_rows else score)
    if intervals["mean"].isna().all():
        return note_no_data(ax)

    values = intervals[["mean", "low", "high"]].to_numpy(dtype=float)
    numeric = np.array([_is_number(level) for level in levels])
    step = min(0.12, 0.7 / len(hues))
    points = []
    for number, name in enumerate(hue_names):
        own = np.flatnonzero(series == number)
        own = own[np.argsort(places[own])]
        at = places[own] + step * (number - (len(hues) - 1) / 2)
        mean, low, high = values[own].T
        style = series_style(number)
        joined = numeric[places[own]]
        order = -1 if as_rows else 1
        label = None if hue is None else name
        points += ax.plot(*(at, mean)[::order], linestyle="", markersize=5, label=label, **style)
        ax.plot(*(at[joined], mean[joined])[::order], color=style["color"], lw=0.8, alpha=0.6)
        (ax.hlines if as_rows else ax.vlines)(at, low, high, color=style["color"], linewidth=1.2)
    if as_rows:
        label_rows(ax, levels)
        ax.locator_params("x", nbins=4)  # more would collide when they have many decimals
    else:
        ax.set_xticks(range(len(names)), names)
        ax.set_xlim(-0.5, len(names) - 0.5)
    ax.grid(axis="x" if as_rows else "y", color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    if hue is not None:
        add_legend(ax, points, hues, hue)
    return ax


def plot_heatmap(table: pd.DataFrame, *, label: str = "Test AUC", ax: Axes | None = None) -> Axes:
    """Draw a table of scores as coloured cells, with the numbers written in if they fit.

    Parameters
    ----------
    table : DataFrame
        A row for each configuration and a column for each data set. Missing cells get a dash.
    label : str
        The name of the score, shown on the colour bar.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    values = np.ma.masked_invalid(table.to_numpy(dtype=float, na_value=np.nan))
    rows, columns = list(table.index), list(table.columns)
    longest = names_width(wrap_names(columns, 44))
    cell = max(0.55, min(longest + 0.1, 4 / max(len(columns), 1)))
    width, height = size_with_rows(rows, 1.2 + cell * len(columns))
    ax = get_axes(ax, (width, height - 0.2 + (0.7 * longest if longest > cell else 0)))
    if not values.count():
        return note_no_data(ax)

    font_size = label_rows(ax, rows)
    taken = names_width([tick.get_text() for tick in ax.get_yticklabels()]) * font_size / FONT_SIZE
    cell = (panel_size(ax)[0] - taken - 1.0) / len(columns)
    font_size = min(font_size, 72 * cell / 3.3)  # a number is about three ems wide
    edges = [np.arange(count + 1) - 0.5 for count in values.shape[::-1]]
    mesh = ax.pcolormesh(*edges, values, cmap="viridis", edgecolors="white", linewidth=0.5)
    bar = ax.figure.colorbar(mesh, ax=ax, aspect=float(np.clip(1.5 * len(rows), 10, 40)), pad=0.02)
    bar.set_label(wrap_names([label], max(20, 3 * len(rows)))[0], fontsize=FONT_SIZE)
    bar.ax.tick_params(labelsize=FONT_SIZE)
    if values.size <= _MOST_WRITTEN_CELLS and font_size >= 4:
        decimals = 3 - int(np.searchsorted([10, 100, 1000], np.abs(values).max(), "right"))
        dark_below = np.interp(0.45, [0, 1], mesh.get_clim())
        centred: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": font_size}
        for (row, column), value in np.ndenumerate(values.filled(np.nan)):
            if np.isnan(value):
                ax.text(column, row, "\N{EN DASH}", color=GREY, **centred)
            else:
                ink = "white" if value < dark_below else "black"
                ax.text(column, row, f"{value:.{decimals}f}", color=ink, **centred)
    label_columns(ax, columns, cell)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def _is_number(level: Any) -> bool:
    return isinstance(level, Real) and not isinstance(level, bool) and not pd.isna(level)


def _levels(factor: pd.Series) -> tuple[Any, list[Any]]:
    """Return each row's level number, and the levels: numbers ascending, the rest, then n/a."""
    firsts = {name_of(level): level for level in factor}
    names = sorted(
        firsts,
        key=lambda name: (0, firsts[name]) if _is_number(firsts[name]) else (1, name == "n/a"),
    )
    places = {name: place for place, name in enumerate(names)}
    return np.array([places[name_of(level)] for level in factor]), [firsts[name] for name in names]
