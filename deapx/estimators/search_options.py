"""What `GPClassifier` registers for its ``selection`` and ``tuning_steps``."""

from typing import Any

import numpy as np
from deap import base, gp, tools

from deapx.arrays import Floats, Mask
from deapx.evolution import sel_crowded, sel_lexicase, sel_nsga2
from deapx.evolution.scoring import Scorer
from deapx.gp.fitness import AUCFitness, WithSize
from deapx.gp.tuning import tune_constants
from deapx.trees import clone

_LEXICASE: dict[str, dict[str, Any]] = {
    "lexicase": {},
    "epsilon_lexicase": {"epsilon": "auto"},
    "downsampled_lexicase": {"sample": 0.1},
}
SURVIVALS = ("nsga2", "mu_plus_lambda", "mu_comma_lambda")
SELECTIONS = ("tournament", *_LEXICASE, *SURVIVALS)
# Lexicase stores an error for each tree and case.
_MOST_CASES_A_CLASS = 5_000


def register_selection(
    toolbox: base.Toolbox, name: str, fitness: Any, X: Floats, positive: Mask
) -> None:
    """Register one of `SELECTIONS` in a toolbox that has a tournament and ``evaluate``."""
    if name in _LEXICASE:
        sides = np.flatnonzero(positive), np.flatnonzero(~positive)
        rows = np.concatenate([side[:: -(-len(side) // _MOST_CASES_A_CLASS)] for side in sides])
        if len(rows) < len(X):
            fitness = AUCFitness(toolbox.pset, X[rows], positive[rows])
        toolbox.register("select", sel_lexicase, errors=fitness.case_errors, **_LEXICASE[name])
    elif name == "nsga2":
        toolbox.register("evaluate", WithSize(toolbox.evaluate))
        toolbox.register("select", sel_crowded)
        toolbox.register("survive", sel_nsga2, distinct=True)
        toolbox.unregister("elite")
    elif name in SURVIVALS:
        toolbox.register("survive", tools.selBest)


def tune_unless_worse(trees: list[gp.PrimitiveTree], score: Scorer, **options: Any) -> None:
    """Tune the trees on the logistic loss, but leave those whose fitness would fall by it."""
    score(trees)
    tuned = tune_constants(list(map(clone, trees)), loss="logistic", **options)
    changed = [pair for pair in zip(trees, tuned, strict=True) if not pair[1].fitness.valid]
    score([tuned_tree for _, tuned_tree in changed])
    for tree, tuned_tree in changed:
        if tuned_tree.fitness >= tree.fitness:
            tree[0 : len(tree)] = tuned_tree
