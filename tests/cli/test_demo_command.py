import subprocess
import sys

import pandas as pd
import pytest
from joblib import parallel_config
from matplotlib.image import imread

from deapx.cli import demo_study, main


def test_the_demo_prints_the_means_of_its_runs_and_saves_a_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo_study, "SEEDS", 2)
    monkeypatch.setattr(demo_study, "BUDGET", {"population_size": 20, "generations": 2})
    with parallel_config(backend="threading"):
        assert main(["demo"]) == 0
    out, err = capsys.readouterr()
    runs = pd.read_csv("deapx-demo/runs.csv")
    printed = [row for line in out.splitlines() if (row := line.split())[:1] == ["sweep"]]
    chosen = runs.query("replacement == 'sweep' and tournament_size == 2 and elitism == 0")
    assert len(runs) == 48
    assert len(printed) == 6
    assert float(printed[0][3]) == pytest.approx(chosen["test_auc"].mean(), abs=1e-4)
    assert runs["test_auc"].mean() > 0.8
    assert "48/48" in err
    assert imread("deapx-demo/demo.png").std() > 0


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
