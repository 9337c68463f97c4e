"""Run a study file, or resume it."""

import argparse
import sys

from deapx.cli.console import complain
from deapx.cli.files import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("file", type=user_path, metavar="FILE.toml", help="the study")
    parser.add_argument("--out", type=user_path, required=True, metavar="DIR", help="its folder")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    parser.add_argument(
        "--wait",
        type=float,
        default=60.0,
        metavar="SECONDS",
        help="how long that cluster may have no worker (default: 60; inf for ever)",
    )
    parser.add_argument(
        "--old-runs", choices=("keep", "redo"), help="for runs that other versions made"
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the study and print what it holds. The status is 1 if a fit failed."""
    from deapx.study import run_study
    from deapx.study.store.results import warning_notes

    try:
        results = run_study(
            arguments.file,
            arguments.out,
            jobs=arguments.jobs,
            scheduler=arguments.scheduler,
            wait=arguments.wait,
            old_runs=arguments.old_runs,
        )
    except KeyboardInterrupt:
        message = "interrupted. Finished runs are saved: run the same command to resume."
        complain("deapx study", message)
        return 130
    runs, failures = results.runs, results.failures
    print(f"{len(runs):,} of {results.planned:,} fits are in {arguments.out}.")
    for note in warning_notes(runs):
        print(note, file=sys.stderr)
    if len(failures):
        causes = failures["config"] + ": " + failures["error"].str.split("\n").str[0]
        for cause, count in causes.value_counts().head(5).items():
            print(f"{count:,} failed: {cause}", file=sys.stderr)
        first = failures.iloc[0]
        if trace := first["error"].partition("\n\n")[2].rstrip():
            print(f"The first was run {first['run']} on {first['dataset']}.", file=sys.stderr)
            print(trace, file=sys.stderr)
        print("Run the same command to try the failed fits again.", file=sys.stderr)
    print(f"For tables and figures: deapx report {arguments.out}")
    return 1 if len(failures) else 0
