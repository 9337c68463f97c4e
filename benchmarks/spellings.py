"""Primitives as DEAP's users spell them. The benchmarks time them, and the tests check them.

Those in `BY_ROWS` are written for single numbers, and those in `BY_COLUMNS` for arrays.
"""

import functools
import math
import operator
import sys
from math import exp, sqrt

import numba
import numpy as np

EPSILON = 1e-6
SETTINGS = {"cap": 1e6}
BY_ROWS, BY_COLUMNS = {}, {}


def listed(table, arity, name=None):
    def add(function):
        table[name or function.__name__] = function, arity
        return function

    return add


@listed(BY_ROWS, 2)
def div_try(left, right):
    try:
        return left / right
    except ZeroDivisionError:
        return 1


@listed(BY_ROWS, 2)
def div_bare_except(a, b):
    try:
        quotient = float(a) / float(b)
    except:  # noqa: E722
        quotient = 0
    return quotient


@listed(BY_ROWS, 2)
def div_if(a, b):
    if b == 0:
        return 1.0
    return a / b


@listed(BY_ROWS, 2)
def div_epsilon(a, b):
    return a / b if abs(b) > EPSILON else a


@listed(BY_ROWS, 2)
def div_or(a, b):
    return a / (b or 1)


@listed(BY_ROWS, 2)
def div_finite(a, b):
    try:
        result = operator.truediv(a, b)
    except ArithmeticError:
        return 1.0
    if math.isnan(result) or math.isinf(result):
        return 1.0
    return result


@listed(BY_ROWS, 2)
def div_signed(a, b):
    if -EPSILON < b < EPSILON:
        b = math.copysign(EPSILON, b)
    return a / b


@listed(BY_ROWS, 2)
def analytic_quotient(a, b):
    return a / sqrt(1 + b * b)


def clamp(value, cap=None):
    cap = SETTINGS["cap"] if cap is None else cap
    return max(-cap, min(cap, value))


@listed(BY_ROWS, 2)
def mul_clamped(a, b):
    return clamp(a * b)


@listed(BY_ROWS, 2)
def mod_try(a, b):
    try:
        return a % b
    except ZeroDivisionError:
        return 0


@listed(BY_ROWS, 2)
def pow_try(a, b):
    try:
        return math.pow(a, b)
    except (ValueError, OverflowError):
        return 1.0


@listed(BY_ROWS, 2)
def pow_real(a, b):
    try:
        result = a**b
    except (ZeroDivisionError, OverflowError):
        return 1.0
    return 1.0 if isinstance(result, complex) else result


@listed(BY_ROWS, 1)
def log_try(a):
    try:
        return math.log(a)
    except ValueError:
        return 0.0


@listed(BY_ROWS, 1)
def log_if(a):
    return math.log(abs(a)) if a != 0 else 0.0


@listed(BY_ROWS, 1)
def log10_floor(a):
    return math.log10(max(a, 1e-10))


@listed(BY_ROWS, 1)
def exp_try(a):
    try:
        return exp(a)
    except OverflowError:
        return sys.float_info.max


@listed(BY_ROWS, 1)
def sqrt_signed(a):
    return -math.sqrt(-a) if a < 0 else a**0.5


@listed(BY_ROWS, 1)
def sigmoid(a):
    if a >= 0:
        return 1 / (1 + math.exp(-a))
    z = math.exp(a)
    return z / (1 + z)


@listed(BY_ROWS, 1)
def sin_try(a):
    try:
        return math.sin(a)
    except Exception:
        return 0


@listed(BY_ROWS, 1)
def steps(a):
    return int(a) + round(a / 4) if abs(a) < 1e9 else 0


@listed(BY_ROWS, 4)
def if_less(a, b, c, d):
    return c if a < b else d


@listed(BY_ROWS, 3)
def median(a, b, c):
    return sorted([a, b, c])[1]


def guarded(function):
    @functools.wraps(function)
    def wrapper(*args):
        try:
            return function(*args)
        except (ZeroDivisionError, ValueError, OverflowError):
            return 1.0

    return wrapper


class Leaky:
    def __init__(self, slope):
        self.slope = slope

    def __call__(self, a):
        return a if a > 0 else self.slope * a


@listed(BY_ROWS, 2)
@numba.njit
def div_jitted(a, b):
    if abs(b) < 1e-9:
        return 1.0
    return a / b


listed(BY_ROWS, 1, "decorated")(guarded(lambda a: 1 / math.sqrt(a)))
listed(BY_ROWS, 1, "instance")(Leaky(0.1))
listed(BY_ROWS, 1, "partial")(functools.partial(clamp, cap=2.5))
listed(BY_ROWS, 2, "nand")(lambda a, b: not (a > 0 and b > 0))
listed(BY_ROWS, 2, "average")(lambda a, b: np.mean([a, b]))


@listed(BY_COLUMNS, 2)
def div_where(a, b):
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.abs(b) > 0.001, a / b, 1.0)


@listed(BY_COLUMNS, 2)
def div_out(a, b):
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    return np.divide(a, b, out=np.ones_like(a), where=b != 0)


@listed(BY_COLUMNS, 2)
def div_patched(a, b):
    result = np.divide(a, b)
    if np.ndim(result) == 0:
        return result if np.isfinite(result) else 1.0
    result[~np.isfinite(result)] = 1.0
    return result


@listed(BY_COLUMNS, 2)
def div_nan_to_num(a, b):
    return np.nan_to_num(a / b, nan=1.0, posinf=1.0, neginf=1.0)


@listed(BY_COLUMNS, 1)
def log_masked(a):
    result = np.zeros(len(a))
    positive = a > 0
    result[positive] = np.log(a[positive])
    return result


@listed(BY_COLUMNS, 1)
def exp_clipped(a):
    return np.exp(np.clip(a, -50, 50))


@listed(BY_COLUMNS, 2)
def greater(a, b):
    return (a > b).astype(float)


listed(BY_COLUMNS, 1, "signed_root")(lambda a: np.sign(a) * np.sqrt(np.abs(a)))
listed(BY_COLUMNS, 2, "vectorized")(np.vectorize(div_if, otypes=[float]))
