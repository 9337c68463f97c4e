"""Run a small offline study of GP, pdi-Bagging and logistic regression, and write its report."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import deapx
from deapx.cli.files import user_path

if TYPE_CHECKING:
    import pandas as pd

TITLE = "Selection pressure in GP, and pdi-Bagging, on two noisy moons"
# A folder that holds the demo of 0.1.0 is ours to replace too.
_FORMER_TITLE = "GP, pdi-Bagging and logistic regression on breast cancer data"
RUNS = 40
# Few noisy training rows leave room to overfit, and many test rows measure it closely. Each run
# draws its own, so the runs are independent, and more of them narrow an interval.
N_TRAIN, N_TEST, NOISE = 80, 2000, 0.35
GP: dict[str, Any] = {
    "name": "GP",
    "estimator": "deapx.GPClassifier",
    # The paper has no limit on size either, so that tree growth shows.
    "params": {"population_size": 100, "generations": 30, "max_size": None},
    "grid": {
        "tournament_size": [2, 15],
        "replacement": ["generational", "sweep"],
        "elitism": [0.0, 0.1],
    },
}
PDI: dict[str, Any] = {
    "name": "pdi-Bagging",
    "estimator": "deapx.PDIBaggingClassifier",
    "grid": {"method": ["CA", "MC"]},  # the weakest in our rerun of the paper, and the default
}
CONTROLS: dict[str, dict[str, Any]] = {
    "Single learner": {"n_estimators": 1},
    "Plain vote": {"method": "vote"},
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
    results = deapx.study.run_study(_study(), folder, old_runs="redo")
    report = deapx.write_report(results, force=arguments.force)
    if len(results.failures):
        raise ValueError(f"some runs failed. Their errors are in {report}")

    print(f"Two moons: means over {RUNS} draws of {N_TRAIN} training and {N_TEST:,} test rows.")
    print("overfit is training minus test accuracy, in points; size is the formula's nodes.\n")
    print(_table(results.runs), end="\n\n", flush=True)
    for path, draw in figures.items():
        deapx.plots.save_figure(draw(results.runs), path)
        print(f"Figure: {path}")
    print(f"Report: {report}")
    return 0


def _study() -> "deapx.Study":
    moons = {"n_samples": N_TRAIN + N_TEST, "noise": NOISE}
    # The paper's smallest learner, of 5 x 5 rules, is the one that bagging helped most.
    fuzzy = {"estimator": deapx.FuzzyClassifier(grid=5)}
    controls = [
        {"name": name, "estimator": PDI["estimator"], "params": fuzzy | params}
        for name, params in CONTROLS.items()
    ]
    return deapx.Study(
        title=TITLE,
        datasets=[{"name": "moons", "generator": "sklearn.datasets.make_moons", "params": moons}],
        split={"test_size": N_TEST / (N_TRAIN + N_TEST)},
        models=[GP, PDI | {"params": fuzzy}, *controls, BASELINE],
        metric="test_accuracy",
        runs=RUNS,
        seed=0,
    )


def _check_folder(folder: Path, figures: list[Path]) -> None:
    """Refuse, before any run, a folder where the demo would replace what it did not write."""
    from deapx.study.analysis.export import check_replaceable
    from deapx.study.report.page import summary_paths

    try:
        title = deapx.load_results(folder).title
    except FileNotFoundError:
        title = None
    if title not in (None, TITLE, _FORMER_TITLE):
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
        "test_accuracy": "{:.4f}".format,
        "test_auc": "{:.4f}".format,
        "overfit": lambda overfit: f"{100 * overfit:z.1f}",
        "size": "{:.0f}".format,
    }
    return str(summary.to_string(columns=list(formats), formatters=formats, na_rep="-"))
