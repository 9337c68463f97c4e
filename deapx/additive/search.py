"""Searches for a task: a boosted sum for each response; or features for them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapx.additive.boosting import boost, default_terms
from deapx.additive.compact import CompactSearch
from deapx.additive.features import evolve_features
from deapx.additive.sums import TermFactory
from deapx.arrays import Floats, Ints, Positions
from deapx.gp.leaves import clip_extremes, drop_redundant_leaves
from deapx.tasks import Task
from deapx.trees import Tree, evaluate_trees

# Below this many rows, features learn from a boosted sum, which is less noisy than the labels.
_TAUGHT_ROWS = 5000
_MOST_COMPACT_ROWS = 50_000
_NEGLIGIBLE = 1e-100  # a lighter row's Hessian could underflow
_TAUGHT, _UNTAUGHT = {"node_cost": 0.03, "ridge": 0.05}, {"node_cost": 0.5, "ridge": 1.0}


def fit_sums(
    X: Floats,
    responses: Sequence[Floats],
    task: Task,
    factory: TermFactory,
    rng: np.random.Generator,
    groups: Positions | None,
    *,
    max_terms: int | None,
    weights: Floats | None = None,
    monotone: Ints | None = None,
) -> list[Tree]:
    """Return a tree of scores for each response, on scaled features.

    Only the ratios of the rows' ``weights`` matter, and a row of weight 0 is left out. With a
    1 in ``monotone`` no score ever falls as that feature rises, and with a -1 none ever rises.
    """
    if weights is not None:
        weights = weights / weights.max()
        kept = weights > _NEGLIGIBLE
        X, responses = X[kept], [y[kept] for y in responses]
        weights = weights[kept] / weights[kept].mean()
        groups = None if groups is None else np.unique(groups[kept], return_inverse=True)[1]
    if monotone is not None and not monotone.any():
        monotone = None
    X = np.asfortranarray(clip_extremes(X))
    drop_redundant_leaves(factory.term_pset, X)
    terms = max_terms or default_terms(len(X))
    return [
        boost(X, y, task, factory, terms, rng, groups, weights=weights, monotone=monotone)
        for y in responses
    ]


def fit_features(
    X: Floats,
    targets: NDArray[Any],
    task: Task,
    factory: TermFactory,
    rng: np.random.Generator,
    groups: Positions | None,
    *,
    count: int,
    max_terms: int | None,
) -> list[Tree]:
    """Return ``count`` trees on which a linear model predicts the targets, the weightiest first."""
    X = np.asfortranarray(clip_extremes(X))
    drop_redundant_leaves(factory.term_pset, X)
    responses = task.responses(targets)
    if len(responses) == 1 and len(X) < _TAUGHT_ROWS:
        terms = max_terms or default_terms(len(X))
        teacher = boost(X, responses[0], task, factory, terms, rng, groups)
        taught = task.expected(evaluate_trees([teacher], factory.sum_pset, X)[0])
        searches = [CompactSearch(X, taught, task, factory, rng, **_TAUGHT)]
    elif len(responses) == 1:
        rows = _sample(responses[0], rng)
        searches = [CompactSearch(X[rows], responses[0][rows], task, factory, rng, **_UNTAUGHT)]
    else:
        # A teacher for each class would multiply the time. The largest classes get the features.
        responses = sorted(responses, key=lambda y: -y.sum())[:count]
        rows = np.union1d(_sample(targets, rng), [y.argmax() for y in responses])
        X = np.asfortranarray(X[rows])
        searches = [CompactSearch(X, y[rows], task, factory, rng, **_UNTAUGHT) for y in responses]
    return evolve_features(searches, factory, count)


def _sample(y: NDArray[Any], rng: np.random.Generator) -> Positions:
    """Every nth row in the order of y: a rare class keeps its share, and the last has a row."""
    order = np.lexsort((rng.random(len(y)), y))
    return np.union1d(order[:: -(-len(y) // _MOST_COMPACT_ROWS)], order[-1:])
