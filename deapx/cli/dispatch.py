"""Parsing the command line, running a subcommand, and reporting a mistake in one line."""

import argparse
import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from deapx import __version__
from deapx.cli import demo, fit, predict, report, show, study
from deapx.cli.console import complain, discard_output

_COMMANDS = {
    "fit": fit,
    "predict": predict,
    "show": show,
    "demo": demo,
    "study": study,
    "report": report,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``deapx`` command on ``argv``, or on the process's arguments; return its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    prefix = f"deapx {arguments.command}"
    try:
        with _brief_warnings(prefix):
            status: int = _COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()
        return 141  # what a shell reports for a closed pipe
    except KeyboardInterrupt:
        complain(prefix, "interrupted")
        return 130
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        complain(prefix, _explain(error))
        return 1
    return status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(self.prog, f"{message}. See {self.prog} --help.")
        self.exit(2)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="deapx", description="Fast genetic programming for tables, built on DEAP."
    )
    parser.add_argument("--version", action="version", version=f"deapx {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    return parser


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, OSError | ValueError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (set PYTHONDEVMODE=1 for a traceback)"


@contextmanager
def _brief_warnings(prefix: str) -> Iterator[None]:
    """Show each distinct warning once, without the source line that raised it."""
    shown = set()

    def show_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            complain(f"{prefix}: warning", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_once
        yield
