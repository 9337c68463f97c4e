"""Being the one launch that writes in a folder.

File locks will not do: a cluster's file system may have none, or keep them to one node. Creating
a file that must not exist yet is atomic on all of them.
"""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

#: The owner touches its claim this often. Another machine takes over one that stays untouched.
BEAT_SECONDS, SILENCE_SECONDS = 1.0, 30.0
_LONG_AGO_SECONDS = 600.0


@contextmanager
def claiming(folder: Path) -> Iterator[Callable[[], None]]:
    """Claim a folder, and yield a function that raises if another launch has taken it over."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "study.claim"
    owner = [socket.gethostname(), os.getpid(), psutil.Process().create_time()]
    mine = json.dumps([*owner, secrets.token_hex(8)]).encode()
    while not _create(path, mine):
        _remove_if_abandoned(path)
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(BEAT_SECONDS):
            with suppress(OSError):
                os.utime(path)

    def confirm() -> None:
        if _read(path)[0] != mine:
            raise OSError(
                f"Another study is running in {folder}, and has taken over from this one. "
                "The runs that were saved are safe."
            )

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield confirm
    finally:
        ended.set()
        with suppress(OSError):
            confirm()
            path.unlink()


def is_running(pid: int, started: float | None = None) -> bool:
    """Tell whether a process of this machine lives, and is not a later one with its number."""
    try:
        process = psutil.Process(pid)
        is_same = started is None or abs(process.create_time() - started) < 2
        return bool(is_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def _create(path: Path, content: bytes) -> bool:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _read(path: Path) -> tuple[bytes, float]:
    """A claim's content and time. Opening it makes a network file system fetch both afresh."""
    try:
        with path.open("rb") as file:
            return file.read(), os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return b"", 0.0


def _remove_if_abandoned(path: Path) -> None:
    seen = _read(path)
    try:
        host, pid, started, _ = json.loads(seen[0])
    except ValueError:  # it is being written, or its owner was killed at that moment
        host, pid, started = "another machine", "unknown", None
    is_alive = False
    if host == socket.gethostname():
        is_alive = is_running(pid, started)
    elif time.time() - seen[1] < _LONG_AGO_SECONDS:
        deadline = time.monotonic() + SILENCE_SECONDS
        while time.monotonic() < deadline and _read(path) == seen:
            time.sleep(BEAT_SECONDS / 4)
    now = _read(path)
    if is_alive or (now[0] and now != seen):
        raise OSError(
            f"Another study is running in {path.parent} (process {pid} on {host}). Wait for it, "
            "or use another folder."
        )
    if now == seen:
        path.unlink(missing_ok=True)
