"""Paired tests between the configurations, or a factor's levels, on each data set."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice
from deapx.study.analysis.summary import (
    as_metric,
    margin,
    number_groups,
    split_means,
    variance_of_mean,
)

_RESULTS = ["n", "difference", "low", "high", "p_value", "a12"]
# Pairs are tested in blocks of about this many values, which bounds the memory.
_BLOCK = 500_000
# Up to this many non-zero differences, the signed-rank test is exact.
_EXACT = 50


def compare(
    runs: pd.DataFrame,
    by: str = "config",
    *,
    metric: str | None = None,
    test: Literal["corrected_t", "t", "wilcoxon"] = "corrected_t",
    reference: Any = None,
    independent: bool | Collection[str] = False,
) -> pd.DataFrame:
    """Test the levels of ``by`` against each other, paired by split, on each data set.

    Parameters
    ----------
    runs : DataFrame
        A row per fit, shaped like ``Results.runs``.
    by : str
        The column whose levels are compared. Fits that lack it are left out. A level that pools
        several configurations is averaged within each split on which all of them have a value.
    metric : str, optional
        A numeric column, or ``"overfit"``; by default test AUC, or a regressor's test R2.
    test : {"corrected_t", "t", "wilcoxon"}
        The default is Nadeau and Bengio's corrected resampled t-test. The other two assume that
        splits share no rows, and are too confident when they do. All are two-sided.
    reference : optional
        A level to test every other against, as ``second``. By default all pairs are tested.
    independent : bool or collection of str
        The data sets whose runs share no rows, such as ``Results.generated``; True for all.
        They need no correction.

    Returns
    -------
    DataFrame
        A row per data set and pair: ``dataset``, ``first``, ``second``, ``n`` (splits that both
        have), the mean ``difference`` (first - second), its 95% limits ``low`` and ``high`` (not
        adjusted for multiplicity, and corrected unless ``test="t"``), ``p_value``, ``p_holm``
        (Holm's adjustment within the data set) and Vargha and Delaney's ``a12``, the chance that
        a value of the first exceeds one of the second, ties counting half. The limits and
        p-values are NaN with fewer than two pairs, or if all differ by the same non-zero amount.
    """
    check_choice("test", test, ("corrected_t", "t", "wilcoxon"))
    metric = as_metric(metric, runs).name
    splits, levels = level_splits(runs, by, metric, True if test == "t" else independent)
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
        step = max(1, _BLOCK // len(wide))
        blocks = [
            _test_pairs(values[first[i : i + step]], values[second[i : i + step]], overlap, test)
            for i in range(0, len(first), step)
        ]
        table = pd.DataFrame(np.concatenate(blocks), columns=_RESULTS)
        tables.append(
            table.assign(
                dataset=dataset,
                first=levels[present[first]],
                second=levels[present[second]],
                p_holm=holm(table["p_value"].to_numpy()),
            )
        )
    columns = ["dataset", "first", "second", *_RESULTS[:-1], "p_holm", "a12"]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=columns).astype({"n": int})


def level_splits(
    runs: pd.DataFrame, by: str, metric: str, independent: bool | Collection[str]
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


def without_rounding_noise(values: Floats, scale: Any) -> Floats:
    """Round to 12 digits of ``scale``, so that 0.3 - 0.2 ties with 0.2 - 0.1."""
    unit = 10.0 ** np.ceil(np.log10(np.where(scale > 0, scale, 1.0)))
    rounded: Floats = np.round(values / unit, 12)
    return rounded


def _pairs(levels: pd.Index, reference: Any) -> tuple[Positions, ...]:
    if reference is None:
        return np.triu_indices(len(levels), 1)
    is_reference = np.array([level == reference for level in levels])
    return np.nonzero(np.outer(~is_reference, is_reference))


def _test_pairs(first: Floats, second: Floats, overlap: float, test: str) -> Floats:
    """Test each row of ``first`` against that of ``second``; the columns are ``_RESULTS``."""
    paired = ~np.isnan(first - second)
    first, second = np.where(paired, first, np.nan), np.where(paired, second, np.nan)
    n = paired.sum(axis=1)
    scale = np.fmax.reduce(np.fmax(abs(first), abs(second)), axis=1, keepdims=True)
    tidy = without_rounding_noise(first - second, scale)
    lowest, highest = np.fmin.reduce(tidy, axis=1), np.fmax.reduce(tidy, axis=1)
    identical = (n > 1) & (lowest == 0) & (highest == 0)
    # One difference repeated, as from two deterministic models on a fixed split, is one
    # observation: its spread is unknown, not zero.
    varies = lowest < highest
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(identical, 0.0, np.nansum(first - second, axis=1) / n)
        variance = np.nansum((first - second - mean[:, None]) ** 2, axis=1) / (n - 1)
        error = np.where(varies, np.sqrt(variance_of_mean(variance, n, overlap)), np.nan)
        a12 = _a12(without_rounding_noise(np.hstack([first, second]), scale), n)
    counts, which = np.unique(n, return_inverse=True)
    half = np.where(identical, 0.0, error * margin(1.0, counts - 1)[which])
    if test == "wilcoxon":
        p_value = np.full(len(n), np.nan)
        p_value[varies] = _signed_rank_p(tidy[varies])
    else:
        p_value = 2 * stats.t.sf(abs(mean) / error, n - 1)
    p_value[identical] = 1.0
    return np.column_stack([n, mean, mean - half, mean + half, p_value, a12])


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
