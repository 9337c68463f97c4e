"""The diversity of a population, as functions to register with ``tools.Statistics``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx.trees.evaluation import TreeEvaluator, Trees
from deapx.trees.tree import encoding_of

_GROUP_VALUES = 2**21


def genotype_diversity(individuals: Sequence[Any]) -> float:
    """Return the number of distinct individuals over the number of individuals.

    Parameters
    ----------
    individuals
        Trees, lists of trees, or lists, arrays, sets or dicts of genes.
    """
    return len(set(map(_genotype, individuals))) / max(len(individuals), 1)


def output_diversity(trees: Trees, pset: gp.PrimitiveSetTyped, X: ArrayLike) -> float:
    """Return the number of distinct outputs on a table over the number of trees.

    Numbers are compared to about nine digits, so that the order of a sum makes no difference.

    Parameters
    ----------
    trees, pset, X
        As for `evaluate_trees`.
    """
    evaluator, seen = TreeEvaluator(pset, X), set[int]()
    step = max(_GROUP_VALUES // max(evaluator.n_rows, 1), 1)
    for start in range(0, len(trees), step):
        for row in evaluator.outputs(list(trees[start : start + step]))[0]:
            if row.dtype == object:
                seen.add(hash(repr(row.tolist())))
                continue
            fractions, exponents = np.frexp(row)
            with np.errstate(over="ignore"):
                rounded = np.ldexp(np.round(fractions * 2**30), exponents - 30) + 0.0  # no -0.0
            seen.add(hash(np.where(np.isnan(row), np.nan, rounded).tobytes()))
    return len(seen) / max(len(trees), 1)


def _genotype(part: Any) -> Any:
    if isinstance(part, gp.PrimitiveTree):
        return encoding_of(part)
    if isinstance(part, dict):
        return frozenset(map(_genotype, part.items()))
    if isinstance(part, set):
        return frozenset(part)
    is_sequence = isinstance(part, Sequence | np.ndarray) and not isinstance(part, str)
    return tuple(map(_genotype, part)) if is_sequence else part
