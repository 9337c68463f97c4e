"""Limits on a run's evaluations and time. The logbook holds what a resumed run has spent."""

import math
from time import perf_counter
from typing import Any

from deapx.checks import check_count, check_positive


class Budget:
    """What is left of a run's evaluations and seconds."""

    def __init__(self, max_evaluations: int | None, max_seconds: float | None, log: Any) -> None:
        self.evaluations: float = math.inf
        if max_evaluations is not None:
            spent = sum(row.get("nevals", 0) for row in log)
            self.evaluations = check_count("max_evaluations", max_evaluations) - spent
        self._limit = None if max_seconds is None else check_positive("max_seconds", max_seconds)
        self._earlier = next((row["seconds"] for row in reversed(log) if "seconds" in row), 0.0)
        self.start()

    def start(self) -> None:
        """Start the clock."""
        self._origin = perf_counter() - self._earlier

    def is_spent(self) -> bool:
        """Tell whether no further generation may start."""
        late = self._limit is not None and perf_counter() - self._origin >= self._limit
        return late or self.evaluations <= 0

    def clock(self) -> dict[str, float]:
        """Return the logbook's field of time. Without a limit it has none, so that runs repeat."""
        return {} if self._limit is None else {"seconds": perf_counter() - self._origin}
