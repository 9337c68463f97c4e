"""The seeds of a study's runs, and the global generators that users' code draws from."""

import pkgutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from deapx.evolution import seeded_random

DATA, SPLIT, MODEL = range(3)
#: Studies in threads would share the global generators, or joblib's one pool.
one_study_at_a_time = threading.RLock()
#: By its id, a name for the generator behind the functions of ``random``, and of ``np.random``.
GLOBAL_GENERATORS = {
    id(pkgutil.resolve_name(name)): name
    for name in ("random:random.__self__", "numpy.random:rand.__self__")
}


def run_seed(seed: int, run: int, purpose: int = MODEL) -> int:
    """Return a seed that depends on the study's seed and the run's number, and nothing else."""
    return int(np.random.SeedSequence([seed, run, purpose]).generate_state(1)[0] >> 1)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the generators that users' own operators and unseeded splitters draw from."""
    with one_study_at_a_time:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            # A search or an ensemble may fit our estimators in threads, and wait for them.
            with seeded_random(seed, exclusive=False):
                yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
