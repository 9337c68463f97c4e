"""Tests between the configurations, or a factor's levels, on each data set."""

import warnings
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy import stats

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice
from deapx.study.analysis.summary import (
    Independent,
    as_metric,
    has_no_rows,
    margin,
    number_groups,
    split_means,
    variance_of_mean,
)
from deapx.tasks import Metric
from deapx.tasks.metric import Direction

Test = Literal["corrected_t", "t", "wilcoxon", "mann_whitney", "welch"]
ALPHA = 0.05
_UNPAIRED = ("mann_whitney", "welch")
# The last is positive if a test of ranks finds the first level's values the larger.
_RESULTS = ["n", "difference", "low", "high", "p_value", "a12", "rank_excess"]
# Pairs are tested in blocks of about this many values, which bounds the memory.
_BLOCK = 500_000
# Up to this many non-zero differences, the signed-rank test is exact.
_EXACT = 50


def compare(
    runs: pd.DataFrame,
    by: str = "config",
    *,
    metric: str | Metric | None = None,
    better: Direction | None = None,
    test: Test | None = None,
    reference: Any = None,
    independent: Independent = None,
) -> pd.DataFrame:
    """Test the levels of ``by`` against each other, on each data set or problem.

    Parameters
    ----------
    runs : DataFrame
        A row per fit, shaped like ``Results.runs``.
    by : str
        The column whose levels are compared. Fits that lack it are left out. A level that pools
        several configurations is averaged within each split on which all of them have a value.
    metric : str or Metric, optional
        A numeric column, or ``"overfit"``; by default the study's main metric.
    better : {"lower", "higher"}, optional
        The direction, in place of the declared one.
    test : {"corrected_t", "t", "wilcoxon", "mann_whitney", "welch"}, optional
        The first three are paired by split, and the last two are for independent runs. By default
        a problem gets Mann and Whitney's test, and a data set gets the paired t-test, with Nadeau
        and Bengio's correction if it is resampled. The others are too confident on resampled
        rows. All are two-sided.
    reference : optional
        A level to test every other against, as ``second``. By default all pairs are tested.
    independent : bool or collection of str, optional
        As in `mean_intervals`.

    Returns
    -------
    DataFrame
        A row per data set and pair: ``dataset``, ``first``, ``second``, ``n`` (splits that both
        have, or the smaller count of independent runs), the mean ``difference`` (first - second),
        its 95% limits ``low`` and ``high`` (not adjusted for multiplicity), ``p_value``,
        ``p_holm`` (Holm's adjustment within the data set), ``a12``, the ``test`` that was made,
        and the ``winner``. Vargha and Delaney's ``a12`` is the chance that a value of the first
        beats one of the second, ties counting half; without a direction, that it is the larger.
        ``winner`` is the better level if ``p_holm`` is below 0.05, and otherwise None. The limits
        and p-values are NaN if ``n`` is below 2, or if all pairs differ by one non-zero amount.
    """
    check_choice("test", test, (None, *get_args(Test)))
    metric = as_metric(metric, runs, better)
    splits, levels = level_splits(
        runs, by, metric.name, True if test in ("t", *_UNPAIRED) else independent
    )
    with_rows = set(runs["dataset"][~has_no_rows(runs)])
    if reference is not None and len(runs):
        check_choice("reference", reference, levels.dropna().tolist())
    tables = []
    for dataset, rows in splits.groupby("dataset", observed=True):
        present = rows.index.unique("group").sort_values()
        complete = rows["fits"] == rows.groupby("group")["fits"].transform("max")
        wide = rows["value"].where(complete).unstack("group")[present]
        overlap = rows["overlap"].mean()
        first, second = _pairs(levels[present], reference)
        if not len(first):
            continue
        values = np.ascontiguousarray(wide.to_numpy().T)
        chosen = test or ("corrected_t" if dataset in with_rows else "mann_whitney")
        chosen = "t" if chosen == "corrected_t" and not overlap else chosen
        if chosen in _UNPAIRED:
            pairs = zip(first, second, strict=True)
            found = np.array([_test_samples(values[i], values[j], chosen) for i, j in pairs])
        else:
            step = max(1, _BLOCK // len(wide))
            blocks = [
                (first[i : i + step], second[i : i + step]) for i in range(0, len(first), step)
            ]
            found = np.concatenate(
                [_test_pairs(values[i], values[j], overlap, chosen) for i, j in blocks]
            )
        table = pd.DataFrame(found, columns=_RESULTS).assign(
            dataset=dataset,
            first=levels[present[first]],
            second=levels[present[second]],
            test=chosen,
        )
        tables.append(_judged(table, metric))
    columns = ["dataset", "first", "second", *_RESULTS[:5], "p_holm", "a12", "test", "winner"]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=columns).astype({"n": int})


def _judged(table: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Adjust one data set's p-values, and read its pairs in the metric's direction."""
    p_holm, winner = holm(table["p_value"].to_numpy()), np.full(len(table), None)
    # A test of ranks can favour the side with the worse mean, so it is read by its own effect.
    excess = table["rank_excess"].fillna(table["difference"])
    if metric.better is not None:
        for side, sign in ("first", metric.sign), ("second", -metric.sign):
            wins = (p_holm < ALPHA) & (sign * excess > 0).to_numpy()
            winner[wins] = table[side].to_numpy(object)[wins]
    a12 = 1 - table["a12"] if metric.better == "lower" else table["a12"]
    return table.assign(p_holm=p_holm, a12=a12, winner=pd.Series(winner, dtype=object))


def level_splits(
    runs: pd.DataFrame, by: str, metric: str, independent: Independent
) -> tuple[pd.DataFrame, pd.Index]:
    """Return `split_means` for the levels of one column, less the fits that lack it."""
    check_choice("by", by, runs.columns)
    if by in ("dataset", "run", "fold"):
        raise ValueError(f"by={by!r} has no paired levels. Use 'config', 'model' or a factor.")
    runs = runs[runs[by].notna()]
    group, levels = number_groups(runs, by)
    return split_means(runs, group, metric, independent), levels


def holm(p_values: Floats) -> Floats:
    """Adjust p-values by Holm's step-down method. A NaN is no test, and stays NaN."""
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted


def for_ties(average: float) -> float:
    """Round an average to 12 digits, so that rounding error picks no winner.

    The digits are its own, since an optimiser's 1e-20 is still better than its 1e-15.
    """
    return float(f"{average:.12g}")


def _without_rounding_noise(values: Floats, scale: Any) -> Floats:
    """Round to 12 digits of ``scale``, so that 0.3 - 0.2 ties with 0.2 - 0.1."""
    unit = 10.0 ** np.ceil(np.log10(np.where(scale > 0, scale, 1.0)))
    rounded: Floats = np.round(values / unit, 12)
    return rounded


def _pairs(levels: pd.Index, reference: Any) -> tuple[Positions, ...]:
    if reference is None:
        return np.triu_indices(len(levels), 1)
    is_reference = np.array([level == reference for level in levels])
    return np.nonzero(np.outer(~is_reference, is_reference))


def _test_samples(first: Floats, second: Floats, test: str) -> list[float]:
    """Test two samples of independent runs, and return the ``_RESULTS``. The limits are Welch's."""
    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if not (n := min(len(first), len(second))):
        return [0, *[np.nan] * 6]
    difference = first.mean() - second.mean()
    with warnings.catch_warnings(action="ignore"):  # that a sample is constant, or has one value
        ranks = stats.mannwhitneyu(first, second)
        welch = stats.ttest_ind(first, second, equal_var=False)
        low, high = welch.confidence_interval()
    p_value = ranks.pvalue if test == "mann_whitney" else welch.pvalue
    a12 = ranks.statistic / (len(first) * len(second))
    if n < 2:
        low = high = p_value = np.nan
    elif not np.ptp(np.concatenate([first, second])):
        difference, low, high, p_value = 0.0, 0.0, 0.0, 1.0
    return [n, difference, low, high, p_value, a12, a12 - 0.5 if test == "mann_whitney" else np.nan]


def _test_pairs(first: Floats, second: Floats, overlap: float, test: str) -> Floats:
    """Test each row of ``first`` against that of ``second``; the columns are ``_RESULTS``."""
    paired = ~np.isnan(first - second)
    first, second = np.where(paired, first, np.nan), np.where(paired, second, np.nan)
    n = paired.sum(axis=1)
    scale = np.fmax.reduce(np.fmax(abs(first), abs(second)), axis=1, keepdims=True)
    tidy = _without_rounding_noise(first - second, scale)
    lowest, highest = np.fmin.reduce(tidy, axis=1), np.fmax.reduce(tidy, axis=1)
    identical = (n > 1) & (lowest == 0) & (highest == 0)
    # One difference repeated, as from two deterministic models on a fixed split, is one
    # observation: its spread is unknown, not zero.
    varies = lowest < highest
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(identical, 0.0, np.nansum(first - second, axis=1) / n)
        variance = np.nansum((first - second - mean[:, None]) ** 2, axis=1) / (n - 1)
        error = np.where(varies, np.sqrt(variance_of_mean(variance, n, overlap)), np.nan)
        a12 = _a12(_without_rounding_noise(np.hstack([first, second]), scale), n)
    counts, which = np.unique(n, return_inverse=True)
    half = np.where(identical, 0.0, error * margin(1.0, counts - 1)[which])
    rank_excess = np.full(len(n), np.nan)
    if test == "wilcoxon":
        signed = _ranks(np.where(tidy == 0, np.nan, abs(tidy))) * np.sign(tidy)
        rank_excess = np.nansum(signed, axis=1)
        p_value = np.full(len(n), np.nan)
        p_value[varies] = _signed_rank_p(tidy[varies])
    else:
        p_value = 2 * stats.t.sf(abs(mean) / error, n - 1)
    p_value[identical] = 1.0
    return np.column_stack([n, mean, mean - half, mean + half, p_value, a12, rank_excess])


def _ranks(values: Floats) -> Floats:
    """Rank within rows, giving NaN the rank 0. SciPy's own omission goes a row at a time."""
    missing = np.isnan(values)
    return np.where(missing, 0.0, stats.rankdata(np.where(missing, np.inf, values), axis=1))


def _a12(both: Floats, n: Positions) -> Floats:
    """Return A12 from rows that hold the first sample and then the second, ``n`` values each."""
    rank_sum = _ranks(both)[:, : both.shape[1] // 2].sum(axis=1)
    a12: Floats = (rank_sum / n - (n + 1) / 2) / n
    return a12


def _signed_rank_p(differences: Floats) -> Floats:
    """Return the two-sided p-value of Wilcoxon's test for each row, dropping zeros and NaN.

    Given ties, SciPy's default enumerates signs for each short row, which takes far too long for
    a grid. Here such rows get its exact table for untied ranks, whose spread is a little wider.
    """
    differences = np.where(differences == 0, np.nan, differences)
    n = np.count_nonzero(~np.isnan(differences), axis=1)
    packed = np.sort(differences, axis=1)  # NaN goes last
    p_values = np.empty(len(n))
    for count in np.unique(n):
        rows = packed[n == count, :count]
        if count > _EXACT:
            p_values[n == count] = stats.wilcoxon(rows, axis=1, method="asymptotic").pvalue
            continue
        # The exact p-value depends on the rank sum alone, so each sum is looked up once.
        sums = (stats.rankdata(abs(rows), axis=1) * (rows > 0)).sum(axis=1)
        _, examples, which = np.unique(sums, return_index=True, return_inverse=True)
        p_values[n == count] = stats.wilcoxon(rows[examples], axis=1, method="exact").pvalue[which]
    return p_values
