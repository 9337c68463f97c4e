"""The critical-difference diagram."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from deapx.arrays import Floats
from deapx.checks import check_positive
from deapx.plots.labels import (
    FONT_SIZE,
    label_rows,
    note_no_data,
    size_with_rows,
)
from deapx.plots.style import COLOURS, Styles, get_axes, styles_for


def plot_critical_difference(
    mean_ranks: pd.Series | Mapping[Any, float],
    critical_difference: float,
    *,
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw mean ranks, best first, with bars that join those which cannot be told apart.

    This is the diagram of Demšar (2006), with a row for each name so that long names fit.

    Parameters
    ----------
    mean_ranks : Series or mapping
        Each label's mean rank over data sets, where 1 is best. Missing ranks are left out.
    critical_difference : float
        The least gap in mean rank that is significant, as from ``rank_across_datasets``.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    ranked = pd.Series(mean_ranks, dtype=float).dropna().sort_values(kind="stable")
    keys, ranks = list(ranked.index), ranked.to_numpy()
    if not keys:
        return note_no_data(get_axes(ax))
    gap = check_positive("critical_difference", critical_difference)
    groups = _groups(ranks, gap)
    width, height = size_with_rows(keys, 4.4)
    ax = get_axes(ax, (width, height + 0.2 + 0.1 * len(groups)))

    # Above row 0, in rows: the bars, then the ruler of the critical difference, under the axis.
    spacing = 0.4
    ruler = -spacing * len(groups) - 1.0
    worst = max(len(ranks), math.ceil(ranks[-1]))
    span = max(worst - 1, gap)
    left, rows = 1 - 0.03 * span, np.arange(len(ranks))
    ax.hlines(rows, left, ranks, color="0.8", linewidth=0.6, zorder=1)
    ax.vlines(ranks, ruler + 0.4, rows, color="0.6", linewidth=0.6, zorder=1)
    ax.plot(ranks, rows, marker="" if styles else "o", linestyle="", color=COLOURS[0], markersize=5)
    for row, style in enumerate(styles_for(keys, styles).values() if styles else ()):
        ax.scatter(ranks[row], row, 25, color=style["color"], marker=style["marker"], zorder=2)
    for number, (first, last) in enumerate(groups):
        level = ruler + 0.8 + spacing * number
        ax.plot(ranks[[first, last]], [level] * 2, "k", linewidth=2.5, solid_capstyle="round")
    ax.plot([1, 1 + gap], [ruler] * 2, "|-", color=COLOURS[1], linewidth=1.2)
    text: dict[str, Any] = {"textcoords": "offset points", "fontsize": FONT_SIZE}
    ax.annotate(f"critical difference {gap:.2f}", (1, ruler), (3, 4), va="bottom", **text)

    text["fontsize"] = label_rows(ax, keys, spare_rows=0.6 - ruler + len(keys) / 40)
    ax.set_xlim(left, 1 + 1.03 * span)
    # The ranks stand in a column at the right, where no line crosses them.
    for row, rank in enumerate(ranks):
        at = ax.get_yaxis_transform()
        ax.annotate(f"{rank:.2f}", (1, row), (26, 0), xycoords=at, ha="right", va="center", **text)
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(worst, 2))
    ax.set_xticks(sorted({1, *(tick for tick in ticks if 1 < tick <= worst)}))
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.set_xlabel("Mean rank (1 is best)")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, worst))
    return ax


def _groups(ranks: Floats, gap: float) -> list[tuple[int, int]]:
    """Return the first and last position of each longest run of sorted ranks within ``gap``."""
    lasts = np.searchsorted(ranks, ranks + gap) - 1
    return [
        (first, int(last))
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]
