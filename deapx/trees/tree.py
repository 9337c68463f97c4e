"""A primitive tree that keeps its encoding, so that it is encoded only once."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from deap import base, gp

from deapx.trees.copying import COPIERS, Memo, copy_attributes, copy_fitness, copy_stock_tree
from deapx.trees.encoding import encode, encode_nodes
from deapx.trees.subtrees import locate, splice, tree_height

_new_object, _new_list = object.__new__, list.__new__
_extend, _items, _set_item = list.extend, list.copy, list.__setitem__
_REPR_LENGTH = 200


class TreeFitness(base.Fitness):
    """One value, to be maximised."""

    weights = (1.0,)
    # With a weight of 1 there is nothing to divide by.
    values = base.Fitness.values.getter(lambda fitness: fitness.wvalues)


def _dropping_encoding(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def edit(self: "Tree", *args: Any, **kwargs: Any) -> Any:
        self._encoding = None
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

    __slots__ = ("_encoding", "fitness")
    _encoding: bytes | None
    _fitness_class: ClassVar[type[base.Fitness]] = TreeFitness
    fitness: base.Fitness

    def __init__(self, nodes: Iterable[Any] = ()) -> None:
        list.__init__(self, nodes)
        self._encoding = None
        # A class from creator.create has set a fitness of its own by now.
        if not hasattr(self, "fitness"):
            self.fitness = _new_object(self._fitness_class)

    def __deepcopy__(self, memo: Memo) -> Self:
        copied: Self = _new_list(type(self))
        _extend(copied, _items(self))  # extend is twice as quick from a plain list
        copied._encoding = self._encoding
        fitness = self.fitness
        copied.fitness = COPIERS[type(fitness)](fitness, memo)
        # A class from creator.create keeps its fitness in __dict__.
        if (attributes := self.__dict__) and len(attributes) > ("fitness" in attributes):
            memo[id(fitness)] = copied.fitness
            copy_attributes(self, copied, memo)
        return copied

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (list(self),), (self.__dict__ or None, {"fitness": self.fitness})

    def __repr__(self) -> str:
        text = str(self)
        text = text if len(text) <= _REPR_LENGTH else f"{text[:_REPR_LENGTH]}... {len(self)} nodes"
        fitness = f", fitness {self.fitness}" if self.fitness.valid else ""
        return f"<{type(self).__name__} {text}{fitness}>"

    @property
    def height(self) -> int:
        """The depth of the deepest leaf; 0 for a lone leaf."""
        return tree_height.run(self._encoding or encoding_of(self)) if self else 0

    def searchSubtree(self, begin: int) -> slice:
        """Return the slice that holds the subtree whose root is node ``begin``."""
        if (encoding := self._encoding) and type(begin) is int and begin >= 0:
            return slice(begin, locate.run(encoding, begin)[0])
        found: slice = super().searchSubtree(begin)
        return found

    def __setitem__(self, key: Any, value: Any) -> None:
        # Putting a subtree in place of a subtree, as DEAP's operators do, keeps the encoding.
        if (encoding := self._encoding) and type(key) is slice and isinstance(value, list):
            start, end = key.start, key.stop
            exact = type(start) is int and type(end) is int and key.step is None
            if (
                exact
                and 0 <= start < end <= len(self)
                and (encoding := splice.run(encoding, start, end, encode_nodes(value)))
            ):
                graft(self, start, end, value, encoding)
                return
        self._encoding = None
        super().__setitem__(key, value)

    __delitem__ = _dropping_encoding(list.__delitem__)
    __iadd__ = _dropping_encoding(list.__iadd__)
    __imul__ = _dropping_encoding(list.__imul__)
    append = _dropping_encoding(list.append)
    clear = _dropping_encoding(list.clear)
    extend = _dropping_encoding(list.extend)
    insert = _dropping_encoding(list.insert)
    pop = _dropping_encoding(list.pop)
    remove = _dropping_encoding(list.remove)
    reverse = _dropping_encoding(list.reverse)
    sort = _dropping_encoding(list.sort)


_copy_tree = Tree.__deepcopy__


def clone(individual: Any, memo: Memo | None = None) -> Any:
    """``copy.deepcopy``, several times quicker on trees and lists of trees. Register as ``clone``.

    A class with its own ``__deepcopy__`` is copied by that.
    """
    return COPIERS[type(individual)](individual, {} if memo is None else memo)


vars(clone).update(marked=clone, is_deepcopy=True)


def encoding_of(tree: gp.PrimitiveTree) -> bytes:
    """Return the encoding of any primitive tree. A `Tree` keeps it until it is edited."""
    if not isinstance(tree, Tree):
        return encode(tree)
    if (encoding := tree._encoding) is None:
        encoding = tree._encoding = encode(tree)
    return encoding


def is_tree_list(individual: Any) -> bool:
    """Tell whether an individual is made of several trees."""
    listed = isinstance(individual, list | tuple) and len(individual) > 0
    return listed and all(isinstance(part, gp.PrimitiveTree) for part in individual)


def size_of(individual: Any) -> int:
    """Return the nodes in a tree or in a list of trees, and otherwise the individual's length."""
    if isinstance(individual, gp.PrimitiveTree) or not is_tree_list(individual):
        return len(individual)
    return sum(map(len, individual))


def within_limits(tree: gp.PrimitiveTree, max_depth: int, max_size: int | None) -> bool:
    """Tell whether a tree keeps to a depth limit and any size limit."""
    return bool(tree.height <= max_depth and (max_size is None or len(tree) <= max_size))


def graft(tree: Any, start: int, end: int, branch: list[Any], encoding: bytes) -> Any:
    """Put ``branch`` in place of ``tree[start:end]``, unchecked. ``encoding`` is the result's."""
    _set_item(tree, slice(start, end), branch)
    if isinstance(tree, Tree):
        tree._encoding = encoding
    return tree


def grafted_child(parent: Any, start: int, end: int, branch: list[Any], encoding: bytes) -> Any:
    """Return an unevaluated clone of ``parent``, with a `graft`."""
    kind, fitness_kind = type(parent), type(parent.fitness)
    copier = COPIERS.get(kind)
    if (
        (copier is not _copy_tree and copier is not copy_stock_tree)
        or COPIERS.get(fitness_kind) is not copy_fitness
        or ((attributes := parent.__dict__) and len(attributes) > ("fitness" in attributes))
    ):
        child = graft(clone(parent), start, end, branch, encoding)
        del child.fitness.values
        return child
    # Only the nodes need copying, and a plain list is quicker to edit than a tree.
    nodes = _items(parent)
    nodes[start:end] = branch
    child = _new_list(kind)
    _extend(child, nodes)
    if copier is _copy_tree:
        child._encoding = encoding
    child.fitness = _new_object(fitness_kind)
    return child
