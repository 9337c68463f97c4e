"""Figures of where each method's runs end: box plots, and the share that reach each target."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from numpy.typing import ArrayLike

from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.plots.labels import (
    add_legend,
    draw_method,
    label_rows,
    note_no_data,
    size_with_legend,
    size_with_rows,
    wrap_names,
)
from deapx.plots.style import Styles, get_axes, set_scale, styles_for
from deapx.tasks.metric import Direction


def plot_boxes(
    values: Mapping[Any, ArrayLike],
    *,
    label: str = "",
    log: bool | None = None,
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a box for each method: its quartiles, with its marker at the median.

    Whiskers reach the furthest runs within 1.5 interquartile ranges, and dots are those beyond.

    Parameters
    ----------
    values : mapping
        From a method's label to a value for each run. Those that are not finite are left out.
    label : str
        The metric's name.
    log : bool, optional
        Whether the scale is logarithmic. By default it is if the values span a factor of 100.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    styles, samples = styles_for(values, styles), _samples(values)
    ax = get_axes(ax, size_with_rows(values))
    ax.set_xlabel(wrap_names([label])[0])
    if not (finite := _finite(samples)):
        return note_no_data(ax)
    for row, key in enumerate(samples):
        if key not in finite:
            continue
        colour = styles[key]["color"]
        (box,) = boxplot_stats(finite[key])
        ends = [box["whislo"], box["q3"]], [box["q1"], box["whishi"]]
        ax.hlines([row, row], *ends, color=colour, linewidth=0.8)
        faces = {"facecolor": (colour, 0.2), "edgecolor": colour, "linewidth": 0.8}
        ax.fill_between([box["q1"], box["q3"]], row - 0.33, row + 0.33, **faces)
        ax.plot(box["fliers"], np.full(len(box["fliers"]), row), ".", color=colour, markersize=2.5)
        styles[key].update(linestyle="", label=wrap_names([key])[0])
        ax.plot(box["med"], row, markersize=4.5, **styles[key])
    set_scale(ax, "x", np.concatenate(list(finite.values())), log)
    label_rows(ax, list(samples))
    return ax


def plot_targets(
    values: Mapping[Any, ArrayLike],
    *,
    better: Direction,
    label: str = "",
    log: bool | None = None,
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw, for every target, the share of each method's runs that end at least as well.

    Targets get harder to the right, so a higher line is better.

    Parameters
    ----------
    values : mapping
        From a method's label to a value for each run. A NaN is a run that reaches no target.
    better : {"lower", "higher"}
        The metric's direction.
    label, log
        As for `plot_boxes`.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    check_choice("better", better, ("lower", "higher"))
    styles, samples = styles_for(values, styles), _samples(values)
    finite = _finite(samples)
    ax = get_axes(ax, size_with_legend(list(finite)))
    ax.set(xlabel=wrap_names([f"Target {label}".strip()])[0], ylabel="Share of runs")
    if not finite:
        return note_no_data(ax)
    sign, lines = 1 if better == "higher" else -1, []
    everything = np.concatenate(list(finite.values()))
    easiest = (sign * everything).min()
    for place, (key, sample) in enumerate(finite.items()):
        # The line drops by one run just past each value.
        targets = sign * np.append(easiest, np.sort(sign * sample).repeat(2))
        counts = np.arange(len(sample), -1, -1).repeat(2)[:-1]
        shares = counts / len(samples[key])
        lines.append(draw_method(ax, targets, shares, key, styles[key], place / len(finite)))
    set_scale(ax, "x", everything, log)
    ax.xaxis.set_inverted(sign < 0)
    ax.set_ylim(-0.04, 1.04)
    add_legend(ax, lines, list(finite))
    return ax


def _samples(values: Mapping[Any, ArrayLike]) -> dict[Any, Floats]:
    return {key: np.asarray(sample, dtype=float).ravel() for key, sample in values.items()}


def _finite(samples: dict[Any, Floats]) -> dict[Any, Floats]:
    kept = {key: sample[np.isfinite(sample)] for key, sample in samples.items()}
    return {key: sample for key, sample in kept.items() if len(sample)}
