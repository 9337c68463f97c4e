"""A primitive tree that carries its own code, so that it is never translated twice."""

import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any, Self

from deap import base, gp

from deapx.trees.encoding import NODE_BYTES, encode, locate

_new_object, _new_list, _extend, _set_item = (
    object.__new__,
    list.__new__,
    list.extend,
    list.__setitem__,
)


class TreeFitness(base.Fitness):
    """One value, to be maximised."""

    weights = (1.0,)
    wvalues: tuple[float, ...]

    # With a weight of 1 there is nothing to multiply, which saves a tenth of a small run.
    @property
    def values(self) -> tuple[float, ...]:
        return self.wvalues

    @values.setter
    def values(self, values: Iterable[float]) -> None:
        (value,) = values
        self.wvalues = (value * 1.0,)

    @values.deleter
    def values(self) -> None:
        self.wvalues = ()


def _forgetting_code(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def edit(self: "Tree", *args: Any, **kwargs: Any) -> Any:
        self._code = None
        return method(self, *args, **kwargs)

    return edit


class Tree(gp.PrimitiveTree):
    """A ``deap.gp.PrimitiveTree`` with a maximising ``fitness``.

    Any DEAP operator may edit it. As in DEAP, copies share their nodes: to change a constant,
    put a new node in its place, and never assign to ``node.value``.

    Parameters
    ----------
    nodes
        Primitives and terminals in prefix order.
    """

    __slots__ = ("_code", "fitness")
    _code: bytes | None
    fitness: base.Fitness

    def __init__(self, nodes: Iterable[Any] = ()) -> None:
        list.__init__(self, nodes)
        self._code = None
        # A class from creator.create has set a fitness of its own by now.
        if not hasattr(self, "fitness"):
            self.fitness = _new_object(TreeFitness)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        twin: Self = clone(self, memo)
        return twin

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (list(self),), (self.__dict__ or None, {"fitness": self.fitness})

    @property
    def height(self) -> int:
        """The depth of the deepest leaf; 0 for a lone leaf."""
        return locate(code_of(self), 0)[2] if self else 0

    __setitem__ = _forgetting_code(gp.PrimitiveTree.__setitem__)
    __delitem__ = _forgetting_code(list.__delitem__)
    __iadd__ = _forgetting_code(list.__iadd__)
    __imul__ = _forgetting_code(list.__imul__)
    append = _forgetting_code(list.append)
    clear = _forgetting_code(list.clear)
    extend = _forgetting_code(list.extend)
    insert = _forgetting_code(list.insert)
    pop = _forgetting_code(list.pop)
    remove = _forgetting_code(list.remove)
    reverse = _forgetting_code(list.reverse)
    sort = _forgetting_code(list.sort)


def clone(individual: Any, memo: dict[int, Any] | None = None) -> Any:
    """``copy.deepcopy``, without its overhead on a `Tree`. Register it as ``clone``."""
    if not isinstance(individual, Tree):
        return copy.deepcopy(individual, memo)
    twin: Any = _new_list(type(individual))
    _extend(twin, individual)
    twin._code = individual._code
    fitness = individual.fitness
    if type(fitness) is TreeFitness:
        twin.fitness = copied = _new_object(TreeFitness)
        copied.wvalues = fitness.wvalues
    else:
        twin.fitness = copy.deepcopy(fitness, memo)
    if individual.__dict__:
        twin.__dict__.update(copy.deepcopy(individual.__dict__, memo))
    return twin


def code_of(tree: gp.PrimitiveTree) -> bytes:
    """Return the code of any primitive tree. A `Tree` keeps it until it is edited."""
    if not isinstance(tree, Tree):
        return encode(tree)
    if (code := tree._code) is None:
        code = tree._code = encode(tree)
    return code


def within_limits(tree: gp.PrimitiveTree, max_depth: int, max_size: int | None) -> bool:
    """Tell whether a tree keeps to a depth limit and any size limit."""
    return bool(tree.height <= max_depth and (max_size is None or len(tree) <= max_size))


def graft(tree: gp.PrimitiveTree, start: int, end: int, branch: list[Any], code: bytes) -> None:
    """Put the complete subtree ``branch``, whose code is given, in place of ``tree[start:end]``."""
    _set_item(tree, slice(start, end), branch)
    if isinstance(tree, Tree) and (old := tree._code):
        tree._code = b"".join((old[: start * NODE_BYTES], code, old[end * NODE_BYTES :]))
