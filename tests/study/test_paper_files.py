"""All tables and figures as files, and the recipes that end in them."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import deapx
from deapx.cli import main
from deapx.study import Study, paper_figures, results_table, run_study
from deapx.study.paper import files

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    def run(seed, problem, kind):
        cost = seed % 1000 + "abc".index(kind)
        logbook = [{"gen": gen, "nevals": 5, "min": cost / (gen + 1)} for gen in range(3)]
        return {"../cost": cost, "logbook": logbook, "front": [(cost, 1), (cost + 1, 0)]}

    study = Study(
        problems=["$p", "q"],
        models=[{"function": run, "grid": {"kind": ["a", "b", "c"]}}],
        metric={"name": "../cost", "better": "lower"},
        runs=3,
    )
    return run_study(study, tmp_path_factory.mktemp("study"), jobs=1, progress=False)


@pytest.fixture
def tables_only(monkeypatch):
    monkeypatch.setattr(files, "paper_figures", lambda *_, **__: [])


def test_the_command_writes_figures_of_a_columns_width_with_embedded_fonts(results, tmp_path):
    options = ["--problems", "$p", "--methods", "c", "b", "--baseline", "b", "--average", "mean"]
    assert main(["report", str(results.folder), "--paper", str(tmp_path), *options]) == 0
    assert "| Problem | c | b |" in (table := (tmp_path / "table-cost.md").read_text("utf-8"))
    assert re.match(r"Mean \(sd\).*Against b,", table)
    images = re.findall(r"\]\((.*)\)", (tmp_path / "figures.md").read_text("utf-8"))
    assert {"convergence-min-by-evaluations.png", "boxes-cost.png", "fronts.png"} <= set(images)
    for image in images:
        assert (tmp_path / image).read_bytes().startswith(b"\x89PNG")
        pdf = (tmp_path / image).with_suffix(".pdf").read_bytes()
        assert b"/MediaBox [ 0 0 237.6 " in pdf
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf


def test_a_subset_keeps_its_styles_in_every_figure(results):
    figures = list(paper_figures(results, methods=["c", "a"], target={"q": 100}))
    assert "success" in [each.name for each in figures]
    for _, figure, _ in figures:
        lines = [line for ax in figure.axes for line in ax.lines if line.get_label()[0] != "_"]
        styles = {(line.get_label(), line.get_color(), line.get_marker()) for line in lines}
        assert styles == {("a", "#0072B2", "o"), ("c", "#009E73", "s")}
        assert figure.get_figwidth() == 6.9


def test_the_front_shown_is_that_of_the_median_run(results):
    shown = paper_figures(results, methods=["b"], problems=["q"])
    (figure,) = (figure for name, figure, _ in shown if name == "fronts")
    middle = results.runs.query("dataset == 'q' and kind == 'b'")["../cost"].median()
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[middle, 1], [middle + 1, 0]]


@pytest.mark.usefixtures("tables_only")
def test_only_unedited_files_of_the_same_study_are_replaced(results, tmp_path):
    def contents():
        return {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    deapx.write_paper(results, tmp_path)
    deapx.write_paper(results, tmp_path, average="mean")
    assert b"Mean (sd)" in contents()["table-cost.tex"]
    with pytest.raises(ValueError, match="not written for this study"):
        deapx.write_paper(replace(results, folder=tmp_path / "other"), tmp_path)
    (tmp_path / "figures.md").write_text("my notes")
    before = contents()
    with pytest.raises(ValueError, match=r"figures\.md exists.*--force"):
        deapx.write_paper(results, tmp_path)
    assert contents() == before
    deapx.write_paper(results, tmp_path, force=True)
    assert b"Median" in contents()["table-cost.tex"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--curve", "mim"], "Did you mean 'min'"),
        (["--target", "nan"], "finite"),
        (["--baseline", "d"], "baseline"),
    ],
)
def test_a_bad_option_is_one_line_and_writes_nothing(results, tmp_path, capsys, options, message):
    assert main(["report", str(results.folder), "--paper", str(tmp_path), *options]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_too_many_methods_are_refused_with_a_remedy(results, tmp_path):
    design = results.design.iloc[[0] * 25].assign(config=[f"m{k}" for k in range(25)])
    with pytest.raises(ValueError, match=r"at most 24 methods.*--methods"):
        deapx.write_paper(replace(results, design=design), tmp_path)


def test_a_papers_option_is_not_silently_ignored_by_the_page(results, capsys):
    assert main(["report", str(results.folder), "--baseline", "a"]) == 1
    assert "--paper" in capsys.readouterr().err


def test_estimators_get_means_the_corrected_test_and_their_own_figures(tmp_path):
    gp = {"estimator": "deapx.GPClassifier", "params": {"population_size": 10, "generations": 2}}
    study = Study(datasets=["breast_cancer"], models=["sklearn.naive_bayes.GaussianNB", gp], runs=3)
    results = run_study(study, tmp_path, jobs=1, progress=False)
    assert re.match(r"Mean \(sd\) of test AUC.*Higher.*Nadeau", results_table(results).caption())
    names = {name for name, *_ in paper_figures(results)}
    assert {"convergence-test_auc-by-generation", "boxes-overfit", "roc", "targets"} <= names


@pytest.mark.parametrize(
    ("file", "figure"),
    [
        ("ga_benchmark/study.toml", "convergence-cost-by-seconds"),
        ("ga_benchmark/fronts.toml", "fronts"),
        ("regression_selectors/study.toml", "convergence-training error-by-evaluations"),
        ("dispatching/study.toml", "convergence-training tardiness-by-evaluations"),
    ],
)
def test_recipes_run_at_a_tiny_size(file, figure, tmp_path):
    entries = tomllib.loads((RECIPES / file).read_text("utf-8"))
    entries["models"][-1]["params"]["evaluations"] = 120
    study = Study(**entries | {"runs": 2, "folder": (RECIPES / file).parent})
    results = run_study(study, tmp_path, jobs=1, progress=False)
    assert len(results.runs) == results.planned, list(results.failures["error"])
    assert results_table(results).cells["outcome"].notna().any()
    shown = paper_figures(results, problems=list(results.splits)[:1])
    assert any(name == figure for name, *_ in shown)
