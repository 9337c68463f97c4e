"""The scorecard that a study's entries declare, and what a worker needs of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from deapx.checks import check_choice
from deapx.study.design.entries import Measure, Study
from deapx.study.design.experiments import Experiment
from deapx.study.design.plan import Cell
from deapx.study.design.sources import Source
from deapx.study.store.scorecard import (
    CPU_SECONDS,
    EVALUATIONS,
    HYPERVOLUME,
    OWN_COLUMNS,
    Scorecard,
)
from deapx.study.store.writer import Writer
from deapx.tasks import Metric
from deapx.wording import suggest


class Scoring(NamedTuple):
    """How one cell's fits are judged."""

    card: Scorecard
    dataset: str
    scorers: dict[str, Any]


def declare_scorecard(study: Study, cells: Sequence[Cell]) -> Scorecard:
    """Return the metrics that a study's models record, with those that its entries add."""
    fitted = [cell for cell in cells if not isinstance(cell.configuration.estimator, Experiment)]
    has_functions = len(fitted) < len(cells)
    if fitted and isinstance(source := fitted[0].source, Source):
        card = Scorecard.of(source.task)
    elif study.metric is None:
        raise ValueError(
            "A study of functions needs a main metric, such as "
            'metric = { name = "best", better = "lower" }.'
        )
    else:
        card = Scorecard({}, CPU_SECONDS)
    points = {cell.dataset: point for cell in cells if (point := _reference_point(study, cell))}
    recorded = [HYPERVOLUME] * bool(points) + [CPU_SECONDS] * has_functions
    known = card.metrics | {each.name: each for each in (*recorded, CPU_SECONDS, EVALUATIONS)}

    metrics, main, listed = dict(card.metrics), card.main, []
    for entry in study.measures:
        if entry.scorer is not None and not fitted:
            raise ValueError(
                f"The metric {entry.name!r} has a scorer, which needs an estimator. Let the "
                "function return the number instead."
            )
        declared = _metrics_of(entry, known, has_functions)
        metrics |= {metric.name: metric for metric in declared}
        listed.append(declared[-1].name)
        main = declared[-1] if entry is study.metric else main
    if main.better is None:
        hint = " or give the study a reference_point" if main.name == HYPERVOLUME.name else ""
        raise ValueError(f'The main metric {main.name!r} needs better = "lower" or "higher"{hint}.')
    metrics |= {each.name: each for each in recorded if each.name not in metrics}
    objectives = tuple(Metric(each.name, each.name, each.better) for each in study.objectives)
    for dataset, point in points.items() if objectives else ():
        if len(point) != len(objectives):
            raise ValueError(f"The reference_point of {dataset!r} needs one number an objective.")
    card = card._replace(metrics=metrics, main=main, declared=tuple(listed))
    return card._replace(objectives=objectives, reference_points=points)


def check_stored_metric(writer: Writer, cells: Sequence[Cell], card: Scorecard) -> None:
    """Refuse a main metric that a function's finished runs lack, since they are not done again."""
    if card.main.name == HYPERVOLUME.name and card.reference_points:
        return
    for cell in cells:
        is_function = isinstance(cell.configuration.estimator, Experiment)
        if is_function and (names := writer.metric_names(cell.key)):
            check_choice(
                f"For the stored runs of {cell.configuration.label}, metric", card.main.name, names
            )


def _reference_point(study: Study, cell: Cell) -> list[float]:
    own = (each.reference_point for each in study.problems if each.name == cell.dataset)
    return next(own, None) or study.reference_point


def _metrics_of(entry: Measure, known: dict[str, Metric], has_functions: bool) -> list[Metric]:
    name = entry.name
    if entry.scorer is not None:
        # Each of scikit-learn's named scorers is defined so that higher is better.
        is_named = isinstance(entry.scorer, str) and "." not in entry.scorer
        metric = Metric(name, name, entry.better or ("higher" if is_named else None))
        pair = [metric.on("train"), metric.on("test")]
        if pair[1].name in known:
            raise ValueError(f"The study records {pair[1].name} already. Rename the scorer.")
        return pair
    if name in OWN_COLUMNS:
        raise ValueError(f"{name!r} cannot be a metric: results have a column of that name.")
    if name not in known and not has_functions:
        hint = suggest(name, known) or f" Give it a scorer, or use one of {', '.join(known)}."
        raise ValueError(f"The estimators have no metric {name!r}.{hint}")
    metric = known.get(name, Metric(name, name, None))
    return [metric._replace(better=entry.better or metric.better)]
