"""Evaluation through NumPy calls, for trees that hold a primitive of the user's own."""

import functools
import itertools
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.trees import machine
from deapx.trees.encoding import as_array
from deapx.trees.opcodes import Known, recognise
from deapx.trees.tree import code_of

Function = Callable[..., Any]
_NUMBERS = (np.ndarray, np.generic, float, int)
_CAN_WRAP = (machine.ADD, machine.SUB, machine.MUL, machine.SQUARE)
# The values at which protected functions usually take another branch.
_PROBES = np.array([0.0, 1.0, -1.0, 0.5, -2.75, 3.0, 1e-12, -1e-300, 1e3, -1e3, 1e200])


class NumPyEvaluator:
    """Runs each distinct subtree once, on whole columns in the user's row order."""

    def __init__(self, pset: gp.PrimitiveSetTyped) -> None:
        self._pset = pset
        self._forms: dict[tuple[str, int], tuple[Any, Function]] = {}

    def __call__(
        self, trees: Sequence[gp.PrimitiveTree], column: Callable[[str], Any], n_rows: int
    ) -> Floats:
        """Return a row for each tree. ``column`` gives an argument's values, or None."""
        nodes = list(itertools.chain.from_iterable(trees))
        words = as_array(b"".join(map(code_of, trees)))
        _, origins, operands, last_use, roots = machine.share_subtrees(words)
        pending, last = iter(operands.tolist()), last_use[: len(origins)].tolist()
        wanted = set(roots.tolist())
        values: dict[int, Any] = {}
        with np.errstate(all="ignore"):
            for step, origin in enumerate(origins.tolist()):
                node = nodes[origin]
                if isinstance(node, gp.Terminal):
                    values[step] = self._leaf(node, column)
                    continue
                inputs = list(itertools.islice(pending, node.arity))
                values[step] = self._form(node)(n_rows, *[values[each] for each in inputs])
                for each in inputs:
                    if last[each] == step and each not in wanted:
                        values.pop(each, None)

        out = np.empty((len(trees), n_rows))
        for row, root in enumerate(roots[::-1].tolist()):
            try:
                out[row] = values[root]
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"A tree must give one number for each row, but {trees[row]} does not: {error}"
                ) from error
        return out

    def _leaf(self, node: gp.Terminal, column: Callable[[str], Any]) -> Any:
        if node.conv_fct is not str:
            return node.value
        values = column(node.value)
        return self._look_up(node.value) if values is None else values

    def _look_up(self, name: str) -> Any:
        if name not in self._pset.context:
            raise ValueError(
                f"A tree uses {name!r}, which pset does not define. "
                "Pass the primitive set that the tree was built from."
            )
        return self._pset.context[name]

    def _form(self, node: gp.Primitive) -> Function:
        function = self._look_up(node.name)
        tried, form = self._forms.get((node.name, node.arity), (None, None))
        # gp.compileADF binds the name anew for each individual.
        if form is None or tried is not function:
            known = recognise(function, node.arity)
            if known is not None:
                form = functools.partial(_call_known, known)
            else:
                form = functools.partial(_choose_call(function, node.args), function)
            self._forms[node.name, node.arity] = function, form
        return form


def _call_known(known: Known, n_rows: int, *args: Any) -> Any:
    operands = list(args)
    kinds = [np.result_type(each).kind if isinstance(each, _NUMBERS) else None for each in args]
    if known.opcode in _CAN_WRAP and {"b", "i"}.issuperset(kinds):
        # Python's integers grow where NumPy's would wrap round.
        result = known.on_arrays(*(np.asarray(operand, np.float64) for operand in args))
        return result.astype(np.int64) if (np.abs(result) <= 2**53).all() else result
    for position, (operand, kind) in enumerate(zip(args, kinds, strict=True)):
        if kind == "b" and known.opcode < machine.IF_POSITIVE:
            operands[position] = operand * 1  # True + True is 2, but NumPy would make it True
        elif kind == "f" and known.opcode >= machine.BIT_AND:
            operands[position] = np.asarray(operand).astype(np.int64)
    return known.on_arrays(*operands)


def _plain(operand: Any) -> Any:
    """A single number as Python's own, which raises where the user's function expects it to."""
    single = isinstance(operand, np.ndarray | np.generic) and operand.ndim == 0
    return operand.item() if single else operand


def _call_on_columns(function: Function, n_rows: int, *args: Any) -> Any:
    # Copies, since results are shared between trees and the function may write to its operands.
    try:
        return function(
            *[a.copy() if isinstance(a, np.ndarray) and a.ndim else _plain(a) for a in args]
        )
    except ArithmeticError:  # plain Python numbers raise where arrays give inf or NaN
        return np.nan


def _call_by_row(function: Function, n_rows: int, *args: Any) -> Any:
    """Call ``function`` on Python numbers. A row outside its domain gives NaN."""
    columns = [
        a.tolist()
        if np.shape(a) == (n_rows,) and isinstance(a, np.ndarray)
        else [_plain(a)] * n_rows
        for a in args
    ]
    results: list[Any] = []
    rows = itertools.starmap(function, zip(*columns, strict=True) if args else [()] * n_rows)
    while len(results) < n_rows:
        try:
            results.extend(rows)
        except (ArithmeticError, ValueError):
            results.append(np.nan)
        except TypeError:
            # A table is read as floats, but ``a & b`` or ``(a, b)[c]`` needs whole numbers.
            whole = [_as_integers(operand) for operand in args]
            if all(map(operator.is_, whole, args)):
                raise
            return _call_by_row(function, n_rows, *whole)
    numeric = set(map(type, results)) <= {bool, int, float, np.bool_, np.int64, np.float64}
    return np.array(results) if numeric else np.fromiter(results, object, n_rows)


def _as_integers(operand: Any) -> Any:
    """Floats that are all whole as integers; anything else as it is."""
    if not isinstance(operand, _NUMBERS) or np.result_type(operand).kind != "f":
        return operand
    integers = np.asarray(operand).astype(np.int64)
    return integers if np.array_equal(integers, operand) else operand


def _call_on_columns_then_rows(function: Function, n_rows: int, *args: Any) -> Any:
    """Ask again, singly, about rows that gave inf or NaN: the function may catch those."""
    result = _call_on_columns(function, n_rows, *args)
    if isinstance(result, np.ndarray) and result.dtype.kind == "f" and result.shape == (n_rows,):
        again = np.flatnonzero(~np.isfinite(result))
        if again.size:
            operands = [a[again] if np.shape(a) == (n_rows,) else a for a in args]
            singly = _call_by_row(function, again.size, *operands)
            result[again] = np.where(np.isfinite(singly), singly, result[again])
    return result


def _call_protected(function: Function, n_rows: int, *args: Any) -> Any:
    """For a function that catches what floats show as inf or NaN. Integers show nothing."""
    floats = all(a.dtype.kind == "f" for a in args if isinstance(a, np.ndarray) and a.ndim)
    return (_call_on_columns_then_rows if floats else _call_by_row)(function, n_rows, *args)


def _choose_call(function: Function, types: Sequence[Any]) -> Function:
    """Choose between whole columns and single rows, by trying ``function`` on both.

    One written for single numbers may fail on arrays or, worse, quietly differ: NumPy never
    raises the ZeroDivisionError that the usual protected division waits for.
    """
    rng = np.random.default_rng(0)
    columns: list[Any] = []
    for kind in types:
        values = rng.choice(_PROBES, 256)
        if kind in (bool, int):
            values = values.clip(-9, 9).astype(kind)
        columns.append(values)

    def attempt(*args: Any) -> Floats | None:
        try:
            return np.asarray(_call_on_columns(function, 0, *args), dtype=np.float64)
        except Exception:
            return None

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        together = attempt(*columns)
        rows = zip(*[column.tolist() for column in columns], strict=True)
        singly = [attempt(*row) for row in rows]
        if all(result is None or result.ndim > 0 for result in singly):
            works = together is not None or any(result is not None for result in singly)
            return _call_on_columns if works else _call_by_row
        if together is None or together.shape not in ((), (256,)):
            return _call_by_row
        together = np.broadcast_to(together, 256)
        expected = np.array([np.nan if r is None or r.ndim else r for r in singly])
        plain = all(result is not None and result.ndim == 0 for result in singly)
        agrees = np.isclose(together, expected, rtol=1e-9, atol=0) | ~np.isfinite(expected)
        if agrees.all():
            return _call_on_columns_then_rows if plain else _call_on_columns
        if plain and agrees.any() and (agrees | ~np.isfinite(together)).all():
            return _call_protected
        # A function of the whole column, such as x - mean(x), differs for a good reason.
        half = attempt(*[column[128:] for column in columns])
        if half is not None and half.shape == (128,):
            by_row = np.array_equal(half, together[128:], equal_nan=True)
            return _call_by_row if by_row else _call_on_columns
        return _call_by_row
