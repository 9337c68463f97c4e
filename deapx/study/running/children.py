"""Fits in child processes of a Dask worker, one for each of its busy threads.

DEAP draws from the ``random`` module, and so do the worker's own threads: a seeded fit would not
repeat there. A child also keeps a crash, and the user's modules, out of the worker.
"""

import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import BrokenExecutor

from joblib.externals.loky import ProcessPoolExecutor

from deapx.study.design.own_modules import is_installed
from deapx.study.design.sources import Table
from deapx.study.running.fitting import do_fit
from deapx.study.running.launch import Launch, died, start_worker
from deapx.study.store.records import Outcome

# A launcher that was killed cannot dismiss its children, so an idle one ends by itself.
_IDLE_SECONDS = 600
#: By a study's token and a thread of the worker.
_children: dict[tuple[str, int], ProcessPoolExecutor] = {}


def fit_in_child(message: bytes, table: Table | None) -> Outcome:
    """Do a fit. ``message`` is the study's token, its `Launch` and the `Order`, pickled."""
    token, launch, order = pickle.loads(message)
    key = token, threading.get_ident()
    if key not in _children:
        # A Dask worker is a daemon by default, and Python allows a daemon no children, lest they
        # be orphaned. Ours end with their parent: see `start_worker`.
        multiprocessing.current_process().daemon = False
        _children[key] = ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_start, initargs=(launch, os.getpid())
        )
    try:
        outcome: Outcome = _children[key].submit(do_fit, order, table).result()
    except BrokenExecutor:
        _children.pop(key, None)
        return died(order)
    return outcome


def dismiss(token: str) -> None:
    """End the children of one study, busy or not."""
    for key in [key for key in list(_children) if key[0] == token]:
        _children.pop(key).shutdown(wait=False, kill_workers=True)


def _start(launch: Launch, parent: int) -> None:
    # The study's folder goes after the libraries, but before the worker's own folder, which may
    # have a module of the same name.
    sys.path.sort(key=is_installed, reverse=True)
    sys.path.insert(sum(map(is_installed, sys.path)), launch.folder)
    start_worker(launch, parent)
