"""The sum for each response of a task: boosted in full, or compact within a budget of nodes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from deapx.additive.boosting import boost, default_terms
from deapx.additive.compact import CompactSearch
from deapx.additive.sums import TermFactory
from deapx.arrays import Floats, Positions
from deapx.gp.leaves import clip_extremes, drop_redundant_leaves
from deapx.tasks import Task
from deapx.trees import Tree, evaluate_trees

# Below this many rows, a short formula learns from the full ensemble and not from noisy labels.
_TAUGHT_ROWS = 5000
_MOST_COMPACT_ROWS = 50_000


def fit_sums(
    X: Floats,
    responses: Sequence[Floats],
    task: Task,
    factory: TermFactory,
    rng: np.random.Generator,
    groups: Positions | None,
    *,
    max_nodes: int | None,
    max_terms: int | None,
) -> list[Tree]:
    """Return a tree of scores for each response, on scaled features. They share ``max_nodes``."""
    X = np.asfortranarray(clip_extremes(X))
    drop_redundant_leaves(factory.term_pset, X)
    trees: list[Tree] = []
    for y in responses:
        terms = max_terms or default_terms(len(y))
        boosted = partial(boost, X, y, task, factory, terms, rng, groups)
        if max_nodes is None:
            trees.append(boosted())
        else:
            share = (max_nodes - sum(map(len, trees))) // (len(responses) - len(trees))
            trees.append(_compact(X, y, task, factory, rng, boosted).formula(share))
    return trees


def _compact(
    X: Floats,
    y: Floats,
    task: Task,
    factory: TermFactory,
    rng: np.random.Generator,
    boosted: Callable[[], Tree],
) -> CompactSearch:
    """``boosted`` makes the full ensemble, which teaches the short sum on a small table."""
    if len(y) >= _TAUGHT_ROWS:
        # Every nth row in the order of y: a rare class keeps its share, and at least one row.
        order = np.lexsort((rng.random(len(y)), y))
        rows = np.union1d(order[:: -(-len(y) // _MOST_COMPACT_ROWS)], order[-1:])
        return CompactSearch(X[rows], y[rows], task, factory, rng, node_cost=0.5, ridge=1.0)
    taught = task.expected(evaluate_trees([boosted()], factory.sum_pset, X)[0])
    return CompactSearch(X, taught, task, factory, rng, node_cost=0.03, ridge=0.05)
