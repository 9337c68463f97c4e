"""Calling a primitive that is not compiled, on whole columns or row by row."""

import itertools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapx.trees.tracing import Style, Trace

Function = Callable[..., Any]
_NUMBER_TYPES = {bool, int, float, np.bool_, np.int64, np.float64}
# What a function raises when it gets an array for a single number, or the reverse.
_REFUSALS = (TypeError, ValueError, IndexError, AttributeError)


def plain(value: Any) -> Any:
    """Turn a NumPy scalar into a Python number, so that 1 / 0 raises as a user's code expects."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    return np.nan if isinstance(value, complex) else value


def call_by_row(function: Function, operands: Sequence[Any], n_rows: int) -> NDArray[Any]:
    """Call ``function`` on each row's Python values. A row outside its domain gives NaN."""
    columns = [
        each.tolist() if type(each) is np.ndarray and each.shape == (n_rows,) else [each] * n_rows
        for each in operands
    ]
    rows = map(function, *columns) if columns else (function() for _ in range(n_rows))
    results: list[Any] = []
    while len(results) < n_rows:
        try:
            results.extend(itertools.islice(rows, n_rows - len(results)))
        except (ArithmeticError, ValueError):
            results.append(np.nan)
            rows = rows if columns else (function() for _ in range(n_rows))
        except TypeError:
            # A table is read as floats, but ``a << b`` or ``(a, b)[c]`` needs whole numbers.
            whole = list(map(_as_integers, operands))
            if all(map(operator.is_, whole, operands)):
                raise
            return call_by_row(function, whole, n_rows)
    if not _NUMBER_TYPES.issuperset(map(type, results)):
        results = list(map(plain, results))
        if not _NUMBER_TYPES.issuperset(map(type, results)):
            return np.fromiter(results, object, n_rows)
    values = np.array(results)
    return values.astype(np.float64) if values.dtype == object else values  # huge integers


def _as_integers(operand: Any) -> Any:
    """Floats that are all whole as integers; anything else as it is."""
    if isinstance(operand, float) and operand.is_integer():
        return int(operand)
    if isinstance(operand, np.ndarray) and operand.dtype.kind == "f":
        integers = operand.astype(np.int64)
        return integers if np.array_equal(integers, operand) else operand
    return operand


def call_on_columns(
    function: Function, trace: Trace, operands: list[Any], places: Sequence[int], n_rows: int
) -> Any:
    """Call ``function`` on whole columns. ``places`` are the operands where a column can stand."""
    watch = trace.handlers and trace.style is Style.COLUMNS_OR_ROWS
    refusals = []
    for spread in _constants_to_spread(operands, places, trace.asks_kind):
        # Copies of the table's columns, since the function may write to its operands.
        columns = [
            np.full(n_rows, each)
            if at in spread
            else each.copy()
            if type(each) is np.ndarray and not each.flags.writeable
            else each
            for at, each in enumerate(operands)
        ]
        if trace.takes_series:
            import pandas as pd

            columns = [pd.Series(each) if type(each) is np.ndarray else each for each in columns]
        try:
            result = _unless_swallowed(function, columns, trace) if watch else function(*columns)
        except _REFUSALS as error:
            refusals.append(error)
        else:
            is_column = hasattr(result, "__array__") and np.ndim(result)
            return np.asarray(result) if is_column else plain(result)
    if trace.style is Style.COLUMNS_OR_ROWS:
        return call_by_row(function, operands, n_rows)
    raise refusals[0]


def _constants_to_spread(
    operands: list[Any], places: Sequence[int], asks_kind: bool
) -> Iterator[list[int]]:
    """Yield sets of constant operands to expand into columns, the likeliest set first."""
    constants = [at for at in places if isinstance(operands[at], float | int)]
    if not constants:
        yield []
        return
    # Beside a column, a whole number is most likely the length of a window.
    likeliest = [at for at in constants if isinstance(operands[at], float)]
    if len(constants) == len(places):
        likeliest = likeliest or constants[:1]
    choices = [[] if asks_kind else likeliest, likeliest, [], constants, constants[:1]]
    yield from (choice for at, choice in enumerate(choices) if choice not in choices[:at])


def _unless_swallowed(function: Function, columns: list[Any], trace: Trace) -> Any:
    """Call ``function``, and raise any refusal of arrays that its own ``except`` swallows."""
    swallowed: list[Exception] = []

    def watch(frame: Any, event: str, detail: Any) -> Any:
        if event == "exception" and isinstance(detail[1], _REFUSALS):
            swallowed.append(detail[1])
        return watch if frame.f_code in trace.handlers else None

    debugger = sys.gettrace()
    sys.settrace(watch)
    try:
        result = function(*columns)
    finally:
        sys.settrace(debugger)
    if swallowed:
        raise swallowed[0]
    return result
