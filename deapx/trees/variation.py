"""Crossover and mutation for any primitive tree, under a depth limit and a size limit.

As in DEAP, they work in place, return tuples, leave fitness alone and draw from `random`.
"""

from collections.abc import Callable
from functools import partial
from math import floor
from typing import Any

from deap import gp

from deapx.checks import check_rate
from deapx.draws import generator
from deapx.trees.encoding import NODE_BYTES, encode_nodes
from deapx.trees.generation import (
    MAX_DEPTH,
    NO_LIMIT,
    check_full_size,
    choices_by_type,
    random_nodes,
)
from deapx.trees.subtrees import locate, pick_node, splice, swap
from deapx.trees.tree import Tree, encoding_of, graft, grafted_child


def cx_subtree(
    ind1: gp.PrimitiveTree,
    ind2: gp.PrimitiveTree,
    *,
    leaf_rate: float | None = None,
    max_depth: int = MAX_DEPTH,
    max_size: int | None = None,
) -> tuple[gp.PrimitiveTree, gp.PrimitiveTree]:
    """Swap a random subtree of ``ind1`` with one of the same type in ``ind2``.

    A tree that the swap would take past a limit stays as its parent was.

    Parameters
    ----------
    ind1, ind2
        Two different trees. The root can be a crossover point.
    leaf_rate
        The chance that a point is a leaf (Koza used 0.1). By default all nodes are alike.
    max_depth, max_size
        Limits on depth and on the number of nodes.
    """
    if ind1 is ind2:
        raise ValueError("ind1 and ind2 are the same object: cross a tree with a clone of it.")
    return _cross(graft, leaf_rate, max_depth, max_size, ind1, ind2)


def _cx_from_parents(
    *, leaf_rate: float | None = None, max_depth: int = MAX_DEPTH, max_size: int | None = None
) -> Callable[[Any, Any], tuple[Any, Any]]:
    return partial(_cross, grafted_child, leaf_rate, max_depth, max_size)


def _cross(
    put: Callable[[Any, int, int, list[Any], bytes], Any],
    leaf_rate: float | None,
    max_depth: int,
    max_size: int | None,
    ind1: Any,
    ind2: Any,
) -> tuple[Any, Any]:
    """Cross two trees through ``put``, which edits a tree or makes a child of it."""
    encoding1 = (isinstance(ind1, Tree) and ind1._encoding) or encoding_of(ind1)
    encoding2 = (isinstance(ind2, Tree) and ind2._encoding) or encoding_of(ind2)
    draw = generator().random
    if leaf_rate is None:
        start1, start2 = floor(draw() * len(ind1)), floor(draw() * len(ind2))
    else:
        if type(leaf_rate) is not float or not 0 <= leaf_rate <= 1:
            leaf_rate = check_rate("leaf_rate", leaf_rate)
        start1 = pick_node.run(encoding1, draw() < leaf_rate, draw())
        start2 = pick_node.run(encoding2, draw() < leaf_rate, draw())
    kind = ind1[start1].ret
    if ind2[start2].ret is not kind:
        matching = [position for position, node in enumerate(ind2) if node.ret == kind]
        if not matching:
            return put(ind1, 0, 0, [], encoding1), put(ind2, 0, 0, [], encoding2)
        start2 = generator().choice(matching)

    end1, depth1, new1, end2, depth2, new2 = swap.run(encoding1, start1, encoding2, start2)
    branch1, branch2 = ind1[start1:end1], ind2[start2:end2]
    if depth1 > max_depth or (max_size is not None and len(new1) > max_size * NODE_BYTES):
        end1, branch2, new1 = start1, [], encoding1
    if depth2 > max_depth or (max_size is not None and len(new2) > max_size * NODE_BYTES):
        end2, branch1, new2 = start2, [], encoding2
    return put(ind1, start1, end1, branch2, new1), put(ind2, start2, end2, branch1, new2)


def mut_subtree(
    individual: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    *,
    branch_depth: int = 2,
    max_depth: int = MAX_DEPTH,
    max_size: int | None = None,
) -> tuple[gp.PrimitiveTree]:
    """Replace a random subtree with a new full one, made to fit the limits.

    Parameters
    ----------
    individual, pset
        The tree, and the set that it was built from.
    branch_depth
        The new subtree's depth is uniform from 0 to this.
    max_depth, max_size
        Limits on depth and on the number of nodes.
    """
    check_full_size(pset, branch_depth if branch_depth < max_depth else max_depth, max_size)
    start = floor(generator().random() * len(individual))
    encoding = encoding_of(individual)
    end, level = locate.run(encoding, start)
    depth = floor(generator().random() * (branch_depth + 1))
    room = NO_LIMIT if max_size is None else max_size - len(individual) + end - start
    branch = random_nodes(
        pset, _place_type(individual[start], pset), depth, depth, max_depth - level, room
    )
    if branch is not None:
        graft(
            individual, start, end, branch, splice.run(encoding, start, end, encode_nodes(branch))
        )
    return (individual,)


def mut_point(individual: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped) -> tuple[gp.PrimitiveTree]:
    """Replace one random node: a leaf by a new leaf, a function by another with the same operands.

    The tree keeps its shape, so it stays within any limits.
    """
    position = floor(generator().random() * len(individual))
    old = individual[position]
    kind = _place_type(old, pset)
    choices = choices_by_type(pset)[kind]
    new = None
    if isinstance(old, gp.Terminal):
        if choices.has_leaf:
            new = random_nodes(pset, kind, 0, 0, 0, NO_LIMIT)
    elif others := [n for n, *_ in choices.primitives if n.args == old.args and n != old]:
        new = [generator().choice(others)]
    if new:
        individual[position] = new[0]
    return (individual,)


# Shortcuts for the loop, which deapx.evolution.marks describes.
vars(cx_subtree).update(marked=cx_subtree, lets_children_wait=True, from_parents=_cx_from_parents)
vars(mut_subtree).update(marked=mut_subtree, lets_children_wait=True)
vars(mut_point).update(marked=mut_point, lets_children_wait=True)


def _place_type(node: Any, pset: gp.PrimitiveSetTyped) -> Any:
    """A node's type. ``from_string`` gives a lone number one that ``pset`` may lack."""
    return node.ret if node.ret in pset.terminals or node.ret in pset.primitives else pset.ret
