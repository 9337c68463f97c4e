"""Parsing the command line, running a subcommand, and reporting a mistake in one line."""

import argparse
import sys
from collections.abc import Sequence

from deapx import __version__
from deapx.cli import demo, report, study

_COMMANDS = {"demo": demo, "study": study, "report": report}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``deapx`` command on ``argv``, or on the process's arguments; return its status."""
    parser = argparse.ArgumentParser(
        prog="deapx", description="Fast genetic programming classifiers, built on DEAP."
    )
    parser.add_argument("--version", action="version", version=f"deapx {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    arguments = parser.parse_args(argv)
    try:
        status: int = _COMMANDS[arguments.command].run(arguments)
    except (OSError, ValueError) as error:
        print(f"deapx {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"deapx {arguments.command}: interrupted", file=sys.stderr)
        return 130
    return status
