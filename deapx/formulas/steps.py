"""The one walk over a tree from which every form of a formula is built."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np
from deap import gp

from deapx.trees import operations as ops
from deapx.trees.operation import Operation
from deapx.trees.operations import recognise
from deapx.trees.primitives import FUNCTIONS, check_pset, column_names
from deapx.trees.tree import encoding_of
from deapx.trees.vocabulary import vocabulary_of

T = TypeVar("T")
Scaling = Sequence[tuple[float, float]] | None
#: A node and its operands, each of which is a branch again.
Branch = tuple[Any, ...]


class Kind(Enum):
    """What a node is, if it is no built-in operation."""

    COLUMN = auto()
    LITERAL = auto()
    NAMED_NUMBER = auto()
    #: A function or an object of the user's own.
    OWN = auto()


Meaning = Operation | Kind


class Step(NamedTuple):
    """What one node means."""

    meaning: Meaning
    name: str
    #: A column's position, a constant, or a function: an `Expression` if it was traced.
    value: Any
    node: Any = None


def fold(
    tree: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    combine: Callable[[Step, list[T]], T],
    scaling: Scaling = None,
) -> T:
    """Call ``combine(step, operands)`` from the leaves up, and return its result for the root.

    Nothing recurses, so any depth will do. A scaled column becomes ``(x - center) / spread``.
    """
    encoding_of(tree)  # refuses anything but one whole tree
    columns = column_steps(pset)
    if scaling is not None and not (
        np.shape(scaling) == (len(columns), 2)
        and np.isfinite(scaling).all()
        and all(spread != 0 for _, spread in scaling)
    ):
        raise ValueError(
            f"scaling must hold a finite (center, spread) pair for each of the {len(columns)} "
            "columns, and no spread may be 0."
        )
    stack: list[T] = []
    for node in reversed(tree):
        step = step_of(node, pset, columns)
        result = combine(step, [stack.pop() for _ in range(node.arity)])
        if step.meaning is Kind.COLUMN and scaling is not None:
            center, spread = map(float, scaling[step.value])
            for meaning, number, neutral in (ops.SUB, center, 0), (ops.PROTECTED_DIV, spread, 1):
                if number != neutral:
                    operands = [result, combine(Step(Kind.LITERAL, str(number), number), [])]
                    result = combine(Step(meaning, meaning.name, None), operands)
        stack.append(result)
    return stack[0]


def column_steps(pset: gp.PrimitiveSetTyped) -> dict[str, Step]:
    """Return the step for each argument. A repeated name is numbered, so that no two are alike."""
    check_pset(pset)
    names = column_names(pset)
    taken, uses, steps = set(names), Counter[str](), {}
    for position, (argument, name) in enumerate(zip(pset.arguments, names, strict=True)):
        uses[name] += 1
        label = name
        if uses[name] > 1:
            while label in taken:
                label = f"{label} ({uses[name]})"
            taken.add(label)
        steps[argument] = Step(Kind.COLUMN, label, position, pset.mapping[argument])
    return steps


def literal_text(value: object) -> str:
    """Return a value's exact text: 8.988e+09, rather than 8988000000.0."""
    if isinstance(value, float) and abs(value) >= 1e6:
        return min(str(value), np.format_float_scientific(value, trim="-"), key=len)
    return str(value)


def step_of(node: Any, pset: gp.PrimitiveSetTyped, columns: dict[str, Step]) -> Step:
    """Return a node's meaning. A function is named for what it does, not as it was registered."""
    if isinstance(node, gp.Terminal) and not isinstance(node.value, str):
        kind = Kind.LITERAL if isinstance(node.value, Real | np.bool_) else Kind.OWN
        return Step(kind, literal_text(node.value), node.value, node)
    if isinstance(node, gp.Terminal) and node.conv_fct is not str:
        return Step(Kind.OWN, repr(node.value), node.value, node)
    name = node.value if isinstance(node, gp.Terminal) else node.name
    if node.arity == 0 and name in columns:
        return columns[name]
    if name not in pset.context:
        raise ValueError(
            f"The tree uses {name!r}, which pset lacks. Pass the set it was made with."
        )
    value = pset.context[name]
    if node.arity == 0 and isinstance(value, Real):
        return Step(Kind.NAMED_NUMBER, name, value, node)
    operation, own_name = recognise(value, node.arity), f"own.{name}" if name in FUNCTIONS else name
    if operation is not None:
        spelling = operation.name if operation.renames else own_name
        return Step(operation, spelling, operation.function, node)
    if isinstance(node, gp.Primitive):
        value = vocabulary_of(pset).trace_of(name, node.arity).expression or value
    return Step(Kind.OWN, own_name, value, node)


def flatten(branch: Branch) -> list[Any]:
    """Return a branch's nodes in prefix order."""
    nodes, waiting = [], [branch]
    while waiting:
        node, *operands = waiting.pop()
        nodes.append(node)
        waiting.extend(reversed(operands))
    return nodes
