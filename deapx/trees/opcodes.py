"""Which functions the compiled evaluator knows. It goes by the function, never by its name."""

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from deapx.trees import functions as protected, machine


class Known(NamedTuple):
    """A function that the compiled evaluator can run."""

    opcode: int
    arity: int
    #: The same function in a form that takes arrays.
    on_arrays: Callable[..., Any]


def _first_min(a: Any, b: Any) -> Any:
    return np.where(b < a, b, a)


def _first_max(a: Any, b: Any) -> Any:
    return np.where(b > a, b, a)


# Each row: the opcode, the arity, the form for arrays, and other functions that mean the same.
_TABLE: list[tuple[Any, ...]] = [
    (machine.ADD, 2, np.add, operator.add),
    (machine.SUB, 2, np.subtract, operator.sub),
    (machine.MUL, 2, np.multiply, operator.mul),
    (machine.SAFE_DIV, 2, protected.div),
    (machine.DIV, 2, np.divide, operator.truediv),
    (machine.NEG, 1, np.negative, operator.neg),
    (machine.ABS, 1, np.abs, np.fabs, abs, operator.abs, math.fabs),
    (machine.MINIMUM, 2, np.minimum),
    (machine.MAXIMUM, 2, np.maximum),
    (machine.FIRST_MIN, 2, _first_min, min),
    (machine.FIRST_MAX, 2, _first_max, max),
    (machine.SQUARE, 1, np.square),
    (machine.POWER, 2, np.float_power, np.power, operator.pow, pow, math.pow),
    (machine.SQRT, 1, np.sqrt, math.sqrt),
    (machine.SAFE_SQRT, 1, protected.sqrt),
    (machine.LOG, 1, np.log, math.log),
    (machine.SAFE_LOG, 1, protected.log),
    (machine.EXP, 1, np.exp, math.exp),
    (machine.SAFE_EXP, 1, protected.exp),
    (machine.SIN, 1, np.sin, math.sin),
    (machine.COS, 1, np.cos, math.cos),
    (machine.TAN, 1, np.tan, math.tan),
    (machine.TANH, 1, np.tanh, math.tanh),
    (machine.SOFTSIGN, 1, protected.softsign),
    (machine.IF_POSITIVE, 3, protected.if_positive),
    (machine.WHERE, 3, np.where),
    (machine.LESS, 2, np.less, operator.lt),
    (machine.LESS_EQUAL, 2, np.less_equal, operator.le),
    (machine.GREATER, 2, np.greater, operator.gt),
    (machine.GREATER_EQUAL, 2, np.greater_equal, operator.ge),
    (machine.EQUAL, 2, np.equal, operator.eq),
    (machine.NOT_EQUAL, 2, np.not_equal, operator.ne),
    (machine.AND, 2, np.logical_and),
    (machine.OR, 2, np.logical_or),
    (machine.XOR, 2, np.logical_xor),
    (machine.NOT, 1, np.logical_not, operator.not_),
    (machine.BIT_AND, 2, np.bitwise_and, operator.and_),
    (machine.BIT_OR, 2, np.bitwise_or, operator.or_),
    (machine.BIT_XOR, 2, np.bitwise_xor, operator.xor),
]
# Keyed by identity, since a user's callable need not be hashable.
_KNOWN = {id(function): Known(*row[:3]) for row in _TABLE for function in row[2:]}
#: The same functions by the names that model files use, such as "operator.add".
KNOWN_BY_NAME = {
    f"{prefix}.{name}": function
    for prefix, module in {
        "builtins": builtins,
        "deapx": protected,
        "math": math,
        "numpy": np,
        "operator": operator,
    }.items()
    for name, function in sorted(vars(module).items(), reverse=True)
    if id(function) in _KNOWN and not name.startswith("_")
}


def recognise(function: object, arity: int) -> Known | None:
    """Return what the compiled evaluator knows of ``function`` at this arity, if anything."""
    known = _KNOWN.get(id(function))
    return known if known is not None and known.arity == arity else None
