"""Write a study's findings, tables and figures as one HTML page, or as files for a paper."""

import argparse
from typing import Any

import deapx
from deapx.cli.files import user_path

_PAPER_OPTIONS: dict[str, dict[str, Any]] = {
    "baseline": {"metavar": "METHOD", "help": "what the others are tested against (the first)"},
    "average": {"choices": ("median", "mean"), "help": "with the IQR, or with the sd"},
    "methods": {"nargs": "+", "metavar": "METHOD", "help": "show only these, in this order"},
    "problems": {"nargs": "+", "metavar": "NAME", "help": "show only these, in this order"},
    "curve": {"metavar": "FIELD", "help": "the logbook's field that shows convergence"},
    "target": {"type": float, "metavar": "VALUE", "help": "draw when runs reach it on that curve"},
    "columns": {"type": int, "choices": (1, 2), "help": "the figures' width on a page"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("folder", type=user_path, metavar="DIR", help="the study's folder")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--out", type=user_path, metavar="FILE.html", help="the page (default: DIR/report.html)"
    )
    where.add_argument(
        "--paper", type=user_path, metavar="FOLDER", help="write each table and figure as a file"
    )
    parser.add_argument("--force", action="store_true", help="replace files that are no report")
    paper = parser.add_argument_group("with --paper")
    for name, settings in _PAPER_OPTIONS.items():
        paper.add_argument(f"--{name}", **settings)


def run(arguments: argparse.Namespace) -> int:
    """Write the page or the paper's files, and print where they are."""
    given = {name: value for name in _PAPER_OPTIONS if (value := vars(arguments)[name]) is not None}
    if arguments.paper is not None:
        files = deapx.write_paper(arguments.folder, arguments.paper, force=arguments.force, **given)
        print(*files, sep="\n")
        return 0
    if given:
        raise ValueError(f"--{next(iter(given))} goes with --paper FOLDER.")
    print(f"Report: {deapx.write_report(arguments.folder, arguments.out, force=arguments.force)}")
    return 0
