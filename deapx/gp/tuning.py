"""Tuning constants as a toolbox's local search."""

import warnings
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx.checks import check_choice, check_count
from deapx.gp.batch_fitness import training_table
from deapx.gp.error_fitness import checked_targets
from deapx.metrics import positive_rows
from deapx.metrics.labels import checked_weights
from deapx.trees.tuning import LOSSES, Tuner


def tune_constants(
    trees: list[Any],
    pset: gp.PrimitiveSetTyped,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str = "squared",
    steps: int = 10,
    scaled: bool = False,
    sample_weight: ArrayLike | None = None,
) -> list[Any]:
    """Fit the constants of each tree to a table, in place. Register it as ``improve``.

    It takes Levenberg-Marquardt steps on exact gradients, and keeps only those that lower the
    loss. A tree that changes gets new leaves, so trees that share its nodes are untouched, and it
    loses its fitness. It draws no random numbers.

    Literal numbers are tuned, and named terminals such as ``pi`` are not. Whole numbers become
    floats, unless the set has types other than ``float`` and ``bool``. A tree with a primitive that
    is not compiled is left as it is, with a warning.

    Parameters
    ----------
    trees
        Any primitive trees.
    pset, X, sample_weight
        As for `ErrorFitness`.
    y
        A finite target for each row; or for the logistic loss, labels of two classes.
    loss
        ``"squared"``; or ``"logistic"``, which reads a tree as the log-odds of the greater label.
    steps
        The most trial steps for a tree. It stops sooner if no step promises a gain.
    scaled
        Whether to judge a tree with its least-squares line, as a scaled `ErrorFitness` does.

    Returns
    -------
    list
        ``trees``.
    """
    if isinstance(trees, gp.PrimitiveTree):
        raise TypeError("trees must be a list of trees: pass [tree] for a single one.")
    check_choice("loss", loss, LOSSES)
    check_choice(f"scaled, for the {loss} loss,", scaled, (False, True)[: 1 + (loss == "squared")])
    steps = check_count("steps", steps, 0)
    targets = checked_targets(y) if loss == "squared" else positive_rows(y, "y").astype(float)
    table, weights = training_table(X, pset, len(targets)), None
    if sample_weight is not None:
        weights = checked_weights(sample_weight, len(targets))
        if not (counted := weights > 0).all():
            table, targets, weights = table[counted], targets[counted], weights[counted]
    if scaled:  # a large mean would cost the sums of squares their digits
        targets = targets - np.average(targets, weights=weights)
    tuner = Tuner(pset, table, targets, weights, loss, "tree" if scaled else None)
    distinct = list({id(tree): tree for tree in trees}.values())
    if np.isnan(tuner.tune(distinct, steps).deviances).any():
        warnings.warn(
            "Trees with a primitive that is not compiled have no gradient, and are not tuned. "
            "deapx.primitive_report(pset) tells why it is not.",
            stacklevel=1,
        )
    return trees
