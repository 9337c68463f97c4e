"""The files that commands name: how a table is read, and whether a result can be written."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

_ANSWERS = {"true": True, "yes": True, "false": False, "no": False} | {
    str(n): n for n in range(1, 6)
}
_READING_FLAGS: dict[str, dict[str, Any]] = {
    "separator": {"metavar": "MARK", "help": "one character, 'tab' or 'space'"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark, '.' or ','"},
    "encoding": {"metavar": "NAME", "help": "such as cp1250"},
    "header": {
        "type": str.lower,
        "choices": _ANSWERS,
        "metavar": "N",
        "help": "true, false, or the rows of names",
    },
    "skip": {"type": int, "metavar": "N", "help": "lines above the table"},
    "footer": {"type": int, "metavar": "N", "help": "filled lines below the table"},
    "sheet": {"metavar": "NAME", "help": "a workbook's sheet, by name or 0-based position"},
    "missing": {"action": "append", "metavar": "CELL", "help": "marks a gap (repeatable)"},
    "text": {"action": "append", "metavar": "COLUMN", "help": "keep as text (repeatable)"},
    "verbatim": {"action": "append", "metavar": "COLUMN", "help": "as --text, but NA is no gap"},
}


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """Declare a flag for each option of `read_table`, under the option's own name."""
    group = parser.add_argument_group("reading the table (needed only when a message asks)")
    for name, settings in _READING_FLAGS.items():
        group.add_argument(f"--{name}", **settings)


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the reading flags that were given, as options of `read_table`."""
    options = {name: getattr(arguments, name) for name in _READING_FLAGS}
    options["header"] = _ANSWERS.get(options["header"])
    return {name: value for name, value in options.items() if value is not None}


def user_path(text: str) -> Path:
    """Return a path with ``~`` expanded, which shells leave alone in ``--out=~/file``."""
    return Path(os.path.expanduser(text))


def check_input(path: Path) -> None:
    """Refuse a pipe, since a table is read more than once."""
    if path.is_fifo() or path.is_char_device():
        raise ValueError(f"{path} is a device or a pipe. Save the table as a file first.")


def check_output(path: Path, *inputs: Path, flag: str = "--out") -> None:
    """Refuse an output that is one of the inputs or cannot be written. Nothing is changed."""
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{flag} would overwrite the input {path}. Give it another name.")
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise ValueError(f"{path} is {kind}. Give {flag} the name of a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"{path} is read-only. Give {flag} another name.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ValueError(
            f"cannot write in {path.parent} ({error.strerror}). Give {flag} another folder."
        ) from None
