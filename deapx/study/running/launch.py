"""What a worker process takes over from the process that launched the study."""

import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import sklearn
from deap import creator

from deapx.study.design.experiments import created_classes
from deapx.study.running.fitting import Order
from deapx.study.running.shipping import dumps
from deapx.study.store.claim import is_running
from deapx.study.store.records import Outcome


class Launch(NamedTuple):
    """What fits depend on, besides their `Order`."""

    folder: str
    creator_classes: bytes
    sklearn_config: dict[str, Any]

    @classmethod
    def here(cls, folder: Path) -> Self:
        """Describe this process, for a study whose own modules are in ``folder``."""
        return cls(str(folder), dumps(created_classes()), sklearn.get_config())


def start_worker(launch: Launch, parent: int) -> None:
    """Set this process up like the launcher. It leaves Ctrl-C to its parent, and ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        # On Windows an orphan keeps its parent's number, so getppid would never tell.
        while is_running(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    sklearn.set_config(**launch.sklearn_config)
    # A fit that needs a missing class will say so.
    with suppress(Exception):
        vars(creator).update(pickle.loads(launch.creator_classes))


def died(order: Order) -> Outcome:
    """Return the outcome of a fit whose process never answered."""
    error = "The worker process died during this fit: it crashed, ran out of memory or was killed."
    return Outcome(order.cell, order.run, order.fold, error)
