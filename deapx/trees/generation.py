"""Random trees that keep to a depth limit and a size limit, in typed sets too."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from math import floor, inf, log
from operator import itemgetter
from typing import Any

from deap import gp

from deapx.draws import generator

MAX_DEPTH = 17
MAX_NEW_LEAVES = 100_000
_ALWAYS_SMALL_DEPTH = 4
CONSTANT_RATE = 0.2
#: A size that no new tree reaches. An int is quicker in Python's arithmetic than infinity.
NO_LIMIT = 2**29
_UNREACHABLE = (10**9, 10**9)


@dataclass(frozen=True, slots=True, eq=False)
class Choices:
    """The nodes that can fill a place of one type."""

    variables: list[Any]
    constants: list[Any]
    has_leaf: bool
    #: Each primitive, the height and size of the smallest tree with that root, and what to push
    #: on the stack of open places: None as an end marker, then its operands from last to first.
    primitives: list[tuple[gp.Primitive, int, int, list["Choices | None"]]]
    #: The size of the smallest tree of this type.
    least_size: int
    #: With this much depth and room left, every primitive fits.
    ample_depth: int
    ample_room: int


_known: weakref.WeakKeyDictionary[Any, tuple[Any, dict[Any, Choices]]] = weakref.WeakKeyDictionary()


def choices_by_type(pset: gp.PrimitiveSetTyped) -> dict[Any, Choices]:
    """Return ``pset``'s nodes sorted for drawing; worked out again when the set changes."""
    count = 0
    for group in pset.terminals.values():
        count += len(group)
    for group in pset.primitives.values():
        count += len(group)
    state = count, pset.terms_count, pset.prims_count  # the totals rise if a node is swapped
    known = _known.get(pset)
    if known is None or known[0] != state:
        known = _known[pset] = (state, _sort_nodes(pset))
    return known[1]


def _sort_nodes(pset: gp.PrimitiveSetTyped) -> dict[Any, Choices]:
    types = {pset.ret, *pset.terminals, *pset.primitives}
    smallest = {kind: (0, 1) if pset.terminals.get(kind) else _UNREACHABLE for kind in types}

    def smallest_under(primitive: gp.Primitive) -> tuple[int, int]:
        below = [smallest[kind] for kind in primitive.args]
        return max((height + 1 for height, _ in below), default=0), 1 + sum(s for _, s in below)

    # A type without terminals needs other types to end a tree. Each pass settles one more type.
    for _ in types:
        for kind in types:
            smallest[kind] = min(
                [smallest[kind], *map(smallest_under, pset.primitives.get(kind, []))]
            )

    arguments = set(pset.arguments)
    result = {}
    for kind in types:
        variables: list[Any] = []
        constants: list[Any] = []
        for leaf in pset.terminals.get(kind, []):
            named = isinstance(leaf, gp.Terminal) and leaf.conv_fct is str
            (variables if named and leaf.value in arguments else constants).append(leaf)
        primitives: list[Any] = [
            (node, *smallest_under(node), [None]) for node in pset.primitives.get(kind, [])
        ]
        result[kind] = Choices(
            variables,
            constants,
            has_leaf=bool(variables or constants),
            primitives=primitives,
            least_size=smallest[kind][1],
            ample_depth=max((p[1] for p in primitives), default=_UNREACHABLE[0]),
            ample_room=max((p[2] for p in primitives), default=_UNREACHABLE[1]),
        )
    for choices in result.values():
        for primitive, _, _, places in choices.primitives:
            places += [result[kind] for kind in reversed(primitive.args)]
    return result


def random_nodes(
    pset: gp.PrimitiveSetTyped, type_: Any, least: int, depth: int, max_depth: int, room: int
) -> list[Any] | None:
    """Grow a tree whose leaves lie at depths ``least`` to ``depth``; None if none fits.

    A type with no terminal runs on past ``depth``, never past ``max_depth``. Leaves come
    earlier than ``least`` where the tree would otherwise have more than ``room`` nodes.
    """
    choices: Any = choices_by_type(pset)[type_]
    room -= choices.least_size
    if room < 0:
        return None
    leaf_rate = pset.terminalRatio if least < depth else 0.0
    draw, level = generator().random, 0
    nodes: list[Any] = []
    places: list[Choices | None] = []
    while True:
        if choices.has_leaf and (level >= depth or (level >= least and draw() < leaf_rate)):
            fitting = None
        else:
            space = room + choices.least_size
            fitting = choices.primitives
            if level + choices.ample_depth > max_depth or choices.ample_room > space:
                fitting = _that_fit(fitting, max_depth - level, space)
            if level >= depth and fitting:
                fitting = _that_fit(fitting, min(map(itemgetter(1), fitting)), space)

        if fitting:
            primitive, _, size, operands = fitting[floor(draw() * len(fitting))]
            room = space - size
            nodes.append(primitive)
            level += 1
            places += operands
        elif choices.has_leaf:
            # One leaf in five is a constant, however many variables there are.
            pool = choices.variables
            if choices.constants and (not pool or draw() < CONSTANT_RATE):
                pool = choices.constants
            leaf = pool[floor(draw() * len(pool))]
            nodes.append(leaf() if type(leaf) is gp.MetaEphemeral else leaf)
        else:
            return None
        while level and (choices := places.pop()) is None:
            level -= 1
        if not level:
            return nodes


def _that_fit(primitives: list[Any], height: float, size: float) -> list[Any]:
    return [choice for choice in primitives if choice[1] <= height and choice[2] <= size]


def check_full_size(pset: gp.PrimitiveSetTyped, depth: int, max_size: int | None) -> None:
    """Refuse a depth at which a full tree, with no size limit to cut it short, would be huge."""
    if depth > _ALWAYS_SMALL_DEPTH and (max_size or inf) > MAX_NEW_LEAVES:
        widest = max((p.arity for group in pset.primitives.values() for p in group), default=1)
        if depth > MAX_NEW_LEAVES or depth * log(max(widest, 1)) > log(MAX_NEW_LEAVES):
            raise ValueError(
                f"A full tree of depth {depth} would pass the limit of {MAX_NEW_LEAVES:,} leaves "
                "for a new tree. Lower that depth, or give a max_size."
            )


def gen_half_and_half(
    pset: gp.PrimitiveSetTyped,
    min_: int = 2,
    max_: int = 6,
    type_: Callable[..., Any] | None = None,
    *,
    max_depth: int = MAX_DEPTH,
    max_size: int | None = None,
) -> list[Any]:
    """Return the nodes of one ramped half-and-half tree. Draws from `random`.

    The depth is uniform from ``min_`` to ``max_``. Half of the trees are full and half are
    grown. About one leaf in five is a constant, if the set has any.

    Parameters
    ----------
    pset
        Any primitive set, typed or not.
    min_, max_
        The range of depths, both included.
    type_
        The type that the tree returns; by default the set's.
    max_depth, max_size
        Limits on depth and on the number of nodes. A full tree is cut short to fit the size.
    """
    if not 0 <= min_ <= max_ <= max_depth:
        raise ValueError(
            f"The initial depths must satisfy 0 <= min_ <= max_ <= max_depth, but they are "
            f"{min_}, {max_} and {max_depth}. Lower max_ or raise max_depth."
        )
    check_full_size(pset, max_, max_size)
    depth = min_ + int(generator().random() * (max_ - min_ + 1))
    least = depth if generator().random() < 0.5 else min_
    room = NO_LIMIT if max_size is None else max_size
    nodes = random_nodes(pset, type_ or pset.ret, least, depth, max_depth, room)
    if nodes is None:
        raise ValueError(
            f"No tree of type {type_ or pset.ret} fits max_depth={max_depth} and "
            f"max_size={max_size}. Raise them, or give each type of the set a terminal."
        )
    return nodes
