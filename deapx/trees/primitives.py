"""Primitive sets for tables of numbers."""

import copy
import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

from deap import gp

from deapx.checks import check_choice, check_count, in_order
from deapx.draws import generator
from deapx.trees.operations import OPERATIONS

#: What `primitive_set` offers: the operations whose names need no prefix.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    name: (operation.primitive, operation.arity)
    for name, operation in OPERATIONS.items()
    if name.isidentifier()
}
ARITHMETIC = ("add", "sub", "mul", "div")
MAX_COLUMNS = 1_000_000


def _draw_constant() -> float:
    # A module-level function, since an unpickled partial of random.uniform ignores random.seed.
    number: float = 4.0 * generator().random() - 2.0
    return number


def constant(value: float) -> gp.Terminal:
    """Return a leaf that holds ``value``, of the kind that `primitive_set` draws."""
    leaf = _Constant.__new__(_Constant)
    leaf.value = float(value)
    return leaf


def is_constant(node: Any) -> bool:
    """Tell whether a node is a leaf that holds a float."""
    return isinstance(node, gp.Terminal) and isinstance(node.value, float)


# One class serves every set: DEAP never frees these classes, and compares leaves by class.
_Constant = gp.MetaEphemeral("constant", _draw_constant)
_Constant.__reduce__ = lambda leaf: (constant, (leaf.value,))


def primitive_set(
    names: Iterable[object] | int,
    *,
    functions: Iterable[str] = ARITHMETIC,
    constants: bool = True,
) -> gp.PrimitiveSet:
    """Return a plain DEAP primitive set with one argument for each column of a table.

    Parameters
    ----------
    names
        The columns' names, or their count for ``x0``, ``x1`` and so on. ``gp.compile`` needs
        Python identifiers, so ``pset.arguments`` holds ``mean radius`` as ``mean_radius``.
        `column_names` and formulas give the originals.
    functions
        Any of ``add, sub, mul, div, neg, abs, min, max, sqrt, log, exp, sin, cos, tanh,
        softsign, if_positive``. Add your own afterwards with ``pset.addPrimitive``.
    constants
        Whether leaves may be random constants, uniform on [-2, 2].
    """
    if isinstance(names, Integral):
        names = [f"x{column}" for column in range(check_count("names", names, 1, MAX_COLUMNS))]
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ValueError(f"names must be a list of column names or their count, not {names!r}.")
    labels = [str(name) for name in in_order(names)]
    if not labels:
        raise ValueError("names is empty: give one name for each column of the table.")
    chosen = [] if isinstance(functions, str | None) else list(dict.fromkeys(in_order(functions)))
    if not chosen:
        raise ValueError(f"functions must be a list such as {ARITHMETIC}, not {functions!r}.")

    pset = gp.PrimitiveSet("formula", len(labels))
    for name in chosen:
        check_choice("Each of functions", name, FUNCTIONS)
        pset.addPrimitive(*FUNCTIONS[name], name=name)
    if constants:
        add_constants(pset)
    name_columns(pset, labels)
    return pset


def name_columns(pset: gp.PrimitiveSet, labels: Sequence[str]) -> None:
    """Rename a set's arguments after columns, clear of the names of its functions."""
    arguments = identifiers(labels, reserved={*FUNCTIONS, _Constant.name, *pset.context})
    pset.renameArguments(**dict(zip(pset.arguments, arguments, strict=True)))
    pset.column_names = dict(zip(arguments, labels, strict=True))


def check_pset(pset: object) -> None:
    """Refuse anything but a primitive set."""
    if not isinstance(pset, gp.PrimitiveSetTyped):
        raise TypeError(f"pset must be a DEAP primitive set, not {type(pset).__name__}.")


def add_constants(pset: gp.PrimitiveSet) -> None:
    """Let the leaves of an untyped set be constants, uniform on [-2, 2]."""
    pset.mapping[_Constant.name] = _Constant
    pset.addEphemeralConstant(_Constant.name, _draw_constant)


def has_constants(pset: gp.PrimitiveSetTyped) -> bool:
    """Tell whether `add_constants` was called. The class itself changes on unpickling."""
    return getattr(pset.mapping.get(_Constant.name), "func", None) is _draw_constant


def copy_pset(pset: gp.PrimitiveSetTyped) -> gp.PrimitiveSetTyped:
    """Return a set with the same nodes and functions, which can be changed on its own."""
    copied = copy.copy(pset)
    for name in ("arguments", "context", "mapping", "primitives", "terminals"):
        setattr(copied, name, copy.copy(getattr(pset, name)))
    for by_type in (copied.primitives, copied.terminals):
        by_type.update({kind: nodes.copy() for kind, nodes in by_type.items()})
    return copied


def column_names(pset: gp.PrimitiveSetTyped) -> list[str]:
    """Return the name of each of ``pset``'s arguments as the user wrote it."""
    originals = getattr(pset, "column_names", {})
    return [originals.get(argument, argument) for argument in pset.arguments]


def identifiers(labels: Sequence[str], *, reserved: Iterable[str] = ()) -> list[str]:
    """Return a distinct Python identifier for each label, as like it as can be."""
    taken = {*reserved, *keyword.kwlist}
    result = []
    for position, label in enumerate(labels):
        # Python itself folds identifiers to NFKC, so two spellings could become one name.
        letters = unicodedata.normalize("NFKC", label)
        name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
        if not name.isidentifier() or re.match(r"__|ARG\d+$", name):
            name = f"x{name}"
        while name in taken:
            name = f"{name}_{position}"
        taken.add(name)
        result.append(name)
    return result
