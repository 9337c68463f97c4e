"""Who leads among configurations, models or a factor's levels, and whether the lead is clear."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import comb

import pandas as pd

from deapx.study.analysis.comparison import ALPHA, compare
from deapx.study.analysis.ranking import Ranking, rank_across_datasets
from deapx.study.analysis.summary import OVERFIT, has_no_rows, metric_values
from deapx.study.store.scorecard import SIZE, Scorecard
from deapx.tasks import Metric

SPLIT = ["dataset", "run", "fold"]


@dataclass(frozen=True)
class Standing:
    """The order on one data set.

    ``means`` is the metric's mean, best first. On a problem the test is one of ranks, and so is
    the order. ``duels`` sets the leader against each rival that shares a split with it, in the
    same order; ``p`` is NaN where no test can be made.
    """

    metric: Metric
    means: pd.Series
    duels: pd.DataFrame
    by_ranks: bool

    @property
    def beaten(self) -> set[str]:
        """The rivals that the leader is clearly ahead of."""
        return set(self.duels.index[self.duels["clear"]]) if len(self.duels) else set()


@dataclass(frozen=True)
class Contest:
    """The standing on each data set, and the ranking over those that have every entrant.

    ``leads`` is `compare`'s table of the ranking's first against its second.
    """

    metric: Metric
    standings: dict[str, Standing]
    ranking: Ranking | None = None
    leads: pd.DataFrame = field(default_factory=pd.DataFrame)

    def on(self, dataset: str) -> "Contest":
        """Return the contest on one data set alone."""
        return Contest(self.metric, {k: v for k, v in self.standings.items() if k == dataset})

    @property
    def has_rivals(self) -> bool:
        """Whether two entrants have a value on some data set."""
        return any(len(standing.means) > 1 for standing in self.standings.values())


def main_metrics(runs: pd.DataFrame, card: Scorecard) -> list[Metric]:
    """Return the metrics that get a verdict: the main, the declared, and overfit and size."""
    metrics = [card.main, *(card.metrics[name] for name in card.declared)]
    metrics += [OVERFIT, card.metrics[SIZE.name]] if card.overfit else []
    return [m for m in dict.fromkeys(metrics) if m.better and runs[m.name].notna().any()]


def hold_contest(
    runs: pd.DataFrame, by: str, metric: Metric, independent: Collection[str]
) -> Contest:
    """Compare the values of column ``by``. The ``independent`` data sets' runs share no rows."""
    runs = runs[metric_values(runs, metric.name).notna().to_numpy()]
    standings = {
        dataset: _standing(rows, by, metric, dataset in independent)
        for dataset, rows in runs.groupby("dataset", sort=False, observed=True)
    }
    entrants = runs[by].nunique()
    complete = [name for name, standing in standings.items() if len(standing.means) == entrants]
    if entrants < 2 or len(complete) < 2:
        return Contest(metric, standings)
    runs = runs[runs["dataset"].isin(complete)]
    ranking = rank_across_datasets(runs, by, metric=metric)
    top = ranking.mean_ranks.index[:2]
    leads = compare(
        runs[runs[by].isin(top)], by, metric=metric, reference=top[1], independent=independent
    )
    return Contest(metric, standings, ranking, leads)


def _standing(runs: pd.DataFrame, by: str, metric: Metric, independent: bool) -> Standing:
    by_ranks = bool(has_no_rows(runs).all())
    means = runs.groupby(by, sort=False, observed=True)[metric.name].mean()
    scores = metric.sign * runs[metric.name]  # so higher is better
    merit = (scores.rank() if by_ranks else scores).groupby(runs[by], sort=False, observed=True)
    means = means.loc[merit.mean().sort_values(ascending=False, kind="stable").index]
    if len(means) < 2:
        return Standing(metric, means, pd.DataFrame(), by_ranks)
    runs = runs.assign(**{metric.name: scores})
    against = compare(
        runs, by, metric=metric, better="higher", reference=means.index[0], independent=independent
    )
    against = against[against["n"] > 0].set_index("first")
    against = against.loc[means.index[means.index.isin(against.index)]]
    # The leader was picked after seeing the results, so every pair counts as a test made.
    adjusted = (against["p_value"] * comb(len(means), 2)).clip(upper=1.0)
    is_ahead = against["a12"] < 0.5 if by_ranks else against["difference"] < 0
    duels = {
        "n": against["n"],
        "lead": 0.0 - against["difference"],
        "low": 0.0 - against["high"],
        "high": 0.0 - against["low"],
        "a12": 1 - against["a12"],
        "p": adjusted,
        "clear": (adjusted < ALPHA) & is_ahead,
    }
    return Standing(metric, means, pd.DataFrame(duels), by_ranks)


def leading_configurations(runs: pd.DataFrame, metric: Metric, most: int) -> list[str]:
    """Return those that rank best, in the study's order. No large grid crowds a baseline out."""
    scores = (metric.sign * runs[metric.name]).groupby(runs["dataset"]).rank(pct=True)
    merit = scores.groupby([runs["model"], runs["config"]], sort=False).mean().dropna()
    best = merit.sort_values(ascending=False, kind="stable")
    places = best.groupby("model").cumcount().sort_values(kind="stable")
    return [config for model, config in merit.index if (model, config) in places.index[:most]]


def by_model(runs: pd.DataFrame, card: Scorecard) -> pd.DataFrame:
    """Return each model's means over its configurations, a row for each split."""
    return _average(_balanced(runs, card), "model", card)


def by_factor(
    runs: pd.DataFrame, factors: Collection[str], card: Scorecard
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each model, each factor that it varies, and the means by split and ``level``."""
    for model, rows in _balanced(runs, card).groupby("model", sort=False, observed=True):
        for factor in factors:
            labelled = rows.assign(level=rows[factor].map(_level_text))
            # Where a configuration has no runs, its counterparts at the other levels go too.
            others = [*(each for each in factors if each != factor), "dataset"]
            present = labelled.groupby(others, dropna=False)["level"].transform("nunique")
            if present.max() > 1:
                yield model, factor, _average(labelled[present == present.max()], "level", card)


def _balanced(runs: pd.DataFrame, card: Scorecard) -> pd.DataFrame:
    """Keep the splits that all of a model's configurations finished, so means compare."""
    runs = runs.dropna(subset=card.main.name)
    finished = runs.groupby(["model", *SPLIT], observed=True)["config"].transform("size")
    return runs[finished == runs.groupby("model", observed=True)["config"].transform("nunique")]


def _average(runs: pd.DataFrame, by: str, card: Scorecard) -> pd.DataFrame:
    runs = runs.assign(run=runs.get("draw", runs["run"]))
    columns = list(runs.filter([*card.metrics, OVERFIT.name, "n_train", "n_test"]).columns.unique())
    return runs.groupby([*SPLIT, by], sort=False, observed=True)[columns].mean().reset_index()


def _level_text(level: object) -> str:
    # Whole numbers become floats in a column that other models leave empty.
    return "None" if pd.isna(level) else f"{level:.15g}" if isinstance(level, float) else str(level)
