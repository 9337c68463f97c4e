"""Room for users' names, however long or many: wrapping, row labels, legends and figure sizes."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from deapx.plots.style import GREY, literal

#: Of names in rows and legends, in points.
FONT_SIZE = 8.0
_LINE_INCHES = 1.2 * FONT_SIZE / 72
_LETTER_INCHES = 0.56 * FONT_SIZE / 72
_LONGEST_LINE = 72
_WIDEST_BESIDE = 1.3  # inches; a legend with longer names goes under the axes
_MOST_ENTRIES = 40  # lines have no more distinct styles


def name_of(key: Any) -> str:
    """Return an index entry or a factor's level as text."""
    if isinstance(key, tuple):
        return ", ".join(map(name_of, key))
    if pd.isna(key):
        return "n/a"
    return str(key).removesuffix(".0") if isinstance(key, float) else str(key)


def wrap_names(keys: Iterable[Any], width: int = _LONGEST_LINE) -> list[str]:
    """Return literal labels, in lines of at most ``width`` letters. Nothing is cut off."""
    return [literal(textwrap.fill(name_of(key), width, break_on_hyphens=False)) for key in keys]


def names_width(names: Sequence[str]) -> float:
    """Estimate the inches that the longest line of these labels takes."""
    lengths = (len(line) for name in names for line in name.split("\n"))
    return _LETTER_INCHES * max(lengths, default=0)


def size_with_rows(keys: Iterable[Any], width: float = 3.8) -> tuple[float, float]:
    """Return the size of a figure with a row for each key, beside axes of this width."""
    names = wrap_names(keys)
    height = 1.0 + len(names) * (_height(names) + 0.08)
    return max(width + names_width(names), 2 * names_width(names)), max(1.8, height)


def size_with_legend(
    keys: Sequence[Any], size: tuple[float, float] = (4.8, 3.4)
) -> tuple[float, float]:
    """Return the size of a figure with axes of this size and a legend of these keys."""
    names = wrap_names(keys[:_MOST_ENTRIES])
    width, height = names_width(names) + 0.6, len(names) * (_height(names) + 0.05)
    if names_width(names) <= _WIDEST_BESIDE:
        return size[0] + width, max(size[1], height + 0.8)
    return max(size[0], width + 0.6), size[1] + height


def panel_size(ax: Axes) -> tuple[float, float]:
    """Estimate the inches that the axes and their labels share, from matplotlib's margins."""
    pixels = 0.77 * ax.figure.dpi
    return ax.bbox.width / pixels, ax.bbox.height / pixels


def label_rows(ax: Axes, keys: Sequence[Any], *, spare_rows: float = 0) -> float:
    """Name rows 0, 1, ... from the top down, in the largest type that fits, and return its size."""
    width, height = panel_size(ax)
    pitch = (height - 0.7) / (len(keys) + spare_rows)
    for size in (FONT_SIZE, 7.0, 6.0, 5.0, 4.0):
        scale = size / FONT_SIZE
        letters = int(0.5 * width / (_LETTER_INCHES * scale))
        names = wrap_names(keys, min(max(letters, 12), _LONGEST_LINE))
        if _height(names) * scale <= pitch:
            break
    ax.set_yticks(range(len(names)), names, fontsize=size)
    ax.set_ylim(len(names) - 0.5, -0.5 - spare_rows)
    ax.tick_params(axis="y", length=0)
    return size


def label_columns(ax: Axes, keys: Sequence[Any], pitch: float) -> None:
    """Name columns 0, 1, ..., which are ``pitch`` inches apart: level if they fit, else slanted."""
    letters = max(int(pitch / _LETTER_INCHES) - 1, 1)
    words = [word for key in keys for word in name_of(key).split()]
    names, style = wrap_names(keys, letters), {}
    if min(max(map(len, words), default=0), 13) > letters or _height(names) > 4.5 * _LINE_INCHES:
        # Slanted names may take half of the panel's height.
        names = wrap_names(keys, max(int(0.7 * panel_size(ax)[1] / _LETTER_INCHES), 13))
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, minor=False, fontsize=FONT_SIZE, **style)


def legend_capacity(ax: Axes, keys: Sequence[Any]) -> int:
    """Return how many of these keys a legend can name and still leave room for the axes."""
    names, beside = _legend_names(ax, keys)
    room = panel_size(ax)[1] - (0.7 if beside else 2.4)
    return min(max(int(room / (_height(names) + 0.05)), 5), _MOST_ENTRIES, len(keys))


def add_legend(
    ax: Axes, handles: Sequence[Artist], keys: Sequence[Any], title: str | None = None
) -> None:
    """Put a legend where it hides no data: beside the axes, or under them if names are long.

    Entries for which there is no room are counted in a last line.
    """
    names, beside = _legend_names(ax, keys)
    count = legend_capacity(ax, keys)
    if count + 1 < len(keys):
        handles = [*handles[:count], Line2D([], [], linestyle="")]
        names = [*names[:count], f"and {len(keys) - count} more"]
    right, up = (0.1, 0.0) if beside else (0.0, -0.5)
    shift = ScaledTranslation(right, up, ax.figure.dpi_scale_trans)
    ax.legend(
        handles,
        names,
        loc="upper left" if beside else "upper center",
        bbox_to_anchor=(1, 1) if beside else (0.5, 0),
        bbox_transform=ax.transAxes + shift,
        borderaxespad=0,
        labelspacing=0.35,
        frameon=False,
        fontsize=FONT_SIZE,
        title=None if title is None else wrap_names([title], 24)[0],
        title_fontsize=FONT_SIZE,
        alignment="left",
    )


def draw_method(
    ax: Axes, x: ArrayLike, y: ArrayLike, key: Any, style: Mapping[str, Any], phase: float
) -> Line2D:
    """Draw a named line with a few markers. ``phase``, from 0 to 1, staggers them among lines."""
    spacing = 0.3  # of the axes' diagonal
    every = (spacing * (0.1 + 0.9 * phase), spacing) if np.size(x) > 1 else None
    options = {"linewidth": 1.2, "markersize": 3.8, "markevery": every, **style}
    return ax.plot(x, y, label=wrap_names([key])[0], **options)[0]


def note_no_data(ax: Axes) -> Axes:
    """Say that there is nothing to draw, as happens early in a study."""
    ax.text(0.5, 0.5, "No data", color=GREY, ha="center", va="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax


def _height(names: Sequence[str]) -> float:
    return _LINE_INCHES * max((name.count("\n") + 1 for name in names), default=1)


def _legend_names(ax: Axes, keys: Sequence[Any]) -> tuple[list[str], bool]:
    """Return labels no wider than the panel, and whether they are narrow enough to go beside."""
    letters = int((panel_size(ax)[0] - 1.1) / _LETTER_INCHES)
    names = wrap_names(keys, min(max(letters, 24), _LONGEST_LINE))
    return names, names_width(names) <= _WIDEST_BESIDE
