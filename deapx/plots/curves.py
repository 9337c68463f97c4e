"""Figures that sum up a curve over runs: convergence, success, learning, growth and ROC."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike

from deapx.checks import check_choice, check_columns
from deapx.plots.labels import (
    add_legend,
    draw_method,
    note_no_data,
    size_with_legend,
    wrap_names,
)
from deapx.plots.style import GREY, Styles, get_axes, set_scale, styles_for
from deapx.tasks import Metric
from deapx.tasks.classification import AUC
from deapx.tasks.metric import Direction

_BAND = (0.1, 0.9)
_MOST_BANDS = 4  # more would hide each other and the lines
_MOST_QUARTILE_BANDS = 8  # these are narrower
_MOST_STEPS = 1000
_HUGE = 1e300
_STEPS = {"gen": "Generation", "evaluations": "Evaluations", "seconds": "Seconds"}


def plot_convergence(
    curves: Mapping[Any, pd.DataFrame],
    column: str,
    *,
    x: str = "gen",
    log: bool | None = None,
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each method's median over its runs, all on one axis.

    With up to eight methods, each has a band between its quartiles. A run counts with its latest
    value, also after its end. A line starts when all its runs have a value, and ends with the last.

    Parameters
    ----------
    curves : mapping
        From a label to ``Results.curves(dataset, config)``. Empty tables are left out.
    column : str
        The curve, such as a logbook's ``"min"``.
    x : str
        ``"gen"``, ``"evaluations"``, ``"seconds"`` or another column that grows during a run.
    log : bool, optional
        Whether the scale is logarithmic. By default it is if the medians span a factor of 100.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    series = {label: _medians(_by_step(table, column, x)) for label, table in curves.items()}
    ax = _draw_lines(ax, series, styles, most_bands=_MOST_QUARTILE_BANDS)
    if ax.lines:
        medians = np.concatenate([table["line"] for table in series.values()])
        edges = np.concatenate([table.to_numpy(float).ravel() for table in series.values()])
        # A band that touches zero does not stretch the scale, but leaves by its lower edge.
        set_scale(ax, "y", medians, log)
        if ax.get_yscale() == "log" and (edges <= 0).any():
            ax.set_ylim(bottom=np.nanmin(medians) / 3)
    return _label_steps(ax, x, column)


def plot_success(
    curves: Mapping[Any, pd.DataFrame],
    column: str,
    target: float,
    *,
    better: Direction,
    x: str = "gen",
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of each method's runs that have reached a target, as they go on.

    Parameters
    ----------
    curves, column, x
        As for `plot_convergence`.
    target : float
        A run has reached it from the first time that ``column`` is at least as good.
    better : {"lower", "higher"}
        The direction of ``column``.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    check_choice("better", better, ("lower", "higher"))
    if not np.isfinite(target):
        raise ValueError(f"target must be a finite number, not {target}.")
    sign, series = 1 if better == "higher" else -1, {}
    for label, table in curves.items():
        fits = _fits(table, column, x)
        times = np.sort([fit["x"][sign * fit["y"] >= sign * target].min() for fit in fits])
        ends = [fit["x"].iloc[end] for fit in fits for end in (0, -1)]
        steps = np.unique([*times[~np.isnan(times)], min(ends), max(ends)] if fits else [])
        sides: tuple[Any, ...] = ("left", "right")  # the share just before each step, and at it
        reached = np.column_stack([times.searchsorted(steps, side) for side in sides]).ravel()
        series[label] = pd.DataFrame({"line": reached / max(len(fits), 1)}, steps.repeat(2))
    ax = _draw_lines(ax, series, styles)
    ax.set_ylim(-0.04, 1.04)
    return _label_steps(ax, x, f"Share with {column} {'≥' if sign > 0 else '≤'} {target:g}")


def plot_curves(curves: pd.DataFrame, *, metric: Metric = AUC, ax: Axes | None = None) -> Axes:
    """Draw a metric on training and test rows by generation, averaged over fits.

    Each line has a band over the middle 80% of its fits.

    Parameters
    ----------
    curves : DataFrame
        Columns ``run``, ``gen``, ``train_auc``, ``test_auc`` and optionally ``fold``, as from
        ``Results.curves``. A fit that stopped early keeps its last value.
    metric : Metric
        Another metric than AUC, such as ``Results.scorecard.main``.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    parts = {"training": metric.on("train").name, "test": metric.on("test").name}
    series = {part: _means(_by_step(curves, column)) for part, column in parts.items()}
    return _label_steps(_draw_lines(ax, series, None), "gen", metric.title)


def plot_growth(
    curves: Mapping[Any, pd.DataFrame],
    *,
    column: str = "mean_size",
    styles: Styles | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw tree size by generation, averaged over fits, with a line for each configuration.

    With up to four lines, each has a band over the middle 80% of its fits.

    Parameters
    ----------
    curves : mapping
        From a label to a table as for `plot_curves`. Empty tables are left out.
    column : str
        ``"mean_size"`` for the population's mean, or ``"best_size"`` for its best tree.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    series = {label: _means(_by_step(table, column)) for label, table in curves.items()}
    titles = {"mean_size": "Mean tree size (nodes)", "best_size": "Size of the best tree (nodes)"}
    ax = _label_steps(_draw_lines(ax, series, styles), "gen", titles.get(column, column))
    ax.set_ylim(bottom=0)
    return ax


def plot_roc(
    rates: Mapping[Any, ArrayLike], *, styles: Styles | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each configuration's mean ROC curve.

    With up to four curves, each has a band over the middle 80% of its fits.

    Parameters
    ----------
    rates : mapping
        From a label to true-positive rates of shape (fits, points), at evenly spaced
        false-positive rates from 0 to 1, as from ``Results.roc``. Empty arrays are left out.
    styles : mapping, optional
        From `method_styles`, so that a method looks the same in every figure.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    series = {}
    for label, values in rates.items():
        rows = np.atleast_2d(np.asarray(values, dtype=float))
        if rows.ndim != 2:
            raise ValueError(f"rates[{label!r}] must have shape (fits, points), not {rows.shape}.")
        table = pd.DataFrame(rows.T, np.linspace(0, 1, rows.shape[1])).dropna(axis=1, how="all")
        # A curve may rise at a false-positive rate of 0, but it starts from the origin.
        series[label] = _means(pd.concat([table.iloc[:1] * 0, table]))
    ax = _draw_lines(ax, series, styles, (4.2, 4.0))
    if ax.lines:
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, zorder=0)
    ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    return ax


def _by_step(curves: pd.DataFrame, column: str, x: str = "gen") -> pd.DataFrame:
    """Return a column for each fit, with its latest value at each ``x`` from when all have one."""
    fits = [fit.dropna().drop_duplicates("x", keep="last") for fit in _fits(curves, column, x)]
    if not (fits := [fit for fit in fits if len(fit)]):
        return pd.DataFrame()
    steps = np.unique(np.concatenate([fit["x"] for fit in fits]))
    steps = steps[steps >= max(fit["x"].iloc[0] for fit in fits)]
    if len(steps) > _MOST_STEPS:
        steps = steps[np.linspace(0, len(steps) - 1, _MOST_STEPS).round().astype(int)]
    latest = [fit["y"].to_numpy()[fit["x"].searchsorted(steps, "right") - 1] for fit in fits]
    return pd.DataFrame(np.column_stack(latest), steps)


def _fits(curves: pd.DataFrame, column: str, x: str) -> list[pd.DataFrame]:
    """Return each fit's ``x`` and ``y``, in the order of ``x``."""
    if curves.empty:
        return []
    check_columns("curves", curves, ["run", x, column])
    fit = [key for key in ("run", "fold") if key in curves]
    if curves.duplicated([*fit, "gen" if "gen" in curves else x]).any():
        raise ValueError(
            "curves repeats a generation of one fit. Pass one configuration on one data set."
        )
    points = curves[fit].assign(x=curves[x].astype(float), y=curves[column].astype(float))
    points = points.dropna(subset="x").sort_values("x", kind="stable")
    return [rows[["x", "y"]] for _, rows in points.groupby(fit)]


def _means(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the line and, for several fits, the band's edges."""
    line = fits.mean(axis=1).to_frame("line")
    if fits.shape[1] > 1 and len(fits):
        line[["low", "high"]] = fits.quantile(_BAND, axis=1).to_numpy().T
    return line


def _medians(fits: pd.DataFrame) -> pd.DataFrame:
    if fits.empty:
        return _means(fits)
    # An infinite value still counts as the largest, which interpolation alone would make NaN.
    values = fits.to_numpy().clip(-_HUGE, _HUGE)
    quartiles = np.quantile(values, [0.5, 0.25, 0.75], axis=1).T
    table = pd.DataFrame(quartiles, fits.index, ["line", "low", "high"])
    return table.where(table.abs() < _HUGE / 10).iloc[:, : 3 if fits.shape[1] > 1 else 1]


def _draw_lines(
    ax: Axes | None,
    series: Mapping[Any, pd.DataFrame],
    styles: Styles | None,
    size: tuple[float, float] = (4.8, 3.4),
    most_bands: int = _MOST_BANDS,
) -> Axes:
    # A label keeps its colour whether or not those before it have data.
    styles = styles_for(series, styles)
    drawn = {label: table for label, table in series.items() if table["line"].notna().any()}
    ax = get_axes(ax, size_with_legend(list(drawn), size))
    if not drawn:
        return note_no_data(ax)
    lines = []
    for place, (label, table) in enumerate(drawn.items()):
        steps, style = table.index.to_numpy(), styles[label]
        lines.append(draw_method(ax, steps, table["line"], label, style, place / len(drawn)))
        if "low" in table and len(drawn) <= most_bands:
            edges = table["low"], table["high"]
            ax.fill_between(steps, *edges, color=style["color"], alpha=0.14, linewidth=0)
    add_legend(ax, lines, list(drawn))
    return ax


def _label_steps(ax: Axes, x: str, quantity: str) -> Axes:
    across, up = wrap_names([_STEPS.get(x, x), quantity])
    ax.set(xlabel=across, ylabel=up)
    if ax.lines and x in ("gen", "evaluations"):
        whole = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        ax.xaxis.set_major_locator(whole)
        if ax.get_xlim()[1] >= 5000:
            ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax
