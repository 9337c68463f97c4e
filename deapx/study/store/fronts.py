"""A run's stored front: its objectives and its hypervolume."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapx.study.store.scorecard import Scorecard
from deapx.tasks import Metric

#: A run's arrays: its points (points, objectives) and, if they were individuals, the signs of
#: their fitness's weights.
FRONT, SIGNS = "front", "front_signs"


def objectives_of(arrays: dict[str, NDArray[Any]], card: Scorecard) -> list[Metric]:
    """Return a front's objectives, with the directions that the study or the weights declare."""
    count = arrays[FRONT].shape[1]
    if not count:
        return list(card.objectives)
    names = (f"objective_{position}" for position in range(count))
    objectives = list(card.objectives) or [Metric(name, name, None) for name in names]
    if len(objectives) != count:
        raise ValueError(
            f"The front has {count} objectives, but the study names {len(objectives)}."
        )
    for position, sign in enumerate(arrays.get(SIGNS, ())):
        each = objectives[position]
        objectives[position] = each._replace(better="higher" if sign > 0 else "lower")
        if each.better not in (None, objectives[position].better):
            raise ValueError(
                f"The study says that {each.better} {each.name} is better, but the weights of the "
                "front's fitness say the opposite."
            )
    return objectives


def hypervolume(
    arrays: dict[str, NDArray[Any]], card: Scorecard, reference_point: Sequence[float]
) -> float:
    """Return the volume that a front dominates, up to the reference point."""
    import moocore  # it is slow to import, and most studies have no front

    if not len(points := arrays[FRONT]):
        return 0.0
    objectives = objectives_of(arrays, card)
    if len(reference_point) != len(objectives):
        raise ValueError(
            f"The front has {len(objectives)} objectives, but reference_point has "
            f"{len(reference_point)}."
        )
    if any(each.better is None for each in objectives):
        raise ValueError(
            "The hypervolume of plain points needs their directions. Return individuals, or give "
            'the study objectives = [{ name = "cost", better = "lower" }, ...].'
        )
    signs = np.array([each.sign for each in objectives])
    costs, limit = -signs * points, -signs * np.array(reference_point)
    inside = costs[(costs < limit).all(axis=1)]
    return float(moocore.hypervolume(inside, ref=limit)) if len(inside) else 0.0
