"""A fitted model's front of AUC against size, and models picked from it."""

import copy
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from deapx.checks import check_count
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
