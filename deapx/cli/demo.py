"""Compare replacement schemes, tournament sizes and elitism on breast cancer data, offline."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("deapx-demo"),
        metavar="DIR",
        help="the folder for the figure and the table of runs (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    """Run the study, print its table and save its files."""
    folder = arguments.out
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "runs.csv").touch()
    except OSError as error:
        raise ValueError(
            f"cannot write to {folder} ({error.strerror}). Give --out another folder."
        ) from error

    from deapx.cli import demo_study

    runs = demo_study.run_grid()
    means = runs.groupby(list(demo_study.GRID), sort=False)[list(demo_study.MEASURES)].mean()
    formats = {"test_auc": "{:.4f}".format, "overfit": "{:.1f}".format, "size": "{:.0f}".format}
    print(f"Breast cancer data: means over {demo_study.SEEDS} stratified 75/25 splits.")
    print("overfit is training minus test accuracy, in points; size is the formula's nodes.\n")
    print(means.reset_index().to_string(index=False, formatters=formats))
    runs.to_csv(folder / "runs.csv", index=False)
    demo_study.draw(runs).savefig(folder / "demo.png", dpi=150)
    print(f"\nRuns:   {folder / 'runs.csv'}\nFigure: {folder / 'demo.png'}")
