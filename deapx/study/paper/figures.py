"""Which figures a study has, and what each shows."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deapx import plots
from deapx.checks import check_choice
from deapx.plots.labels import size_with_rows, wrap_names
from deapx.plots.panels import TALLEST, WIDTHS, draw_panels, set_type
from deapx.study.analysis.methods import chosen_problems, method_names
from deapx.study.analysis.ranking import rank_across_datasets
from deapx.study.analysis.summary import OVERFIT, is_yes_or_no, metric_values
from deapx.study.store.results import Results
from deapx.tasks import Metric

MAX_METHODS = 24
_MAX_CURVES = 6
_MAX_PAIRS = 6
_STEPS = {"gen": "generation", "evaluations": "evaluations", "seconds": "seconds"}
_COUNTERS = ("run", "fold", "nevals", "evals", *_STEPS)
#: For each problem, each method's data.
_Data = dict[str, dict[str, Any]]


class PaperFigure(NamedTuple):
    """A figure, with a name for its file and a caption that says how to read it."""

    name: str
    figure: Figure
    caption: str


def paper_figures(
    results: Results,
    *,
    methods: Sequence[str] | None = None,
    problems: Sequence[str] | None = None,
    curve: str | None = None,
    target: float | Mapping[str, float] | None = None,
    columns: int | None = None,
) -> Iterator[PaperFigure]:
    """Yield the figures that `write_paper` saves, as ``(name, figure, caption)``, to adjust them.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    methods, problems, curve, target, columns
        As for `write_paper`.
    """
    check_choice("columns", columns, (None, *WIDTHS))
    names, shown = method_names(results, methods), chosen_problems(results, problems)
    if len(names) > MAX_METHODS:
        raise ValueError(
            f"A figure tells at most {MAX_METHODS} methods apart, and there are {len(names):,}. "
            "Choose some with methods= (--methods)."
        )
    # A style follows the place in the whole study, so a subset does not change it.
    every = plots.method_styles(results.settings)
    styles = {name: every[config] for config, name in names.items()}
    layout = _Layout(results, names, shown, styles, columns or min(len(shown), 2))
    others = (kind(layout) for kind in (_outcomes, _fronts, _roc, _ranks))
    return itertools.chain(_curves(layout, curve, target), *others)


def shown_metrics(results: Results) -> list[Metric]:
    """Return the metrics that have values, the main one first, less those on training rows."""
    card = results.scorecard
    others = [metric for metric in card.metrics.values() if metric.part != "train"]
    metrics = {each.name: each for each in [card.main, *others, *[OVERFIT] * bool(card.overfit)]}
    return [m for name, m in metrics.items() if metric_values(results.runs, name).notna().any()]


@dataclass(frozen=True)
class _Layout:
    """What all figures of one call share."""

    results: Results
    names: dict[str, str]
    problems: list[str]
    styles: dict[str, dict[str, Any]]
    columns: int

    def gather(self, read: Callable[[str, str], Any]) -> _Data:
        """Return ``read(problem, config)`` for all, less the problems on which all are empty."""
        data = {
            problem: {name: read(problem, config) for config, name in self.names.items()}
            for problem in self.problems
        }
        return {problem: each for problem, each in data.items() if any(map(len, each.values()))}

    def runs(self, problem: str, config: str) -> pd.DataFrame:
        runs = self.results.runs
        return runs[(runs["dataset"] == problem) & (runs["config"] == config)]

    def values(self, metric: Metric) -> _Data:
        return self.gather(lambda *cell: metric_values(self.runs(*cell), metric.name).dropna())

    def panels(
        self,
        name: str,
        caption: str,
        data: Mapping[str, Any],
        plot: Callable[..., Any],
        *,
        has_rows: bool = False,
    ) -> Iterator[PaperFigure]:
        def draw(problem: str, ax: Axes) -> None:
            plot(data[problem], styles=self.styles, ax=ax)

        if data:
            # A study without problems has one placeholder, which is no title.
            options = {"has_titles": list(data) != ["problem"], "has_rows": has_rows}
            figures = draw_panels(list(data), draw, self.styles, self.columns, **options)
            for number, figure in enumerate(figures, start=1):
                yield PaperFigure(name + f"-{number}" * (number > 1), figure, caption)


def _curves(
    layout: _Layout, curve: str | None, target: float | Mapping[str, float] | None
) -> Iterator[PaperFigure]:
    card = layout.results.scorecard
    data = layout.gather(lambda *cell: _numeric(layout.results.curves(*cell)))
    recorded = dict.fromkeys(c for each in data.values() for table in each.values() for c in table)
    fields = [field for field in recorded if field not in _COUNTERS]
    if curve is None:
        extreme = "max" if card.main.better == "higher" else "min"
        curve = next(
            (f for f in (card.main.name, extreme, f"fitness_{extreme}") if f in fields), None
        )
    elif fields:
        check_choice("curve", curve, fields)
    if target is not None and curve not in fields:
        raise ValueError(
            "A target needs the curve that is to reach it. Return a logbook, and name its field "
            "with curve= (--curve)."
        )

    def having(*columns: str) -> _Data:
        def read(problem: str, config: str) -> pd.DataFrame:
            table = data.get(problem, {}).get(layout.names[config], pd.DataFrame())
            return table if set(columns) <= set(table) else pd.DataFrame()

        return layout.gather(read)

    for field in sorted(fields, key=lambda field: field != curve)[:_MAX_CURVES]:
        label = card.metrics[field].label if field in card.metrics else field
        for x in _STEPS if field == curve or len(fields) == 1 else ["gen"]:
            caption = (
                f"Median {label} by {_STEPS[x]}. Any bands lie between the quartiles. A run that "
                "has ended keeps its last value."
            )
            plot = partial(_convergence, column=field, x=x, label=label)
            name = f"convergence-{field}-by-{_STEPS[x]}"
            yield from layout.panels(name, caption, having(field, x), plot)
    if target is not None and curve is not None:
        targets = target if isinstance(target, Mapping) else dict.fromkeys(layout.problems, target)
        for problem in targets:
            check_choice("A key of target", problem, layout.results.splits)
        x = "evaluations" if "evaluations" in recorded else "gen"
        better = card.metrics.get(curve, card.main).better or card.main.better
        sign = "≥" if better == "higher" else "≤"
        goals = {
            f"{problem}, {sign} {targets[problem]:g}": (curves, targets[problem])
            for problem, curves in having(curve, x).items()
            if problem in targets
        }
        plot = partial(_success, column=curve, x=x, better=better)
        caption = f"The share of finished runs whose {curve} has reached the target."
        yield from layout.panels("success", caption, goals, plot)


def _numeric(curves: pd.DataFrame) -> pd.DataFrame:
    """Keep the columns that hold numbers, and a generation's last record."""
    curves = curves.drop_duplicates(["run", "fold", "gen"], keep="last")
    return curves.select_dtypes("number").dropna(axis=1, how="all")


def _convergence(curves: dict[str, pd.DataFrame], label: str, **options: Any) -> None:
    plots.plot_convergence(curves, **options).set_ylabel(wrap_names([label], 24)[0])


def _success(goal: tuple[dict[str, pd.DataFrame], float], column: str, **options: Any) -> None:
    curves, target = goal
    plots.plot_success(curves, column, target, **options).set_ylabel("Share of runs")


def _outcomes(layout: _Layout) -> Iterator[PaperFigure]:
    main = layout.results.scorecard.main
    for metric in shown_metrics(layout.results):
        if is_yes_or_no(metric_values(layout.results.runs, metric.name)):
            continue
        values = layout.values(metric)
        if all(len(set().union(*each.values())) < 2 for each in values.values()):
            continue  # such as a budget that every run uses up
        caption = (
            f"The runs' {metric.label}. Boxes span the quartiles, markers are medians, and "
            "whiskers reach the furthest runs within 1.5 IQR."
        )
        plot = partial(plots.plot_boxes, label=metric.label)
        yield from layout.panels(f"boxes-{metric.name}", caption, values, plot, has_rows=True)
    if main.better:
        caption = f"The share of finished runs whose {main.label} is at least as good as a target."
        plot = partial(plots.plot_targets, better=main.better, label=main.label)
        yield from layout.panels("targets", caption, layout.values(main), plot)


def _fronts(layout: _Layout) -> Iterator[PaperFigure]:
    main = layout.results.scorecard.main

    def median_front(problem: str, config: str) -> pd.DataFrame:
        fronts, keys = layout.results.fronts(problem, config), ["run", "fold"]
        if fronts.empty:
            return fronts
        runs = layout.runs(problem, config).merge(fronts[keys].drop_duplicates())
        # Of two middle runs, the worse.
        scores = metric_values(runs, main.name) * (-1 if main.better == "lower" else 1)
        middle = np.argsort(scores.to_numpy(), kind="stable")[(len(runs) - 1) // 2]
        return fronts.merge(runs.iloc[[middle]][keys]).drop(columns=keys)

    data = layout.gather(median_front)
    fronts = [front for each in data.values() for front in each.values() if len(front)]
    objectives = dict.fromkeys(name for front in fronts for name in front)
    for x, y in itertools.islice(itertools.combinations(objectives, 2), _MAX_PAIRS):
        shown = {
            problem: {name: front for name, front in each.items() if {x, y} <= set(front)}
            for problem, each in data.items()
        }
        name = "fronts" if len(objectives) == 2 else f"fronts-{x}-{y}"
        caption = f"The front of each method's median run by {main.label}."
        yield from layout.panels(name, caption, shown, partial(plots.plot_fronts, x=x, y=y))


def _roc(layout: _Layout) -> Iterator[PaperFigure]:
    caption = "Mean ROC curves on test rows. Any bands hold the middle 80% of fits."
    yield from layout.panels("roc", caption, layout.gather(layout.results.roc), plots.plot_roc)


def _ranks(layout: _Layout) -> Iterator[PaperFigure]:
    runs, main = layout.results.runs, layout.results.scorecard.main
    runs = runs[runs["config"].isin(layout.names) & runs["dataset"].isin(layout.problems)]
    if not main.better or runs.empty:
        return
    ranking = rank_across_datasets(runs)
    if ranking.n_datasets > 2 and len(ranking.mean_ranks) > 1:
        ranks = ranking.mean_ranks.rename(layout.names)
        size = WIDTHS[layout.columns], min(size_with_rows(ranks.index)[1] + 0.4, TALLEST)
        figure = Figure(figsize=size, layout="constrained")
        ax, gap = figure.subplots(), ranking.critical_difference
        set_type(ax)
        plots.plot_critical_difference(ranks, gap, styles=layout.styles, ax=ax)
        caption = (
            f"Ranks by mean {main.label}, averaged over {ranking.n_datasets} problems (Friedman's "
            f"p = {ranking.p_value:.2g}). A bar joins methods that Nemenyi's test does not tell "
            "apart at 0.05."
        )
        yield PaperFigure("ranks", figure, caption)
