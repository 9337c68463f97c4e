"""Observing the files that a fit reads, so that its result can go stale when they change."""

import functools
import hashlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from deapx.study.design import own_modules
from deapx.study.design.own_modules import is_installed, is_library

#: The digest of each file, by its path as it was opened; None for one that was not there.
Digests = dict[str, str | None]
# What these read is code or a cache, and never a fit's data.
_MACHINERY = ("importlib.", "zipimport.", "linecache.", "numba.", f"{own_modules.__name__}.")
# These open files in compiled code, which raises no audit event. They expand "~" first.
_COMPILED_READERS = ("pyarrow.", "polars.")
_watches: list["_Watch"] = []


class _Watch:
    def __init__(self) -> None:
        self.read: Digests = {}
        #: Opened in a way that allows writing too.
        self.two_way: Digests = {}
        self.written: set[str] = set()
        self.cwd = os.getcwd()
        self.ignored_threads = {each.ident for each in threading.enumerate()}
        self.ignored_threads.remove(threading.get_ident())

    def note(self, name: Any, flags: int) -> None:
        thread = threading.get_ident()
        if thread in self.ignored_threads or not isinstance(name, str | bytes | os.PathLike):
            return
        self.ignored_threads.add(thread)  # since taking a digest opens the file as well
        try:
            path = os.fsdecode(name)
            if flags & (os.O_WRONLY | os.O_CREAT):
                self.written.add(os.path.abspath(path))
            elif _is_data(path):
                path = path if os.getcwd() == self.cwd else os.path.abspath(path)
                (self.two_way if flags & os.O_RDWR else self.read).setdefault(path, digest(path))
        finally:
            self.ignored_threads.remove(thread)

    def inputs(self) -> Digests:
        """What was read, less the logs and temporary files that the block itself wrote."""
        unchanged = {path: old for path, old in self.two_way.items() if old and old == digest(path)}
        return {
            path: old
            for path, old in (unchanged | self.read).items()
            if os.path.abspath(path) not in self.written and (not old or os.path.exists(path))
        }


@contextmanager
def watching_files(found: Digests) -> Iterator[None]:
    """Add to ``found`` the files that the block reads, in its thread or in those it starts."""
    _install_hooks()
    watch = _Watch()
    _watches.append(watch)
    try:
        yield
    finally:
        _watches.remove(watch)
        found.update(watch.inputs())


def digest(path: str | Path) -> str | None:
    """Return the digest of a file or a folder of files, or None if it cannot be read."""
    with suppress(OSError, ValueError):
        if os.path.isdir(path):
            parts = [(file.name, digest(file)) for file in sorted(Path(path).iterdir())]
            return hashlib.sha256(repr(parts).encode()).hexdigest()
        if os.path.isfile(path):
            stat = os.stat(path)
            # File times are coarse, so a cached digest is used only if the last change is old.
            at_rest = time.time() - max(stat.st_mtime, stat.st_ctime) > 2
            read = _content_digest if at_rest else _content_digest.__wrapped__
            return read(os.path.abspath(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return None


@functools.lru_cache(maxsize=4096)
def _content_digest(path: str, *state: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _install_hooks() -> None:
    """Python cannot remove an audit hook, so both stay, and do nothing outside a watch."""
    expand = os.path.expanduser

    @functools.wraps(expand)
    def expand_and_note(path: Any) -> Any:
        expanded = expand(path)
        if _watches and _is_in(sys._getframe(1), _COMPILED_READERS):
            _note(expanded, os.O_RDWR)
        return expanded

    os.path.expanduser = expand_and_note
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watches:
        if not (isinstance(arguments[0], str | os.PathLike) and os.path.isdir(arguments[0])):
            _note(arguments[0], arguments[2])
    elif event == "os.rename":
        _note(arguments[1], os.O_WRONLY)
    elif event == "sqlite3.connect":
        _note(arguments[0], os.O_RDWR)


def _note(name: Any, flags: int) -> None:
    for watch in _watches.copy():
        watch.note(name, flags)


def _is_data(path: str) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None and is_library(frame.f_globals.get("__name__")):
        if _is_in(frame, _MACHINERY):
            return False
        frame = frame.f_back
    return not (path.startswith(("/proc/", "/sys/")) or "\0" in path or is_installed(path))


def _is_in(frame: FrameType, packages: tuple[str, ...]) -> bool:
    return f"{frame.f_globals.get('__name__')}.".startswith(packages)
