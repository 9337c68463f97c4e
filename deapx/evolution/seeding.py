"""Lending the global ``random`` generator, which DEAP's operators draw from, to one run."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from deapx.checks import check_count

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
            yield
        finally:
            with _lock:
                random.setstate(state)
