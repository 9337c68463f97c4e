"""The page of ``deapx fit --report``: cross-validated scores, figures, effects and the formula."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deapx import plots
from deapx.arrays import Floats, Positions
from deapx.cli.held_out import fit_with_rival, folds, metric_scores
from deapx.cli.model_text import model_text
from deapx.cli.summary import decisions_text, table_text
from deapx.cli.thresholds import threshold_counts
from deapx.cli.training_table import Rows
from deapx.plots.predictions import draw_predictions, draw_residuals
from deapx.plots.terms import TermPanels
from deapx.study import compare, mean_intervals
from deapx.study.analysis.export import check_replaceable
from deapx.study.report.figures import Picture, picture
from deapx.study.report.page import render
from deapx.study.running.versions import versions_for
from deapx.tasks import CLASSIFICATION, Task
from deapx.tasks.classification import ACCURACY, true_positive_rates
from deapx.wording import four_digits
from deapx.writing import write_whole

_FOLDS, _MOST_PANELS, _MOST_GROUPS, _MOST_CLASSES = 5, 12, 30, 4
_EARLIER_PAGE = rb'(?s)<!DOCTYPE html>.*?<section id="scores">.*<section id="formula">.*'


class _Tested(NamedTuple):
    """What models gave for rows that they were not fitted on."""

    #: The training and test rows of each fold.
    splits: list[tuple[Positions, Positions]]
    #: By name, each row's probability of each class, or its predicted quantity in one column.
    values: dict[str, Floats]
    #: The class that the model gave each row.
    called: Positions

    @property
    def rows(self) -> Positions:
        return np.concatenate([test for _, test in self.splits])


def check_report(path: Path, rows: Rows, task: Task, *, force: bool) -> None:
    """Refuse, before any fit, a page that cannot be made or would replace another file."""
    if not force:
        check_replaceable(path, _EARLIER_PAGE, "a report from deapx fit")
    if np.sort(np.bincount(task.strata(task.encode(rows.y)[1])))[-2] < _FOLDS:
        sides = "in each of two classes" if task is CLASSIFICATION else "on each side of the median"
        raise ValueError(f"--report needs {_FOLDS} rows {sides}, for its {_FOLDS} folds.")


def write_fit_report(path: Path, model: Any, rows: Rows, record: dict[str, Any], seed: int) -> None:
    """Cross-validate the fitted model's settings beside a linear model, and write the page."""
    task, table = model.task, record["table"]
    labels, targets = task.encode(rows.y)
    names = [record["model"], "linear regression" if labels is None else "logistic regression"]
    tested = _cross_validate(model, rows, names, seed)
    metrics = [metric for metric in task.metrics if metric != ACCURACY]
    runs = pd.DataFrame(
        {"dataset": "", "config": name, "run": 0, "fold": fold}
        | {"n_train": len(train), "n_test": len(test)}
        | metric_scores(task, targets[test], values[test])
        for fold, (train, test) in enumerate(tested.splits)
        for name, values in tested.values.items()
    )
    means = {
        metric: mean_intervals(runs, "config", metric).set_index("config").loc[names]
        for metric in metrics
    }
    duels = compare(runs, metric=metrics[0].name, reference=names[1]).dropna(subset="low")
    positive, decisions = table.get("positive"), ""
    if labels is None:
        figures = _quantity_figures(rows.y, tested)
    else:
        figures = _class_figures(labels, targets, tested, positive)
    if positive is not None:
        at, shares = tested.rows, tested.values[names[0]]
        sides = targets[at] == positive, tested.called[at] == positive, shares[at, positive]
        counts = threshold_counts(model, positive, *sides, (targets == positive).mean())
        decisions = decisions_text(counts, str(model.classes_[positive]))
    html = render(
        "fit.html.jinja",
        title=f"A model of {table['target']} from {table['source']}",
        table=table,
        n_folds=len(tested.splits),
        weight=None if rows.weights is None else rows.weights.name,
        group=None if rows.groups is None else rows.groups.name,
        names=names,
        main=metrics[0],
        means=means,
        duel=duels.iloc[0] if len(duels) else None,
        telling=record["held_out"].get("telling_columns"),
        groups=_by_group(task, targets, rows.groups, tested, metrics[0].name),
        figures=list(figures),
        decisions=decisions,
        effects=list(_effect_figures(model, rows.X, positive)),
        formula=model_text(model, record=record),
        data=table_text(table),
        settings=repr(model),
        versions=versions_for("deapx"),
    )
    write_whole(path, html.encode())


def _cross_validate(model: Any, rows: Rows, names: list[str], seed: int) -> _Tested:
    labels, targets = model.task.encode(rows.y)
    shape = len(targets), 1 if labels is None else len(labels)
    values, called = {name: np.zeros(shape) for name in names}, np.zeros(len(targets), np.intp)
    splits = folds(model.task, rows, _FOLDS, seed)
    for train, test in splits:
        trial = fit_with_rival(model, rows, train, test)
        for name, each in zip(names, trial.values, strict=True):
            values[name][test] = each
        called[test] = trial.called
    return _Tested(splits, values, called)


def _by_group(
    task: Task, targets: Any, groups: pd.Series | None, tested: _Tested, metric: str
) -> list[tuple[str, int, list[float]]]:
    """Return each group's name, size and scores, if there are few enough groups to list."""
    if groups is None or groups.nunique() > _MOST_GROUPS:
        return []
    members = pd.Series(tested.rows).groupby(groups.to_numpy()[tested.rows])
    models = tested.values.values()
    return [
        (name, len(at), [metric_scores(task, targets[at], each[at])[metric] for each in models])
        for name, at in members
    ]


def _class_figures(
    labels: Any, targets: Positions, tested: _Tested, positive: int | None
) -> Iterator[Picture]:
    if positive is None:
        shares, commonest = next(iter(tested.values.values())), np.argsort(-np.bincount(targets))
        series = {labels[k]: (targets == k, shares[:, k]) for k in commonest[:_MOST_CLASSES]}
        subject = "each class" if len(labels) <= _MOST_CLASSES else "the commonest classes"
    else:
        series = {name: (targets == positive, v[:, positive]) for name, v in tested.values.items()}
        subject = str(labels[positive])
    rates = {
        name: [
            true_positive_rates(has_class[test], chances[test])
            for _, test in tested.splits
            if 0 < has_class[test].sum() < len(test)
        ]
        for name, (has_class, chances) in series.items()
    }
    caption = f"ROC for {subject}: the mean over the folds, with a band for their middle 80%."
    yield _drawn(caption, plots.plot_roc, rates)
    pairs = {name: (has[tested.rows], p[tested.rows]) for name, (has, p) in series.items()}
    caption = (
        f"Calibration for {subject}, in equal groups of rows with 95% intervals. On the diagonal, "
        "a probability means what it says."
    )
    yield _drawn(caption, plots.plot_calibration, pairs)


def _quantity_figures(y: pd.Series, tested: _Tested) -> Iterator[Picture]:
    pair = y.iloc[tested.rows], next(iter(tested.values.values()))[tested.rows, 0]
    yield _drawn("Predicted against observed, for all folds together.", draw_predictions, *pair)
    caption = "Residuals. A bend shows a missing term, and a funnel shows noise that grows."
    yield _drawn(caption, draw_residuals, *pair)


def _effect_figures(
    model: Any, X: pd.DataFrame, positive: int | None
) -> Iterator[tuple[Any, bool, list[Picture]]]:
    """Yield each explained class, whether its panels are terms, and the panels."""
    if not hasattr(model, "model_"):
        return
    labels = model.model_.link.labels if positive is None else [model.classes_.tolist()[positive]]
    for label in labels[:_MOST_CLASSES]:
        panels = TermPanels(model, X, label)
        pictures = [
            _drawn(f"{name}: influence {four_digits(size)}", panels.draw, name, size=(3.8, 2.9))
            for name, size in panels.importance.head(_MOST_PANELS).items()
        ]
        yield label, panels.by_term, pictures


def _drawn(caption: str, plot: Any, *data: Any, size: tuple[float, float] = (5.2, 4.4)) -> Picture:
    figure = Figure(figsize=size, dpi=160, layout="constrained")  # many dots become a bitmap
    plot(*data, ax=figure.subplots())
    return picture(figure, caption)
