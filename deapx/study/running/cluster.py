"""Doing a study's fits on a Dask cluster. Outcomes come as they finish."""

import itertools
import pickle
import secrets
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any

from deapx import __version__
from deapx.study.design.sources import Table
from deapx.study.running.children import dismiss, fit_in_child
from deapx.study.running.fitting import Order, Work
from deapx.study.running.launch import Launch
from deapx.study.store.records import Outcome


def on_cluster(
    work: Iterable[Work], launch: Launch, scheduler: str, wait: float
) -> Generator[Outcome]:
    """Do the fits on the Dask cluster at this address. It may lack workers for ``wait`` seconds."""
    try:
        import distributed
    except ImportError:
        raise ValueError('A scheduler needs Dask: pip install "distributed".') from None
    try:
        client = distributed.Client(scheduler, timeout=15, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    token = secrets.token_hex(8)
    messages = ((pickle.dumps((token, launch, order)), order, table) for order, table in work)
    with client:
        try:
            finished = distributed.as_completed(loop=client.loop)
            yield from _outcomes(client, finished, messages, scheduler, wait)
        finally:
            with suppress(Exception):  # as when the scheduler is gone
                _count_threads(client, scheduler)
                client.run(dismiss, token, on_error="ignore")


def _outcomes(
    client: Any,
    finished: Any,
    waiting: Iterator[tuple[bytes, Order, Table | None]],
    scheduler: str,
    wait: float,
) -> Generator[Outcome]:
    uploaded: dict[int, Any] = {}
    running: dict[Any, Order] = {}
    threads, counted, staffed = 1, 0.0, time.monotonic()
    while True:
        if time.monotonic() - counted > 1:
            threads, counted = _count_threads(client, scheduler), time.monotonic()
            staffed = counted if threads else staffed
            if counted - staffed > wait:
                raise OSError(
                    f"The cluster at {scheduler} has had no workers for {wait:g} seconds. Start "
                    "some, or allow longer with wait (--wait SECONDS)."
                )
        room = max(3 * threads + 2 - len(running), 0)
        for message, order, table in itertools.islice(waiting, room):
            if id(table) not in uploaded:
                # As a task, not scattered: the scheduler can then replace a lost worker's copy.
                with warnings.catch_warnings(action="ignore"):  # that the task is large
                    uploaded[id(table)] = client.submit(_same, table, pure=False)
            future = client.submit(fit_in_child, message, uploaded[id(table)], pure=False)
            running[future] = order
            finished.add(future)
        if not running:
            return
        if not finished.has_ready():
            time.sleep(0.01)
        for future in finished.next_batch(block=False):
            order = running.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                _count_threads(client, scheduler)
                outcome = Outcome(*order[:3], error=f"The cluster could not run it: {error!r}")
            if (version := outcome.versions.get("deapx", __version__)) != __version__:
                outcome.error = f"A worker has deapx {version}. Install {__version__} there too."
            yield outcome


def _count_threads(client: Any, scheduler: str) -> int:
    try:
        if client.status == "running":
            return int(sum(client.nthreads().values()))
    except OSError:
        pass
    raise OSError(f"The connection to the scheduler at {scheduler} was lost.")


def _same(table: Table | None) -> Table | None:
    return table
