"""Putting findings, tables and figures on the page, and writing its files."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from deapx.study.analysis.export import check_replaceable, table_file
from deapx.study.analysis.summary import OVERFIT, summarize, with_overfit_points
from deapx.study.report import figures
from deapx.study.report.contests import Contest, by_factor, by_model, hold_contest, main_metrics
from deapx.study.report.findings import (
    Finding,
    describe_ranking,
    describe_standing,
    progress_notes,
    shown,
)
from deapx.study.store.results import Results, load_results
from deapx.wording import counted, four_digits
from deapx.writing import write_whole

_MAX_FACTORS = 6
_MAX_ROWS = 40
_MAX_COLUMNS = 8
_MAX_ERRORS = 10
_EARLIER_PAGE = rb'(?s)<!DOCTYPE html>.*?<section id="findings">.*<section id="versions">.*'


def write_report(
    results_or_folder: Results | str | os.PathLike[str],
    path: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
) -> Path:
    """Write a study's findings, tables and figures as one self-contained HTML page.

    The study may be unfinished. The page shows the leaders of a large study; the whole summary
    is written beside it as CSV, Markdown and LaTeX, such as ``report-summary.csv``.

    Parameters
    ----------
    results_or_folder
        What `run_study` or `load_results` returned, or the study's folder.
    path
        Where to write the page; by default ``report.html`` in the study's folder.
    force
        Replace any files. By default only an earlier report and its summaries are replaced.

    Returns
    -------
    Path
        The page's path.
    """
    given = results_or_folder
    results = load_results(given) if isinstance(given, str | os.PathLike) else given
    page = results.folder / "report.html" if path is None else Path(path)
    if page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"path must end in .html, but it is {str(page)!r}.")
    summary = summarize(results.runs)
    if not force:
        check_replaceable(page, _EARLIER_PAGE, "a deapx report")
    exports = {file: table_file(summary, file, force=force) for file in summary_paths(page)}
    names = [file.name for file in exports]
    html = render("page.html.jinja", exports=names, **_contents(results, summary))
    page.parent.mkdir(parents=True, exist_ok=True)
    # The page is the largest, so a full disk most likely stops this before anything has changed.
    for file, content in {page: html.encode(), **exports}.items():
        write_whole(file, content)
    return page


def render(template: str, **contents: Any) -> str:
    """Fill in one of this folder's templates. All text in ``contents`` is escaped."""
    templates = Environment(
        loader=PackageLoader("deapx.study.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=_number, counted=counted, shown=shown)
    return templates.get_template(template).render(**contents)


def summary_paths(page: Path) -> list[Path]:
    """Return the files that are written beside a page."""
    return [page.with_name(f"{page.stem}-summary{suffix}") for suffix in (".csv", ".md", ".tex")]


def _contents(results: Results, summary: pd.DataFrame) -> dict[str, Any]:
    runs, card, independent = results.runs, results.scorecard, results.independent
    if card.overfit:
        runs, summary = with_overfit_points(runs, card), with_overfit_points(summary, card)
    metrics = main_metrics(runs, card)
    has_rows = set(results.splits.values()) != {"none"}
    place = "data set" if has_rows else "problem"

    def hold(rows: pd.DataFrame, by: str) -> list[Contest]:
        contests = (hold_contest(rows, by, metric, independent) for metric in metrics)
        # Beside the main metric, one that a single entrant has is no question.
        return [
            each
            for each in contests
            if each.metric == card.main or by == "config" or each.has_rivals
        ]

    contests, n_configs = hold(runs, "config"), runs["config"].nunique()
    questions = [("Best configuration", _answers(contests, "configuration", place))]
    if 1 < runs["model"].nunique() < n_configs:
        answers = _answers(hold(by_model(runs, card), "model"), "model", place)
        questions.append(("Models, averaged over their grids", answers))
    effects = []
    for model, factor, levels in islice(by_factor(runs, results.factors, card), _MAX_FACTORS):
        if levels["level"].nunique() < n_configs:  # or else its levels are the configurations
            answers = _answers(
                hold(levels.assign(level=f"{factor}=" + levels["level"]), "level"), "level", place
            )
            questions.append((f"{model}: {factor}", answers))
        drawn = figures.effect_figures(model, factor, levels, metrics, independent)
        effects.append((f"{model}: {factor}", list(drawn)))
    names = list(runs["dataset"].unique())
    for name in names[: figures.MAX_DATASETS] if len(names) > 1 else ():
        standings = (each.standings[name] for each in contests if name in each.standings)
        questions.append((f"On {name}", [describe_standing(s, "configuration") for s in standings]))

    main = contests[0] if card.main in metrics else Contest(card.main, {}, None)
    columns = [m for m in dict.fromkeys([*metrics, *card.metrics.values()]) if m != card.main]
    return {
        "results": results,
        "main": card.main,
        "pair": card.overfit_pair,
        "overfit": OVERFIT,
        "columns": [m for m in columns if m.name in summary and summary[m.name].notna().any()][
            :_MAX_COLUMNS
        ],
        "has_rows": has_rows,
        "has_problems": "none" in results.splits.values(),
        "place": place,
        "n_datasets": len(names),
        "notes": progress_notes(results),
        "fixed": [name for name in names if _is_fixed(results, name)],
        "questions": [(subject, answers) for subject, answers in questions if answers],
        "overview": list(figures.overview_figures(main, place)),
        "effects": effects,
        "max_factors": _MAX_FACTORS,
        "datasets": [
            _dataset(results, name, summary.loc[name], main)
            for name in names[: figures.MAX_DATASETS]
        ],
        "errors": _errors(results.failures),
    }


def _answers(contests: list[Contest], noun: str, place: str) -> list[Finding]:
    return [
        describe_ranking(contest, noun, place)
        if len(contest.standings) > 1
        else describe_standing(next(iter(contest.standings.values())), noun)
        for contest in contests
        if contest.standings
    ]


def _is_fixed(results: Results, dataset: str) -> bool:
    return (
        results.splits[dataset] == "fixed"
        and dataset not in results.generated
        and "draw" not in results.runs
    )


def _dataset(
    results: Results, name: str, summary: pd.DataFrame, contest: Contest
) -> dict[str, Any]:
    runs = results.runs[results.runs["dataset"] == name]
    summary = summary.assign(model=runs.groupby("config", observed=True)["model"].first())
    duels = {}
    if standing := contest.standings.get(name):
        summary = summary.loc[list(dict.fromkeys([*standing.means.index, *summary.index]))]
        duels = standing.duels.to_dict("index")
    return {
        "name": name,
        "n_configs": len(summary),
        "rows": summary.head(_MAX_ROWS).to_dict("index"),
        "duels": duels,
        "figures": list(figures.dataset_figures(results, name, summary)),
    }


def _errors(failures: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the commonest errors, each with its count and the first run that met it."""
    # The lines after the first are a traceback, whose paths do not belong on a page to be shared.
    kinds = failures.groupby(failures["error"].astype(str).str.split("\n").str[0], sort=False)
    table = kinds[["dataset", "config"]].first().assign(n=kinds.size()).reset_index()
    return list(table.nlargest(_MAX_ERRORS, "n").to_dict("records"))


def _number(value: float, spec: str | None) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    return format(value, spec) if spec else four_digits(value)
