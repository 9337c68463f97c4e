"""The findings in plain words."""

from typing import NamedTuple

import pandas as pd

from deapx.study.analysis.comparison import ALPHA
from deapx.study.report.contests import Contest, Standing
from deapx.study.store.results import Results, copy_notes, warning_notes
from deapx.wording import counted


class Finding(NamedTuple):
    """A question's subject, its answer in a few words, and the numbers behind that."""

    subject: str
    verdict: str
    detail: str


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
        notes.append("Means may rest on different splits, and the findings may change.")
    if notes:
        notes.append(
            f"{'Mend the cause and run' if failed else 'Run'} the study again to complete it."
        )
    if unscored := int(runs[main.name].isna().sum()):
        notes.append(
            f"{main.heading} is undefined in {counted(unscored, 'run')}, which the tests omit."
        )
    return notes + copy_notes(results.copies) + warning_notes(runs)


def describe_standing(subject: str, standing: Standing, noun: str, *, fixed: bool) -> Finding:
    """Say who leads on one data set, by how much and how surely. ``noun`` names an entrant."""
    metric, means, duels = standing.metric, standing.means, standing.duels
    leader, best, rivals = means.index[0], means.iloc[0], len(means) - 1
    if not rivals:
        detail = f"{leader} has a mean {metric.label} of {best:.4f}."
        return Finding(subject, f"One {noun}, so nothing to compare.", detail)
    tied = int((means == best).sum()) - 1
    place = f"shares with {counted(tied, 'other')}" if tied else "has"
    extreme = "highest" if metric.sign > 0 else "lowest"
    detail = f"{leader} {place} the {extreme} mean {metric.label}, {best:.4f}."
    if duels.empty:
        return Finding(subject, "Too few runs to tell.", f"{detail} No rival shares its splits.")

    beaten = duels.index[duels["clear"]]
    detail += f" {_describe_duel(duels, duels.index[0])}"
    if duels["p"].isna().all():
        verdict = "Too few runs to tell."
    elif len(beaten) == rivals:
        verdict = f"{leader} wins."
    elif len(beaten):
        verdict = "No clear difference at the top."
        detail += f" It is clearly ahead of {len(beaten)} of the other {counted(rivals, noun)}."
        if beaten[0] != duels.index[0]:
            detail += f" {_describe_duel(duels, beaten[0])}"
    else:
        verdict = "No clear difference."
        if rivals > 1:
            detail += f" The last of the {len(means)}, {means.index[-1]}, has {means.iloc[-1]:.4f}."
    if fixed:
        detail += " All runs share one split, so this holds for that split alone."
    return Finding(subject, verdict, detail)


def _describe_duel(duels: pd.DataFrame, rival: str) -> str:
    duel = duels.loc[rival]
    lead, splits = f"Its lead over {rival} is {duel['lead']:z.4f}", counted(duel["n"], "split")
    if pd.isna(duel["p"]):
        return f"{lead} ({splits}; a test needs splits whose results differ)."
    interval = f"95% interval {duel['low']:z.4f} to {duel['high']:z.4f}"
    return f"{lead} ({interval}, {splits}, adjusted {_p_text(duel['p'])})."


def describe_ranking(subject: str, contest: Contest, noun: str) -> Finding:
    """Say who leads across data sets, by how much and how surely."""
    metric, ranking = contest.metric, contest.ranking
    if ranking is None:
        detail = f"A ranking needs two data sets with results for every {noun}."
        return Finding(subject, "Too few runs to tell.", detail)
    ranks = ranking.mean_ranks
    leader, second = ranks.index[:2]
    behind = ranks - ranks.iloc[0] > ranking.critical_difference
    beaten = ranks.index[behind & (ranking.p_value < ALPHA)]
    complete = [each.means for each in contest.standings.values() if len(each.means) == len(ranks)]
    means = pd.concat(complete, axis=1).mean(axis=1)
    leads = metric.sign * (means[leader] - means)
    place = "shares" if ranks.iloc[0] == ranks.iloc[1] else "has"
    detail = (
        f"Over {ranking.n_datasets} data sets, {leader} {place} the best mean rank, "
        f"{ranks.iloc[0]:.1f} of {len(ranks)}. Next is {second}, at {ranks.iloc[1]:.1f}; the lead "
        f"in mean {metric.label} is {leads[second]:z.4f}. A clear gap is "
        f"{ranking.critical_difference:.1f} ranks (Friedman {_p_text(ranking.p_value)})."
    )
    if len(beaten) == len(ranks) - 1:
        return Finding(subject, f"{leader} wins.", detail)
    if len(beaten):
        detail += (
            f" The leader is clearly ahead of {len(beaten)} of the other "
            f"{counted(len(ranks) - 1, noun)}; the nearest is {beaten[0]}, {leads[beaten[0]]:z.4f} "
            f"behind in mean {metric.label}."
        )
        return Finding(subject, "No clear difference at the top.", detail)
    return Finding(subject, "No clear difference.", detail)


def describe_sizes(levels: pd.DataFrame) -> str:
    """Say how far mean size ranges over the values of ``level``; nothing if it does not."""
    if "size" not in levels:
        return ""
    sizes = levels.groupby("level")["size"].mean().dropna().round().sort_values(kind="stable")
    if sizes.nunique() < 2:
        return ""
    least, most = (f"{sizes.iloc[end]:,.0f} at {sizes.index[end]}" for end in (0, -1))
    return f" Mean size ranges from {least} to {most}."


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
