"""A primitive tree that carries its own code, so that it is never translated twice."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from deap import base, gp

from deapx.trees.copying import (
    COPIERS,
    Memo,
    choose_copier,
    copy_attributes,
    copy_fitness,
    copy_stock_tree,
)
from deapx.trees.encoding import encode, encode_nodes
from deapx.trees.subtrees import locate, splice, tree_height

_new_object, _new_list = object.__new__, list.__new__
_extend, _items, _set_item = list.extend, list.copy, list.__setitem__


class TreeFitness(base.Fitness):
    """One value, to be maximised."""

    weights = (1.0,)
    # With a weight of 1 there is nothing to divide by.
    values = base.Fitness.values.getter(lambda fitness: fitness.wvalues)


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
    _fitness_class: ClassVar[type[base.Fitness]] = TreeFitness
    fitness: base.Fitness

    def __init__(self, nodes: Iterable[Any] = ()) -> None:
        list.__init__(self, nodes)
        self._code = None
        # A class from creator.create has set a fitness of its own by now.
        if not hasattr(self, "fitness"):
            self.fitness = _new_object(self._fitness_class)

    def __deepcopy__(self, memo: Memo) -> Self:
        twin: Self = _new_list(type(self))
        _extend(twin, _items(self))  # extend is twice as quick from a plain list
        twin._code = self._code
        fitness = self.fitness
        try:
            copier = COPIERS[type(fitness)]
        except KeyError:
            copier = choose_copier(type(fitness))
        twin.fitness = copier(fitness, memo)
        # A class from creator.create keeps its fitness in __dict__.
        if (attributes := self.__dict__) and len(attributes) > ("fitness" in attributes):
            memo[id(fitness)] = twin.fitness
            copy_attributes(self, twin, memo)
        return twin

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (list(self),), (self.__dict__ or None, {"fitness": self.fitness})

    @property
    def height(self) -> int:
        """The depth of the deepest leaf; 0 for a lone leaf."""
        return tree_height.run(self._code or code_of(self)) if self else 0

    def searchSubtree(self, begin: int) -> slice:
        """Return the slice that holds the subtree whose root is node ``begin``."""
        if (code := self._code) and type(begin) is int and begin >= 0:
            return slice(begin, locate.run(code, begin)[0])
        found: slice = super().searchSubtree(begin)
        return found

    def __setitem__(self, key: Any, value: Any) -> None:
        # Putting a subtree in place of a subtree, as DEAP's operators do, keeps the code.
        if (code := self._code) and type(key) is slice and isinstance(value, list):
            start, end = key.start, key.stop
            exact = type(start) is int and type(end) is int and key.step is None
            if (
                exact
                and 0 <= start < end <= len(self)
                and (code := splice.run(code, start, end, encode_nodes(value)))
            ):
                graft(self, start, end, value, code)
                return
        self._code = None
        super().__setitem__(key, value)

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


_copy_tree = Tree.__deepcopy__


def clone(individual: Any, memo: Memo | None = None) -> Any:
    """``copy.deepcopy``, several times quicker on trees and lists of trees. Register as ``clone``.

    A class with its own ``__deepcopy__`` is copied by that.
    """
    try:
        copier = COPIERS[type(individual)]
    except KeyError:
        copier = choose_copier(type(individual))
    return copier(individual, {} if memo is None else memo)


clone.is_deepcopy = True  # type: ignore[attr-defined]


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


def graft(tree: Any, start: int, end: int, branch: list[Any], code: bytes) -> Any:
    """Put ``branch`` in place of ``tree[start:end]``, unchecked. ``code`` is that of the result."""
    _set_item(tree, slice(start, end), branch)
    if isinstance(tree, Tree):
        tree._code = code
    return tree


def grafted_child(parent: Any, start: int, end: int, branch: list[Any], code: bytes) -> Any:
    """Return an unevaluated clone of ``parent``, with a `graft`."""
    kind, fitness_kind = type(parent), type(parent.fitness)
    copier = COPIERS.get(kind)
    if (
        (copier is not _copy_tree and copier is not copy_stock_tree)
        or COPIERS.get(fitness_kind) is not copy_fitness
        or ((attributes := parent.__dict__) and len(attributes) > ("fitness" in attributes))
    ):
        child = graft(clone(parent), start, end, branch, code)
        del child.fitness.values
        return child
    # The parent has nothing to hand down but its nodes, and a plain list is the quicker to edit.
    nodes = _items(parent)
    nodes[start:end] = branch
    child = _new_list(kind)
    _extend(child, nodes)
    if copier is _copy_tree:
        child._code = code
    child.fitness = _new_object(fitness_kind)
    return child
