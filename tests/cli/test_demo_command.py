import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread

import deapx
from deapx.cli import demo, main


def test_the_demo_prints_its_means_saves_figures_and_a_report_and_resumes(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(demo, "RUNS", 2)
    monkeypatch.setitem(demo.GP, "params", {"population_size": 20, "generations": 2})
    monkeypatch.setattr(demo, "N_TEST", 200)
    # The figures are tested on the first pass, and the report's own have their tests.
    monkeypatch.setattr("deapx.study.report.figures.effect_figures", lambda *_: [])
    monkeypatch.setattr("deapx.study.report.figures.method_figures", lambda *_: [])
    assert main(["demo"]) == 0
    lines = capsys.readouterr().out.splitlines()
    runs = deapx.load_results("deapx-demo").runs
    assert runs.groupby("model").size().to_dict() == {
        "GP": 16,
        "pdi-Bagging": 4,
        "Single learner": 2,
        "Plain vote": 2,
        "Logistic regression": 2,
    }
    assert (runs[["n_train", "n_test"]] == [demo.N_TRAIN, 200]).all(axis=None)
    for config, rows in runs.groupby("config"):
        (line,) = (line for line in lines if line.startswith(f"{config} "))
        test_auc, overfit, _ = line.split()[-3:]
        gap = rows["train_accuracy"] - rows["test_accuracy"]
        assert float(test_auc) == pytest.approx(rows["test_auc"].mean(), abs=1e-4)
        assert float(overfit) == pytest.approx(100 * gap.mean(), abs=0.1)
    assert runs["test_auc"].mean() > 0.8
    assert imread("deapx-demo/gp.png").std() > 0
    assert imread("deapx-demo/pdi-bagging.png").std() > 0
    page = Path(lines[-1].removeprefix("Report: ")).read_text(encoding="utf-8")
    assert "26 of 26" in page
    assert all(f"<h3>GP: {factor}</h3>" in page for factor in demo.GP["grid"])

    monkeypatch.setattr(deapx.plots, "save_figure", lambda *_: None)
    assert main(["demo"]) == 0
    assert capsys.readouterr().out.splitlines() == lines
    # A repeated fit would have another fit_seconds.
    pd.testing.assert_frame_equal(deapx.load_results("deapx-demo").runs, runs)


def test_a_bad_folder_is_one_line_before_any_run(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "--out", str(tmp_path / "file")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "--out" in line


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "deapx", "demo", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--out DIR" in done.stdout
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "sklearn", "pandas", "matplotlib", "deap"}
