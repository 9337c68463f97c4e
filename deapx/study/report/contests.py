"""Who leads among configurations, models or a factor's levels, and whether the lead is clear."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import comb

import pandas as pd

from deapx.study.analysis.comparison import ALPHA, compare
from deapx.study.analysis.ranking import Ranking, rank_across_datasets
from deapx.study.store.scorecard import Scorecard
from deapx.tasks import Metric

SPLIT = ["dataset", "run", "fold"]


@dataclass(frozen=True)
class Standing:
    """The order on one data set.

    ``means`` is the metric's mean, best first. ``duels`` sets the leader against each rival
    that shares a split with it, in the same order; ``p`` is NaN where no test can be made.
    """

    metric: Metric
    means: pd.Series
    duels: pd.DataFrame


@dataclass(frozen=True)
class Contest:
    """The standing on each data set, and the ranking over those that have every entrant."""

    metric: Metric
    standings: dict[str, Standing]
    ranking: Ranking | None


def hold_contest(
    runs: pd.DataFrame, by: str, metric: Metric, independent: Collection[str]
) -> Contest:
    """Compare the values of column ``by``. The ``independent`` data sets' runs share no rows."""
    runs = runs.dropna(subset=metric.name)
    standings = {
        dataset: _standing(rows, by, metric, dataset in independent)
        for dataset, rows in runs.groupby("dataset", sort=False, observed=True)
    }
    entrants = runs[by].nunique()
    complete = [name for name, standing in standings.items() if len(standing.means) == entrants]
    if entrants < 2 or len(complete) < 2:
        return Contest(metric, standings, None)
    runs = runs[runs["dataset"].isin(complete)]
    return Contest(metric, standings, rank_across_datasets(runs, by, metric=metric))


def _standing(runs: pd.DataFrame, by: str, metric: Metric, independent: bool) -> Standing:
    means = runs.groupby(by, sort=False, observed=True)[metric.name].mean()
    means = means.sort_values(ascending=metric.sign < 0, kind="stable")
    if len(means) < 2:
        return Standing(metric, means, pd.DataFrame())
    runs = runs.assign(**{metric.name: metric.sign * runs[metric.name]})  # so higher is better
    against = compare(
        runs, by, metric=metric, better="higher", reference=means.index[0], independent=independent
    )
    against = against[against["n"] > 0].set_index("first")
    against = against.loc[means.index[means.index.isin(against.index)]]
    # The leader was picked after seeing the results, so every pair counts as a test made.
    adjusted = (against["p_value"] * comb(len(means), 2)).clip(upper=1.0)
    outranks = (against["test"] == "mann_whitney") & (against["a12"] > 0.5)
    duels = {
        "n": against["n"],
        "lead": 0.0 - against["difference"],
        "low": 0.0 - against["high"],
        "high": 0.0 - against["low"],
        "a12": 1 - against["a12"],
        "p": adjusted,
        "clear": (adjusted < ALPHA) & (against["difference"] < 0) & ~outranks,
    }
    return Standing(metric, means, pd.DataFrame(duels))


def by_model(runs: pd.DataFrame, card: Scorecard) -> pd.DataFrame:
    """Return each model's means over its configurations, a row for each split."""
    return _average(_balanced(runs, card), "model", card)


def by_factor(
    runs: pd.DataFrame, factors: Collection[str], card: Scorecard
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each model, each factor that it varies, and the means by split and ``level``."""
    for model, rows in _balanced(runs, card).groupby("model", sort=False, observed=True):
        for factor in factors:
            levels = rows[factor]
            if levels.nunique(dropna=False) > 1:
                labelled = rows.assign(level=levels.map(_level_text))
                yield model, factor, _average(labelled, "level", card)


def _balanced(runs: pd.DataFrame, card: Scorecard) -> pd.DataFrame:
    """Keep the splits that all of a model's configurations finished, so means compare."""
    runs = runs.dropna(subset=card.main.name)
    finished = runs.groupby(["model", *SPLIT], observed=True)["config"].transform("size")
    return runs[finished == runs.groupby("model", observed=True)["config"].transform("nunique")]


def _average(runs: pd.DataFrame, by: str, card: Scorecard) -> pd.DataFrame:
    runs = runs.assign(run=runs.get("draw", runs["run"]))
    columns = [*card.metrics, "n_train", "n_test"]
    return runs.groupby([*SPLIT, by], sort=False, observed=True)[columns].mean().reset_index()


def _level_text(level: object) -> str:
    # Whole numbers become floats in a column that other models leave empty.
    return "None" if pd.isna(level) else f"{level:.15g}" if isinstance(level, float) else str(level)
