"""Printing for people: progress on standard output, and one-line messages on standard error."""

import io
import os
import sys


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
