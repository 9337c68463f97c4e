"""What a study records of a fitted model: metrics, size, formula, curves and arrays."""

import copy
import itertools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from deapx.arrays import Positions
from deapx.study.design.sources import Source
from deapx.study.store.records import Outcome
from deapx.study.store.scorecard import SIZE
from deapx.tasks import Outputs, Task, declare_classes

# How many values of formulas are held at once, unless one generation has more.
_MAX_VALUES = 2**20


def measure(
    outcome: Outcome, model: Any, X: Any, y: Any, parts: dict[str, Positions], source: Source
) -> None:
    """Fill in an outcome. ``parts`` has the ``"train"`` and the ``"test"`` rows."""
    task, final = source.task, final_step(model)
    classes, targets = task.encode(declare_classes(y))  # declared, as it was checked already
    # One call for all rows is quicker than two, and a row's prediction ignores the other rows.
    outputs = task.outputs(model, X, classes)
    for part, rows in parts.items():
        for metric, scorer in task.metrics.items():
            (value,) = scorer(targets[rows], outputs.take(rows))
            outcome.metrics[metric.on(part).name] = float(value)
    if (size := getattr(final, "n_nodes_", getattr(final, "n_rules_", None))) is not None:
        outcome.metrics[SIZE.name] = int(size)
    if (formula := getattr(final, "formula_", None)) is not None:
        outcome.formula = str(formula)
    resamples = source.kind == "bootstrap" and source.table is not None
    outcome.arrays = task.arrays(targets, outputs, parts["test"], with_predictions=resamples)
    # A model that was trained without one of the classes has too few formulas.
    if hasattr(final, "staged_trees_") and (classes is None or len(final.classes_) == len(classes)):
        features = X if final is model or len(model) == 1 else model[:-1].transform(X.copy())
        outcome.curves = curves(final, task, features, targets, parts)


def final_step(model: Any) -> Any:
    """Return a pipeline's last step, or the model itself."""
    return model[-1] if isinstance(model, Pipeline) else model


def curves(
    model: Any, task: Task, X: Any, targets: NDArray[Any], parts: dict[str, Positions]
) -> dict[str, NDArray[Any]]:
    """Return the main metric and the size of the best model so far, and the mean size."""
    main, scorer = next(iter(task.metrics.items()))
    stages, some = model.staged_trees_, copy.copy(model)
    found: dict[str, Any] = {main.on(part).name: [] for part in parts}
    step = max(_MAX_VALUES // (len(targets) * len(stages[0])), 1)
    for start in range(0, len(stages), step):
        some.staged_trees_ = stages[start : start + step]
        values = np.nan_to_num(some.staged_formula_values(X), copy=False)
        values = values.reshape(len(values), len(targets), -1)
        for part, rows in parts.items():
            outputs = Outputs(values[:, rows], predictions=np.empty(0))
            found[main.on(part).name].extend(scorer(targets[rows], outputs))
    found["best_size"] = [sum(map(len, trees)) for trees in stages]
    found["mean_size"] = np.zeros(len(stages))
    for _, records in itertools.groupby(model.logbook_, key=operator.itemgetter("label")):
        own = [record["mean_size"] for record in records]
        found["mean_size"] += np.pad(own, (0, len(stages) - len(own)), "edge")  # it may stop early
    return {name: np.asarray(curve, np.float32) for name, curve in found.items()}
