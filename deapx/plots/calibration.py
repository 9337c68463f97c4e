"""The figure of how well probabilities match what happened."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.stats import beta

from deapx.plots.labels import add_legend, size_with_legend
from deapx.plots.style import GREY, get_axes, series_style

_MOST_BINS, _BIN_ROWS = 10, 30


def plot_calibration(
    outcomes: Mapping[Any, tuple[ArrayLike, ArrayLike]], *, ax: Axes | None = None
) -> Axes:
    """Draw the observed share against the predicted probability, in up to ten equal groups of rows.

    Each share has Jeffreys' 95% interval. Calibrated probabilities lie along the diagonal.

    Parameters
    ----------
    outcomes : mapping
        From a label to a pair: whether each row has the class, and its predicted probability.
        Use rows that the model was not fitted on.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    ax, lines = get_axes(ax, size_with_legend(list(outcomes), (4.2, 4.0))), []
    for number, (happened, chances) in enumerate(outcomes.values()):
        rows = pd.DataFrame({"hit": np.asarray(happened, float), "chance": np.asarray(chances)})
        n_bins = int(np.clip(len(rows) // _BIN_ROWS, 2, _MOST_BINS))
        # Equal probabilities share a rank, and so a bin.
        bins = rows.groupby(np.ceil(n_bins * rows["chance"].rank(pct=True)))
        means, hits, style = bins.mean(), bins["hit"].sum(), series_style(number)
        low, high = beta.interval(0.95, hits + 0.5, bins.size() - hits + 0.5)
        ax.vlines(means["chance"], low, high, color=style["color"], linewidth=1)
        lines += ax.plot(means["chance"], means["hit"], linewidth=1, markersize=4, **style)
    top = min(1.05 * max(ax.dataLim.max), 1.01)
    ax.plot([0, top], [0, top], color=GREY, linewidth=0.6, zorder=0)
    ax.set(xlabel="Predicted probability", ylabel="Observed share", aspect="equal")
    ax.set(xlim=(-0.01 * top, top), ylim=(-0.01 * top, top))
    add_legend(ax, lines, list(outcomes))
    return ax
