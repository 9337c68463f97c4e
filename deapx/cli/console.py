"""Printing for people: progress on standard output, and one-line messages on standard error."""

import io
import os
import select
import sys
from typing import Any


def say(text: str = "") -> None:
    """Print at once. If the reader has gone, as ``head`` does, the command's work goes on."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        discard_output()


def write_data(text: str) -> None:
    """Print a result that a program will read: in UTF-8, unless it goes to a terminal."""
    if not isinstance(sys.stdout, io.TextIOWrapper) or sys.stdout.isatty():
        sys.stdout.write(text)
        return
    sys.stdout.flush()
    # An unbuffered stream may take only part of a write, and the text layer would drop the rest.
    stream: Any = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    rest = memoryview(text.encode())
    while rest:
        written = stream.write(rest)
        if written is None:  # a non-blocking pipe is full
            select.select([], [stream], [])
        else:
            rest = rest[written:]


def discard_output() -> None:
    """Send standard output nowhere, so that Python's last flush cannot fail."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def complain(prefix: str, message: object) -> None:
    """Print a message as one line on standard error."""
    print(f"{prefix}: {' '.join(map(str.strip, str(message).splitlines()))}", file=sys.stderr)
