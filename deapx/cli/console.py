"""Printing for people: progress on standard output, and one-line messages on standard error."""

import io
import os
import sys
from collections.abc import Iterable

_MOST_LISTED = 12


def say(text: str = "") -> None:
    """Print at once. If the reader has gone, as ``head`` does, the command's work goes on."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        discard_output()


def write_data(text: str) -> None:
    """Print a result that a program will read: in UTF-8, unless it goes to a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)


def discard_output() -> None:
    """Send standard output nowhere, so that Python's last flush cannot fail."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def complain(prefix: str, message: object) -> None:
    """Print a message as one line on standard error."""
    print(f"{prefix}: {' '.join(map(str.strip, str(message).splitlines()))}", file=sys.stderr)


def listing(items: Iterable[object]) -> str:
    """Join the first few items with commas, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - _MOST_LISTED:,} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + rest


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
