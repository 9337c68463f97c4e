"""Reports, tables and the demo replace only their own earlier output, and write it whole."""

import errno

import pandas as pd
import pytest

import deapx
from deapx.cli import main
from deapx.study import export_table, to_csv

TABLE = pd.DataFrame({"config": ["a|b", "c"], "auc": [0.5, 0.75]})


@pytest.fixture
def folder(tmp_path):
    study = deapx.Study(datasets=["wine"], models=["sklearn.naive_bayes.GaussianNB"], runs=1)
    return deapx.run_study(study, tmp_path, jobs=1, progress=False).folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("name", ["r.html", "r-summary.csv", "r-summary.md", "r-summary.tex"])
def test_a_report_leaves_other_files_alone_unless_forced(folder, name, capsys):
    (folder / name).write_text("age,class\n1,a\n")
    before, words = contents(folder), ["report", str(folder), "--out", str(folder / "r.html")]
    assert main(words) == 1
    assert name in capsys.readouterr().err
    assert contents(folder) == before
    assert (main([*words, "--force"]), main(words)) == (0, 0)


def test_a_full_disk_leaves_the_old_report(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    deapx.write_report(folder)
    before = contents(folder)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        deapx.write_report(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["t.csv", "t.md", "t.tex"])
def test_a_table_replaces_only_one_with_its_headings(tmp_path, name):
    export_table(TABLE, tmp_path / name)
    export_table(TABLE.iloc[:1], tmp_path / name)
    other = TABLE.rename(columns={"auc": "size"})
    with pytest.raises(ValueError, match="force=True"):
        export_table(other, tmp_path / name)
    export_table(other, tmp_path / name, force=True)
    assert "size" in (tmp_path / name).read_text()


@pytest.mark.parametrize("name", ["t.md", "t.tex"])
def test_a_table_with_someones_text_after_it_is_kept(tmp_path, name):
    export_table(TABLE, tmp_path / name)
    with (tmp_path / name).open("a") as file:
        file.write("Discussion\n")
    with pytest.raises(ValueError, match="force=True"):
        export_table(TABLE, tmp_path / name)


@pytest.mark.parametrize("name", ["gp.png", "report.html", "report-summary.csv"])
def test_the_demo_leaves_other_files_alone(tmp_path, name, capsys):
    (tmp_path / name).write_text("mine")
    assert main(["demo", "--out", str(tmp_path)]) == 1
    assert "--force" in capsys.readouterr().err
    assert contents(tmp_path) == {name: b"mine"}


def test_the_demo_leaves_another_study_alone(folder):
    before = contents(folder)
    assert main(["demo", "--out", str(folder)]) == 1
    assert contents(folder) == before


@pytest.mark.parametrize("label", ["-", "+", "--", "+/-", "=", "@", "-5%", "a-b"])
def test_csv_leaves_what_no_spreadsheet_would_run(label):
    assert to_csv(pd.DataFrame({label: [label]})).split() == [label, label]
