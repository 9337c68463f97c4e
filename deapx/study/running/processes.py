"""Doing a study's fits in joblib's processes. Outcomes come as they finish."""

import itertools
import os
import sys
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from deapx.study.design.own_modules import has_own_modules
from deapx.study.design.seeds import one_study_at_a_time
from deapx.study.design.sources import Table
from deapx.study.running.fitting import Order, Work, do_fit
from deapx.study.running.launch import Launch, died, start_worker
from deapx.study.store.records import Outcome

#: The identities of pools whose workers have imported the user's modules, and cannot be reused.
_spent_pools: set[tuple[Any, ...]] = set()


def in_processes(work: Iterable[Work], launch: Launch, jobs: int) -> Generator[Outcome]:
    """Do the fits in ``jobs`` processes; for 1, in this one."""
    with one_study_at_a_time:
        if effective_n_jobs(jobs) == 1:
            yield from itertools.starmap(do_fit, work)
        else:
            yield from _in_pool(work, launch, jobs)


def _in_pool(work: Iterable[Work], launch: Launch, jobs: int) -> Generator[Outcome]:
    # joblib keeps its workers for as long as their arguments stay the same, which spares the next
    # study two seconds. It must not once they hold the user's modules, which may be edited.
    identity = (len(_spent_pools), os.getcwd(), *sys.path, *os.environ.items())
    waiting = iter(work)
    sent: dict[tuple[Any, ...], Work] = {}

    def calls(items: Iterable[Work]) -> Iterator[Any]:
        for order, table in items:
            sent[order[:3]] = order, table
            yield delayed(_fit_in_worker)(order, table)

    def outcomes(items: Iterable[Work]) -> Generator[Outcome]:
        options = {"initializer": _start, "initargs": (launch, os.getpid(), identity)}
        pool = Parallel(jobs, "loky", return_as="generator_unordered", batch_size=1, **options)
        finished = pool(calls(items))
        try:
            for outcome, is_spent in finished:
                if is_spent:
                    _spent_pools.add(identity)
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
            for order, table in list(sent.values()):
                try:
                    yield from outcomes([(order, table)])
                except BrokenExecutor:
                    yield died(order)
            sent.clear()


def _start(launch: Launch, parent: int, identity: object) -> None:
    """Start a worker. ``identity`` is passed only so that joblib compares it."""
    start_worker(launch, parent)


def _fit_in_worker(order: Order, table: Table | None) -> tuple[Outcome, bool]:
    return do_fit(order, table), has_own_modules()
