"""What Python's built-in functions and ``math`` do with symbolic operands."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from deapx.trees import operations as ops
from deapx.trees.operation import Operation
from deapx.trees.operations import OPERATIONS
from deapx.trees.tracing.operands import (
    Operand,
    Symbolic,
    apply,
    operands_of,
    power_errors,
    whole_number,
)
from deapx.trees.tracing.paths import Sign

#: These reach an operand through its own methods, so they need no stand-in.
TRANSPARENT = [
    *(abs, all, any, dict, divmod, enumerate, filter, list, map, max, min, pow, range, reversed),
    *(round, sorted, str, tuple, zip, math.prod, functools.partial, functools.reduce),
    *(getattr(operator, name) for name in operator.__all__),
]
# Where a function of one operand raises ValueError. Past the range of floats, all raise
# OverflowError.
_OUTSIDE_DOMAIN: dict[Operation, Callable[[Any], Any]] = {
    **dict.fromkeys((ops.LOG, ops.LOG2, ops.LOG10), lambda a: a <= 0),
    **dict.fromkeys((ops.SIN, ops.COS, ops.TAN), lambda a: apply(ops.IS_INF, a)),
    **dict.fromkeys((ops.ARCSIN, ops.ARCCOS), lambda a: abs(a) > 1),
    ops.LOG1P: lambda a: a <= -1,
    ops.SQRT: lambda a: a < 0,
}
_CAN_OVERFLOW = (ops.EXP, ops.EXP2, ops.EXPM1, ops.SINH, ops.COSH)


def _float(value: Symbolic) -> Operand:
    operand = value.as_operand().used_singly()
    operand.must_be_real()
    return replace(operand, from_numpy=False, complex_where=None)


def _math(operation: Operation, *values: Any) -> Operand:
    operands = [_float(operand) for operand in operands_of(values)]
    if len(operands) != operation.arity:
        return operands[0].unknown(Sign.NO_KERNEL, f"gives {operation} {len(operands)} operands")
    result, a = apply(operation, *operands), operands[0]
    invalid = overflow = None
    if operation in _OUTSIDE_DOMAIN:
        invalid = _OUTSIDE_DOMAIN[operation](a).node
    elif operation in _CAN_OVERFLOW:
        overflow = (apply(ops.IS_INF, result) & apply(ops.IS_FINITE, a)).node
    elif operation is ops.FMOD:
        numbers = ~apply(ops.IS_NAN, a) & ~apply(ops.IS_NAN, operands[1])
        invalid = (apply(ops.IS_NAN, result) & numbers).node
    elif operation is ops.POWER:
        pole, overflow, no_root = power_errors(a, operands[1], result)
        invalid = a.tracer.graph.apply(ops.OR, pole, no_root)
    for condition, error in (invalid, ValueError), (overflow, OverflowError):
        if condition is not None and not a.tracer.in_numba:
            a.tracer.may_raise(error("math error"), condition, result.node)
    return replace(result, from_numpy=False)


def _log(*values: Any) -> Any:
    logs = [_math(ops.LOG, v) if isinstance(v, Symbolic) else math.log(v) for v in values]
    return functools.reduce(operator.truediv, logs)


def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Operand:
    a, b = map(_float, operands_of((a, b)))
    reach = apply(ops.MAX, rel_tol * apply(ops.MAX, abs(a), abs(b)), abs_tol)
    near = (abs(a - b) <= reach) & apply(ops.IS_FINITE, a) & apply(ops.IS_FINITE, b)
    close: Operand = near | (a == b)
    return replace(close, from_numpy=False)


def _bool(value: Symbolic) -> Operand:
    operand: Any = value.as_operand().used_singly()
    return operand if operand.node.is_truth else operand != 0  # type: ignore[no-any-return]


def _sum(values: Any, start: Any = 0) -> Any:
    return functools.reduce(operator.add, values, start)


#: What to call in place of a function, if a symbolic value is among its arguments.
STAND_INS: dict[Any, Callable[..., Any]] = {
    **{
        function: functools.partial(_math, operation)
        for operation in OPERATIONS.values()
        for function in operation.functions
        if getattr(function, "__module__", None) == "math"
    },
    math.log: _log,
    math.isclose: _isclose,
    math.floor: functools.partial(whole_number, ops.FLOOR),
    math.ceil: functools.partial(whole_number, ops.CEIL),
    math.trunc: functools.partial(whole_number, ops.TRUNC),
    math.degrees: lambda a: _float(a) * (180 / np.pi),
    math.radians: lambda a: _float(a) * (np.pi / 180),
    int: functools.partial(whole_number, ops.TRUNC),
    float: _float,
    bool: _bool,
    sum: _sum,
}
