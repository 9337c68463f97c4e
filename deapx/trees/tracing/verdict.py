"""Tracing a function on columns and on single numbers, and what follows from the two."""

import contextlib
import itertools
import math
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from deapx.trees.expressions import MAX_STEPS, Expression
from deapx.trees.tracing.graph import Graph, Node
from deapx.trees.tracing.operands import Operand, operand_of
from deapx.trees.tracing.paths import HARMLESS, Sign, Stop, Tracer
from deapx.trees.tracing.sandbox import Reading, Sandbox

_BRANCH_POINTS = (0.0, 1.0, -1.0, 0.5, -2.5, 1e-300, 1e300, math.inf, math.nan)


class Style(Enum):
    """How a primitive runs."""

    COMPILED = "compiled"
    COLUMNS = "on whole columns"
    COLUMNS_OR_ROWS = "on whole columns, or row by row if it refuses them"
    ROWS = "row by row"
    TREE_BY_ROWS = "row by row, with the whole tree"


@dataclass(frozen=True)
class Trace:
    """What is known of a function."""

    style: Style
    expression: Expression | None = None
    #: Why it is not compiled, as the end of the sentence "It ...".
    reason: str = ""
    #: The trace is good for as long as these hold.
    readings: Sequence[Reading] = ()
    #: Whether it wants pandas' columns, and whether it tells arrays from single numbers itself.
    takes_series: bool = False
    asks_kind: bool = False
    #: The code in which it might swallow an error.
    handlers: frozenset[types.CodeType] = field(default_factory=frozenset)


def trace(function: Callable[..., Any], types: Sequence[Any]) -> Trace:
    """Return what ``function`` does with operands of these types. It is never itself called."""
    columns, rows = (_Pass(function, types, columns=each) for each in (True, False))
    signs = rows.signs | columns.signs
    readings = list((columns.sandbox.readings | rows.sandbox.readings).values())
    asks_kind = Sign.ASKS_KIND in signs
    on_columns = columns.expression if Sign.SINGLE_NUMBERS not in columns.signs else None
    whole = [signs[sign] for sign in (Sign.PANDAS, Sign.WHOLE_COLUMN) if sign in columns.signs]

    expression = None if whole else rows.expression
    if on_columns and (Sign.WRITES_ARRAY in rows.signs or not expression):
        # Unless single numbers would get what arrays cannot: a caught error, a complex power.
        for_arrays = Sign.WRITES_ARRAY in signs or asks_kind
        expression = on_columns if for_arrays else expression
    elif on_columns and expression and asks_kind and not _agree(on_columns, expression):
        expression, signs[Sign.NO_KERNEL] = None, "gives arrays and single numbers other values"
    if expression:
        return Trace(Style.COMPILED, expression, readings=readings)

    singly = Sign.SINGLE_NUMBERS in signs
    if whole or (Sign.FAILS in columns.signs and Sign.FAILS in rows.signs):
        style = Style.COLUMNS_OR_ROWS if singly else Style.COLUMNS
    elif Sign.CHANGES_STATE in signs or (Sign.DRAWS in signs and Sign.CALLS_OUT not in signs):
        style = Style.TREE_BY_ROWS
    elif Sign.CATCHES in signs or (singly and not {Sign.CALLS_OUT, Sign.ASKS_KIND} & set(signs)):
        style = Style.ROWS
    else:
        style = Style.COLUMNS_OR_ROWS
    reason = next(filter(None, [*whole, *signs.values()]))
    handlers = frozenset(columns.sandbox.handlers)
    return Trace(style, None, reason, (), Sign.PANDAS in signs, asks_kind, handlers)


def spelt_out(function: Callable[..., Any], arity: int) -> Expression:
    """Return one of our own functions of arrays as an expression."""
    expression = _Pass(function, [float] * arity, columns=True).expression
    assert expression is not None
    return expression


class _Pass:
    """One trace. Its ``expression`` is None if anything stood in the way."""

    def __init__(self, function: Callable[..., Any], types: Sequence[Any], columns: bool) -> None:
        graph = Graph([kind is bool or kind is np.bool_ for kind in types])
        tracer = Tracer(graph, columns=columns)
        self.sandbox, self.signs = Sandbox(tracer), tracer.signs
        self.expression: Expression | None = None

        def run() -> Node:
            operands = [Operand(tracer, node) for node in graph.operands]
            result = operand_of(self.sandbox.call(function, *operands), tracer)
            if result.mask is not None:
                tracer.note(Sign.WHOLE_COLUMN, "returns a selection of rows")
            return result.node

        with contextlib.suppress(Stop), np.errstate(**_quiet_unless_raising()):
            node = tracer.explore(run, [])
            if HARMLESS.issuperset(self.signs):
                self.expression = graph.expression(node)
        if self.expression and len(self.expression.steps) > MAX_STEPS:
            tracer.note(Sign.UNFINISHED, f"takes more than {MAX_STEPS:,} steps")
            self.expression = None


def _quiet_unless_raising() -> dict[str, Any]:
    return {kind: "raise" if how == "raise" else "ignore" for kind, how in np.geterr().items()}


def _agree(one: Expression, other: Expression) -> bool:
    """Compare two spellings of a function at the values where protections differ."""
    grid = itertools.islice(itertools.product(_BRANCH_POINTS, repeat=one.arity), 10_000)
    operands = np.array(list(grid)).T
    values = np.broadcast_arrays(one(*operands), other(*operands))
    # Non-finite operands are where a scalar's `if` and an array's `where` part without meaning to.
    finite = np.isfinite(operands).all(axis=0) & (np.isfinite(values[0]) | np.isfinite(values[1]))
    return bool((np.isclose(values[0], values[1], 1e-12, 0) | ~finite).all())
