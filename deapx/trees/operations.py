"""The built-in operations: one record each, for evaluating, bounding and printing.

In a derivative, ``y`` is the result. In a sympy form, ``s`` is sympy with our protected functions.
"""

import math
import operator
from typing import Any

import numpy as np

from deapx.trees import elementary, functions as protected, intervals, kernels
from deapx.trees.intervals import corners, even, truth, unbounded, within
from deapx.trees.operation import Function, Operation


def _first_min(a: Any, b: Any) -> Any:
    return np.where(b < a, b, a)


def _first_max(a: Any, b: Any) -> Any:
    return np.where(b > a, b, a)


def _flat(*operands_and_result: Any) -> tuple[float, ...]:
    return (0.0,) * (len(operands_and_result) - 1)


def _chosen(a: Any, b: Any, y: Any) -> tuple[Any, Any]:
    return 1.0 * (y == a), 1.0 * (y != a)


def _test(*functions: Any, holds: Function, possible: Function = lambda *_: True) -> Operation:
    """A comparison or a logical operation."""
    return Operation(
        f"np.{functions[0].__name__}", functions[0].nin, functions, _flat, truth(possible),
        lambda s, *operands: s.Piecewise((1, holds(s, *operands)), (0, True)), is_test=True,
    )  # fmt: skip


def _bitwise(*functions: Any) -> Operation:
    name = functions[0].__name__
    return Operation(
        f"np.{name}", 2, functions, _flat, unbounded, None, getattr(kernels, name), is_bitwise=True
    )


def _rare(
    *functions: Any, derivative: Function, sympy: Function, bounds: intervals.Rule | None = None
) -> Operation:
    """An operation with no notation of ours. It is monotone, unless ``bounds`` are given."""
    ufunc = functions[0]
    bounds = bounds or corners(ufunc)
    return Operation(
        f"np.{ufunc.__name__}", ufunc.nin, functions, derivative, bounds, sympy, renames=False
    )


# fmt: off
ADD = Operation(
    "add", 2, (np.add, operator.add), lambda a, b, y: (1.0, 1.0),
    corners(np.add, exact=True), lambda s, a, b: a + b, infix="+",
)
SUB = Operation(
    "sub", 2, (np.subtract, operator.sub), lambda a, b, y: (1.0, -1.0),
    corners(np.subtract, exact=True), lambda s, a, b: a - b, infix="-",
)
MUL = Operation(
    "mul", 2, (np.multiply, operator.mul), lambda a, b, y: (b, a),
    corners(np.multiply, exact=True), lambda s, a, b: a * b, infix="*",
)
PROTECTED_DIV = Operation(
    "div", 2, (protected.div,),
    lambda a, b, y: (np.where(b == 0, 0.0, 1 / b), np.where(b == 0, 0.0, -y / b)),
    intervals.quotient, lambda s, a, b: s.protected_div(a, b), kernels.protected_div,
    infix="/", latex=r"\frac{%s}{%s}", latex_note=r"\frac{u}{0} = 1",
)
DIVIDE = Operation(
    "np.divide", 2, (np.divide, operator.truediv), lambda a, b, y: (1 / b, -y / b),
    intervals.quotient, lambda s, a, b: a / b,
)
NEG = Operation(
    "neg", 1, (np.negative, operator.neg), lambda a, y: (-1.0,),
    corners(np.negative, exact=True), lambda s, a: -a,
)
ABS = Operation(
    "abs", 1, (np.abs, np.fabs, abs, operator.abs, math.fabs), lambda a, y: (np.sign(a),),
    intervals.magnitude, lambda s, a: s.Abs(a), latex=r"\left|%s\right|",
)
# NumPy's minimum passes on a NaN from either side. Python's keeps the first unless it is beaten.
MIN = Operation(
    "min", 2, (np.minimum,), _chosen,
    corners(min, exact=True), lambda s, a, b: s.Min(a, b), kernels.minimum,
)
MAX = Operation(
    "max", 2, (np.maximum,), _chosen,
    corners(max, exact=True), lambda s, a, b: s.Max(a, b), kernels.maximum,
)
FIRST_MIN = Operation(
    "builtins.min", 2, (_first_min, min), _chosen,
    lambda a, b: intervals.either(a, a, b), lambda s, a, b: s.Min(a, b), kernels.first_min,
)
FIRST_MAX = Operation(
    "builtins.max", 2, (_first_max, max), _chosen,
    lambda a, b: intervals.either(a, a, b), lambda s, a, b: s.Max(a, b), kernels.first_max,
)
SQUARE = Operation(
    "np.square", 1, (np.square,), lambda a, y: (2 * a,), even(np.square), lambda s, a: a**2,
)
POWER = Operation(
    "np.float_power", 2, (np.float_power, np.power, operator.pow, pow, math.pow),
    lambda a, b, y: (b * np.float_power(a, b - 1), y * protected.log(a)),
    intervals.power, lambda s, a, b: a**b, elementary.power,
)
SQRT = Operation(
    "np.sqrt", 1, (np.sqrt, math.sqrt), lambda a, y: (0.5 / y,),
    corners(np.sqrt, exact=True), lambda s, a: s.sqrt(a),
)
PROTECTED_SQRT = Operation(
    "sqrt", 1, (protected.sqrt,), lambda a, y: (np.where(a == 0, 0.0, 0.5 * y / a),),
    even(np.sqrt), lambda s, a: s.sqrt(s.Abs(a)), kernels.protected_sqrt,
    latex=r"\sqrt{\left|%s\right|}",
)
LOG = Operation(
    "np.log", 1, (np.log, math.log), lambda a, y: (1 / a,),
    corners(np.log), lambda s, a: s.log(a), elementary.log,
)
PROTECTED_LOG = Operation(
    "log", 1, (protected.log,), lambda a, y: (np.where(a == 0, 0.0, 1 / a),),
    intervals.protected_log, lambda s, a: s.protected_log(a), elementary.protected_log,
    latex=r"\ln\left|%s\right|", latex_note=r"\ln 0 = 0",
)
EXP = Operation(
    "np.exp", 1, (np.exp, math.exp), lambda a, y: (y,),
    corners(np.exp), lambda s, a: s.exp(a), elementary.exp,
)
PROTECTED_EXP = Operation(
    "exp", 1, (protected.exp,), lambda a, y: (np.where(a > 700, 0.0, y),),
    corners(protected.exp), lambda s, a: s.exp(s.Min(a, s.Integer(700))), elementary.protected_exp,
    latex=r"\exp\left(\min\left(%s, 700\right)\right)",
)
SIN = Operation(
    "sin", 1, (np.sin, math.sin), lambda a, y: (np.cos(a),),
    within(-1, 1), lambda s, a: s.sin(a), elementary.sin,
)
COS = Operation(
    "cos", 1, (np.cos, math.cos), lambda a, y: (-np.sin(a),),
    within(-1, 1), lambda s, a: s.cos(a), elementary.cos,
)
TAN = Operation(
    "np.tan", 1, (np.tan, math.tan), lambda a, y: (1 + y * y,),
    unbounded, lambda s, a: s.tan(a), elementary.tan,
)
TANH = Operation(
    "tanh", 1, (np.tanh, math.tanh), lambda a, y: (1 - y * y,),
    within(-1, 1), lambda s, a: s.tanh(a), elementary.tanh,
)
SOFTSIGN = Operation(
    "softsign", 1, (protected.softsign,), lambda a, y: (1 / np.square(1 + np.abs(a)),),
    within(-1, 1), lambda s, a: s.softsign(a), kernels.softsign,
    latex_note=r"\mathrm{softsign}(u) = \frac{u}{1 + |u|}",
)
IF_POSITIVE = Operation(
    "if_positive", 3, (protected.if_positive,),
    lambda c, a, b, y: (0.0, 1.0 * (c > 0), 1.0 - (c > 0)),
    intervals.either, lambda s, c, a, b: s.if_positive(c, a, b), kernels.if_positive,
    latex_note=r"\mathrm{if\_positive}(u, v, w) = v \text{ if } u > 0 \text{, else } w",
)
WHERE = Operation(
    "np.where", 3, (np.where,), lambda c, a, b, y: (0.0, 1.0 * (c != 0), 1.0 * (c == 0)),
    intervals.either, lambda s, c, a, b: s.Piecewise((a, s.holds(c)), (b, True)), kernels.where,
)

LESS = _test(
    np.less, operator.lt, holds=lambda s, a, b: a < b, possible=lambda a, b: a.low < b.high,
)
LESS_EQUAL = _test(
    np.less_equal, operator.le, holds=lambda s, a, b: a <= b, possible=lambda a, b: a.low <= b.high,
)
GREATER = _test(
    np.greater, operator.gt, holds=lambda s, a, b: a > b, possible=lambda a, b: a.high > b.low,
)
GREATER_EQUAL = _test(np.greater_equal, operator.ge, holds=lambda s, a, b: a >= b)
EQUAL = _test(
    np.equal, operator.eq, holds=lambda s, a, b: s.Eq(a, b),
    possible=lambda a, b: a.low <= b.high and b.low <= a.high,
)
NOT_EQUAL = _test(np.not_equal, operator.ne, holds=lambda s, a, b: s.Ne(a, b))
AND = _test(np.logical_and, holds=lambda s, a, b: s.holds(a) & s.holds(b))
OR = _test(np.logical_or, holds=lambda s, a, b: s.holds(a) | s.holds(b))
XOR = _test(np.logical_xor, holds=lambda s, a, b: s.holds(a) ^ s.holds(b))
NOT = _test(np.logical_not, operator.not_, holds=lambda s, a: ~s.holds(a))
IS_FINITE = _test(np.isfinite, math.isfinite, holds=lambda s, a: s.true)
IS_INF = _test(np.isinf, math.isinf, holds=lambda s, a: s.false, possible=lambda a: not a.finite)
IS_NAN = _test(np.isnan, math.isnan, holds=lambda s, a: s.false)
BIT_AND = _bitwise(np.bitwise_and, operator.and_)
BIT_OR = _bitwise(np.bitwise_or, operator.or_)
BIT_XOR = _bitwise(np.bitwise_xor, operator.xor)

FLOOR = _rare(np.floor, math.floor, derivative=_flat, sympy=lambda s, a: s.floor(a))
CEIL = _rare(np.ceil, math.ceil, derivative=_flat, sympy=lambda s, a: s.ceiling(a))
TRUNC = _rare(np.trunc, math.trunc, derivative=_flat, sympy=lambda s, a: s.truncated(a))
RINT = _rare(
    np.rint, derivative=_flat,
    sympy=lambda s, a: s.Piecewise(  # a half goes to the even neighbour
        (s.floor(a), s.Eq(s.Mod(a, 2), s.S.Half)), (s.floor(a + s.S.Half), True)
    ),
)
SIGN = _rare(np.sign, derivative=_flat, sympy=lambda s, a: s.sign(a))
COPYSIGN = _rare(
    np.copysign, math.copysign, derivative=lambda a, b, y: (np.sign(a) * np.sign(y), 0.0),
    sympy=lambda s, a, b: s.Piecewise((-s.Abs(a), b < 0), (s.Abs(a), True)), bounds=unbounded,
)
REMAINDER = _rare(
    np.remainder, operator.mod, derivative=lambda a, b, y: (1.0, (y - a) / b),
    sympy=lambda s, a, b: a - b * s.floor(a / b), bounds=intervals.remainder,
)
FMOD = _rare(
    np.fmod, math.fmod, derivative=lambda a, b, y: (1.0, (y - a) / b),
    sympy=lambda s, a, b: a - b * s.truncated(a / b), bounds=intervals.remainder,
)
FLOOR_DIVIDE = Operation(
    "np.floor_divide", 2, (np.floor_divide, operator.floordiv), _flat,
    unbounded, lambda s, a, b: s.floor(a / b), kernels.floor_divide, renames=False,
)
HYPOT = _rare(
    np.hypot, math.hypot, derivative=lambda a, b, y: (a / y, b / y),
    sympy=lambda s, a, b: s.sqrt(a**2 + b**2), bounds=even(np.hypot),
)
CBRT = _rare(
    np.cbrt, math.cbrt, derivative=lambda a, y: (1 / (3 * y * y),),
    sympy=lambda s, a: s.sign(a) * s.cbrt(s.Abs(a)),
)
EXP2 = _rare(
    np.exp2, math.exp2, derivative=lambda a, y: (y * math.log(2),), sympy=lambda s, a: 2**a,
)
EXPM1 = _rare(
    np.expm1, math.expm1, derivative=lambda a, y: (y + 1,), sympy=lambda s, a: s.exp(a) - 1,
)
LOG1P = _rare(
    np.log1p, math.log1p, derivative=lambda a, y: (1 / (1 + a),), sympy=lambda s, a: s.log(1 + a),
)
LOG2 = _rare(
    np.log2, math.log2, derivative=lambda a, y: (1 / (a * math.log(2)),),
    sympy=lambda s, a: s.log(a, 2),
)
LOG10 = _rare(
    np.log10, math.log10, derivative=lambda a, y: (1 / (a * math.log(10)),),
    sympy=lambda s, a: s.log(a, 10),
)
ARCSIN = _rare(
    np.arcsin, math.asin, derivative=lambda a, y: (1 / np.sqrt(1 - a * a),),
    sympy=lambda s, a: s.asin(a),
)
ARCCOS = _rare(
    np.arccos, math.acos, derivative=lambda a, y: (-1 / np.sqrt(1 - a * a),),
    sympy=lambda s, a: s.acos(a),
)
ARCTAN = _rare(
    np.arctan, math.atan, derivative=lambda a, y: (1 / (1 + a * a),), sympy=lambda s, a: s.atan(a),
)
ARCTAN2 = _rare(
    np.arctan2, math.atan2, derivative=lambda a, b, y: (b / (a * a + b * b), -a / (a * a + b * b)),
    sympy=lambda s, a, b: s.atan2(a, b), bounds=within(-math.pi, math.pi),
)
SINH = _rare(
    np.sinh, math.sinh, derivative=lambda a, y: (np.cosh(a),), sympy=lambda s, a: s.sinh(a),
)
COSH = _rare(
    np.cosh, math.cosh, derivative=lambda a, y: (np.sinh(a),),
    sympy=lambda s, a: s.cosh(a), bounds=even(np.cosh),
)
ARCSINH = _rare(
    np.arcsinh, math.asinh, derivative=lambda a, y: (1 / np.cosh(y),),
    sympy=lambda s, a: s.asinh(a),
)
ARCTANH = _rare(
    np.arctanh, derivative=lambda a, y: (1 / (1 - a * a),), sympy=lambda s, a: s.atanh(a),
)
# fmt: on

#: Every record above, by the name that formulas and model files use.
OPERATIONS = {each.name: each for each in [*globals().values()] if isinstance(each, Operation)}
# Keyed by identity, since a user's callable need not be hashable.
_BY_FUNCTION = {id(function): each for each in OPERATIONS.values() for function in each.functions}


def recognise(function: object, arity: int) -> Operation | None:
    """Return the operation that ``function`` is at this arity, whatever a set calls it."""
    operation = _BY_FUNCTION.get(id(function))
    return operation if operation is not None and operation.arity == arity else None
