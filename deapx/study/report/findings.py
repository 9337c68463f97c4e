"""The findings in plain words."""

from typing import NamedTuple

import pandas as pd

from deapx.study.analysis.comparison import ALPHA
from deapx.study.analysis.summary import OVERFIT
from deapx.study.report.contests import Contest, Standing
from deapx.study.store.results import Results, copy_notes, warning_notes
from deapx.study.store.scorecard import SIZE
from deapx.tasks import Metric
from deapx.wording import counted, four_digits

_MAX_LEADS = 3


class Finding(NamedTuple):
    """A verdict on one metric in a few words, and the numbers behind it."""

    metric: Metric
    verdict: str
    detail: str
    is_clear: bool = False


def shown(value: float, metric: Metric) -> str:
    """Return a metric's value, or a difference of two, with as many digits as suit the metric."""
    if pd.isna(value):
        return "\N{EN DASH}"
    if metric in (OVERFIT, SIZE):
        return format(value, "z,.2f" if metric == OVERFIT else "z,.1f")
    return format(value, "z.4f") if metric.is_share or metric.scale else four_digits(value + 0.0)


def progress_notes(results: Results) -> list[str]:
    """Say what is missing from the study, which rows are copies, and what the fits warned of."""
    runs, failed, main = results.runs, len(results.failures), results.scorecard.main
    waiting = results.planned - len(runs) - failed
    notes = []
    if failed:
        notes.append(f"{counted(failed, 'run')} failed.")
    if waiting > 0:
        notes.append(f"{counted(waiting, 'run')} {'is' if waiting == 1 else 'are'} still missing.")
    if notes and len(runs):
        notes.append("The findings rest on the finished runs alone, and may change.")
    if notes:
        notes.append(
            f"{'Mend the cause and run' if failed else 'Run'} the study again to complete it."
        )
    if unscored := int(runs[main.name].isna().sum()):
        notes.append(
            f"{main.heading} is undefined in {counted(unscored, 'run')}, which the tests omit."
        )
    return notes + copy_notes(results.copies) + warning_notes(runs)


def describe_standing(standing: Standing, noun: str) -> Finding:
    """Say who leads on one data set, by how much and how surely. ``noun`` names an entrant."""
    metric, means, duels = standing.metric, standing.means, standing.duels
    leader, rivals, best = means.index[0], len(means) - 1, shown(means.iloc[0], metric)
    detail = f"{leader} has a mean {metric.label} of {best}."
    if not rivals:
        return Finding(metric, f"One {noun}, so nothing to compare.", detail)
    if duels.empty or duels["p"].isna().all():
        advice = "A test needs repeated runs of two rivals, with results that vary."
        return Finding(metric, "Too few runs to tell.", f"{detail} {advice}")

    beaten, nearest = duels.index[duels["clear"]], duels.index[0]
    if len(beaten):
        detail = f"Its mean is {best}."
    detail += f" {_describe_duel(standing, nearest)}"
    if len(beaten) and nearest not in beaten:
        detail += f" That may be chance. {_describe_duel(standing, beaten[0])}"
    return Finding(metric, _verdict(leader, len(beaten), rivals), detail, bool(len(beaten)))


def describe_ranking(contest: Contest, noun: str, place: str) -> Finding:
    """Say who leads overall, by how much and how surely. ``place`` is "data set" or "problem"."""
    metric, ranking, standings = contest.metric, contest.ranking, contest.standings
    if not contest.has_rivals:
        return Finding(metric, f"One {noun}, so nothing to compare.", "")
    if ranking is None:
        detail = f"A ranking needs two {place}s with results for every {noun}."
        return Finding(metric, "Too few runs to tell.", detail)
    ranks, gap = ranking.mean_ranks, ranking.critical_difference
    leader, rivals = ranks.index[0], len(ranks) - 1
    beaten = int((ranks - ranks.iloc[0] > gap).sum()) if ranking.p_value < ALPHA else 0
    led = {name: each for name, each in standings.items() if each.means.index[0] == leader}
    won = [name for name, each in led.items() if sum(each.duels.get("clear", ())) == rivals]
    verdict = _verdict(leader, beaten, rivals)
    if won and not beaten:  # ranks over a few data sets show little, however many runs each has
        share = "each" if len(won) == len(standings) else len(won)
        verdict = f"{leader} wins on {share} of the {len(standings)} {place}s."
    detail = (
        f"Over {ranking.n_datasets} {place}s, {leader} has a mean rank of {ranks.iloc[0]:.1f}, and "
        f"{ranks.index[1]} has {ranks.iloc[1]:.1f}; a clear gap is {gap:.1f} "
        f"(Friedman {_p_text(ranking.p_value)})."
    )
    for name, each in list(standings.items())[:_MAX_LEADS]:
        if len(each.duels):
            who = "it" if name in led else each.means.index[0]
            detail += f" On {name}, {_describe_duel(each, each.duels.index[0], who)}"
    return Finding(metric, verdict, detail, bool(beaten or won))


def _verdict(leader: str, beaten: int, rivals: int) -> str:
    if beaten == rivals:
        return f"{leader} wins."
    if beaten:
        return f"{leader} leads, clearly ahead of {beaten} of the other {rivals}."
    return "No clear difference."


def _describe_duel(standing: Standing, rival: str, leader: str = "It") -> str:
    metric, duel = standing.metric, standing.duels.loc[rival]
    # By ranks, a leader can have the worse mean.
    side = -1 if duel["lead"] < 0 else 1
    lead, low, high = (shown(side * duel[key], metric) for key in ("lead", "low", "high"))
    low, high = (low, high)[::side]
    units = " points" if metric == OVERFIT else ""
    gap = f"{lead}{units} {'above' if side * metric.sign > 0 else 'below'}"
    gap = f"{gap if duel['lead'] else 'level with'} {rival}"
    runs = counted(duel["n"], "run")
    if pd.isna(duel["p"]):
        return f"{leader} is {gap} ({runs}, too few to test)."
    interval, test = f"95% interval {low} to {high}", f"{runs}, adjusted {_p_text(duel['p'])}"
    if standing.by_ranks:
        chance = f"does better in {duel['a12']:.0%} of pairs of runs"
        return f"{leader} averages {gap} ({interval}), and {chance} ({test})."
    return f"{leader} is {gap} ({interval}, {test})."


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
