"""Putting findings, tables and figures on the page, and writing its files."""

import os
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from deapx.study.analysis.export import check_replaceable, table_file
from deapx.study.analysis.methods import method_names
from deapx.study.analysis.summary import OVERFIT, summarize, with_overfit_points
from deapx.study.analysis.table import results_table
from deapx.study.report import figures
from deapx.study.report.contests import (
    Contest,
    by_factor,
    by_model,
    hold_contest,
    leading_configurations,
    main_metrics,
)
from deapx.study.report.findings import describe_contests, progress_notes, shown
from deapx.study.store.results import Results, load_results
from deapx.wording import counted, four_digits
from deapx.writing import write_whole

_MAX_FACTORS = 6
_MAX_METHODS = 8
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
    templates.filters.update(number=_number, counted=counted, shown=shown)
    return templates.get_template(template).render(**contents)


def summary_paths(page: Path) -> list[Path]:
    """Return the files that are written beside a page."""
    return [page.with_name(f"{page.stem}-summary{suffix}") for suffix in (".csv", ".md", ".tex")]


def _contents(results: Results, summary: pd.DataFrame) -> dict[str, Any]:
    runs, card = results.runs, results.scorecard
    if card.overfit:
        runs, summary = with_overfit_points(runs, card), with_overfit_points(summary, card)
    metrics, n_configs = main_metrics(runs, card), runs["config"].nunique()
    names = list(runs["dataset"].unique())
    listed = names[: figures.MAX_DATASETS]
    has_rows = set(results.splits.values()) != {"none"}
    place = "data set" if has_rows else "problem"

    def hold(rows: pd.DataFrame, by: str) -> list[Contest]:
        return [hold_contest(rows, by, metric, results.independent) for metric in metrics]

    short = method_names(results)
    contests = hold(runs.assign(config=runs["config"].map(short)), "config")
    questions = {"Best configuration": describe_contests(contests, "configuration", place)}
    if 1 < runs["model"].nunique() < n_configs:
        models = hold(by_model(runs, card), "model")
        questions["Models, averaged over their grids"] = describe_contests(models, "model", place)
    effects = {}
    for model, factor, levels in islice(by_factor(runs, results.factors, card), _MAX_FACTORS):
        if levels["level"].nunique() == n_configs:
            continue  # its levels are the configurations
        rivalries = hold(levels.assign(level=f"{factor}=" + levels["level"]), "level")
        questions[f"{model}: {factor}"] = describe_contests(rivalries, "level", place)
        drawn = figures.effect_figures(model, factor, levels, metrics, results.independent)
        effects[f"{model}: {factor}"] = list(drawn)
    for name in listed if len(names) > 1 else ():
        alone = [each.on(name) for each in contests]
        questions[f"On {name}"] = describe_contests(alone, "configuration", place)

    main = contests[0] if card.main in metrics else Contest(card.main, {})
    methods = leading_configurations(runs, card.main, _MAX_METHODS)
    datasets = [_dataset(name, summary.loc[name].rename(short), main) for name in listed]
    is_matrix = methods and len(names) > 1
    table = results_table(results, methods=methods, problems=listed) if is_matrix else None
    pictures = figures.method_figures(results, methods, listed, metrics) if methods else []
    trade_offs = [
        figures.dataset_figures(results, n, summary.loc[n], methods, short) for n in listed
    ]
    others = dict.fromkeys([*metrics, *card.metrics.values()])
    columns = [m for m in others if m != card.main and summary.filter([m.name]).count().any()]
    return {
        "results": results,
        "main": card.main,
        "pair": card.overfit_pair,
        "overfit": OVERFIT,
        "n_metrics": len(metrics),
        "columns": columns[:_MAX_COLUMNS],
        "has_rivals": n_configs > 1,
        "has_rows": has_rows,
        "place": place,
        "n_datasets": len(names),
        "notes": progress_notes(results),
        "fixed": [name for name in names if _is_fixed(results, name)],
        "questions": {subject: answers for subject, answers in questions.items() if answers},
        "effects": effects,
        "max_factors": _MAX_FACTORS,
        "n_methods": len(methods),
        "pictures": list(pictures),
        "trade_offs": list(chain(*trade_offs)),
        "table": table,
        "datasets": datasets,
        "errors": _errors(results.failures),
    }


def _is_fixed(results: Results, dataset: str) -> bool:
    return (
        results.splits[dataset] == "fixed"
        and dataset not in results.generated
        and "draw" not in results.runs
    )


def _dataset(name: str, summary: pd.DataFrame, contest: Contest) -> dict[str, Any]:
    order, duels = list(summary.index), {}
    if standing := contest.standings.get(name):
        order = list(dict.fromkeys([*standing.means.index, *order]))
        duels = standing.duels.to_dict("index")
    rows = summary.loc[order[:_MAX_ROWS]].to_dict("index")
    return {"name": name, "n_configs": len(summary), "rows": rows, "duels": duels}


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
