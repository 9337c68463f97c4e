"""The findings in plain words."""

from typing import NamedTuple

import pandas as pd

from deapx.study.analysis.comparison import ALPHA
from deapx.study.analysis.summary import OVERFIT
from deapx.study.report.contests import Contest, Standing
from deapx.study.store.results import Results, copy_notes, warning_notes
from deapx.study.store.scorecard import SIZE
from deapx.tasks import Metric
from deapx.wording import counted, four_digits, listing

_MAX_LEADS = 4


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


def describe_contests(contests: list[Contest], noun: str, place: str) -> list[Finding]:
    """Give a verdict on each metric. ``noun`` names an entrant, and ``place`` a data set."""
    held = [each for each in contests if each.standings]
    return [
        _describe_ranking(each, noun, place)
        if len(each.standings) > 1
        else _describe_standing(next(iter(each.standings.values())), noun)
        for each in [each for each in held if each.has_rivals] or held[:1]
    ]


def _describe_standing(standing: Standing, noun: str) -> Finding:
    """Say who leads on one data set, by how much and how surely."""
    metric, means, duels = standing.metric, standing.means, standing.duels
    leader, rivals, best = means.index[0], len(means) - 1, shown(means.iloc[0], metric)
    detail = f"{leader} has a mean {metric.label} of {best}."
    if not rivals:
        return Finding(metric, f"One {noun}, so nothing to compare.", detail)
    if duels.empty or duels["p"].isna().all():
        advice = "A test needs repeated runs of two rivals, with results that vary."
        return Finding(metric, "Too few runs to tell.", f"{detail} {advice}")

    beaten, close = (list(duels.index[side]) for side in (duels["clear"], ~duels["clear"]))
    close = close[: 2 if beaten and rivals <= _MAX_LEADS else 1]
    sentences = [f"Its mean is {best}." if beaten else detail]
    sentences += [_describe_duel(standing, rival) for rival in close]
    if beaten and close:
        sentences.append("That may be chance.")
    sentences += [_describe_duel(standing, rival) for rival in beaten[:1]]
    return Finding(metric, _verdict(leader, len(beaten), rivals), " ".join(sentences), bool(beaten))


def _describe_ranking(contest: Contest, noun: str, place: str) -> Finding:
    """Say who leads overall, by how much and how surely."""
    metric, ranking, standings = contest.metric, contest.ranking, contest.standings
    if not contest.has_rivals:
        return Finding(metric, f"One {noun}, so nothing to compare.", "")
    if ranking is None:
        detail = f"A ranking needs two {place}s with results for every {noun}."
        return Finding(metric, "Too few runs to tell.", detail)
    ranks, gap = ranking.mean_ranks, ranking.critical_difference
    leader, rivals = ranks.index[0], len(ranks) - 1
    beaten = set(ranks.index[(ranks - ranks.iloc[0] > gap) & (ranking.p_value < ALPHA)])
    # Ranks over a few data sets show little, so a clear lead on every one counts too.
    wins = [each.beaten if each.means.index[0] == leader else set() for each in standings.values()]
    beaten |= (everywhere := set.intersection(*wins))
    verdict = _verdict(leader, len(beaten), rivals)
    if not beaten and (split := sum(bool(each.beaten) for each in standings.values())):
        verdict = f"No clear leader overall, but clear differences on {counted(split, place)}."
    detail = (
        f"Over {ranking.n_datasets} {place}s, {leader} has a mean rank of {ranks.iloc[0]:.1f}, and "
        f"{ranks.index[1]} has {ranks.iloc[1]:.1f} (Friedman {_p_text(ranking.p_value)})."
    )
    if everywhere:
        detail += f" The first clearly beats {counted(len(everywhere), 'rival')} on every {place}."
    leads = [
        "{} ({} to {}) on {}".format(
            *(shown(row[key], metric) for key in ("difference", "low", "high")), row["dataset"]
        )
        for row in contest.leads.dropna(subset="low").to_dict("records")
    ]
    if leads:
        detail += " The first's mean minus the second's, with a 95% interval: "
        detail += f"{listing(leads, _MAX_LEADS)}."
    return Finding(metric, verdict, detail, bool(beaten))


def _verdict(leader: str, beaten: int, rivals: int) -> str:
    if beaten == rivals:
        return f"{leader} wins."
    if beaten:
        return f"{leader} leads, clearly ahead of {beaten} of the other {rivals}."
    return "No clear difference."


def _describe_duel(standing: Standing, rival: str) -> str:
    metric, duel = standing.metric, standing.duels.loc[rival]
    # By ranks, a leader can have the worse mean.
    side = -1 if duel["lead"] < 0 else 1
    lead, low, high = (shown(side * duel[key], metric) for key in ("lead", "low", "high"))
    low, high = (low, high)[::side]
    units = " points" if metric == OVERFIT else ""
    gap = f"{lead}{units} {'above' if side * metric.sign > 0 else 'below'}"
    gap = f"It is {gap if duel['lead'] else 'level with'} {rival}"
    runs = counted(duel["n"], "run")
    if pd.isna(duel["p"]):
        return f"{gap} ({runs}, too few to test)."
    interval, test = f"95% interval {low} to {high}", f"{runs}, adjusted {_p_text(duel['p'])}"
    if standing.by_ranks:
        return f"{gap} ({interval}), and wins {duel['a12']:.0%} of pairs of runs ({test})."
    return f"{gap} ({interval}, {test})."


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
