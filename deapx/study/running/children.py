"""Fits in child processes of a Dask worker, one for each of its busy threads.

DEAP draws from the ``random`` module, and so do the worker's own threads: a seeded fit would not
repeat there. A child also keeps a crash, and the user's modules, out of the worker. It is a plain
subprocess, since ``multiprocessing`` allows a Dask worker no children.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from deapx.study.running.fitting import Outcome, Task, do_fit
from deapx.study.running.launch import Launch, died, start_worker
from deapx.study.design.own_modules import is_installed
from deapx.study.design.sources import Table

# A launcher that was killed cannot dismiss its children, so a later study does.
_ABANDONED_SECONDS = 600.0
_children: list["_Child"] = []
_lock = threading.Lock()


class _Child:
    def __init__(self, token: str, launch: Launch) -> None:
        self.token = token
        self.idle_since: float | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._tables_sent: set[str] = set()
        self._send((launch, os.getpid()))

    def fit(self, task: Task, table_key: str, table: Table | None) -> Outcome:
        self._send((task, table_key, None if table_key in self._tables_sent else table))
        self._tables_sent.add(table_key)
        assert self.process.stdout is not None
        outcome: Outcome = pickle.load(self.process.stdout)
        return outcome

    def stop(self) -> None:
        with suppress(OSError), self.process:  # which closes the pipes and waits
            self.process.kill()

    def _send(self, message: Any) -> None:
        assert self.process.stdin is not None
        pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()


def fit_in_child(order: bytes, table_key: str, table: Table | None) -> Outcome:
    """Do a fit. ``order`` is the study's token, its `Launch` and the `Task`, pickled."""
    token, launch, task = pickle.loads(order)
    child = _hire(token, launch)
    try:
        outcome = child.fit(task, table_key, table)
    except (EOFError, OSError, pickle.UnpicklingError):
        outcome = died(task)
        child.stop()
    child.idle_since = time.monotonic()
    return outcome


def dismiss(token: str) -> None:
    """End the children of one study, busy or not."""
    with _lock:
        for child in [child for child in _children if child.token == token]:
            child.process.kill()
        _clear_away()


def _hire(token: str, launch: Launch) -> _Child:
    with _lock:
        _clear_away()
        for child in _children:
            if child.token == token and child.idle_since is not None:
                child.idle_since = None
                return child
        _children.append(_Child(token, launch))
        return _children[-1]


def _clear_away() -> None:
    for child in _children.copy():
        if child.idle_since is not None and (
            child.process.poll() is not None
            or time.monotonic() - child.idle_since > _ABANDONED_SECONDS
        ):
            child.stop()
            _children.remove(child)


def _serve() -> None:
    # The pipes are the parent's alone, whatever a fit reads or prints.
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    launch, parent = pickle.load(orders)
    # The worker may have been started in a folder that has a module of the same name.
    sys.path.sort(key=is_installed, reverse=True)
    sys.path.insert(sum(map(is_installed, sys.path)), launch.folder)
    start_worker(launch, parent)
    tables: dict[str, Table | None] = {}
    while orders.peek(1):
        task, table_key, table = pickle.load(orders)
        pickle.dump(do_fit(task, tables.setdefault(table_key, table)), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
