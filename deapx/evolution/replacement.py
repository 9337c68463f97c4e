"""Replacement schemes: each names the slot of the population that a child takes.

A scheme is a function ``replace(child, parent, slots)``. It gets the evaluated child, the slot
of the child's own parent and the generation's `Slots`, and returns a non-elite slot, or None to
drop the child. It is steady state, unless its attribute ``whole_generation`` is true.
"""

from collections.abc import Callable, Iterable
from itertools import filterfalse
from math import floor
from typing import Any

from deapx.draws import generator


class Slots:
    """The places in a population, as a replacement scheme sees them for one generation.

    Attributes
    ----------
    population
        The live list of individuals. Read it; the loop does the writing.
    elite
        The slots that may not be overwritten.
    non_elite
        The other slots, in order.
    waiting
        The non-elite slots again, in a list from which the scheme may remove slots.
    """

    __slots__ = ("elite", "non_elite", "population", "waiting")

    def __init__(self, population: list[Any], elite: Iterable[int] = ()) -> None:
        self.population = population
        self.elite = taken = frozenset(elite)
        self.waiting = list(filterfalse(taken.__contains__, range(len(population))))
        self.non_elite = tuple(self.waiting)


Replace = Callable[[Any, int, Slots], int | None]


def replace_generational(child: Any, parent: int, slots: Slots) -> int:
    """Breed a whole generation from the old one, then put it in place of every non-elite."""
    return slots.waiting.pop()


replace_generational.whole_generation = True  # type: ignore[attr-defined]


def replace_parents(child: Any, parent: int, slots: Slots) -> int:
    """Steady state: a child takes the place of its own parent, however bad it is.

    An elite's child takes a random non-elite slot. This scheme has no selection pressure of its
    own, because a tournament's winner is destroyed and never copied. Without elites, GP trees
    stay small and larger tournaments do not help; with them, the elites supply the pressure.
    `replace_sweep` and `replace_crowding` have their own.
    """
    if parent in slots.elite:
        draw: float = generator().random()
        return slots.non_elite[floor(draw * len(slots.non_elite))]
    return parent


def replace_sweep(child: Any, parent: int, slots: Slots) -> int:
    """Steady state: a child takes a random non-elite slot not yet replaced in this generation."""
    waiting = slots.waiting
    index = floor(generator().random() * len(waiting))
    waiting[index], waiting[-1] = waiting[-1], waiting[index]
    return waiting.pop()


vars(replace_parents).update(marked=replace_parents, lets_children_wait=True)
vars(replace_sweep).update(marked=replace_sweep, lets_children_wait=True)


def replace_crowding(child: Any, parent: int, slots: Slots) -> int | None:
    """Steady state: a child takes the place of its own parent, unless it is worse.

    An elite's child is set against a random non-elite instead.
    """
    slot = replace_parents(child, parent, slots)
    return None if child.fitness < slots.population[slot].fitness else slot


REPLACEMENTS: dict[str, Replace] = {
    "generational": replace_generational,
    "parents": replace_parents,
    "sweep": replace_sweep,
    "crowding": replace_crowding,
}
