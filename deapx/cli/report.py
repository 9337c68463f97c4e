"""Write a study's findings, tables and figures as one HTML page. The study may be unfinished."""

import argparse

import deapx
from deapx.cli.files import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("folder", type=user_path, metavar="DIR", help="the study's folder")
    parser.add_argument(
        "--out", type=user_path, metavar="FILE.html", help="the page (default: DIR/report.html)"
    )
    parser.add_argument("--force", action="store_true", help="replace files that are no report")


def run(arguments: argparse.Namespace) -> int:
    """Write the report and print its path."""
    print(f"Report: {deapx.write_report(arguments.folder, arguments.out, force=arguments.force)}")
    return 0
