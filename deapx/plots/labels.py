"""Room for users' names, however long or many: wrapping, row labels, legends and figure sizes."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from deapx.checks import suggest
from deapx.plots.style import GREY, literal

#: Of names in rows and legends, in points.
FONT_SIZE = 8.0
_LINE_INCHES = 1.25 * FONT_SIZE / 72
_LETTER_INCHES = 0.56 * FONT_SIZE / 72


def name_of(key: Any) -> str:
    """Return an index entry or a factor's level as text."""
    if isinstance(key, tuple):
        return ", ".join(map(name_of, key))
    if pd.isna(key):
        return "n/a"
    return str(key).removesuffix(".0") if isinstance(key, float) else str(key)


def wrap_names(keys: Iterable[Any], width: int = 44) -> list[str]:
    """Return literal labels, in lines of at most ``width`` letters. Nothing is cut off."""
    return [literal(textwrap.fill(name_of(key), width, break_on_hyphens=False)) for key in keys]


def names_width(names: Sequence[str]) -> float:
    """Estimate the inches that the longest line of these labels takes."""
    lengths = (len(line) for name in names for line in name.split("\n"))
    return _LETTER_INCHES * max(lengths, default=0)


def row_height(names: Sequence[str]) -> float:
    """Estimate the inches that a row needs to hold any of these labels."""
    return 0.08 + _LINE_INCHES * max((name.count("\n") + 1 for name in names), default=1)


def size_with_rows(names: Sequence[str], width: float = 4.2) -> tuple[float, float]:
    """Return the size of a figure with a row for each name, beside axes of this width."""
    return width + names_width(names), max(1.8, 1.0 + len(names) * row_height(names))


def size_with_legend(
    names: Sequence[str], size: tuple[float, float] = (4.8, 3.4)
) -> tuple[float, float]:
    """Return the size of a figure with these names in a legend, beside axes of this size."""
    height = sum(row_height([name]) for name in names) * 0.9 + 0.7
    return size[0] + 0.6 + names_width(names), max(size[1], height)


def label_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name rows 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), names, fontsize=FONT_SIZE)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def legend_beside(ax: Axes, title: str | None = None) -> None:
    """Put the legend to the right of the axes, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="upper left",
            bbox_to_anchor=(1.02, 1),
            borderaxespad=0,
            frameon=False,
            fontsize=FONT_SIZE,
            title=None if title is None else wrap_names([title])[0],
            title_fontsize=FONT_SIZE,
            alignment="left",
        )


def note_no_data(ax: Axes) -> Axes:
    """Say that there is nothing to draw, as happens early in a study."""
    ax.text(0.5, 0.5, "No data", color=GREY, ha="center", va="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax


def require_columns(name: str, table: pd.DataFrame, columns: Iterable[str]) -> None:
    """Refuse a table that lacks one of these columns."""
    for column in columns:
        if column not in table.columns:
            raise ValueError(
                f"{name} needs a column {column!r}, but has {list(table.columns)}."
                f"{suggest(column, table.columns)}"
            )
