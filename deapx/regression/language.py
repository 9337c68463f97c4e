"""What a regression formula may be made of, and which trees the user rules out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from deap import gp

from deapx.checks import check_choice, check_count, in_order
from deapx.trees import ARITHMETIC, FUNCTIONS, Tree, constant, primitive_report
from deapx.trees.functions import exp, log
from deapx.trees.primitives import add_constants, name_columns

#: A tree's nodes in prefix order.
Nodes = list[Any]
DEFAULT_FUNCTIONS = (*ARITHMETIC, "square", "sqrt", "pow", "exp", "log", "sin", "cos")
NAMES = (*FUNCTIONS, "square", "pow")
_NOT_NESTING = {*ARITHMETIC, "neg", "square", "pow"}


def _power_of_magnitude(base: Any, exponent: Any) -> Any:
    # Twice as quick as a true power, and defined for the negative bases that variation makes.
    return exp(exponent * log(base))


@dataclass(frozen=True)
class Language:
    """The functions of a search, and its limits.

    Attributes
    ----------
    functions
        The names of the functions that variation may bring in.
    search_pset, formula_pset
        The sets of the evolving trees and of the finished formulas. Both have the same arguments.
    max_nodes, max_nesting, veto
        As for `GPRegressor`.
    """

    functions: tuple[str, ...]
    search_pset: gp.PrimitiveSet
    formula_pset: gp.PrimitiveSet
    max_nodes: int
    max_nesting: int | None
    veto: Callable[[Tree], object] | None

    @classmethod
    def of(
        cls,
        columns: Sequence[str],
        functions: Iterable[Any],
        max_nodes: int,
        max_nesting: int | None = None,
        veto: Callable[[Tree], object] | None = None,
    ) -> Self:
        """Check the user's settings, and return their language."""
        if isinstance(functions, str) or not isinstance(functions, Iterable):
            raise ValueError(f"functions must be a list such as {ARITHMETIC}, not {functions!r}.")
        entries = in_order(functions)
        own = [entry for entry in entries if isinstance(entry, tuple | list)]
        names = [entry for entry in entries if entry not in own]
        for name in names:
            check_choice("Each of functions, if not a pair (function, arity),", name, NAMES)
        if veto is not None and not callable(veto):
            raise ValueError(f"veto must be a function of a tree, or None, not {veto!r}.")
        if max_nesting is not None:
            check_count("max_nesting", max_nesting, 0)
        table = FUNCTIONS | {"square": (np.square, 1), "pow": (np.float_power, 2)}
        own_table = dict(_own_function(entry, table) for entry in own)
        # Tidying a formula may bring in these, whatever the search uses.
        used = [*ARITHMETIC, "neg", "sqrt", "abs", "square", "pow", *names]
        table = {name: table[name] for name in used} | own_table
        search_pset = _pset(columns, table | {"pow": (_power_of_magnitude, 2)})
        for name, status in primitive_report(search_pset).items() if own else ():
            if not status.compiled:
                raise ValueError(
                    f"The function {name!r} cannot be compiled, since {status.reason}. The "
                    "search tunes constants through its functions, so rewrite it or leave it out."
                )
        chosen = tuple(dict.fromkeys(["add", "mul", *names, *own_table]))
        return cls(chosen, search_pset, _pset(columns, table), max_nodes, max_nesting, veto)

    def call(self, name: str, *operands: Nodes | float) -> Nodes:
        """Return the nodes of a function of the search, applied to trees and numbers."""
        nodes = [self.search_pset.mapping[name]]
        for operand in operands:
            nodes += operand if isinstance(operand, list) else [constant(operand)]
        return nodes

    def total(self, terms: Sequence[Nodes]) -> Nodes:
        """Return the sum of terms."""
        return self.call("add") * (len(terms) - 1) + [node for term in terms for node in term]

    def allows(self, tree: Tree) -> bool:
        """Tell whether a tree keeps to ``max_nesting`` and escapes ``veto``."""
        if self.max_nesting is not None and nesting(tree) > self.max_nesting:
            return False
        return self.veto is None or not self.veto(tree)


def nesting(tree: Tree) -> int:
    """Return the most functions that lie within one another. Arithmetic and powers are free."""
    depths: list[int] = []
    for node in reversed(tree):
        deepest = max([depths.pop() for _ in range(node.arity)], default=0)
        depths.append(deepest + (node.arity > 0 and node.name not in _NOT_NESTING))
    return depths[0]


def _own_function(entry: Any, taken: Iterable[str]) -> tuple[str, tuple[Any, int]]:
    name = getattr(entry[0], "__name__", "") if len(entry) == 2 else ""
    if not name.isidentifier() or name in taken:
        raise ValueError(
            f"A function of your own is a pair (function, arity), whose function has a name other "
            f"than {', '.join(taken)}. Define it with def, in place of {entry!r}."
        )
    return name, (entry[0], check_count(f"The arity of {name}", entry[1], 1, 3))


def _pset(columns: Sequence[str], table: dict[str, tuple[Any, int]]) -> gp.PrimitiveSet:
    pset = gp.PrimitiveSet("formula", len(columns))
    for name, (function, arity) in table.items():
        pset.addPrimitive(function, arity, name=name)
    add_constants(pset)
    name_columns(pset, columns)
    return pset
