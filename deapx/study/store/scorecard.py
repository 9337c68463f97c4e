"""What a study records of each fit, and what it is judged by."""

import json
from typing import NamedTuple, Self

import pandas as pd

from deapx.study.store.tables import DETAILS
from deapx.tasks import CLASSIFICATION, REGRESSION, Metric, Task

SIZE = Metric("size", "size", "lower")
FIT_SECONDS = Metric("fit_seconds", "seconds to fit", "lower")
CPU_SECONDS = Metric("cpu_seconds", "CPU seconds", "lower")
EVALUATIONS = Metric("evaluations", "evaluations", "lower")
HYPERVOLUME = Metric("hypervolume", "hypervolume", "higher")
#: The columns of ``Results.runs`` that identify a fit, and all that are no metric or factor.
KEYS = ("dataset", "config", "model", "run", "fold")
OWN_COLUMNS = (*KEYS, "seed", "draw", *DETAILS)


class Scorecard(NamedTuple):
    """The metrics of a study.

    Attributes
    ----------
    metrics
        Each `Metric`, by its column in ``Results.runs``.
    main
        The one that the study is judged by first.
    overfit
        The test metric that overfit is measured in: how much worse it is than on training rows.
    curves
        The curves that ``Results.curves`` always has a column for. A fit may record others.
    objectives
        Those of the fronts, if the study names them.
    reference_points
        The one for hypervolume, on each data set that has one.
    declared
        The names of the metrics that the study lists, on which the report gives verdicts too.
    """

    metrics: dict[str, Metric]
    main: Metric
    overfit: Metric | None = None
    curves: tuple[str, ...] = ()
    objectives: tuple[Metric, ...] = ()
    reference_points: dict[str, list[float]] = {}  # noqa: RUF012
    declared: tuple[str, ...] = ()

    @classmethod
    def of(cls, task: Task) -> Self:
        """Return the scorecard of estimators for a task."""
        scores = [metric.on(part) for metric in task.metrics for part in ("train", "test")]
        train, test = scores[:2]
        return cls(
            {metric.name: metric for metric in (*scores, SIZE, FIT_SECONDS)},
            test,
            task.overfit_metric.on("test"),
            (train.name, test.name, "best_size", "mean_size"),
        )

    def to_json(self) -> str:
        """Return the scorecard as a store keeps it, with every part named."""
        named = {
            "metrics": [metric._asdict() for metric in self.metrics.values()],
            "main": self.main._asdict(),
            "overfit": self.overfit and self.overfit._asdict(),
            "objectives": [objective._asdict() for objective in self.objectives],
        }
        return json.dumps(self._asdict() | named)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The reverse of `to_json`."""
        parts = json.loads(text)
        return cls(
            {each["name"]: Metric(**each) for each in parts["metrics"]},
            Metric(**parts["main"]),
            parts["overfit"] and Metric(**parts["overfit"]),
            tuple(parts["curves"]),
            tuple(Metric(**each) for each in parts["objectives"]),
            parts["reference_points"],
            tuple(parts["declared"]),
        )

    @property
    def overfit_pair(self) -> tuple[Metric, ...]:
        """The training and the test metric whose gap is overfit; empty if there are none."""
        return (self.overfit.on("train"), self.overfit) if self.overfit else ()


DEFAULT = Scorecard.of(CLASSIFICATION)
OF_REGRESSORS = Scorecard.of(REGRESSION)


def scorecard_for(runs: pd.DataFrame) -> Scorecard:
    """Return the scorecard that a table of runs carries, or else that of its task."""
    if "scorecard" in runs.attrs:
        return Scorecard.from_json(runs.attrs["scorecard"])
    is_regression = OF_REGRESSORS.main.name in runs and DEFAULT.main.name not in runs
    return OF_REGRESSORS if is_regression else DEFAULT
