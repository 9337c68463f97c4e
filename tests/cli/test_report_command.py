from sklearn.datasets import load_breast_cancer

import deapx
from deapx.cli import main


def test_the_report_goes_in_the_folder_or_where_it_is_told(tmp_path, capsys):
    model = {"estimator": "sklearn.naive_bayes.GaussianNB"}
    study = deapx.study.Study(
        datasets=[load_breast_cancer(return_X_y=True)], models=[model], runs=1
    )
    deapx.study.run_study(study, tmp_path, jobs=1, progress=False)
    usual, other = tmp_path / "report.html", tmp_path / "new" / "page.html"
    assert main(["report", str(tmp_path)]) == 0
    assert main(["report", str(tmp_path), "--out", str(other)]) == 0
    assert capsys.readouterr().out.splitlines() == [f"Report: {usual}", f"Report: {other}"]
    assert "GaussianNB has a mean test AUC of 0.9" in usual.read_text(encoding="utf-8")
    assert other.with_name("page-summary.csv").exists()


def test_a_folder_without_a_study_is_one_line_and_stays_empty(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert str(tmp_path) in line
    assert not list(tmp_path.iterdir())
