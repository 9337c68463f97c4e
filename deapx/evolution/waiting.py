"""Putting off steady-state evaluations until a tournament needs one, so that they go in batches.

Every operator must have the mark ``lets_children_wait``: any other might read a missing fitness.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from deapx.evolution.marks import is_deepcopy, mark
from deapx.evolution.scoring import Scorer, batch_evaluator, unevaluated

_evaluate_waiting: ContextVar[Callable[[], None] | None] = ContextVar("waiting", default=None)


def can_wait(toolbox: Any, replace: Any) -> bool:
    """Tell whether waiting would give larger batches and the very same run."""
    parts = [getattr(toolbox, alias, None) for alias in ("select", "mate", "mutate")]
    return (
        all(part is None or mark(part, "lets_children_wait") for part in (replace, *parts))
        and is_deepcopy(toolbox.clone)
        and bool(batch_evaluator(toolbox))
    )


def evaluate_waiting() -> None:
    """Evaluate any children that wait. A selector calls this on meeting one without a fitness."""
    if (evaluate := _evaluate_waiting.get()) is not None:
        evaluate()


@contextmanager
def waiting_room(population: list[Any], score: Scorer) -> Iterator[Scorer]:
    """Yield a stand-in for ``score`` that lets children wait, at most until the block ends."""
    before = population.copy()
    waiting: list[Any] = []
    evaluator_draws: bool | None = None

    def admit(children: list[Any]) -> None:
        nonlocal evaluator_draws
        if evaluator_draws is None:
            # If the evaluator draws random numbers, calling it later would change the run.
            state = random.getstate()
            score(children)
            evaluator_draws = random.getstate() != state
        elif evaluator_draws:
            score(children)
        else:
            waiting.extend(children)

    def evaluate() -> None:
        if waiting:
            children = waiting.copy()
            waiting.clear()
            score(children)

    outer = _evaluate_waiting.set(evaluate)
    try:
        yield admit
        evaluate()
    except BaseException:
        # Leave the caller a population in which everyone has a fitness.
        abandoned = set(map(id, unevaluated(population)))
        for slot, individual in enumerate(population):
            if id(individual) in abandoned:
                population[slot] = before[slot]
        raise
    finally:
        _evaluate_waiting.reset(outer)
