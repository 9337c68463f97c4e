"""Means of a study's runs, with intervals that allow for rows shared between splits."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from deapx.checks import check_choice, check_columns
from deapx.metrics import BiasVariance, bias_variance
from deapx.study.store.results import Results
from deapx.study.store.scorecard import (
    CPU_SECONDS,
    DEFAULT,
    EVALUATIONS,
    FIT_SECONDS,
    OF_REGRESSORS,
    SIZE,
    Scorecard,
    scorecard_for,
)
from deapx.tasks import Metric
from deapx.tasks.metric import Direction
from deapx.tasks.regression import R2

OVERFIT = Metric("overfit", "overfit", "lower")
#: The data sets that need no correction for shared rows; True for all, None to follow the design.
Independent = bool | Collection[str] | None
_BUILT_IN = (
    DEFAULT.metrics
    | OF_REGRESSORS.metrics
    | {m.name: m for m in (CPU_SECONDS, EVALUATIONS, OVERFIT)}
)


def summarize(
    runs: pd.DataFrame,
    by: str | Sequence[str] = ("dataset", "config"),
    *,
    metric: str | Metric | None = None,
    independent: Independent = None,
    scorecard: Scorecard | None = None,
) -> pd.DataFrame:
    """Tabulate the metrics and, for estimators, size and overfit, as Fitzgerald and Ryan do.

    Parameters
    ----------
    runs : DataFrame
        A row per fit, shaped like ``Results.runs``.
    by : str or sequence of str
        The columns to group by. Fits that lack a factor form a group of their own.
    metric : str or Metric, optional
        The one that comes first and has limits; by default the study's main metric.
    independent : bool or collection of str, optional
        As in `mean_intervals`.
    scorecard : Scorecard, optional
        The metrics, as in ``Results.scorecard``. By default the one that ``runs`` carries or,
        without one, a regressor's if it has ``test_r2``, and otherwise a classifier's.

    Returns
    -------
    DataFrame
        Indexed by ``by``. ``n`` counts fits; ``best_*`` and ``*_sd`` are the best value and the
        standard deviation over them. Means and their 95% limits (``*_low``, ``*_high``) are those
        of `mean_intervals`. A classifier's ``overfit`` is training minus test accuracy, the
        paper's "variance error", and its ``bias_error`` is 1 - ``test_auc``. A regressor's
        ``overfit`` is training minus test R2. A metric without a direction has no ``best_*``.
    """
    group, levels = number_groups(runs, by)
    scorecard = scorecard or scorecard_for(runs)
    main = as_metric(metric, runs, scorecard=scorecard)
    table = {"n": group.value_counts()}
    others = [m for m in scorecard.metrics.values() if m.part != "train" and m != FIT_SECONDS]
    shown = [main, *scorecard.overfit_pair, *(each for each in others if each.name in runs)]
    if scorecard.overfit:
        runs, shown = with_overfit(runs, scorecard), [*shown, OVERFIT]
    for each in {each.name: each for each in [*shown, main]}.values():
        name, fits = each.name, metric_values(runs, each.name).groupby(group)
        means = _pool(split_means(runs, group, name, independent), each)
        table["mean_n" if name == "n" else name] = means["mean"]
        more = {}
        if each in (main, OVERFIT):
            more[f"{name}_low"], more[f"{name}_high"] = means["low"], means["high"]
        if each in (scorecard.overfit_pair or [main]):
            more[f"{name}_sd"] = fits.std()
        if each.better and (each == main or each not in (SIZE, OVERFIT, CPU_SECONDS)):
            more[f"best_{name}"] = fits.max() if each.sign > 0 else fits.min()
        table = table | more | table  # a metric that has one of these names keeps it
    if main.is_share and main.sign > 0:
        table["bias_error"] = 1 - table[main.name]
    summary = pd.DataFrame(table, index=range(len(levels))).set_axis(levels)
    summary.attrs["overfit"] = scorecard.overfit  # for plot_size_overfit
    return summary


def mean_intervals(
    runs: pd.DataFrame,
    by: str | Sequence[str],
    metric: str | Metric | None = None,
    *,
    independent: Independent = None,
) -> pd.DataFrame:
    """Return each group's mean of ``metric`` with a 95% interval.

    Fits on the same split are averaged first, so pooling configurations does not pass for more
    evidence. Data sets are fixed strata of equal weight: the interval is for the mean on these
    data sets, and leaves out the spread between them.

    Parameters
    ----------
    runs : DataFrame
        A row per fit, shaped like ``Results.runs``.
    by : str or sequence of str
        The columns to group by. Fits that lack a factor form a group of their own.
    metric : str or Metric, optional
        A numeric column, or ``"overfit"``; by default the study's main metric. Values that are
        not finite are left out.
    independent : bool or collection of str, optional
        The data sets that are not resampled; True for all. By default ``Results.independent``,
        which ``runs`` carries. The others get Nadeau and Bengio's correction, from
        ``n_test / n_train``.

    Returns
    -------
    DataFrame
        The ``by`` columns, ``mean``, ``low``, ``high`` and ``n``, the number of fits with a value.
        The limits are NaN if one of the group's data sets has only one split.
    """
    group, levels = number_groups(runs, by)
    metric = as_metric(metric, runs)
    table = _pool(split_means(runs, group, metric.name, independent), metric)
    table = table.reindex(range(len(levels))).fillna({"n": 0}).astype({"n": int})
    table = table.set_axis(levels).reset_index()
    table.attrs["heading"] = metric.heading  # for plot_effects
    return table


def bias_variance_table(results: Results) -> pd.DataFrame:
    """Decompose each classifier's error on the data sets that have bootstrap splits.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    DataFrame
        The columns ``dataset``, ``config`` and the fields of `deapx.metrics.BiasVariance`.
        A configuration needs two fits to get a row, since one shows no variance.
    """
    fits = results.runs.groupby(["dataset", "config"], observed=True).size()
    rows = [
        (dataset, config, *bias_variance(*votes))
        for dataset, config in fits.index[fits > 1]
        if results.splits.get(dataset) == "bootstrap"
        and len((votes := results.predictions(dataset, config))[0])
    ]
    return pd.DataFrame(rows, columns=["dataset", "config", *BiasVariance._fields])


def number_groups(runs: pd.DataFrame, by: str | Sequence[str]) -> tuple[pd.Series, pd.Index]:
    """Return the number of each fit's group, and the sorted levels that the numbers stand for."""
    names = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    if not names:
        raise ValueError("by must name at least one column of runs, such as 'config'.")
    for name in names:
        check_choice("by", name, runs.columns)
    groups = runs[names].groupby(names, dropna=False, observed=True)
    return pd.Series(groups.ngroup().to_numpy()), groups.size().index


def as_metric(
    metric: str | Metric | None,
    runs: pd.DataFrame,
    better: Direction | None = None,
    scorecard: Scorecard | None = None,
) -> Metric:
    """Return a column's `Metric`, or the main one, with ``better`` or its declared direction."""
    check_choice("better", better, (None, "lower", "higher"))
    scorecard = scorecard or scorecard_for(runs)
    if isinstance(metric, str):
        metric = (_BUILT_IN | scorecard.metrics).get(metric, Metric(metric, metric, None))
    metric = metric or scorecard.main
    return metric._replace(better=better or metric.better)


def has_no_rows(runs: pd.DataFrame) -> pd.Series:
    """Tell of each fit whether it is a run on a problem, whose counts of rows are empty."""
    return runs.reindex(columns=["n_train", "n_test"], fill_value=0).isna().all(axis=1)


def metric_values(runs: pd.DataFrame, metric: str) -> pd.Series:
    """Return ``metric`` for each fit by position, as floats that are finite or NaN."""
    check_choice("metric", metric, [*runs.columns, "overfit"])
    if metric not in runs.columns:
        return metric_values(with_overfit(runs, scorecard_for(runs)), metric)
    try:
        values = runs[metric].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"metric must be a numeric column, and {metric!r} is not.") from None
    return pd.Series(np.where(np.isfinite(values), values, np.nan))


def with_overfit(runs: pd.DataFrame, scorecard: Scorecard) -> pd.DataFrame:
    """Return ``runs`` with a column ``overfit``: how much worse a fit is on test rows."""
    if "overfit" in runs:
        return runs
    if scorecard.overfit is None:
        return runs.assign(overfit=np.nan)
    train, test = (metric_values(runs, metric.name) for metric in scorecard.overfit_pair)
    return runs.assign(
        overfit=(train - test if scorecard.overfit.sign > 0 else test - train).values
    )


def with_overfit_points(runs: pd.DataFrame, scorecard: Scorecard = DEFAULT) -> pd.DataFrame:
    """Return `with_overfit`, in hundredths."""
    return with_overfit(runs, scorecard).assign(overfit=lambda runs: 100 * runs["overfit"])


def split_means(
    runs: pd.DataFrame, group: pd.Series, metric: str, independent: Independent
) -> pd.DataFrame:
    """Average ``metric`` within each group and split.

    The index is group, dataset, run and fold. The columns are ``value``, ``fits`` (how many were
    averaged) and ``overlap`` (``n_test / n_train``, or 0 where runs share no rows).
    """
    check_columns("runs", runs, ["dataset", "run"], "It says which fits share a split.")
    fits = runs.reindex(columns=["dataset", "run", "fold"], fill_value=0).reset_index(drop=True)
    if "draw" in runs:  # runs that repeat the same folds are no new splits
        fits["run"] = runs["draw"].to_numpy()
    fits = fits.assign(
        group=group, value=metric_values(runs, metric), overlap=_overlap(runs, independent)
    )
    splits = fits.dropna(subset="value").groupby(["group", "dataset", "run", "fold"], observed=True)
    return splits.agg(value=("value", "mean"), fits=("value", "size"), overlap=("overlap", "mean"))


def variance_of_mean(variance: Any, n: Any, overlap: Any) -> Any:
    """Return Nadeau and Bengio's variance of a mean over ``n`` splits; plain at no overlap."""
    return variance * (1 / n + overlap)


def margin(standard_error: Any, degrees_of_freedom: Any) -> Any:
    """Return half the width of a 95% t interval."""
    return standard_error * stats.t.ppf(0.975, degrees_of_freedom)


def _overlap(runs: pd.DataFrame, independent: Independent) -> Any:
    if independent is None:
        independent = json.loads(runs.attrs.get("independent", "[]"))
    if isinstance(independent, bool | np.bool_):
        shared = np.full(len(runs), not independent)
    else:
        names = [independent] if isinstance(independent, str) else list(independent)
        shared = ~runs["dataset"].isin(names).to_numpy()
    shared = shared & ~has_no_rows(runs).to_numpy()
    if not shared.any():
        return 0.0
    remedy = "It allows for shared rows; pass independent=True if the runs share none."
    check_columns("runs", runs, ["n_train", "n_test"], remedy)
    return np.where(shared, metric_values(runs, "n_test") / metric_values(runs, "n_train"), 0.0)


def _pool(splits: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Combine each group's data sets as strata, with Satterthwaite's degrees of freedom."""
    cells = splits.groupby(["group", "dataset"], observed=True)
    n = cells.size()
    variance = variance_of_mean(cells["value"].var(), n, cells["overlap"].mean())
    strata = pd.DataFrame(
        {
            "mean": cells["value"].mean(),
            "variance": variance,
            "noise": variance**2 / (n - 1),
            "unknown": variance.isna(),
            "fits": cells["fits"].sum(),
        }
    ).groupby("group")
    sums, count = strata.sum(), strata.size()
    mean = sums["mean"] / count
    freedom = (sums["variance"] ** 2 / sums["noise"]).where(sums["noise"] > 0, 1.0)
    half = margin(np.sqrt(sums["variance"]) / count, freedom).where(sums["unknown"] == 0)
    low, high = mean - half, mean + half
    if metric.is_share and splits["value"].between(0, 1).all():
        low, high = low.clip(lower=0), high.clip(upper=1)
    elif metric in (R2.on("train"), R2.on("test")):
        high = high.clip(upper=1)
    return pd.DataFrame({"mean": mean, "low": low, "high": high, "n": sums["fits"]})
