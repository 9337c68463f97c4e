"""The page's figures. Their number and their contents are bounded, however large the study."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from deapx import plots
from deapx.metrics import bias_variance
from deapx.study.analysis.summary import mean_intervals, with_overfit_points
from deapx.study.report.contests import SPLIT, Contest
from deapx.study.store.results import Results
from deapx.study.store.scorecard import Scorecard

MAX_DATASETS = 10
_MAX_SERIES = 4
_MAX_POINTS = 300
_MAX_ROWS = 20


class Picture(NamedTuple):
    """A figure as a data URL, with its caption."""

    source: str
    caption: str
    wide: bool


def overview_figures(contest: Contest) -> Iterator[Picture]:
    """Draw the configurations across data sets: all, or an even spread from best to worst."""
    if len(contest.standings) > 1:
        means = pd.DataFrame({name: each.means for name, each in contest.standings.items()})
        metric = contest.metric
        order = (-metric.sign * means).rank().mean(axis=1).sort_values(kind="stable").index
        gaps = means - (means.max() if metric.sign > 0 else means.min())
        gaps = _spread(gaps.loc[order], _MAX_ROWS).iloc[:, :MAX_DATASETS]
        caption = (
            f"Mean {metric.label} less the data set's best, for {len(gaps)} of {len(means)} "
            "configurations from the best ranked to the worst."
        )
        size = (11, 1.6 + 0.3 * len(gaps))
        yield _draw(caption, plots.plot_heatmap, gaps, label=f"Gap in {metric.label}", size=size)
    if ranking := contest.ranking:
        ranks = _spread(ranking.mean_ranks, _MAX_ROWS)
        caption = (
            f"Mean ranks of {len(ranks)} of {len(ranking.mean_ranks)} configurations over "
            f"{ranking.n_datasets} data sets. A bar joins those that are not clearly different."
        )
        gap, size = ranking.critical_difference, (11, 1.8 + 0.3 * len(ranks))
        yield _draw(caption, plots.plot_critical_difference, ranks, gap, size=size)


def effect_figures(
    model: str, factor: str, levels: pd.DataFrame, card: Scorecard, independent: Collection[str]
) -> Iterator[Picture]:
    """Draw what a factor does to each measure, from its means by split and ``level``."""
    levels = levels[
        levels["dataset"].isin(levels["dataset"].unique()[:MAX_DATASETS])
        & levels["level"].isin(levels["level"].unique()[:_MAX_ROWS])
    ]
    levels = with_overfit_points(levels, card)
    hue = "dataset" if levels["dataset"].nunique() > 1 else None
    label = f"Level of {factor}"
    size = (4.8 if hue else 3.8, max(3.6 if hue else 3.0, 0.3 * levels["level"].nunique()))
    effects_on = {card.main.name: card.main.heading, "overfit": "Overfit (points)", "size": "Size"}
    for measure, name in effects_on.items():
        if measure not in levels or levels[measure].isna().all():
            continue
        # Splits and data sets differ far more than levels do, and would hide the effect.
        usual = levels.groupby(SPLIT, observed=True)[measure].transform("mean")
        effects = levels.assign(effect=levels[measure] - usual)
        table = mean_intervals(effects, ["dataset", "level"], "effect", independent=independent)
        # Levels are sorted as text there; numbers are better placed as numbers.
        numbers = pd.to_numeric(table["level"], errors="coerce")
        table[label] = numbers if numbers.notna().all() else table["level"]
        caption = f"{name} of {model} by {factor}."
        options = {"hue": hue, "ylabel": f"{name}: effect"}
        yield _draw(caption, plots.plot_effects, table, label, size=size, **options)


def dataset_figures(results: Results, dataset: str, summary: pd.DataFrame) -> Iterator[Picture]:
    """Draw one data set's leaders. ``summary`` has a row for each configuration, best first."""
    main = results.scorecard.main
    # Each model's best comes first, so that a baseline is not crowded out by a large grid.
    place = summary.groupby("model", observed=True).cumcount().sort_values(kind="stable")
    leaders = list(place.index[:_MAX_SERIES])
    rates = {config: rate for config in leaders if len(rate := results.roc(dataset, config))}
    if rates:
        yield _draw("ROC on test rows, for each model's leaders.", plots.plot_roc, rates)
    if results.scorecard.overfit is None:  # the other figures are about estimators
        return
    sized = summary.dropna(subset=["size", "overfit"])
    if len(sized) > 1:
        sized = sized.head(_MAX_POINTS)
        caption = f"Size against overfit for {len(sized)} configurations, best {main.label} first."
        yield _draw(caption, plots.plot_size_overfit, sized, metric=results.scorecard.overfit)
    for config in leaders:
        curves = results.curves(dataset, config)
        if main.name in curves and curves["best_size"].notna().any():
            caption = f"{main.title} by generation: {config}."
            yield _draw(caption, plots.plot_curves, curves, metric=main)
            siblings = summary[summary["model"] == summary.loc[config, "model"]]
            chosen = _spread(siblings.sort_values("size"), _MAX_SERIES).index
            growth = {each: results.curves(dataset, each) for each in chosen}
            caption = "Growth by generation, for configurations from the smallest to the largest."
            yield _draw(caption, plots.plot_growth, growth)
            break
    if results.splits[dataset] == "bootstrap":
        votes = {config: results.predictions(dataset, config) for config in leaders}
        repeated = [config for config in leaders if len(votes[config][1]) > 1]
        parts = [bias_variance(*votes[config]) for config in repeated]
        if parts:
            caption = "The 0/1 loss on out-of-bag rows, split into bias and variance."
            yield _draw(caption, plots.plot_bias_variance, pd.DataFrame(parts, index=repeated))


def _spread(table: Any, most: int) -> Any:
    """Return at most so many evenly spaced rows, the first and the last among them."""
    return table.iloc[np.unique(np.linspace(0, len(table) - 1, most).round().astype(int))]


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
    image = BytesIO()
    # Text is left to the browser, whose fonts cover more scripts than matplotlib's.
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "deapx"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format="svg", bbox_inches="tight", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    return Picture(source, caption, wide=figure.get_figwidth() > 8)
