"""What a study records of each fit, and what it is judged by."""

from collections.abc import Container
from typing import NamedTuple, Self

from deapx.tasks import CLASSIFICATION, REGRESSION, Metric, Task

SIZE = Metric("size", "size", "lower")
FIT_SECONDS = Metric("fit_seconds", "seconds to fit", "lower")


class Scorecard(NamedTuple):
    """The metrics of a study.

    Attributes
    ----------
    metrics
        Each `Metric`, by its column in ``Results.runs``.
    main
        The one that verdicts are about.
    overfit
        The test metric that overfit is measured in: how much worse it is than on training rows.
    curves
        The curves that ``Results.curves`` always has a column for. A fit may record others.
    """

    metrics: dict[str, Metric]
    main: Metric
    overfit: Metric | None = None
    curves: tuple[str, ...] = ()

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

    @property
    def overfit_pair(self) -> tuple[Metric, ...]:
        """The training and the test metric whose gap is overfit; empty if there are none."""
        return (self.overfit.on("train"), self.overfit) if self.overfit else ()

    @property
    def test_metrics(self) -> list[Metric]:
        """The metrics on test rows."""
        return [metric for metric in self.metrics.values() if metric.part == "test"]


DEFAULT = Scorecard.of(CLASSIFICATION)
OF_REGRESSORS = Scorecard.of(REGRESSION)


def scorecard_for(columns: Container[str]) -> Scorecard:
    """Return the scorecard for a table of runs that comes without one."""
    is_regression = OF_REGRESSORS.main.name in columns and DEFAULT.main.name not in columns
    return OF_REGRESSORS if is_regression else DEFAULT
