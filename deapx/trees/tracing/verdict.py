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

from deapx.trees import operations as ops
from deapx.trees.declarations import Declared
from deapx.trees.expressions import MAX_STEPS, Expression
from deapx.trees.tracing.graph import Graph, Node
from deapx.trees.tracing.numpy_calls import attribute
from deapx.trees.tracing.operands import Operand, operand_of
from deapx.trees.tracing.paths import HARMLESS, Sign, Stop, Tracer
from deapx.trees.tracing.sandbox import Reading, Sandbox

_FOR_ARRAYS = {Sign.ARRAY_IDIOM, Sign.WRITES_ARRAY, Sign.ASKS_KIND}
_BRANCH_POINTS = (0.0, 1.0, -1.0, 0.5, -2.5, 1e-300, 1e300, math.inf, math.nan)


class Style(Enum):
    """How a primitive runs."""

    COMPILED = "compiled"
    COLUMNS = "on whole columns"
    COLUMNS_OR_ROWS = "on whole columns, or row by row if it refuses them"
    ROWS = "row by row"
    TREE_BY_ROWS = "row by row, with the whole tree"
    UNCLEAR = "not until it is declared with by_rows or by_columns"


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
    for_columns = function.columns if isinstance(function, Declared) else _intent(columns, rows)
    expression = _expression(for_columns, columns, rows, signs)
    if expression and _needs_exact_integers(expression, types):
        expression, for_columns = None, False
        signs[Sign.NO_KERNEL] = "may need whole numbers past 2**53"
    if expression:
        readings = columns.sandbox.readings | rows.sandbox.readings
        return Trace(Style.COMPILED, expression, readings=list(readings.values()))
    style = _style(for_columns, signs, declared=isinstance(function, Declared))
    first = [Sign.PANDAS, Sign.WHOLE_COLUMN] if for_columns else []
    reasons = [*map(signs.get, first), *signs.values(), "takes single numbers"]
    series = Sign.PANDAS in signs or any(getattr(t, "__name__", "") == "Series" for t in types)
    handlers = frozenset(columns.sandbox.handlers)
    reason = next(filter(None, reasons))
    return Trace(style, None, reason, (), series, Sign.ASKS_KIND in signs, handlers)


def _intent(columns: "_Pass", rows: "_Pass") -> bool | None:
    """Tell whether a function is written for columns or for single numbers; None if for either."""
    signs = columns.signs.keys()
    singly, for_arrays = Sign.SINGLE_NUMBERS in signs, signs & _FOR_ARRAYS
    if signs & {Sign.WHOLE_COLUMN, Sign.PANDAS}:
        return True
    if Sign.ASKS_KIND in signs and columns.is_constant and not rows.is_constant:
        return False  # it rejects arrays
    if Sign.ANY_OR_ALL in signs and (singly or for_arrays):
        return not singly
    if Sign.WRITES_ARRAY in rows.signs and not singly:
        return True
    if Sign.CATCHES in rows.signs and Sign.ASKS_KIND not in signs:
        # A function that uses np.where is for arrays, even if it has a catch-all `except`.
        return bool(for_arrays and not singly and Sign.EXPECTS_ERROR not in signs)
    return False if Sign.LISTS in signs and Sign.ARRAY_IDIOM not in signs else None


def _expression(
    for_columns: bool | None, columns: "_Pass", rows: "_Pass", signs: dict[Sign, str]
) -> Expression | None:
    refused = {Sign.SINGLE_NUMBERS, Sign.ANY_OR_ALL} & columns.signs.keys()
    on_columns, on_rows = None if refused else columns.expression, rows.expression
    if for_columns is not None:
        return on_columns if for_columns else on_rows
    if Sign.ANY_OR_ALL in signs:
        return None
    if Sign.ASKS_KIND not in signs:
        return on_rows
    if on_columns and on_rows and not _agree(on_columns, on_rows):
        signs[Sign.NO_KERNEL] = "gives arrays and single numbers other values"
        return None
    return on_rows or on_columns


def _style(for_columns: bool | None, signs: dict[Sign, str], declared: bool) -> Style:
    """Return how to call a function that is not compiled."""
    singly, calls_out = Sign.SINGLE_NUMBERS in signs, Sign.CALLS_OUT in signs
    if for_columns or (Sign.FAILS in signs and len(signs) == 1):
        return Style.COLUMNS_OR_ROWS if singly and not declared else Style.COLUMNS
    if for_columns is None and (Sign.ANY_OR_ALL in signs or (Sign.DRAWS in signs and calls_out)):
        return Style.UNCLEAR
    if signs.keys() & {Sign.DRAWS, Sign.CHANGES_STATE}:
        return Style.TREE_BY_ROWS
    if for_columns is False:
        return Style.ROWS
    if calls_out or signs.keys() & {Sign.ASKS_KIND, Sign.LISTS}:
        return Style.COLUMNS_OR_ROWS
    if Sign.READS_OUTSIDE in signs:  # the value may change between calls
        return Style.TREE_BY_ROWS
    return Style.ROWS if singly else Style.COLUMNS_OR_ROWS


def _needs_exact_integers(expression: Expression, types: Sequence[Any]) -> bool:
    used = {step[0] for step in expression.steps if isinstance(step, tuple)}
    keeps_low_digits = any(each.is_bitwise or each is ops.REMAINDER for each in used)
    return set(types) == {int} and keeps_low_digits and bool(used & {ops.MUL, ops.POWER})


def spelt_out(function: Callable[..., Any], arity: int) -> Expression:
    """Return one of our own functions of arrays as an expression."""
    expression = _Pass(function, [float] * arity, columns=True).expression
    assert expression is not None
    return expression


class _Pass:
    """One trace. Its ``expression`` is None if anything stood in the way."""

    def __init__(self, function: Callable[..., Any], types: Sequence[Any], columns: bool) -> None:
        graph = Graph([kind is bool or kind is np.bool_ for kind in types])
        tracer = Tracer(graph, attribute, columns=columns)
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
        steps = self.expression.steps if self.expression else ()
        self.is_constant = len(steps) == 1 and not isinstance(steps[0], tuple)


def _quiet_unless_raising() -> dict[str, Any]:
    return {kind: "raise" if how == "raise" else "ignore" for kind, how in np.geterr().items()}


def _agree(one: Expression, other: Expression) -> bool:
    """Compare two spellings of a function at the values where protections differ."""
    grid = itertools.islice(itertools.product(_BRANCH_POINTS, repeat=one.arity), 10_000)
    operands = np.array(list(grid)).T
    values = np.broadcast_arrays(one(*operands), other(*operands))
    # Ignore non-finite values, on which `if` and `np.where` often differ by accident.
    finite = np.isfinite(operands).all(axis=0) & (np.isfinite(values[0]) | np.isfinite(values[1]))
    return bool((np.isclose(values[0], values[1], 1e-12, 0) | ~finite).all())
