"""Getting fits done: in joblib's processes, or on a Dask cluster. Outcomes come as they finish."""

import functools
import itertools
import os
import random
import runpy
import signal
import sys
import threading
import time
import types
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from deapx.study.fitting import Outcome, Task, do_fit
from deapx.study.sources import Source

Work = tuple[Task, Source]
#: Seconds for which a cluster may have no worker before the study stops.
WORKER_PATIENCE = 60.0
_DASK_PACKAGES = ("dask.", "distributed.", "tornado.")
_separated: set[str] = set()
_DIED = "The worker process died during this fit: it crashed, ran out of memory or was killed."


def in_processes(work: Iterable[Work], jobs: int) -> Generator[Outcome]:
    """Do the fits in ``jobs`` processes; for 1, in this one."""
    if effective_n_jobs(jobs) == 1:
        yield from itertools.starmap(do_fit, work)
        return
    waiting = iter(work)
    sent: dict[tuple[Any, ...], Work] = {}

    def calls(items: Iterable[Work]) -> Iterator[Any]:
        for task, source in items:
            sent[task[:3]] = task, source
            yield delayed(do_fit)(task, source)

    def outcomes(items: Iterable[Work]) -> Generator[Outcome]:
        options = {"initializer": _start_worker, "initargs": (os.getpid(),)}
        pool = Parallel(jobs, "loky", return_as="generator_unordered", batch_size=1, **options)
        finished = pool(calls(items))
        try:
            for outcome in finished:
                del sent[outcome.cell, outcome.run, outcome.fold]
                yield outcome
        finally:
            with warnings.catch_warnings(action="ignore"):  # that unfinished fits are cancelled
                finished.close()

    while True:
        try:
            yield from outcomes(waiting)
            return
        except BrokenExecutor:
            # Any fit that was sent may be the cause, so each is tried alone.
            for task, source in list(sent.values()):
                try:
                    yield from outcomes([(task, source)])
                except BrokenExecutor:
                    yield Outcome(*task[:3], error=_DIED)
            sent.clear()


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_cluster(work: Iterable[Work], scheduler: str) -> Generator[Outcome]:
    """Do the fits on the Dask cluster whose scheduler has this address."""
    try:
        import distributed
    except ImportError:
        raise ValueError('A scheduler needs Dask: pip install "distributed".') from None
    try:
        client = distributed.Client(scheduler, timeout=15, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error

    with client:
        waiting, uploaded = iter(work), dict[int, Any]()
        running: dict[Any, Task] = {}
        finished = distributed.as_completed(loop=client.loop)
        threads, counted, staffed = 1, 0.0, time.monotonic()
        while True:
            if time.monotonic() - counted > 1:
                threads, counted = _count_threads(client, scheduler), time.monotonic()
                staffed = counted if threads else staffed
                if counted - staffed > WORKER_PATIENCE:
                    raise OSError(f"The cluster at {scheduler} has no workers. Start some.")
            for task, source in itertools.islice(waiting, max(3 * threads + 2 - len(running), 0)):
                if id(source) not in uploaded:
                    # As a task, not scattered: the scheduler can then replace a lost worker's copy.
                    with warnings.catch_warnings(action="ignore"):  # that the task is large
                        uploaded[id(source)] = client.submit(_same, source, pure=False)
                future = client.submit(_do_fit_of, [tuple(task)], uploaded[id(source)], pure=False)
                running[future] = task
                finished.add(future)
            if not running:
                return
            if not finished.has_ready():
                time.sleep(0.01)
            for future in finished.next_batch(block=False):
                task = running.pop(future)
                try:
                    yield future.result()
                except distributed.KilledWorker:
                    yield Outcome(*task[:3], error=_DIED)
                except Exception as error:
                    _count_threads(client, scheduler)
                    yield Outcome(*task[:3], error=f"The cluster could not run it: {error!r}")


def _count_threads(client: Any, scheduler: str) -> int:
    try:
        if client.status == "running":
            return int(sum(client.nthreads().values()))
    except OSError:
        pass
    raise OSError(f"The connection to the scheduler at {scheduler} was lost.")


def _same(source: Source) -> Source:
    return source


def _do_fit_of(wrapped: list[tuple[Any, ...]], source: Source) -> Outcome:
    _keep_dask_off_the_global_generator()
    return do_fit(Task(*wrapped[0]), source)


def _keep_dask_off_the_global_generator() -> None:
    """Give a worker's own machinery a private copy of the ``random`` module.

    Its event loop draws from ``random`` in another thread, to pick peers and to sample data.
    DEAP's operators draw from the same generator, so a seeded fit would not repeat.
    """
    for name in [name for name in list(sys.modules) if name.startswith(_DASK_PACKAGES)]:
        if name not in _separated:
            _separated.add(name)
            members = vars(sys.modules[name])
            for key, value in list(members.items()):
                if value is random:
                    members[key] = _private_random()
                elif key in random.__all__ and value is getattr(random, key):
                    members[key] = getattr(_private_random(), key)


@functools.cache
def _private_random() -> types.SimpleNamespace:
    return types.SimpleNamespace(**runpy.run_module("random"))
