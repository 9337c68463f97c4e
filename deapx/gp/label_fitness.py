"""Accuracy and other measures of predicted labels as DEAP fitness functions."""

import math
from numbers import Real
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.gp.batch_fitness import BatchFitness, Values, training_table
from deapx.gp.kept_outputs import reads_outputs
from deapx.metrics.confusion import LABEL_MEASURES, label_measure
from deapx.metrics.labels import checked_labels, checked_weights
from deapx.trees.evaluation import Trees
from deapx.trees.tracing import spelt_out


class LabelFitness(BatchFitness):
    """Maps a tree to ``(accuracy,)``, or a like measure, on training rows. Higher is better.

    With two classes, a tree predicts the greater label where its output is above ``threshold``,
    as True is above 0. With more, or if the set's type is ``int`` or ``str``, its output is the
    label itself. A tree that gives inf or NaN on any row gets the worst value.

    Parameters
    ----------
    pset, X, n_jobs
        As for `AUCFitness`.
    y
        A label for each row: numbers, truth values or text.
    measure
        ``"accuracy"``, ``"hits"`` (the number right), ``"balanced_accuracy"``, ``"f1"``,
        ``"precision"``, ``"recall"`` or ``"mcc"`` (Matthews' correlation), as in scikit-learn.
        With more than two classes, F1, precision and recall are means over the classes.
    threshold
        The cut-off for two classes; or None if the output is the label itself.
    sample_weight
        How many rows each one counts as.
    """

    __slots__ = ("_actual", "_classes", "_losses", "_measure", "_threshold", "_weights")
    better = "higher"

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        X: ArrayLike,
        y: ArrayLike,
        measure: str = "accuracy",
        *,
        threshold: float | None = 0.0,
        sample_weight: ArrayLike | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        check_choice("measure", measure, LABEL_MEASURES)
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise ValueError(f"threshold must be a number or None, not {threshold!r}.")
        labels = checked_labels(y)
        table = training_table(X, pset, len(labels))
        classes, positions = np.unique(labels, return_inverse=True)
        if len(classes) < 2 or (labels.dtype.kind == "f" and (classes % 1).any()):
            raise ValueError(
                f"y must hold the labels of two or more classes, but starts {labels[:3].tolist()}. "
                "For a quantity, use ErrorFitness."
            )
        self._classes, self._measure = classes.tolist(), measure
        weights = checked_weights(sample_weight, len(table))
        #: (classes, rows): a row's weight under its own class, and 0 under the others.
        self._weights = (np.arange(len(classes))[:, None] == positions) * weights
        self._actual = self._weights.sum(axis=1)
        cuts = threshold is not None and len(classes) == 2 and pset.ret not in (int, str)
        self._threshold = cut = threshold if cuts else None
        # Adding 0 * value turns inf into NaN, which then spoils the sum.
        called_positive = (
            lambda value, negative, positive: (value > cut) * negative + 0 * value,
            lambda value, negative, positive: (value > cut) * positive,
        )
        self._losses = tuple(spelt_out(loss, 3) for loss in called_positive) if cuts else ()
        super().__init__(pset, table, n_jobs=n_jobs, stores_values=not cuts)

    @reads_outputs
    def case_errors(self, trees: Trees) -> Floats:
        """Return a (trees, rows) array with 1 where a tree is wrong, and 0 where it is right."""
        outputs = self._evaluator.recall(list(trees), objects=True)
        right = np.zeros(outputs.shape, bool)
        for position in range(len(self._classes)):
            right |= self._predicts(outputs, position) & (self._weights[position] > 0)
        return np.asarray(1.0 * (~right & self._weights.any(axis=0)))

    def _settings(self) -> str:
        return f"({self._measure})"

    def _predicts(self, outputs: NDArray[Any], position: int) -> Any:
        if self._threshold is None:
            return outputs == self._classes[position]
        return ((outputs > self._threshold) == position) & np.isfinite(outputs)

    def _score(self, trees: Trees) -> list[Values]:
        actual = self._actual
        if self._threshold is None:
            (outputs, failed), weights = self._evaluator.outputs(trees), self._weights.sum(axis=0)
            if outputs.dtype != object and isinstance(self._classes[0], str) and not failed:
                raise ValueError(
                    f"The trees give numbers, which never equal labels such as "
                    f"{self._classes[0]!r}. Number the classes in y."
                )
            hits, predicted = np.empty((2, len(actual), len(trees)))
            for position, own in enumerate(self._weights):
                chosen = self._predicts(outputs, position)
                hits[position] = (chosen * own).sum(axis=1)
                predicted[position] = (chosen * weights).sum(axis=1)
            spoilt = ((outputs != outputs) | (outputs == np.inf) | (outputs == -np.inf)).any(axis=1)
        else:
            alarms, found = self._evaluator.sums(trees, self._losses, self._weights).T
            hits = np.array([actual[0] - alarms, found])
            predicted = np.array([actual.sum() - alarms - found, alarms + found])
            spoilt = np.isnan(alarms)
        results = label_measure(self._measure, hits, predicted, actual[:, None])
        results[spoilt] = -1.0 if self._measure == "mcc" else 0.0
        return list(zip(results.tolist()))
