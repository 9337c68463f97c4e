"""The schedule of descent: consequents first, then terms and consequents in turn."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from deapx.checks import check_count, check_positive
from deapx.fuzzy import descent
from deapx.fuzzy.rule_base import RuleBase


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Epochs and rates of descent. The defaults are those of Irie & Hayashi: 30 epochs in all.

    Attributes
    ----------
    epochs, first_rate
        The opening epochs, which move consequents alone, and their rate.
    rounds
        Rounds of one epoch on the terms followed by one on the consequents.
    term_rate, rate
        The rates of those two epochs.
    least_width
        The narrowest that a slope may become.
    largest_move
        The furthest that one row may move a corner or change a width.
    """

    epochs: int = 10
    first_rate: float = 0.4
    rounds: int = 10
    term_rate: float = 0.01
    rate: float = 0.6
    least_width: float = 0.001
    largest_move: float | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "rounds"):
            check_count(f"schedule's {name}", getattr(self, name), 0)
        for name in ("first_rate", "term_rate", "rate", "least_width"):
            check_positive(f"schedule's {name}", getattr(self, name))
        if self.largest_move is not None:
            check_positive("schedule's largest_move", self.largest_move)


def pooled_schedule(n_grids: int, n_rows: int) -> Schedule:
    """Return the schedule for pooled grids, whose strengths sum to about ``n_grids``.

    What counts is the number of updates, so a table of over 1,000 rows gets fewer epochs.
    """
    epochs = min(max(round(10_000 / n_rows), 1), 10)
    rate = 0.1 * n_grids
    return Schedule(
        epochs=epochs,
        rounds=epochs,
        first_rate=rate,
        rate=rate,
        term_rate=0.001,
        least_width=0.01,
        largest_move=0.02,
    )


def train(
    initial: RuleBase, X: ArrayLike, y: ArrayLike, schedule: Schedule, rng: np.random.Generator
) -> RuleBase:
    """Return a trained copy of ``initial``.

    Parameters
    ----------
    initial
        The rules to start from.
    X, y
        Rows in the rules' units, and class numbers from 0.
    schedule
        Epochs and rates.
    rng
        Shuffles the rows for each epoch.
    """
    rules = initial.copy()
    rows, classes = rules.checked(X), np.array(y, dtype=np.int64)
    n_classes = len(rules.fallback)
    if classes.shape != (len(rows),) or not np.isin(y, np.arange(n_classes)).all():
        raise ValueError(f"y must hold a class number from 0 to {n_classes - 1} for each row of X.")
    rules.fallback[:] = np.bincount(classes, minlength=n_classes) / len(classes)

    arguments = (rows, *rules.kernel_arguments(), rules.bounds, classes)
    limits = (float(schedule.least_width), float(schedule.largest_move or math.inf))
    epochs = [(False, schedule.first_rate)] * schedule.epochs
    epochs += [(True, schedule.term_rate), (False, schedule.rate)] * schedule.rounds
    for on_terms, rate in epochs:
        order = rng.permutation(len(rows))
        descent.descend(*arguments, order, bool(rules.logistic), on_terms, float(rate), *limits)
    if not (np.isfinite(rules.consequents).all() and np.isfinite(rules.shapes).all()):
        raise ValueError("Descent diverged. Lower the rates in schedule.")
    return rules
