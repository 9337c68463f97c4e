"""A run's front of AUC against size: the trees that no smaller one matches."""

from collections.abc import Iterable, Sequence
from typing import Any

from deapx.gp.batch_fitness import BatchFitness


def size_front(trees: Iterable[Any], scores: Iterable[float]) -> list[tuple[Any, float]]:
    """Return each tree that scores higher than all smaller ones, with its score."""
    front: list[tuple[Any, float]] = []
    for tree, score in sorted(zip(trees, scores, strict=True), key=lambda pair: len(pair[0])):
        if not front or score > front[-1][1]:
            front.append((tree, score))
    return front


def front_members(
    trees: Sequence[Any], auc: BatchFitness, validation_auc: BatchFitness | None
) -> list[dict[str, Any]]:
    """Return a run's entry in ``front_members_``, from its best tree of each size."""
    scores = [score for (score,) in auc.batch(trees)]
    members = [{"tree": tree, "auc": score} for tree, score in size_front(trees, scores)]
    if validation_auc is not None:
        for member in members:
            (member["validation_auc"],) = validation_auc(member["tree"])
    return members
