"""A fitted model's front of AUC against size, and models picked from it."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from deapx.checks import check_count
from deapx.gp.batch_fitness import BatchFitness
from deapx.gp.evolved import EvolvedClassifier


class FrontClassifier(EvolvedClassifier):
    """A classifier whose fit keeps, for each run, the trees that no smaller one matches in AUC."""

    #: For each run, in rising size: ``tree``, ``auc`` and perhaps ``validation_auc``.
    front_members_: list[list[dict[str, Any]]]

    @property
    def front_(self) -> pd.DataFrame:
        """The formulas that no smaller one matches in training AUC, in rising size for each run.

        The columns are ``label``, ``size``, ``auc``, ``validation_auc`` (with ``patience``) and
        ``formula``.
        """
        check_is_fitted(self)
        rows = [
            {"label": label, "size": len(member["tree"])}
            | {key: value for key, value in member.items() if key != "tree"}
            | {"formula": self._text(member["tree"])}
            for label, members in zip(self._run_labels().values(), self.front_members_, strict=True)
            for member in members
        ]
        return pd.DataFrame(rows)

    def pick(
        self, X: ArrayLike, y: ArrayLike, *, max_size: int, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Return a copy of the model with the best formula of ``front_`` that fits a size.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, on which the copy's threshold and probabilities are fitted.
        max_size
            The most nodes, for each class's formula. The best within it is that of the highest
            ``validation_auc`` if there is one, and otherwise of the highest ``auc``.
        """
        check_is_fitted(self)
        check_count("max_size", max_size, max(len(run[0]["tree"]) for run in self.front_members_))
        table, codes, weights = self._read_training(X, y, sample_weight, reset=False)
        picked = copy.copy(self)
        picked.trees_ = [
            max(
                (member for member in members if len(member["tree"]) <= max_size),
                key=lambda member: member.get("validation_auc", member["auc"]),
            )["tree"]
            for members in self.front_members_
        ]
        picked._calibrate(table, codes, weights)
        return picked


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
