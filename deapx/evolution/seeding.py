"""Seeding one run, without disturbing the ``random`` module for other code."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from deapx.checks import check_count
from deapx.draws import drawing_from

_lock = threading.RLock()


def _renew_lock() -> None:
    # The thread that held the lock at the fork may not exist in the child.
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def seeded_random(seed: int | None, *, exclusive: bool = True) -> Iterator[None]:
    """Seed the ``random`` module for a ``with`` block, and restore its state afterwards.

    Blocks may nest. Blocks in different threads take turns, so each gets its own sequence,
    provided that no thread draws from ``random`` outside a block meanwhile.

    Parameters
    ----------
    seed
        A whole number of 0 or more, or None for a fresh seed from the operating system.
    exclusive
        False lets other threads' blocks run meanwhile, for a block that waits for them.
    """
    if seed is not None:
        seed = check_count("seed", seed, 0)
    with _lock if exclusive else nullcontext():
        with _lock:
            state = random.getstate()
            random.seed(seed)
        try:
            with drawing_from(random):
                yield
        finally:
            with _lock:
                random.setstate(state)


def seeded_fit(seed: int, *settings: object) -> AbstractContextManager[None]:
    """Seed the draws of an estimator's fit, on a generator that no other thread can disturb.

    If one of its ``settings`` is the user's own code, which may draw from the ``random`` module,
    that module is seeded instead. The sequence is the same.
    """
    return (
        seeded_random(seed) if any(map(callable, settings)) else drawing_from(random.Random(seed))
    )
