"""Summands evolved from the user's own functions and operators, to compete with the shapes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from deap import gp

from deapx.additive.readable.candidates import Summand
from deapx.additive.readable.shapes import WEIGHT
from deapx.additive.readable.variables import Variable
from deapx.additive.sums import (
    JOINT_NODES,
    TERM_NODES,
    TermFactory,
    fittest,
    with_rounded_constants,
)
from deapx.arrays import Floats
from deapx.evolution import evolve
from deapx.gp.leaves import drop_redundant_leaves
from deapx.trees import TreeEvaluator
from deapx.trees.functions import softsign
from deapx.trees.primitives import copy_pset

_POPULATION, _GENERATIONS = 100, 8


class Evolver:
    """Evolves ``weight * softsign(formula)`` on one or two of the given quantities.

    They are scaled for the search, and the scaling is written out in the summand.
    """

    def __init__(self, quantities: Sequence[Variable], factory: TermFactory) -> None:
        factory = replace(factory, term_pset=copy_pset(factory.term_pset))
        arguments = factory.term_pset.arguments
        self._factory, self._quantities = factory, {q.nodes[0].value: q for q in quantities}
        X = np.zeros((len(quantities[0].values), len(arguments)), order="F")
        for name, each in self._quantities.items():
            X[:, arguments.index(name)] = each.scaled
        drop_redundant_leaves(factory.term_pset, X)
        self._toolbox = factory.toolbox(TERM_NODES)
        self._evaluator = TreeEvaluator(factory.sum_pset, X)

    def __call__(
        self, gradient: Floats, hessian: Floats, known: Floats, node_price: float, room: int
    ) -> Summand | None:
        """Return a summand of up to ``room`` nodes for a model with these derivatives.

        ``known`` holds the (summands, rows) values that the model has already.
        """
        roots = np.sqrt(hessian)
        basis = np.linalg.qr((known * roots).T)[0]

        def fitness(tree: gp.PrimitiveTree) -> tuple[float]:
            summand = self._summand(tree)
            if summand is None or len(summand.nodes) >= room:
                return (-np.inf,)
            weighted = summand.values * roots
            variance = weighted @ weighted - np.square(weighted @ basis).sum()
            gain = (summand.values @ gradient) ** 2 / (2 * (variance + 1))
            return (gain - node_price * len(summand.nodes) - summand.complexity,)

        self._toolbox.register("evaluate", fitness)
        population = self._toolbox.population(n=_POPULATION)
        best = fittest(evolve(population, self._toolbox, 0.5, 0.5, _GENERATIONS)[0])
        return self._summand(with_rounded_constants([best])[0])

    def _summand(self, tree: gp.PrimitiveTree) -> Summand | None:
        """Return None for a tree that uses a forbidden feature, too many, or that is constant."""
        names = {node.value for node in tree if not node.arity}
        names.intersection_update(self._factory.term_pset.arguments)
        if not (1 <= len(names) <= 2 and names <= self._quantities.keys()):
            return None
        values = softsign(self._evaluator.values([tree])[0])
        if not (scale := float(values.std())) > 1e-6:
            return None
        formula = [each for node in tree for each in self._unscaled(node)]
        return Summand(
            self._factory.call("mul", [WEIGHT], self._factory.call("softsign", formula)),
            (values - values.mean()) / scale,
            scale,
            frozenset(self._quantities[name].column for name in names),
            (len(tree) + JOINT_NODES) / 3,
        )

    def _unscaled(self, node: Any) -> list[Any]:
        if node.arity or (quantity := self._quantities.get(node.value)) is None:
            return [node]
        call = self._factory.call
        return call("div", call("sub", [node], quantity.center), quantity.spread)
