"""Friedman's test and Nemenyi's critical difference across data sets."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from deapx.study.analysis.comparison import for_ties, level_splits
from deapx.study.analysis.summary import as_metric
from deapx.tasks import Metric
from deapx.tasks.metric import Direction


class Ranking(NamedTuple):
    """The result of `rank_across_datasets`.

    Attributes
    ----------
    mean_ranks : Series
        Each level's mean rank, best first. Rank 1 is the best value.
    statistic, p_value : float
        Friedman's chi-squared, corrected for ties, and the p-value of "all levels rank alike".
    critical_difference : float
        The gap in mean rank that Nemenyi's test needs at the 5% level.
    n_datasets : int
        The number of data sets ranked.
    """

    mean_ranks: pd.Series
    statistic: float
    p_value: float
    critical_difference: float
    n_datasets: int


def rank_across_datasets(
    runs: pd.DataFrame,
    by: str = "config",
    *,
    metric: str | Metric | None = None,
    better: Direction | None = None,
) -> Ranking:
    """Rank the levels of ``by`` on each data set by their mean, and test the ranks.

    Parameters
    ----------
    runs : DataFrame
        A row per fit, shaped like ``Results.runs``.
    by : str
        The column whose levels are ranked. Fits that lack it are left out, and so is a data set
        on which some level has no value yet.
    metric : str or Metric, optional
        A numeric column, or ``"overfit"``; by default the study's main metric. The best value
        ranks first, so one without a direction is refused.
    better : {"lower", "higher"}, optional
        The direction, in place of the declared one.

    Returns
    -------
    Ranking
        With fewer than two levels or data sets, the test's three figures are NaN.
    """
    metric = as_metric(metric, runs, better)
    splits, levels = level_splits(runs, by, metric.name, independent=True)
    means = splits["value"].groupby(["dataset", "group"], observed=True).mean()
    means = means.unstack("group").dropna()
    n, k = means.shape
    if n == 0:
        none = pd.Series(index=levels[:0], dtype=float, name="mean_rank")
        return Ranking(none, math.nan, math.nan, math.nan, 0)
    ranks = stats.rankdata(-metric.sign * means.map(for_ties).to_numpy(), axis=1)
    mean_ranks = pd.Series(ranks.mean(axis=0), index=levels[means.columns], name="mean_rank")
    mean_ranks = mean_ranks.sort_values(kind="stable")
    if n < 2 or k < 2:
        return Ranking(mean_ranks, math.nan, math.nan, math.nan, n)
    critical = stats.studentized_range.ppf(0.95, k, np.inf) * math.sqrt(k * (k + 1) / (12 * n))
    return Ranking(mean_ranks, *_friedman(ranks), float(critical), n)


def _friedman(ranks: np.ndarray) -> tuple[float, float]:
    if not np.ptp(ranks, axis=1).any():
        return 0.0, 1.0
    if ranks.shape[1] > 2:
        result = stats.friedmanchisquare(*ranks.T)
        return float(result.statistic), float(result.pvalue)
    # For two levels it is the sign test, and chi-squared would call four wins of four significant.
    wins, losses = (int(count) for count in (ranks == 1).sum(axis=0))
    p_value = float(stats.binomtest(wins, wins + losses).pvalue)
    return (wins - losses) ** 2 / (wins + losses), p_value
