"""Figures that average a curve over runs: learning, growth and ROC."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from deapx.checks import check_columns
from deapx.plots.labels import (
    add_legend,
    note_no_data,
    size_with_legend,
    wrap_names,
)
from deapx.plots.style import COLOURS, GREY, get_axes
from deapx.tasks import Metric
from deapx.tasks.classification import AUC

_BAND = (0.1, 0.9)
_MOST_BANDS = 4  # more would hide each other and the lines
_DASHES = ("-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))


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
    fits = [_by_generation(curves, column) for column in parts.values()]
    return _draw_generations(ax, list(parts), fits, metric.title)


def plot_growth(
    curves: Mapping[Any, pd.DataFrame], *, column: str = "mean_size", ax: Axes | None = None
) -> Axes:
    """Draw tree size by generation, averaged over fits, with a line for each configuration.

    With up to four lines, each has a band over the middle 80% of its fits.

    Parameters
    ----------
    curves : mapping
        From a label to a table as for `plot_curves`. Empty tables are left out.
    column : str
        ``"mean_size"`` for the population's mean, or ``"best_size"`` for its best tree.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    fits = [_by_generation(table, column) for table in curves.values()]
    titles = {"mean_size": "Mean tree size (nodes)", "best_size": "Size of the best tree (nodes)"}
    ax = _draw_generations(ax, list(curves), fits, titles.get(column, column))
    ax.set_ylim(bottom=0)
    return ax


def plot_roc(rates: Mapping[Any, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Draw each configuration's mean ROC curve.

    With up to four curves, each has a band over the middle 80% of its fits.

    Parameters
    ----------
    rates : mapping
        From a label to true-positive rates of shape (fits, points), at evenly spaced
        false-positive rates from 0 to 1, as from ``Results.roc``. Empty arrays are left out.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    fits = []
    for label, values in rates.items():
        rows = np.atleast_2d(np.asarray(values, dtype=float))
        if rows.ndim != 2:
            raise ValueError(f"rates[{label!r}] must have shape (fits, points), not {rows.shape}.")
        table = pd.DataFrame(rows.T, np.linspace(0, 1, rows.shape[1])).dropna(axis=1, how="all")
        # A curve may rise at a false-positive rate of 0, but it starts from the origin.
        fits.append(pd.concat([table.iloc[:1] * 0, table]))
    ax = _draw_means(ax, list(rates), fits, (4.2, 4.0))
    if ax.lines:
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, zorder=0)
    ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    return ax


def _by_generation(curves: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a row for each generation and a column for each fit."""
    if curves.empty:
        return pd.DataFrame()
    check_columns("curves", curves, ["run", "gen", column])
    fit = [key for key in ("run", "fold") if key in curves]
    if curves.duplicated([*fit, "gen"]).any():
        raise ValueError(
            "curves repeats a generation of one fit. Pass one configuration on one data set."
        )
    return curves.pivot(index="gen", columns=fit, values=column).astype(float).ffill()


def _draw_means(
    ax: Axes | None, labels: list[Any], fits: list[pd.DataFrame], size: tuple[float, float]
) -> Axes:
    # A label keeps its colour whether or not those before it have data.
    drawn = [number for number, table in enumerate(fits) if table.notna().to_numpy().any()]
    keys = [labels[number] for number in drawn]
    ax = get_axes(ax, size_with_legend(keys, size))
    if not drawn:
        return note_no_data(ax)
    lines = []
    for number in drawn:
        table, colour = fits[number], COLOURS[number % len(COLOURS)]
        lines += ax.plot(
            table.index.to_numpy(),
            table.mean(axis=1).to_numpy(),
            label=wrap_names([labels[number]])[0],
            color=colour,
            linestyle=_DASHES[number % len(_DASHES)],
            linewidth=1.4,
            marker="o" if len(table) == 1 else "",
        )
        if table.shape[1] > 1 and len(drawn) <= _MOST_BANDS:
            low, high = table.quantile(_BAND, axis=1).to_numpy()
            ax.fill_between(table.index, low, high, color=colour, alpha=0.15, linewidth=0)
    add_legend(ax, lines, keys)
    return ax


def _draw_generations(
    ax: Axes | None, labels: list[Any], fits: list[pd.DataFrame], quantity: str
) -> Axes:
    ax = _draw_means(ax, labels, fits, (4.8, 3.4))
    ax.set(xlabel="Generation", ylabel=wrap_names([quantity])[0])
    if ax.lines:
        whole = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        ax.xaxis.set_major_locator(whole)
    return ax
