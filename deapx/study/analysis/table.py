"""The table of problems by methods, with marks of significance against a baseline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from deapx.checks import check_choice, check_positive
from deapx.study.analysis.comparison import ALPHA, Test, compare, for_ties
from deapx.study.analysis.export import markdown_text
from deapx.study.analysis.latex_table import Entry, latex_name, latex_tables
from deapx.study.analysis.methods import chosen_problems, find_method, method_names
from deapx.study.analysis.summary import as_metric, has_no_rows, is_yes_or_no, metric_values
from deapx.study.store.results import Results
from deapx.tasks import Metric
from deapx.wording import counted

Average = Literal["median", "mean"]
_MARKS = {"win": "+", "tie": "\N{ALMOST EQUAL TO}", "loss": "\N{MINUS SIGN}"}
_TESTS = {
    "mann_whitney": "Mann\N{EN DASH}Whitney U test",
    "welch": "Welch's t-test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "t": "paired t-test",
    "corrected_t": "paired t-test with Nadeau and Bengio's correction for shared rows",
}


@dataclass(frozen=True, eq=False)
class ResultsTable:
    """What `results_table` returns. It prints as Markdown.

    Attributes
    ----------
    cells
        A row for each ``problem`` and ``method``: ``average``, ``spread``, ``n`` (runs with a
        finite value), ``planned``, ``failed``, ``best``, and against the baseline ``test``,
        ``p_value``, ``p_holm`` and ``outcome``: ``"win"``, ``"tie"``, ``"loss"`` or, untested, NaN.
    metric, average, baseline
        What is shown, and the method that the others were tested against, if any.
    """

    cells: pd.DataFrame = field(repr=False)
    metric: Metric
    average: Average
    baseline: str | None

    @property
    def record(self) -> pd.DataFrame:
        """Each method's count of ``win``, ``tie`` and ``loss`` against the baseline."""
        outcomes = pd.DataFrame({name: self.cells["outcome"] == name for name in _MARKS})
        return outcomes.groupby(self.cells["method"], sort=False).sum()

    def to_markdown(self) -> str:
        """Return the caption and the table in GitHub's Markdown."""
        methods, rows, footer = self.entries()
        lines = [["Problem", *map(markdown_text, methods)], [":---", *["---:"] * len(methods)]]
        lines += [[markdown_text(name), *map(_markdown, row)] for name, row in rows.items()]
        lines += [["Win/tie/loss", *footer]] if footer else []
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{self.caption(markdown_text)}\n\n{table}"

    def to_latex(self, *, width: float = 345, label: str | None = None) -> str:
        """Return captioned floats for booktabs: one, or as many as it takes to fit the page.

        Parameters
        ----------
        width : float
            The text's width in points. The default fits ``article`` and LNCS; two columns have
            about 500.
        label : str, optional
            The first float's label.
        """
        width = check_positive("width", width)
        return latex_tables(*self.entries(), latex_name(self.caption()), width, label)

    def caption(self, escape: Callable[[str], str] = str) -> str:
        """Say what the table shows and how it was tested. Users' names go through ``escape``."""
        cells = self.cells
        fewest, most = cells["planned"].min(), cells["planned"].max()
        count = counted(most, "run") if fewest == most else f"{fewest:,} to {counted(most, 'run')}"
        kind = "Median (IQR)" if self.average == "median" else "Mean (sd)"
        text = f"{kind} of {escape(self.metric.label)} over {count}."
        if self.metric.better:
            text += f" {self.metric.better.capitalize()} is better; each row's best is bold."
        if self.baseline is not None and cells["outcome"].isna().all():
            text += f" There are too few runs to test against {escape(self.baseline)}."
        elif self.baseline is not None:
            tests = " or ".join(_TESTS[test] for test in cells["test"].dropna().unique())
            text += (
                f" Against {escape(self.baseline)}, a method is significantly better "
                f"({_MARKS['win']}), worse ({_MARKS['loss']}) or neither ({_MARKS['tie']}): "
                f"two-sided {tests} at {ALPHA}, with Holm's correction within each row."
            )
            if cells["outcome"][cells["method"] != self.baseline].isna().any():
                text += " A cell without a mark could not be tested, and is not counted."
        if (cells["n"] < cells["planned"]).any():
            failed = cells["failed"].sum()
            missing = (cells["planned"] - cells["n"]).sum() - failed
            causes = {"failed": failed, "unfinished or without a finite value": missing}
            left_out = " and ".join(f"{n:,} {cause}" for cause, n in causes.items() if n)
            text += f" Square brackets count the runs used, where some are left out: {left_out}."
        return text

    def __str__(self) -> str:
        return self.to_markdown()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def entries(self) -> tuple[list[str], dict[str, list[Entry]], list[str]]:
        """Return the methods, each problem's entries, and the last row if there is one."""
        rows = {str(name): _row(row) for name, row in self.cells.groupby("problem", sort=False)}
        footer = [
            "baseline" if method == self.baseline else "/".join(map(str, counts))
            for method, counts in self.record.iterrows()
            if self.cells["outcome"].notna().any()
        ]
        return list(self.cells["method"].unique()), rows, footer


def results_table(
    results: Results,
    metric: str | Metric | None = None,
    *,
    baseline: str | None = None,
    average: Average | None = None,
    test: Test | None = None,
    methods: Sequence[str] | None = None,
    problems: Sequence[str] | None = None,
) -> ResultsTable:
    """Tabulate a metric for each problem and method, and test each method against a baseline.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`. The study may be unfinished.
    metric : str or Metric, optional
        By default the study's main metric. One without a direction gets no bold and no marks.
    baseline : str, optional
        A configuration's full name, or its name in the table. By default the first method.
    average : {"median", "mean"}, optional
        The median with the interquartile range, or the mean with the standard deviation. The
        default is what the default test is about: medians on problems, and means on data sets.
        A metric of yes or no gets its mean, which is the share of yes.
    test : str, optional
        As in `compare`.
    methods, problems : sequence of str, optional
        The columns and the rows to show, in order. Holm's correction counts only those shown.
    """
    check_choice("average", average, (None, "median", "mean"))
    names, shown = method_names(results, methods), chosen_problems(results, problems)
    reference = next(iter(names))
    if baseline is not None:
        reference = find_method("baseline", baseline, names, method_names(results))
        if reference not in names:
            raise ValueError(f"The baseline {baseline!r} is not among methods. Add it.")
    runs = results.runs[results.runs["config"].isin(names) & results.runs["dataset"].isin(shown)]
    metric = as_metric(metric, runs, scorecard=results.scorecard)

    keys = ["dataset", "config"]
    values = runs[keys].assign(value=metric_values(runs, metric.name).to_numpy())
    if average is None:
        is_share = is_yes_or_no(values["value"])
        average = "median" if has_no_rows(runs).all() and not is_share else "mean"
    groups = values.groupby(keys)["value"]
    is_median = average == "median"
    cells = pd.DataFrame(index=pd.MultiIndex.from_product([shown, list(names)], names=keys))
    cells["average"] = groups.median() if is_median else groups.mean()
    cells["spread"] = groups.quantile(0.75) - groups.quantile(0.25) if is_median else groups.std()
    cells["n"] = groups.count().reindex(cells.index, fill_value=0)
    cells["spread"] = cells["spread"].where(cells["n"] > 1)
    cells["planned"] = results.design.set_index(keys)["planned"]
    cells["failed"] = results.failures.groupby(keys).size().reindex(cells.index, fill_value=0)
    cells["best"] = False
    tests = pd.DataFrame(columns=["test", "p_value", "p_holm", "outcome"])
    if metric.better:
        scores = metric.sign * cells["average"].map(for_ties)
        cells["best"] = scores == scores.groupby("dataset").transform("max")
        if reference in set(runs["config"]):
            found = compare(runs, metric=metric, test=test, reference=reference)
            found = found.dropna(subset="p_holm")
            sides = [found["winner"] == found[side] for side in ("first", "second")]
            found["outcome"] = np.select(sides, ["win", "loss"], "tie")
            tests = found.set_index(["dataset", "first"])[tests.columns]
    cells = pd.concat([cells, tests.reindex(cells.index)], axis=1)
    cells = cells.reset_index(names=["problem", "method"])
    cells["method"] = cells["method"].map(names)
    is_contest = metric.better is not None and len(names) > 1
    return ResultsTable(cells, metric, average, names[reference] if is_contest else None)


def _row(cells: pd.DataFrame) -> list[Entry]:
    best, others = (cells["average"][side].dropna() for side in (cells["best"], ~cells["best"]))

    def shows_best(digits: int) -> bool:
        return {_number(v, digits) for v in best}.isdisjoint(_number(v, digits) for v in others)

    digits = next(filter(shows_best, range(3, 8)), 3)
    return [
        Entry(
            _number(cell["average"], digits) if cell["n"] else _absence(cell["failed"]),
            "" if math.isnan(cell["spread"]) else f"({_number(cell['spread'], 2)})",
            _MARKS.get(cell["outcome"], ""),
            f"[{cell['n']}/{cell['planned']}]" if cell["n"] < cell["planned"] else "",
            cell["best"],
        )
        for cell in cells.to_dict("records")
    ]


def _absence(failed: int) -> str:
    return "failed" if failed else "\N{EN DASH}"


def _number(value: float, digits: int) -> str:
    """Return so many significant digits, as in 0.0123, 12345 or 1.23e-7."""
    if value == 0 or math.isinf(value):
        return f"{abs(value):.0f}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -3 <= int(exponent) < max(5, digits):
        return f"{value:.{max(digits - 1 - int(exponent), 0)}f}"
    return f"{mantissa}e{int(exponent)}"


def _markdown(entry: Entry) -> str:
    average = f"**{entry.average}**" if entry.is_best else entry.average
    return " ".join(filter(None, [average, entry.spread, markdown_text(entry.runs), entry.mark]))
