"""The page's figures. Their number and their contents are bounded, however large the study."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from deapx import plots
from deapx.metrics import bias_variance
from deapx.plots.style import figure_bytes
from deapx.study.analysis.summary import OVERFIT, has_no_rows, mean_intervals
from deapx.study.paper.figures import paper_figures
from deapx.study.report.contests import SPLIT
from deapx.study.store.results import Results
from deapx.tasks import Metric

MAX_DATASETS = 10
_MAX_POINTS = 300
_MAX_ROWS = 20


class Picture(NamedTuple):
    """A figure as a data URL, with its caption."""

    source: str
    caption: str
    wide: bool


def method_figures(
    results: Results, methods: list[str], problems: list[str], metrics: list[Metric]
) -> Iterator[Picture]:
    """Draw a paper's figures, one column wide to fit a phone, with boxes for ``metrics`` alone."""
    boxes = tuple(f"boxes-{metric.name}" for metric in metrics)
    for name, figure, caption in paper_figures(
        results, methods=methods, problems=problems, columns=1
    ):
        if name.startswith(boxes) or not name.startswith("boxes-"):
            yield picture(figure, caption)


def effect_figures(
    model: str,
    factor: str,
    levels: pd.DataFrame,
    metrics: list[Metric],
    independent: Collection[str],
) -> Iterator[Picture]:
    """Draw what a factor does to each measure, from its means by split and ``level``."""
    levels = levels[
        levels["dataset"].isin(levels["dataset"].unique()[:MAX_DATASETS])
        & levels["level"].isin(levels["level"].unique()[:_MAX_ROWS])
    ]
    place = "problem" if has_no_rows(levels).any() else "data set"
    hue = place if levels["dataset"].nunique() > 1 else None
    label = f"Level of {factor}"
    size = (4.8 if hue else 3.8, max(3.6 if hue else 3.0, 0.3 * levels["level"].nunique()))
    for metric in metrics:
        if (values := levels[metric.name]).isna().all():
            continue
        # Splits and data sets differ far more than levels do, and would hide the effect.
        effect = values - levels.groupby(SPLIT, observed=True)[metric.name].transform("mean")
        units = " (points)" if metric == OVERFIT else ""
        if hue == "problem":  # each problem has a scale of its own
            effect /= values.groupby(levels["dataset"], observed=True).transform("std")
            units = " (sd)"
        effects = levels.assign(effect=effect)
        table = mean_intervals(effects, ["dataset", "level"], "effect", independent=independent)
        # Levels are sorted as text there; numbers are better placed as numbers.
        numbers = pd.to_numeric(table["level"], errors="coerce")
        table[label] = numbers if numbers.notna().all() else table["level"]
        table[place] = table["dataset"]
        caption = f"{metric.heading} of {model} by {factor}."
        options = {"hue": hue, "ylabel": f"Effect on {metric.label}{units}"}
        yield _draw(caption, plots.plot_effects, table, label, size=size, **options)


def dataset_figures(
    results: Results, dataset: str, summary: pd.DataFrame, methods: list[str], short: dict[str, str]
) -> Iterator[Picture]:
    """Draw estimators' trade-offs. ``summary`` has each configuration's row, ``short`` its name."""
    if (card := results.scorecard).overfit is None:
        return
    summary = summary.sort_values(card.main.name, ascending=card.main.sign < 0, kind="stable")
    sized = summary.dropna(subset=["size", "overfit"]).head(_MAX_POINTS)
    if len(sized) > 1:
        caption = f"Size against overfit on {dataset}, best {card.main.label} first."
        shares = sized.assign(overfit=sized["overfit"] / 100).rename(short)
        styles = plots.method_styles(short.values())
        yield _draw(caption, plots.plot_size_overfit, shares, metric=card.overfit, styles=styles)
    if results.splits[dataset] == "bootstrap":
        votes = {config: results.predictions(dataset, config) for config in methods}
        repeated = [config for config in methods if len(votes[config][1]) > 1]
        parts = [bias_variance(*votes[config]) for config in repeated]
        if parts:
            caption = f"The 0/1 loss on out-of-bag rows of {dataset}, split into bias and variance."
            table = pd.DataFrame(parts, index=repeated).rename(short)
            yield _draw(caption, plots.plot_bias_variance, table)


def _draw(
    caption: str,
    plot: Callable[..., Any],
    *data: Any,
    size: tuple[float, float] = (5.8, 4.4),
    **options: Any,
) -> Picture:
    figure = Figure(figsize=size, layout="constrained")
    ticks = plot(*data, ax=figure.subplots(), **options).xaxis.get_major_locator()
    if isinstance(ticks, AutoLocator):  # its ticks would collide when they have many decimals
        ticks.set_params(nbins=4)
    return picture(figure, caption)


def picture(figure: Figure, caption: str) -> Picture:
    """Return a figure as SVG that a page can hold."""
    # Text is left to the browser, whose fonts cover more scripts than matplotlib's.
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        image = figure_bytes(figure, "svg", dpi=figure.dpi, bbox_inches="tight")
    source = f"data:image/svg+xml;base64,{b64encode(image).decode()}"
    return Picture(source, caption, wide=figure.get_figwidth() > 8)
