"""Steps of the classifiers whose model is the best individual of a run."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deapx.arrays import Floats, Positions
from deapx.checks import check_count, check_step_rates
from deapx.estimators.formula_methods import without_lone_axis
from deapx.formulas import Formula
from deapx.gp.toolbox import MAX_POPULATION
from deapx.metrics import fit_calibration
from deapx.metrics.calibration import certain_calibration
from deapx.tasks import ClassLink, has_both_sides, positive_classes


def check_run_arguments(model: Any, has_budget: bool = False) -> None:
    """Check the arguments that the toolbox and the loop lack, or know by other names."""
    check_count("population_size", model.population_size, 2, MAX_POPULATION)
    if model.generations is not None or not has_budget:
        check_count("generations", model.generations, 0)
    check_step_rates(crossover_rate=model.crossover_rate, mutation_rate=model.mutation_rate)


def run_labels(model: Any) -> dict[int, Any]:
    """Return the positive class of each run, by its position in ``classes_``."""
    labels = model.classes_.tolist()
    return {position: labels[position] for position in positive_classes(len(labels))}


def calibrated(
    model: Any,
    formula: Formula,
    table: Any,
    targets: Positions,
    weights: Floats | None = None,
    criterion: str = "accuracy",
) -> Formula:
    """Return the formula with thresholds, probabilities and digits fitted on the training rows."""
    features = formula.encoder.transform(table)
    # The best tree overflows only if all did, or if another fitness lets it.
    scores = np.nan_to_num(formula.evaluate(features), copy=False)
    calibrations = tuple(
        fit_calibration(
            targets == positive, values, criterion=criterion, sample_weight=weights
        ).tempered(model.confidence_)
        if has_both_sides(targets, positive)
        else certain_calibration(bool(targets[0] == positive))
        for positive, values in zip(run_labels(model), scores.T, strict=True)
    )
    link = ClassLink(model.classes_, calibrations)
    return replace(formula, link=link).with_least_digits(features)


def staged_formula_values(self: Any, X: ArrayLike) -> Floats:
    """Return `formula_values` for the best formula so far, at each generation from 0 on.

    The shape is (generations + 1, rows), with a last axis for more than two classes.
    """
    features, stages = self.features(X), self.staged_trees_
    values = self.model_.with_trees([tree for stage in stages for tree in stage]).evaluate(features)
    return without_lone_axis(values.T.reshape(len(stages), len(stages[0]), -1).swapaxes(1, 2))
