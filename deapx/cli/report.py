"""Write a study's findings, tables and figures as one HTML page. The study may be unfinished."""

import argparse
from pathlib import Path

import deapx


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="the study's folder")
    parser.add_argument(
        "--out", type=Path, metavar="FILE.html", help="the page (default: DIR/report.html)"
    )


def run(arguments: argparse.Namespace) -> int:
    """Write the report and print its path."""
    print(f"Report: {deapx.write_report(arguments.folder, arguments.out)}")
    return 0
