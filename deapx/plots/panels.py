"""Figures of a paper's width, with a panel for each problem and one legend for them all."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from deapx.plots.labels import FONT_SIZE, names_width, wrap_names
from deapx.plots.style import Styles

#: Inches, by the number of columns that a figure spans. They fit ACM's and IEEE's pages.
WIDTHS = {1: 3.3, 2: 6.9}
TALLEST = 8.2  # leaves room for a caption
_LONGEST_ROW_NAME = 22


def draw_panels(
    problems: Sequence[str],
    draw: Callable[[str, Axes], Any],
    styles: Styles,
    columns: int,
    *,
    has_titles: bool = True,
    has_rows: bool = False,
) -> Iterator[Figure]:
    """Yield as many figures as the problems need, each no larger than a page.

    ``draw(problem, ax)`` fills a panel. If it ``has_rows``, one for each method, short names stand
    beside those in place of a legend.
    """
    width = WIDTHS[columns]
    across = 1 if columns == 1 else 2 if len(problems) == 4 else min(len(problems), 3)
    names = wrap_names(styles, int(13 * width))
    names_rows = has_rows and max(map(len, names)) <= _LONGEST_ROW_NAME
    legend_columns = max(min(int(width / (names_width(names) + 0.5)), len(names)), 1)
    legend_lines = math.ceil(len(names) / legend_columns) * _lines(names)
    titles = dict(zip(problems, wrap_names(problems, int(11 * width / across)), strict=True))
    height = 0.6 + 0.15 * len(names) if has_rows else min(0.8 + 0.4 * width / across, 2.6)
    height = max(height, 1.2) + 0.14 * _lines(list(titles.values()))
    extra = 0.1 + (0 if names_rows else 0.16 * legend_lines)
    per_figure = across * max(int((TALLEST - extra) / height), 1)
    for start in range(0, len(problems), per_figure):
        shown = problems[start : start + per_figure]
        down = math.ceil(len(shown) / across)
        figure = Figure(figsize=(width, down * height + extra), layout="constrained")
        drawn: dict[str, Line2D] = {}
        for place, problem in enumerate(shown):
            ax = figure.add_subplot(down, across, place + 1)
            draw(problem, ax)
            drawn |= {str(line.get_label()): line for line in ax.lines}
            set_type(ax)
            if has_titles:
                ax.set_title(titles[problem], fontsize=FONT_SIZE)
            if place % across:
                ax.set_ylabel("")
            if place + across < len(shown):
                ax.set_xlabel("")
            if has_rows:
                ax.set_ylim(len(names) - 0.5, -0.5)
                is_named = names_rows and not place % across
                ax.set_yticks(range(len(names) * is_named), names * is_named, fontsize=FONT_SIZE)
                ax.tick_params(axis="y", length=0)
        # A line's label is wrapped for a legend of its own.
        labels = zip(names, wrap_names(styles), strict=True)
        entries = {name: drawn[label] for name, label in labels if label in drawn}
        if entries and not names_rows:
            figure.legend(
                entries.values(),
                entries,
                loc="outside lower center",
                ncols=math.ceil(len(entries) / math.ceil(len(entries) / legend_columns)),
                frameon=False,
                fontsize=FONT_SIZE,
                columnspacing=1.2,
                labelspacing=0.2,
                handlelength=2.4,
            )
        yield figure


def set_type(ax: Axes) -> None:
    """Give a panel a paper's sizes of type, ticks that do not collide, and no legend of its own."""
    if legend := ax.get_legend():
        legend.remove()
    ax.tick_params(which="both", labelsize=FONT_SIZE - 1, pad=2)
    for axis in ax.xaxis, ax.yaxis:
        axis.label.set_fontsize(FONT_SIZE)
        axis.get_offset_text().set_fontsize(FONT_SIZE - 1)
        if isinstance(ticks := axis.get_major_locator(), MaxNLocator):
            ticks.set_params(nbins=5 if axis is ax.xaxis else 6)


def _lines(names: list[str]) -> int:
    return max(name.count("\n") + 1 for name in names)
