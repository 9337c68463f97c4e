"""Putting findings, tables and figures on the page, and writing its files."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from deapx.study.analysis.export import check_replaceable, table_file
from deapx.study.analysis.summary import summarize
from deapx.study.report import figures
from deapx.study.report.contests import (
    Contest,
    by_factor,
    by_model,
    hold_contest,
)
from deapx.study.report.findings import (
    Finding,
    describe_ranking,
    describe_sizes,
    describe_standing,
    progress_notes,
)
from deapx.study.store.results import Results, load_results
from deapx.wording import counted, four_digits
from deapx.writing import write_whole

_MAX_FACTORS = 6
_MAX_ROWS = 40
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
    summary = summarize(results.runs, independent=results.independent, scorecard=results.scorecard)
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
    templates.filters.update(number=_number, counted=counted)
    return templates.get_template(template).render(**contents)


def summary_paths(page: Path) -> list[Path]:
    """Return the files that are written beside a page."""
    return [page.with_name(f"{page.stem}-summary{suffix}") for suffix in (".csv", ".md", ".tex")]


def _contents(results: Results, summary: pd.DataFrame) -> dict[str, Any]:
    runs, card, independent = results.runs, results.scorecard, results.independent
    contest = hold_contest(runs, "config", card.main, independent)
    names = list(runs["dataset"].unique())
    shown = names[: figures.MAX_DATASETS]
    findings = list(_answer(results, "Best configuration", contest, "configuration"))
    if 1 < runs["model"].nunique() < runs["config"].nunique():
        models = hold_contest(by_model(runs, card), "model", card.main, independent)
        findings += _answer(results, "Models, averaged over their grids", models, "model")
    effects = []
    for model, factor, levels in islice(by_factor(runs, results.factors, card), _MAX_FACTORS):
        labelled = levels.assign(level=f"{factor}=" + levels["level"])
        rivalry = hold_contest(labelled, "level", card.main, independent)
        for finding in _answer(results, f"{model}: {factor}", rivalry, "level"):
            findings.append(finding._replace(detail=finding.detail + describe_sizes(labelled)))
        drawn = figures.effect_figures(model, factor, levels, card, independent)
        effects.append((f"{model}: {factor}", list(drawn)))
    return {
        "results": results,
        "main": card.main,
        "pair": card.overfit_pair,
        "others": [
            m for m in dict.fromkeys([*card.overfit_pair, *card.test_metrics]) if m != card.main
        ],
        "has_sizes": "size" in runs and runs["size"].notna().any(),
        "n_datasets": len(names),
        "n_configs": runs["config"].nunique(),
        "notes": progress_notes(results),
        "findings": findings,
        "overview": list(figures.overview_figures(contest)),
        "effects": effects,
        "max_factors": _MAX_FACTORS,
        "datasets": [_dataset(results, name, summary.loc[name], contest) for name in shown],
        "errors": _errors(results.failures),
    }


def _answer(results: Results, subject: str, contest: Contest, noun: str) -> Iterator[Finding]:
    if len(contest.standings) == 1:
        ((dataset, standing),) = contest.standings.items()
        yield describe_standing(subject, standing, noun, fixed=_is_fixed(results, dataset))
    elif contest.standings:
        yield describe_ranking(subject, contest, noun)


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
    summary = summary.sort_values(
        contest.metric.name, ascending=contest.metric.sign < 0, kind="stable"
    )
    summary = summary.assign(model=runs.groupby("config", observed=True)["model"].first())
    finding, duels = None, {}
    if standing := contest.standings.get(name):
        finding = describe_standing(name, standing, "configuration", fixed=_is_fixed(results, name))
        duels = standing.duels.to_dict("index")
    return {
        "name": name,
        "finding": finding,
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
