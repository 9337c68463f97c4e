"""The table of problems by methods, against SciPy, cases worked by hand, and pdfLaTeX."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from deapx.study import Study, method_names, results_table, run_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    def run(seed, kind, size, rate):
        if (kind, size) == ("b", 2):
            raise RuntimeError("broken")
        return {"cost": size + seed % 7, "gain": size, "note": 1}

    design = Study(
        models=[{"function": run, "grid": {"kind": ["a", "b"], "size": [1, 2], "rate": [0.5]}}],
        metric={"name": "cost", "better": "lower"},
        metrics=[{"name": "gain", "better": "higher"}],
        runs=3,
    )
    return run_study(design, tmp_path_factory.mktemp("study"), jobs=1, progress=False)


def with_samples(study, samples):
    """Give the study other runs: for each problem and method, a list of values."""
    cells = [(p, m, values) for p, row in samples.items() for m, values in row.items()]
    runs = pd.DataFrame(
        [(p, m, run, v, v, v) for p, m, values in cells for run, v in enumerate(values)],
        columns=["dataset", "config", "run", "cost", "gain", "note"],
    ).assign(fold=0, n_train=np.nan, n_test=np.nan)
    runs.attrs = study.runs.attrs
    design = pd.DataFrame([(p, m, m) for p, m, _ in cells], columns=["dataset", "config", "model"])
    design["planned"] = max(len(values) for *_, values in cells)
    splits, failures = dict.fromkeys(samples, "none"), study.failures[:0]
    return replace(study, runs=runs, design=design, splits=splits, factors=[], failures=failures)


def rows_of(table):
    lines = [line for line in table.to_markdown().splitlines() if line.startswith("|")]
    return [line[2:-2].split(" | ") for line in lines[:1] + lines[2:]]


@pytest.mark.parametrize(("metric", "sign"), [("cost", -1), ("gain", 1)])
def test_marks_bold_and_the_last_row_agree_with_scipy(study, metric, sign):
    generator = np.random.default_rng(0)
    samples = {
        f"p{number}": {name: generator.normal(generator.normal(0, 0.7), 1, 15) for name in "abcd"}
        for number in range(40)
    }
    _, *rows, last = rows_of(results_table(with_samples(study, samples), metric, baseline="b"))
    marks, changed_by_holm = [], 0
    for row, sample in zip(rows, samples.values(), strict=True):
        tests = {name: stats.mannwhitneyu(sample[name], sample["b"]) for name in "acd"}
        expected, rejecting = {"b": ")"}, True
        for place, name in enumerate(sorted(tests, key=lambda name: tests[name].pvalue)):
            rejecting = rejecting and tests[name].pvalue < 0.05 / (3 - place)
            changed_by_holm += not rejecting and tests[name].pvalue < 0.05
            is_better = sign * (tests[name].statistic - 15 * 15 / 2) > 0
            expected[name] = "≈" if not rejecting else "+" if is_better else "\N{MINUS SIGN}"
        marks.append([expected[name] for name in "abcd"])
        assert [cell[-1] for cell in row[1:]] == marks[-1]
        best = np.argmax([sign * np.median(values) for values in sample.values()])
        assert [cell.startswith("**") for cell in row[1:]] == [k == best for k in range(4)]
        for cell, values in zip(row[1:], sample.values(), strict=True):
            median, spread = map(float, re.findall(r"-?\d[\d.e-]*", cell))
            assert median == pytest.approx(np.median(values), rel=0.005)
            assert spread == pytest.approx(stats.iqr(values), rel=0.05)
    assert changed_by_holm
    counts = [[list(column).count(mark) for mark in "+≈\u2212"] for column in np.array(marks).T]
    records = ["/".join(map(str, each)) for each in counts]
    assert last == ["Win/tie/loss", records[0], "baseline", *records[2:]]


def test_means_come_with_the_sample_deviation_and_the_caption_names_the_test(study):
    results = with_samples(study, {"p": {"a": [1, 2, 6], "b": [20, 21, 22]}})
    table = results_table(results, average="mean", test="welch")
    assert rows_of(table)[1] == ["p", "**3.00** (2.6)", "21.0 (1.0) \N{MINUS SIGN}"]
    assert re.match(r"Mean \(sd\) of cost over 3 runs. Lower .* Welch.*Holm", table.caption())


def test_digits_grow_until_the_best_shows_and_true_ties_are_both_bold(study):
    samples = {
        "near": {"a": [1000.2], "b": [1000.1]},
        "tied": {"a": [0.1 + 0.2], "b": [0.3]},
        "far": {"a": [1.234e-12], "b": [9.996e6]},
    }
    assert [row[1:] for row in rows_of(results_table(with_samples(study, samples)))[1:]] == [
        ["1000.2", "**1000.1**"],
        ["**0.300**", "**0.300**"],
        ["**1.23e-12**", "1.00e7"],
    ]


def test_failed_and_missing_runs_show_and_are_not_counted_as_ties(study):
    table = results_table(study)
    assert rows_of(table)[1][-1] == r"failed \[0/3\]"
    assert rows_of(table)[2][-1] == "0/0/0"
    assert "could not be tested" in table.caption()
    assert "3 failed" in table.caption()
    partial = results_table(with_samples(study, {"p": {"a": [1, 2, 3], "b": [4, np.inf], "c": []}}))
    assert rows_of(partial)[1][2:] == [r"4.00 \[1/3\]", "\N{EN DASH} " + r"\[0/3\]"]
    assert "5 unfinished or without a finite value" in partial.caption()


def test_a_baseline_without_runs_is_said_to_have_none(study):
    table = results_table(study, baseline="kind=b size=2")
    assert "too few runs to test against kind=b size=2" in table.caption()
    assert len(rows_of(table)) == 2


def test_a_metric_without_a_direction_has_no_bold_and_no_marks(study):
    assert rows_of(results_table(study, "note"))[1:] == [
        ["problem", *["1.00 (0)"] * 3, r"failed \[0/3\]"]
    ]


def test_names_say_only_what_varies_among_those_shown(study):
    assert list(method_names(study).values())[:2] == ["kind=a size=1", "kind=a size=2"]
    assert list(method_names(study, ["kind=b size=1", "kind=a size=1"]).values()) == ["b", "a"]
    sizes = method_names(study, ["kind=a size=1", "run kind=a size=2 rate=0.5"])
    assert list(sizes.values()) == ["size=1", "size=2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "kind=a size=3"}, "Did you mean"),
        ({"baseline": "kind=a size=1", "methods": ["kind=a size=2"]}, "not among methods"),
        ({"problems": ["other"]}, "problems"),
        ({"methods": []}, "empty"),
        ({"average": "mode"}, "average"),
        ({"metric": "coast"}, "Did you mean 'cost'"),
    ],
)
def test_bad_choices_are_refused(study, options, message):
    with pytest.raises(ValueError, match=message):
        results_table(study, **options)


def test_names_stay_text_in_markdown(study):
    table = results_table(with_samples(study, {"a|b\nc": {"<i>*x*": [1, 2], "y": [3, 4]}}))
    assert [row[0] for row in rows_of(table)[1:2]] == [r"a\|b c"]
    assert table.to_markdown().count(r"\<i\>\*x\*") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_large_table_with_awkward_names_compiles_within_its_pages(study, tmp_path):
    generator = np.random.default_rng(0)
    methods = [f"Adaptive_differential_evolution archive={k}" for k in range(8)]
    methods += ["(μ+λ)-ES 50% & #1", r"[x] \input{no} $^~", "W" * 30, "*GA"]
    problems = [f"Shifted rotated hybrid composition F{k}" for k in range(15)]
    problems += [f"[f_{k}]" for k in range(15)]
    samples = {
        problem: {
            method: (-1) ** row * scale * generator.lognormal(k / 4, 0.3, 8 - (row == k))
            for k, method in enumerate(methods)
        }
        for row, (problem, scale) in enumerate(zip(problems, np.logspace(-12, 6, 30), strict=True))
    }
    table = results_table(with_samples(study, samples), baseline=methods[9])
    latex = table.to_latex(label="table:cost")
    assert len(re.findall(r"\(\d[\d.e-]*\)", latex)) == 30 * 12
    (tmp_path / "a.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + latex + r"\end{document}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=batchmode", "a.tex"]
    status = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode
    log = (tmp_path / "a.log").read_text(errors="replace")
    assert status == 0, log
    assert not re.findall("Overfull.*|Float too large.*|Missing character.*", log)
