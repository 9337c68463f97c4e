"""A model that is a constant plus weighted, squashed trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from deap import base, gp

from deapx.checks import check_hook, in_order
from deapx.formulas.rounding import rounded
from deapx.formulas.terms import summands
from deapx.gp.toolbox import breeding_toolbox
from deapx.trees import Tree, constant, primitive_set
from deapx.trees.primitives import copy_pset, is_constant

#: The most nodes in one evolved tree, and the nodes that join it to the sum: + * weight softsign.
TERM_NODES, JOINT_NODES = 15, 4
#: What terms are evolved from by default.
TERM_FUNCTIONS = ("add", "sub", "mul", "min", "max", "abs")
_GLUE = ("add", "sub", "mul", "div", "softsign")


@dataclass(frozen=True)
class TermFactory:
    """What the terms of a sum are made from.

    Attributes
    ----------
    term_pset
        The primitive set that trees are evolved from.
    sum_pset
        That set with the functions that join and scale terms.
    configure
        The user's hook for each toolbox.
    """

    term_pset: gp.PrimitiveSet
    sum_pset: gp.PrimitiveSet
    configure: Callable[[base.Toolbox], object] | None

    @classmethod
    def of(cls, names: Sequence[str], functions: Sequence[str], configure: Any) -> "TermFactory":
        """Return the factory for these features and functions."""
        check_hook(configure)
        term_pset = primitive_set(names, functions=functions)
        return cls(
            term_pset, primitive_set(names, functions=[*in_order(functions), *_GLUE]), configure
        )

    def toolbox(self, max_size: int, mutate: Callable[..., Any] | None = None) -> base.Toolbox:
        """Return a toolbox for small trees, which still lacks its ``evaluate``."""
        # The hook runs for every toolbox, and DEAP refuses to add one name twice to a set.
        pset = self.term_pset if self.configure is None else copy_pset(self.term_pset)
        toolbox = breeding_toolbox(pset, 4, 0.05, max_size=max_size, init_depth=(0, 2))
        if mutate is not None:
            toolbox.register("mutate", mutate, pset=pset, factory=self, max_size=max_size)
        if self.configure is not None:
            self.configure(toolbox)
            self.sum_pset.context.update(pset.context)
            self.sum_pset.mapping.update(pset.mapping)
        return toolbox

    def call(self, name: str, *operands: Sequence[Any] | float) -> list[Any]:
        """Return the nodes of a function applied to trees and numbers."""
        nodes = [self.sum_pset.mapping[name]]
        for operand in operands:
            nodes += [constant(operand)] if isinstance(operand, float) else operand
        return nodes

    def total(self, offset: float, terms: Sequence[tuple[float, Sequence[Any]]]) -> Tree:
        """Return ``offset + weight * softsign(tree) + ...`` as one tree."""
        nodes = [self.sum_pset.mapping["add"]] * len(terms) + [constant(offset)]
        for weight, tree in terms:
            nodes += self.call("mul", float(weight), self.call("softsign", tree))
        return Tree(nodes)

    def terms_of(self, total: Tree) -> list[Tree]:
        """Return the trees that `total` was given."""
        return [Tree(total[place][JOINT_NODES - 1 :]) for place in summands(total)[1:]]


def with_rounded_constants(trees: Sequence[Tree]) -> list[Tree]:
    """Return copies of the trees, with three significant digits to a constant."""
    return [
        Tree(constant(rounded(node.value, 3)) if is_constant(node) else node for node in tree)
        for tree in trees
    ]


def fittest(population: Sequence[Tree]) -> Tree:
    """Return the fittest tree."""
    return max(population, key=lambda tree: tree.fitness.wvalues)
