"""From a table to the readable sums: the search on a sample, then weights that print short."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp

from deapx.additive.readable.candidates import Catalogue, Summand
from deapx.additive.readable.selection import Selection, Sum, Target
from deapx.additive.readable.shapes import WEIGHT
from deapx.additive.readable.variables import variables_of
from deapx.additive.sums import TermFactory, rounded
from deapx.arrays import Floats, Ints, Positions
from deapx.data import TableEncoder
from deapx.formulas import simplify
from deapx.formulas.conditions import add_conditions
from deapx.tasks import Task
from deapx.trees import Tree, constant, evaluate_trees
from deapx.trees.primitives import FUNCTIONS

#: A constant and one weighted column.
LEAST_NODES = 5
_SEARCH_ROWS = 4000
#: How much loss the rounding of weights may cost.
_ROUNDING_LOSS = 0.1


def fit_readable(
    X: Floats,
    responses: Sequence[Floats],
    task: Task,
    encoder: TableEncoder,
    factory: TermFactory,
    *,
    max_nodes: int,
    weights: Floats | None = None,
    monotone: Ints | None = None,
) -> list[Tree]:
    """Return a tree of scores for each response. They share ``max_nodes``.

    ``X`` holds the unscaled features of ``encoder``. A row counts as many rows as its weight.
    With a 1 in ``monotone`` no score ever falls as that feature rises, and with a -1 none rises.
    """
    pset = factory.sum_pset
    if "log" not in pset.mapping:
        pset.addPrimitive(*FUNCTIONS["log"], name="log")
    add_conditions(pset)
    weights = np.ones(len(X)) if weights is None else weights
    monotone = np.zeros(X.shape[1], np.int64) if monotone is None else monotone
    trees: list[Tree] = []
    for response in responses:
        share = (max_nodes - sum(map(len, trees))) // (len(responses) - len(trees))
        rows, summands = _sample(response), []
        if variables := variables_of(np.asfortranarray(X[rows]), encoder, pset, monotone):
            catalogue = Catalogue(variables, [n for n, node in pset.mapping.items() if isinstance(node, gp.Primitive)])
            selection = Selection(Target(task, response[rows], weights[rows]), catalogue, pset, share)
            summands = selection.best(None).summands
        trees.append(_written(summands, X, Target(task, response, weights), pset))
    return trees


def _sample(response: Floats) -> Positions:
    """Rows for the search, with as many of a rare class as can be.

    Sampling by class moves only the constant of the log-odds, which is fitted on all rows later.
    The draw is the same for every seed.
    """
    order = np.random.default_rng(0).permutation(len(response))
    is_high = response[order] > response.mean()
    rare, common = sorted([order[is_high], order[~is_high]], key=len)
    rare = rare[: _SEARCH_ROWS // 2]
    return np.sort(np.concatenate([rare, common[: _SEARCH_ROWS - len(rare)]]))


def _written(summands: list[Summand], X: Floats, target: Target, pset: gp.PrimitiveSet) -> Tree:
    """Fit the weights on all rows, and return the sum, with its most influential term first."""
    values = np.ones((1 + len(summands), len(X)))
    if summands:
        values[1:] = evaluate_trees([Tree(_weighted(each, 1.0)) for each in summands], pset, X)
    centers = np.append(0, np.median(values[1:], axis=1))
    scales = np.array([1, *(each.scale for each in summands)])
    values = np.nan_to_num((values - centers[:, None]) / scales[:, None]).clip(-1e6, 1e6)
    start = np.zeros(len(values))
    start[0] = target.task.baseline(target.response, target.weights)
    exact = target.regress(values, start, 1e-6)[0]
    for summand, weight in zip(summands, exact[1:], strict=True):
        if summand.sign * weight < 0:  # the sample and all rows disagree
            return _written([each for each in summands if each is not summand], X, target, pset)

    hessian = target.derivatives(exact @ values)[1]
    for digits in range(2, 8):
        weights = np.array([rounded(weight, digits) for weight in exact / scales])
        errors = (weights * scales - exact) @ values
        shift = np.average(errors, weights=hessian)
        if hessian @ (errors - shift) ** 2 / 2 < _ROUNDING_LOSS * max(1, hessian.sum() / 100):
            break
    offset = round(float(weights[0] - shift - weights @ centers), 2) + 0.0

    effects: dict[frozenset[int], Any] = {}
    for summand, effect in zip(summands, exact[1:, None] * values[1:], strict=True):
        effects[summand.columns] = effects.get(summand.columns, 0) + effect
    influence = {term: np.abs(effect - effect.mean()).mean() for term, effect in effects.items()}
    pairs = sorted(
        zip(summands, weights[1:].tolist(), strict=True),
        key=lambda pair: (-influence[pair[0].columns], sorted(pair[0].columns), -abs(pair[1])),
    )
    nodes = [pset.mapping["add"]] * len(pairs) + [constant(offset)]
    return simplify(Tree(nodes + [node for pair in pairs for node in _weighted(*pair)]), pset)


def _weighted(summand: Summand, weight: float) -> list[Any]:
    return [constant(weight) if node is WEIGHT else node for node in summand.nodes]
