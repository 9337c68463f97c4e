"""Run a small offline study of GP, pdi-Bagging and logistic regression, and write its report."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import deapx
from deapx.cli.files import user_path

if TYPE_CHECKING:
    import pandas as pd

TITLE = "GP, pdi-Bagging and logistic regression on breast cancer data"
RUNS = 10
GP: dict[str, Any] = {
    "name": "GP",
    "estimator": "deapx.GPClassifier",
    "params": {"max_size": None},  # as in the paper, so that tree growth shows
    "grid": {
        "replacement": ["generational", "parents", "sweep", "crowding"],
        "tournament_size": [2, 6, 15],
        "elitism": [0.0, 0.1],
    },
}
PDI: dict[str, Any] = {
    "name": "pdi-Bagging",
    "estimator": "deapx.PDIBaggingClassifier",
    "grid": {"method": ["CA", "CC", "E", "MA", "MC", "vote", "bootstrap"]},
}
BASELINE: dict[str, Any] = {
    "name": "Logistic regression",
    "steps": [
        {"estimator": "sklearn.preprocessing.StandardScaler"},
        {"estimator": "sklearn.linear_model.LogisticRegression"},
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "--out",
        type=user_path,
        default=Path("deapx-demo"),
        metavar="DIR",
        help="the folder for the runs, the figures and the report (default: %(default)s)",
    )
    parser.add_argument("--force", action="store_true", help="replace files that are no demo's")


def run(arguments: argparse.Namespace) -> int:
    """Run or resume the study, print its table, and save its figures and its report."""
    from deapx.cli.demo_figures import draw_gp, draw_pdi

    folder = arguments.out
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(
            f"cannot write to {folder} ({error.strerror}). Give --out another folder."
        ) from error
    figures = {folder / "gp.png": draw_gp, folder / "pdi-bagging.png": draw_pdi}
    if not arguments.force:
        _check_folder(folder, list(figures))
    study = deapx.study.Study(
        title=TITLE,
        datasets=["breast_cancer"],
        models=[GP, PDI, BASELINE],
        runs=RUNS,
        seed=0,
    )
    results = deapx.study.run_study(study, folder, old_runs="redo")
    report = deapx.write_report(results, force=arguments.force)
    if len(results.failures):
        raise ValueError(f"some runs failed. Their errors are in {report}")

    print(f"Breast cancer data: means over {RUNS} stratified 75/25 splits.")
    print("overfit is training minus test accuracy, in points; size is the formula's nodes.\n")
    print(_table(results.runs), end="\n\n", flush=True)
    for path, draw in figures.items():
        deapx.plots.save_figure(draw(results.runs), path)
        print(f"Figure: {path}")
    print(f"Report: {report}")
    return 0


def _check_folder(folder: Path, figures: list[Path]) -> None:
    """Refuse, before any run, a folder where the demo would replace what it did not write."""
    from deapx.study.analysis.export import check_replaceable
    from deapx.study.report.page import summary_paths

    try:
        title = deapx.load_results(folder).title
    except FileNotFoundError:
        title = None
    if title not in (None, TITLE):
        raise ValueError(
            f"{folder} holds the study {title!r}. Give --out another folder, or add --force."
        )
    page = folder / "report.html"
    for path in figures if title else [*figures, page, *summary_paths(page)]:
        earlier = rb"(?s)\x89PNG.{0,200}Matplotlib.*" if title else b""
        check_replaceable(path, earlier, "from an earlier demo")


def _table(runs: "pd.DataFrame") -> str:
    summary = deapx.study.summarize(runs, "config").loc[runs["config"].unique()].rename_axis(None)
    formats = {
        "test_auc": "{:.4f}".format,
        "overfit": lambda overfit: f"{100 * overfit:z.1f}",
        "size": "{:.0f}".format,
    }
    return str(summary.to_string(columns=list(formats), formatters=formats, na_rep="-"))
