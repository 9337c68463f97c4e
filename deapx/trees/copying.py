"""Quick equivalents of ``copy.deepcopy`` for trees, lists of trees and fitnesses."""

import copy
from collections.abc import Callable
from types import FunctionType
from typing import Any

from deap import base, creator, gp

Memo = dict[int, Any]
Copier = Callable[[Any, Memo], Any]

# Unpickling a creator class makes a new one each time, so the table must not grow for ever.
_MOST_CLASSES = 256
# A class that defines one of these may change what its copies hold.
_COPY_HOOKS = frozenset({"__new__", "__init__", "__slots__", "__deepcopy__"})
# deepcopy turns to these only where there is no __deepcopy__.
_PICKLE_HOOKS = frozenset({"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"})

_new_object, _new_list, _extend, _items = object.__new__, list.__new__, list.extend, list.copy


class _Copiers(dict[type, Copier]):
    """For each class, the quickest function that copies it as ``copy.deepcopy`` would."""

    def __missing__(self, kind: type) -> Copier:
        own = getattr(kind, "__deepcopy__", None)
        copier: Copier = own if isinstance(own, FunctionType) else copy.deepcopy
        for root, quick in _QUICK_COPIERS:
            if issubclass(kind, root) and _is_plain(kind, root):
                copier = quick
        if len(self) >= _MOST_CLASSES:
            self.clear()
        return self.setdefault(kind, copier)


COPIERS = _Copiers()


def _is_plain(kind: Any, root: Any) -> bool:
    """Tell whether a subclass builds and copies itself as ``root`` does, but for a fitness."""
    hooks = _COPY_HOOKS if hasattr(root, "__deepcopy__") else _COPY_HOOKS | _PICKLE_HOOKS
    for ancestor in kind.__mro__:
        if ancestor in root.__mro__:
            continue
        members = vars(ancestor)
        if isinstance(ancestor, creator.MetaCreator):
            # Its __init__ does no more than make an instance of each class given to create.
            members = ancestor.reduce_args[2] | {
                n: v for n, v in members.items() if n != "__init__"
            }
            if any(isinstance(v, type) for name, v in members.items() if name != "fitness"):
                return False
        if not hooks.isdisjoint(members):
            return False
    # With the stock deleter, a new fitness equals a copy whose values were deleted.
    return root is not base.Fitness or getattr(kind.values, "fdel", None) is root.values.fdel


def copy_part(value: Any, memo: Memo) -> Any:
    """Copy an attribute or an item, once however often it is referred to."""
    copier = COPIERS[type(value)]
    if copier is copy.deepcopy:
        return copier(value, memo)
    if (key := id(value)) not in memo:
        memo[key] = copier(value, memo)
        # As deepcopy does: if the original were freed, another object could take its id.
        memo.setdefault(id(memo), []).append(value)
    return memo[key]


def copy_attributes(original: Any, copied: Any, memo: Memo) -> None:
    """Give ``copied`` a copy of each entry in ``original.__dict__``."""
    memo[id(original)] = copied
    attributes = copied.__dict__
    for name, value in original.__dict__.items():
        attributes[name] = copy_part(value, memo)


def copy_fitness(fitness: Any, memo: Memo) -> Any:
    """Copy a fitness that holds nothing but its values."""
    copied = _new_object(type(fitness))
    copied.wvalues = fitness.wvalues
    return copied


def copy_stock_tree(tree: Any, memo: Memo) -> Any:
    """Copy a ``gp.PrimitiveTree`` whose class does not customise copying."""
    copied = _new_list(type(tree))
    _extend(copied, _items(tree))
    attributes = tree.__dict__
    if len(attributes) == 1 and COPIERS.get(type(attributes.get("fitness"))) is copy_fitness:
        copied.fitness = copy_fitness(tree.fitness, memo)
    elif attributes:
        copy_attributes(tree, copied, memo)
    return copied


def _copy_list(items: Any, memo: Memo) -> Any:
    copied = memo[id(items)] = _new_list(type(items))
    if type(items) is not list:
        copy_attributes(items, copied, memo)
    copied += [copy_part(item, memo) for item in items]
    return copied


_QUICK_COPIERS: tuple[tuple[type, Copier], ...] = (
    (base.Fitness, copy_fitness),
    (gp.PrimitiveTree, copy_stock_tree),
    (list, _copy_list),
)
