"""What NumPy's functions, and an array's attributes, do with symbolic operands."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from deapx.trees import operations as ops
from deapx.trees.operation import Operation
from deapx.trees.operations import OPERATIONS
from deapx.trees.tracing.graph import Node
from deapx.trees.tracing.operands import Operand, Symbolic, apply, operands_of, symbols_in
from deapx.trees.tracing.paths import Sign

#: These have no stand-in, but treat each row alone, as every ufunc does.
ROW_BY_ROW = (
    *(np.angle, np.digitize, np.fix, np.i0, np.imag, np.interp, np.polyval, np.real, np.sinc),
    *(np.iscomplex, np.iscomplexobj, np.isreal, np.isrealobj, np.isneginf, np.isposinf),
    *np.sctypeDict.values(),
    *(getattr(np.emath, name) for name in np.emath.__all__),
)
#: These take a list of columns, where other functions take a list of one row's numbers.
JOINING = (np.concatenate, np.hstack, np.vstack, np.stack, np.column_stack, np.corrcoef, np.cov)
_LARGEST = sys.float_info.max


class Shape(Symbolic):
    """An operand's shape or length, which a traced function may use only to make a new column."""

    __slots__ = ("of",)

    def __init__(self, operand: Operand) -> None:
        self.of = operand

    def as_operand(self) -> Operand:
        self.of.tracer.stop(Sign.WHOLE_COLUMN, "uses the number of rows")

    def __getitem__(self, axis: Any) -> "Shape":
        return self


def attribute(operand: Operand, name: str) -> Any:
    """Return an attribute of an operand."""
    tracer = operand.tracer
    if not operand.varies:
        return Operand(tracer, Node(), varies=False)
    if name in ("shape", "size"):
        tracer.note(Sign.ASKS_KIND)
        return Shape(operand)
    if name == "ndim":
        return _ndim(operand)
    if name in _METHODS:
        return functools.partial(_method, name, operand)
    if name == "real" and operand.complex_where is None:
        return operand
    if hasattr(0.0, name) or name in ("bit_length", "bit_count"):
        return operand.used_singly().unknown(Sign.NO_KERNEL, f"uses .{name}")
    if hasattr(np.ndarray, name):
        tracer.note(Sign.WHOLE_COLUMN, f"uses .{name}")
    else:
        import pandas as pd

        sign = Sign.PANDAS if hasattr(pd.Series, name) else Sign.CALLS_OUT
        # What another library returned may well be a Series already.
        tracer.note(sign if operand.node.operation or operand.node in tracer.graph.operands
                    else Sign.WHOLE_COLUMN, f"uses .{name}")  # fmt: skip
    return Operand(tracer, Node(), varies=False)


def _method(name: str, operand: Operand, *args: Any, **kwargs: Any) -> Any:
    try:
        inspect.signature(_METHODS[name]).bind(operand, *args, **kwargs)
    except TypeError:
        return operand.unknown(Sign.PANDAS, f"gives .{name} options that NumPy lacks")
    return _METHODS[name](operand, *args, **kwargs)


def _ufunc(
    operation: Operation, *values: Any, out: Any = None, where: Any = True, dtype: Any = None
) -> Operand:
    if len(values) != operation.arity or (dtype is not None and _dtype(dtype) != np.float64):
        raise NotImplementedError
    result = apply(operation, *values)
    if out is None:
        return result
    out.tracer.note(Sign.WRITES_ARRAY)
    out.node, out.varies = apply(ops.WHERE, where, result, out).node, True
    return out  # type: ignore[no-any-return]


def _cast(a: Any, dtype: Any = None, copy: bool = True, **_: Any) -> Any:
    """A copy of an operand, in another type."""
    if not isinstance(a, Symbolic):
        raise NotImplementedError
    operand, kind = replace(a.as_operand(), from_numpy=True, complex_where=None), _dtype(dtype)
    if kind is None:
        return operand if copy else a
    if kind == np.float64:
        # Copy the node, so that the result no longer counts as a truth value.
        return operand * 1.0 if operand.node.is_truth else operand if copy else a
    if kind == np.bool_:
        return operand != 0
    if kind == np.int64:
        return apply(ops.ADD, apply(ops.TRUNC, operand), 0.0)
    return operand.unknown(Sign.NO_KERNEL, f"converts to {kind}")


def _dtype(dtype: Any) -> Any:
    return None if dtype is None else np.dtype(getattr(dtype, "real_object", dtype))


def _filled(like: Any, fill_value: Any, dtype: Any = None) -> Operand:
    operand = like.of if isinstance(like, Shape) else like.as_operand()
    operand.tracer.note(Sign.ARRAY_IDIOM)
    kind = _dtype(dtype)
    truth_valued = kind is None and operand.node.is_truth and not isinstance(like, Shape)
    if truth_valued or kind not in (None, np.float64):
        operand.tracer.note(Sign.NO_KERNEL, "makes an array of another type than float")
    return replace(operands_of((operand, fill_value))[1], varies=True, mask=operand.mask)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, min: Any = None, max: Any = None) -> Any:
    for operation, limit in (ops.MAX, a_min), (ops.MAX, min), (ops.MIN, a_max), (ops.MIN, max):
        if limit is not None:
            a = apply(operation, *operands_of((a, limit, symbols_in([a, a_min, a_max])[0]))[:2])
    return a


def _nan_to_num(
    a: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Operand:
    result = apply(ops.WHERE, a == np.inf, _LARGEST if posinf is None else posinf, a)
    result = apply(ops.WHERE, a == -np.inf, -_LARGEST if neginf is None else neginf, result)
    result = apply(ops.WHERE, apply(ops.IS_NAN, a), nan, result)
    result.tracer.note(Sign.ARRAY_IDIOM)
    if not copy and a.tracer.columns:
        a.node = result.node
    return result


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    a, b = (replace(each, from_numpy=True) for each in operands_of((a, b)))
    return ((abs(a - b) <= atol + rtol * abs(b)) & apply(ops.IS_FINITE, b)) | (a == b)


def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return apply(ops.RINT, a / scale) * scale
    return apply(ops.RINT, a * scale) / scale if decimals else apply(ops.RINT, a)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = apply(ops.WHERE, condition, choice, default)
    return default


def _across(operation: Operation, mean: bool = False) -> Callable[..., Any]:
    """A reduction of a list of operands, such as ``np.max([a, b])``."""

    def reduce(values: Any, axis: int | None = None) -> Any:
        if not isinstance(values, list | tuple) or axis not in (None, 0):
            raise NotImplementedError
        operands = operands_of(tuple(values))
        if axis is None:  # of columns, this would be one number for the whole table
            symbols_in(values)[0].as_operand().used_singly()
        result = functools.reduce(functools.partial(apply, operation), operands)
        return apply(ops.DIVIDE, result, len(operands)) if mean else result

    return reduce


def _ndim(a: Any) -> int:
    a.tracer.note(Sign.ASKS_KIND)
    return int(a.tracer.columns)


def _where(condition: Any, a: Any, b: Any) -> Operand:
    result = apply(ops.WHERE, condition, a, b)
    result.tracer.note(Sign.ARRAY_IDIOM)
    return result


def _any_or_all(operation: Operation, a: Any) -> Any:
    if isinstance(a, list | tuple):
        return _across(operation)(a) != 0
    operand = a.as_operand()
    operand.tracer.note(Sign.ANY_OR_ALL, "branches on np.any, np.all or np.allclose")
    return replace(operand != 0, varies=operand.varies and not operand.tracer.columns)


_METHODS: dict[str, Callable[..., Any]] = {
    "astype": _cast,
    "clip": _clip,
    "copy": _cast,
    "item": lambda a: replace(a.used_singly(), from_numpy=False),
    "round": _round,
}
#: What to call in place of a function, if a symbolic value is among its arguments. A stand-in
#: raises NotImplementedError for a use that it does not cover.
STAND_INS: dict[Any, Callable[..., Any]] = {
    **{
        function: functools.partial(_ufunc, operation)
        for operation in OPERATIONS.values()
        for function in operation.functions
        if isinstance(function, np.ufunc)
    },
    **dict.fromkeys((np.array, np.copy), _cast),
    **dict.fromkeys((np.asarray, np.asanyarray), functools.partial(_cast, copy=False)),
    **dict.fromkeys((np.full, np.full_like), _filled),
    **dict.fromkeys((np.ones, np.ones_like), functools.partial(_filled, fill_value=1.0)),
    **dict.fromkeys((np.zeros, np.zeros_like), functools.partial(_filled, fill_value=0.0)),
    **dict.fromkeys((np.round, np.around), _round),
    **dict.fromkeys((np.max, np.amax), _across(ops.MAX)),
    **dict.fromkeys((np.min, np.amin), _across(ops.MIN)),
    np.sum: _across(ops.ADD),
    np.prod: _across(ops.MUL),
    np.mean: _across(ops.ADD, mean=True),
    np.any: functools.partial(_any_or_all, ops.OR),
    np.all: functools.partial(_any_or_all, ops.AND),
    np.allclose: lambda a, b, rtol=1e-5, atol=1e-8: _any_or_all(
        ops.AND, _isclose(a, b, rtol, atol)
    ),
    **dict.fromkeys((np.deg2rad, np.radians), lambda a: apply(ops.MUL, a, np.pi / 180)),
    **dict.fromkeys((np.rad2deg, np.degrees), lambda a: apply(ops.MUL, a, 180 / np.pi)),
    np.broadcast_arrays: lambda *values: operands_of(values),
    np.clip: _clip,
    np.float64: functools.partial(_cast, dtype=np.float64),
    np.fmax: lambda a, b: _where((b > a) | (a != a), b, a),
    np.fmin: lambda a, b: _where((b < a) | (a != a), b, a),
    np.heaviside: lambda a, b: _where(a == 0, b, _where(a != a, a, a > 0)),
    np.invert: lambda a: ~a,
    np.isclose: _isclose,
    np.isscalar: lambda a: not _ndim(a),
    np.nan_to_num: _nan_to_num,
    np.ndim: _ndim,
    np.reciprocal: lambda a: apply(ops.DIVIDE, 1.0, a),
    np.select: _select,
    np.shape: lambda a: a.shape,
    np.where: _where,
}
