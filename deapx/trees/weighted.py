"""Trees whose fitness has any weights. Unlike ``creator``'s, their classes survive pickling."""

from functools import cache
from typing import Any

from deap import base

from deapx.trees.tree import Tree, TreeFitness


class _WeightedFitness(base.Fitness):
    def __reduce__(self) -> tuple[Any, ...]:
        return _new_fitness, (type(self).weights,), self.__dict__


class _WeightedTree(Tree):
    __slots__ = ()

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        _, (nodes,), state = super().__reduce_ex__(protocol)
        return _new_tree, (self._fitness_class.weights, nodes), state


@cache
def tree_class(weights: tuple[float, ...]) -> type[Tree]:
    """Return the one class of `Tree` whose fitness has these weights."""
    if weights == TreeFitness.weights:
        return Tree
    fitness_class = type("TreeFitness", (_WeightedFitness,), {"weights": weights})
    return type("Tree", (_WeightedTree,), {"__slots__": (), "_fitness_class": fitness_class})


# Checkpoints refer to these two by name.
def _new_fitness(weights: tuple[float, ...]) -> base.Fitness:
    return tree_class(weights)._fitness_class()


def _new_tree(weights: tuple[float, ...], nodes: list[Any]) -> Tree:
    return tree_class(weights)(nodes)
