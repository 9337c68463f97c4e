"""What each rule does to the output, measured from the output on an average training row.

A rule's own value says little: the output is a mean over all the rules that fire, so a value
counts only by its share, and by how far it lies from that average.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deapx.arrays import Floats, Positions
from deapx.fuzzy.rule_base import RuleBase

_MOST_ROWS, _LEAST_ROWS, _MOST_STRENGTHS = 2000, 256, 500_000
_PATH_STEPS = 16


def shares_of(strengths: Floats) -> Floats:
    """Return each rule's share of the output on each row; 0 where no rule fires."""
    totals = strengths.sum(axis=1, keepdims=True)
    return strengths / np.where(totals > 0, totals, 1.0)


def survey(rules: RuleBase, X: Floats, y: Positions, order: Positions) -> tuple[Floats, Floats]:
    """Return each rule's support, and its coverage by class, on the first rows in ``order``."""
    rows = order[: min(max(_MOST_STRENGTHS // rules.n_rules, _LEAST_ROWS), _MOST_ROWS)]
    strengths = rules.strengths(X[rows])
    totals = strengths.sum(axis=1)
    weights = [1 / np.where(totals > 1e-300, totals, 1), *np.eye(len(rules.fallback))[y[rows]].T]
    # Unlike a matrix product, einsum wakes no threads, which would cost more than the work.
    means = np.einsum("wn,nr->wr", np.array(weights), strengths) / len(rows)
    return means[0], means[1:].round(5)


def estimated_coverage(rules: RuleBase, support: Floats) -> Floats:
    """Return each rule's mean strength, for a model that kept only its support."""
    points = np.random.default_rng(0).random((_LEAST_ROWS, rules.features.max() + 1))
    return np.asarray(support * rules.strengths(points).sum(axis=1).mean())


@dataclass(frozen=True)
class Effects:
    """The effects of rules with this ``support``, of which the first ``n_pooled`` are pooled.

    A pooled grid covers every row, so a level that all its rules share is no effect: other grids
    offset it. Each grid's mean effect is therefore taken out of its rules.
    """

    rules: RuleBase
    support: Floats
    n_pooled: int

    @cached_property
    def average(self) -> Floats:
        """The mean output over the training rows on which some rule fires."""
        return np.asarray(self.rules.consequents @ self.support / (self.support.sum() or 1))

    def of_shares(self, shares: Floats) -> Floats:
        """Return (outputs, rules) effects that sum to the output's distance from the average.

        ``shares`` are those of one row, or ``support`` for the mean over the training rows.
        """
        grids, pooled = self._grids, slice(self.n_pooled)
        away = self.rules.consequents - self.average[:, None]
        if self.rules.logistic and len(away) > 1:  # a shift of every class's log-odds does nothing
            away -= away.mean(axis=0)
        within_grid = shares[pooled] / np.bincount(grids, shares[pooled])[grids].clip(1e-300)
        effects: Floats = away * shares
        for output, means in zip(effects, away * self.support, strict=True):
            levels = np.bincount(grids, means[pooled])[grids] * within_grid
            output[pooled] -= levels
            output += levels.sum() * shares  # 0, unless there are regions or a grid is silent
        return effects

    def on_probability(self, shares: Floats, label: int) -> tuple[float, Floats]:
        """Return a class's probability at the average output, and what each rule adds on a row.

        The outputs move from the average to the row's, one at a time in small steps. What each
        changes is divided among the rules that move it.
        """
        effects = self.of_shares(shares)
        moves = effects.sum(axis=1)
        steps = np.vstack([0 * moves, np.tile(np.diag(moves) / _PATH_STEPS, (_PATH_STEPS, 1))])
        path = self.rules.memberships(self.average + steps.cumsum(axis=0))[:, label]
        changes = np.diff(path).reshape(_PATH_STEPS, -1).sum(axis=0)
        return float(path[0]), (changes / np.where(moves == 0, 1, moves)) @ effects

    @cached_property
    def _grids(self) -> Positions:
        """Number the pooled rules by the features that they read."""
        terms = self.rules.antecedents[: self.n_pooled]
        features = np.where(terms < 0, -1, self.rules.features[terms])
        return np.unique(features, axis=0, return_inverse=True)[1].ravel()
