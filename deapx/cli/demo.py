"""Run a small offline study of GP, pdi-Bagging and logistic regression, and write its report."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import deapx
from deapx.cli.files import user_path

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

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
_MEASURES = {
    "test_auc": "Test AUC",
    "overfit": "Overfit (accuracy points)",
    "size": "Nodes in the best formula",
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


def run(arguments: argparse.Namespace) -> int:
    """Run or resume the study, print its table, and save its figures and its report."""
    folder = arguments.out
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(
            f"cannot write to {folder} ({error.strerror}). Give --out another folder."
        ) from error
    study = deapx.study.Study(
        title="GP, pdi-Bagging and logistic regression on breast cancer data",
        datasets=["breast_cancer"],
        models=[GP, PDI, BASELINE],
        runs=RUNS,
        seed=0,
    )
    results = deapx.study.run_study(study, folder)
    if len(results.failures):
        raise ValueError(f"some runs failed. Their errors are in {deapx.write_report(results)}")

    print(f"Breast cancer data: means over {RUNS} stratified 75/25 splits.")
    print("overfit is training minus test accuracy, in points; size is the formula's nodes.\n")
    print(_table(results.runs), end="\n\n", flush=True)
    for name, draw in {"gp.png": _draw_gp, "pdi-bagging.png": _draw_pdi}.items():
        deapx.plots.save_figure(draw(results.runs), folder / name)
        print(f"Figure: {folder / name}")
    print(f"Report: {deapx.write_report(results)}")
    return 0


def _table(runs: "pd.DataFrame") -> str:
    summary = deapx.study.summarize(runs, "config").loc[runs["config"].unique()].rename_axis(None)
    formats = {
        "test_auc": "{:.4f}".format,
        "overfit": lambda overfit: f"{100 * overfit:z.1f}",
        "size": "{:.0f}".format,
    }
    return str(summary.to_string(columns=list(formats), formatters=formats, na_rep="-"))


def _draw_gp(runs: "pd.DataFrame") -> "Figure":
    """Plot each measure against tournament size, with a row of panels for each elitism rate."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 7.5), layout="constrained")
    runs = runs.assign(overfit=100 * (runs["train_accuracy"] - runs["test_accuracy"]))
    rates = GP["grid"]["elitism"]
    panels = figure.subplots(len(rates), len(_MEASURES), sharey="col")
    for row, elitism in zip(panels, rates, strict=True):
        chosen = runs[runs["elitism"] == elitism]
        for ax, (measure, label) in zip(row, _MEASURES.items(), strict=True):
            means = deapx.study.mean_intervals(chosen, ["replacement", "tournament_size"], measure)
            deapx.plots.plot_effects(
                means, "tournament_size", hue="replacement", ylabel=label, ax=ax
            )
            ax.set(title=f"Elitism {elitism:.0%}", xlabel="Tournament size")
            ax.get_legend().remove()
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, title="Replacement", loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"GP on breast cancer data: means and 95% intervals over {RUNS} splits")
    return figure


def _draw_pdi(runs: "pd.DataFrame") -> "Figure":
    """Plot the methods beside their controls, and show on the 2-D problem what the method does."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(15, 5.4), layout="constrained")
    comparison, virtual, decisions = figure.subplots(1, 3)
    rivals = runs[runs["model"] != GP["name"]]
    names = rivals["method"].replace({"vote": "vote (control)", "bootstrap": "bootstrap (control)"})
    rivals = rivals.assign(Method=names.fillna(BASELINE["name"]))
    means = deapx.study.mean_intervals(rivals, "Method").set_index("Method")
    means = means.loc[rivals["Method"].unique()].reset_index()
    deapx.plots.plot_effects(means, "Method", ylabel="Test AUC", ax=comparison)

    X, y = (part[:200] for part in deapx.make_2d_problem(0))
    model = deapx.PDIBaggingClassifier(random_state=0).fit(X, y)
    deapx.plots.plot_virtual_points(model, X, y, ax=virtual)
    deapx.plots.plot_decision_map(model, X, y, ax=decisions)
    titles = {
        comparison: f"Breast cancer: 95% intervals, {RUNS} splits",
        virtual: f"2-D problem: the first virtual points of {model.method}",
        decisions: "2-D problem: the ensemble's decisions",
    }
    for ax, title in titles.items():
        ax.set_title(title, pad=28)
    return figure
