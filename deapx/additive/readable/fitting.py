"""From a table to the readable sums: the search on a sample, then weights that print short."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import gp

from deapx.additive.readable.candidates import Catalogue, Summand
from deapx.additive.readable.evolved import Evolver
from deapx.additive.readable.selection import LEAST_SUMMAND, Selection, Sum
from deapx.additive.readable.shapes import IN_SHAPES, WEIGHT
from deapx.additive.readable.target import Target
from deapx.additive.readable.teacher import smooth_scores
from deapx.additive.readable.variables import Role, Variable, variables_of
from deapx.additive.sums import TermFactory
from deapx.arrays import Floats, Ints, Positions
from deapx.data import TableEncoder
from deapx.formulas import simplify
from deapx.formulas.conditions import CONDITIONS, add_conditions
from deapx.formulas.rounding import rounded
from deapx.tasks import Task
from deapx.trees import Tree, constant, evaluate_trees
from deapx.trees.primitives import FUNCTIONS

#: A constant and one weighted column.
LEAST_NODES = 1 + LEAST_SUMMAND
_SEARCH_ROWS = 4000
#: Up to this many rows, the sum learns from a blend of the labels and a teacher's smooth fit.
_TAUGHT_ROWS, _LABEL_SHARE, _TAUGHT_STRICTNESS = 1000, 0.3, 1 / 3
#: What a node is taken to cost in log evidence, when a sum is compared with the teacher.
_NODE_COST = 1.2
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
    if "log" not in factory.sum_pset.mapping:
        factory.sum_pset.addPrimitive(*FUNCTIONS["log"], name="log")
    add_conditions(factory.sum_pset)
    weights = np.ones(len(X)) if weights is None else weights
    monotone = np.zeros(X.shape[1], np.int64) if monotone is None else monotone
    trees: list[Tree] = []
    for response in responses:
        share = (max_nodes - sum(map(len, trees))) // (len(responses) - len(trees))
        rows, target = _sample(response), Target(task, response, weights)
        variables = variables_of(np.asfortranarray(X[rows]), encoder, factory.sum_pset, monotone)
        summands: list[Summand] = []
        if variables:
            sampled = Target(task, response[rows], weights[rows])
            derivatives = sampled.derivatives(np.full(len(rows), sampled.baseline()))
            doubts = partial(Catalogue(variables, ()).doubtful_columns, *derivatives)
            fit = _search(variables, sampled, factory, share, doubts(()))
            if len(X) <= _TAUGHT_ROWS and fit.summands:
                # Only the labels may admit a doubtful column.
                idle = doubts({column for each in fit.summands for column in each.columns})
                variables = [each for each in variables if each.column not in idle]
                if lesson := _lesson(variables, target, fit):
                    target, fit = lesson, _search(variables, lesson, factory, share, frozenset())
            summands = fit.summands
        trees.append(_written(summands, X, target, factory.sum_pset))
    return trees


def needs_evolution(factory: TermFactory) -> bool:
    """Tell whether the user brought operators, or functions that the shapes lack."""
    listed = {node.name for node in factory.term_pset.primitives[object]}
    return factory.configure is not None or not listed.issubset(IN_SHAPES)


def _search(
    variables: list[Variable],
    target: Target,
    factory: TermFactory,
    max_nodes: int,
    doubtful: frozenset[int],
) -> Sum:
    pset, evolver = factory.sum_pset, None
    free = [each for each in variables if each.role is Role.QUANTITY and not each.direction]
    if free and needs_evolution(factory):
        evolver = Evolver(free, factory)
    # The hook, which has run by now, may have put a function of the user's under one of our names.
    functions = {name for name in IN_SHAPES if pset.context.get(name) is FUNCTIONS[name][0]}
    catalogue = Catalogue(variables, functions | {name for name, _ in CONDITIONS.values()})
    return Selection(target, catalogue, pset, max_nodes, doubtful).best(evolver)


def _lesson(variables: list[Variable], target: Target, fit: Sum) -> Target | None:
    """Return a smoother target, unless the sum explains the labels better than the teacher."""
    scores, cost = smooth_scores(variables, target)
    if fit.loss + _NODE_COST * fit.n_nodes < cost:
        return None
    response = _LABEL_SHARE * target.response + (1 - _LABEL_SHARE) * target.task.expected(scores)
    return target._replace(response=response, strictness=_TAUGHT_STRICTNESS)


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
    start[0] = target.baseline()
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
