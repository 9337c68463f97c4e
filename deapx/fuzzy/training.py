"""The schedule of descent: consequents first, then terms and consequents in turn."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from deapx.arrays import Floats, Positions
from deapx.checks import check_count, check_positive, check_rate
from deapx.fuzzy import descent
from deapx.fuzzy.rule_base import RuleBase

MAX_EPOCHS = 1_000_000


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
    decay
        The share of the consequents' rates that is lost, in even steps, by the last epoch.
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
    decay: float = 0.0
    least_width: float = 0.001
    largest_move: float | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "rounds"):
            check_count(f"schedule's {name}", getattr(self, name), 0, MAX_EPOCHS)
        for name in ("first_rate", "term_rate", "rate", "least_width"):
            check_positive(f"schedule's {name}", getattr(self, name))
        check_rate("schedule's decay", self.decay)
        if self.largest_move is not None:
            check_positive("schedule's largest_move", self.largest_move)


def pooled_schedule(n_grids: int, n_rows: int, n_features: int) -> Schedule:
    """Return the schedule for pooled grids, whose strengths sum to about ``n_grids``.

    What counts is the number of updates, so a long table gets fewer epochs, as does a wide one,
    on which they cost more. Over 100 rows a feature can bear a closer fit, and get a higher
    rate. The rate decays, so that the last rows do not leave their noise in the rules.
    """
    wanted = min(max(8_000 // n_rows, 1), 5)
    epochs = min(max(max(120_000 // n_features, 1_200) // n_rows, 1), wanted)
    rate = n_grids * math.sqrt(min(max(n_rows / (100 * n_features), wanted / epochs), 16))
    return Schedule(
        epochs=epochs,
        rounds=epochs,
        first_rate=rate,
        rate=rate,
        term_rate=0.003,
        decay=0.9,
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
    kept = np.linspace(1, 1 - schedule.decay, len(epochs))
    for (on_terms, full_rate), share in zip(epochs, kept, strict=True):
        rate = full_rate if on_terms else full_rate * share
        order = rng.permutation(len(rows))
        descent.descend(*arguments, order, bool(rules.logistic), on_terms, float(rate), *limits)
    if not (np.isfinite(rules.consequents).all() and np.isfinite(rules.shapes).all()):
        raise ValueError("Descent diverged. Lower the rates in schedule.")
    return rules


def recalibrate(rules: RuleBase, outputs: Floats, y: Positions) -> None:
    """Stretch and shift log-odds consequents, in place, so that ``outputs`` would fit ``y`` best.

    Descent leaves an offset that depends on the last rows that it saw. And since the output
    is a mean over grids, on a wide table it stays too close to the prior to change a decision.
    """
    fired = ~np.isnan(outputs[:, 0])
    centre, n_classes = outputs[fired].mean(axis=0), len(rules.fallback)
    spread = float((outputs[fired] - centre).std()) if fired.any() else 0.0
    if not spread > 1e-9:
        return
    scores = (outputs[fired] - centre) / spread
    # Platt's smoothed targets keep the stretch finite on separable rows.
    doubt = (1 / (np.bincount(y, minlength=n_classes) + 2))[y[fired], None]
    targets = np.where(np.eye(n_classes, dtype=bool)[y[fired]], 1 - doubt, doubt / (n_classes - 1))

    def loss(line: Floats) -> tuple[float, Floats]:
        shares = rules.memberships(line[0] * scores + line[1:])
        errors = (shares - targets)[:, -scores.shape[1] :]
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        return -(targets * np.log(shares + 1e-300)).sum() / len(scores), gradient / len(scores)

    bounds = [(spread / 2, None)] + [(None, None)] * len(centre)
    line = minimize(loss, np.append(spread, centre), jac=True, bounds=bounds, tol=1e-5).x
    rules.consequents[:] = (rules.consequents - centre[:, None]) * line[0] / spread + line[1:, None]
