"""Figures of a regressor's predictions and residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from deapx.arrays import Floats
from deapx.checks import check_one_label_a_row
from deapx.plots.labels import FONT_SIZE, add_legend, wrap_names
from deapx.plots.style import COLOURS, get_axes
from deapx.tasks import REGRESSION, Outputs
from deapx.wording import four_digits

_MOST_DOTS = 3_000  # more would hide each other, and swell a vector file
_DENSITY = LinearSegmentedColormap.from_list("density", ["#D3E7F4", COLOURS[5], COLOURS[0]])
_LEAST_BINNED, _MOST_BINS = 100, 30
_HALO = [withStroke(linewidth=3, foreground="white")]
_Span = tuple[float, float]


def plot_predictions(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw predicted against observed values, with the line on which they agree.

    Over 3,000 rows are drawn as hexagons, shaded by their count. A prediction that strays from the
    observed range by more than that range's width is counted in the title, and not drawn.

    Parameters
    ----------
    model
        Any fitted regressor or pipeline.
    X, y
        Rows and their outcomes; best, rows that the model was not fitted on.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    return draw_predictions(y, _predicted(model, X), ax=ax)


def draw_predictions(y: ArrayLike, predictions: Floats, *, ax: Axes | None = None) -> Axes:
    """As `plot_predictions`, for predictions that are at hand, such as cross-validated ones."""
    observed, predicted, title = _compare(y, predictions)
    ax = get_axes(ax, (4.8 if len(observed) > _MOST_DOTS else 4.2, 4.0))
    span = _span(np.concatenate([observed, predicted]))
    _draw_rows(ax, observed, predicted, span, span)
    ax.plot(span, span, color="black", linewidth=0.9, linestyle="--")
    ax.set(xlabel=_named("Observed", y), ylabel=_named("Predicted", y), aspect="equal")
    ax.set_title(title, fontsize=FONT_SIZE + 1, loc="left")
    return ax


def plot_residuals(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw observed minus predicted values against the predicted ones.

    Given 100 rows or more, lines follow the residuals' median and middle 80% through bins of equal
    counts. A bend shows a missing term, and a funnel shows noise that grows with the outcome.
    Parameters, and the treatment of many rows and wild predictions, are as for `plot_predictions`.
    """
    return draw_residuals(y, _predicted(model, X), ax=ax)


def draw_residuals(y: ArrayLike, predictions: Floats, *, ax: Axes | None = None) -> Axes:
    """As `plot_residuals`, for predictions that are at hand."""
    observed, predicted, title = _compare(y, predictions)
    ax, residuals = get_axes(ax, (5.4, 4.0)), observed - predicted
    both_ways = _span(np.concatenate([residuals, -residuals]))
    _draw_rows(ax, predicted, residuals, _span(predicted), both_ways)
    ax.axhline(0, color="black", linewidth=0.9, linestyle="--")
    if len(predicted) >= _LEAST_BINNED and np.ptp(predicted):
        _draw_trend(ax, predicted, residuals)
    ax.set(xlabel=_named("Predicted", y), ylabel="Residual (observed \N{MINUS SIGN} predicted)")
    ax.set_title(title, fontsize=FONT_SIZE + 1, loc="left")
    return ax


def _predicted(model: Any, X: Any) -> Floats:
    if not hasattr(model, "predict") or (
        hasattr(model, "__sklearn_tags__") and is_classifier(model)
    ):
        raise ValueError(f"model must be a fitted regressor, not a {type(model).__name__}.")
    return np.asarray(REGRESSION.outputs(model, X, None).predictions[0])


def _compare(y: ArrayLike, predicted: Floats) -> tuple[Floats, Floats, str]:
    """Return the observed and predicted values to draw, and a title with all rows' scores."""
    _, observed = REGRESSION.encode(y)
    outputs = Outputs(predicted[None, :, None], predicted[None])
    check_one_label_a_row(len(predicted), len(observed))
    scores = [
        f"{metric.title} {four_digits(score)}"
        for metric, scorer in REGRESSION.metrics.items()
        if not np.isnan(score := scorer(observed, outputs)[0])
    ]
    title, width = "   ".join([*scores, f"n = {len(observed):,}"]), np.ptp(observed)
    is_near = (observed.min() - width <= predicted) & (predicted <= observed.max() + width)
    # If most predictions are far off, that is the picture.
    drawn = is_near if is_near.mean() > 0.5 else np.abs(predicted) < 1e300
    if not drawn.all():
        title += f"\nToo far off to draw: {np.count_nonzero(~drawn):,}"
    return observed[drawn], predicted[drawn], title


def _span(values: Floats) -> _Span:
    """The values' range with a margin, which is never empty."""
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    margin = max(0.04 * (high - low), 1e-9 * abs(high)) or 1
    return float(low - margin), float(high + margin)


def _draw_rows(ax: Axes, x: Floats, y: Floats, across: _Span, up: _Span) -> None:
    if len(x) <= _MOST_DOTS:
        size, alpha = (18, 0.7) if len(x) <= 300 else (8, 0.4)
        ax.scatter(x, y, s=size, alpha=alpha, color=COLOURS[0], linewidths=0)
    else:
        shading: dict[str, Any] = {"cmap": _DENSITY, "norm": LogNorm(vmin=1), "linewidths": 0.1}
        cells = ax.hexbin(x, y, gridsize=60, extent=(*across, *up), mincnt=1, **shading)
        bar = ax.figure.colorbar(cells, ax=ax, shrink=0.7, format=StrMethodFormatter("{x:,.0f}"))
        bar.set_label("Rows", fontsize=FONT_SIZE)
        bar.ax.tick_params(labelsize=FONT_SIZE)
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set(xlim=across, ylim=up)
    ax.locator_params(nbins=5)  # more would collide when they have many digits


def _draw_trend(ax: Axes, predicted: Floats, residuals: Floats) -> None:
    n_bins = min(int(len(predicted) ** 0.3), _MOST_BINS)
    # Equal predictions share a bin, or the order of the rows would draw a pattern.
    bins = pd.qcut(predicted, n_bins, labels=False, duplicates="drop")
    at = pd.Series(predicted).groupby(bins).median()
    ends = pd.Series(residuals).groupby(bins).quantile([0.1, 0.5, 0.9]).unstack()
    style: dict[str, Any] = {"color": COLOURS[1], "path_effects": _HALO}
    median = ax.plot(at, ends[0.5], linewidth=1.6, **style)
    band = ax.plot(at, ends[[0.1, 0.9]], linewidth=1.2, linestyle=":", **style)
    names = ["median of the residuals", "their 10th and 90th percentiles"]
    add_legend(ax, [median[0], band[0]], names)


def _named(word: str, y: Any) -> str:
    name = getattr(y, "name", None)
    return wrap_names([f"{word} {name}" if isinstance(name, str) else word], 44)[0]
