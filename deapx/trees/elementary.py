"""Elementary functions over blocks of floats, as branch-free polynomials that LLVM vectorises.

Each is within 2 ulp (3 for `tan` and `tanh`), and a result depends on its own argument alone.
"""

from collections.abc import Callable
from math import copysign, inf, nan
from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import float64, int64
from numba.core import cgutils
from numba.extending import intrinsic

from deapx.jit import BlockKernel, inline

# Coefficients, lowest power first: least-squares fits of the relative error at Chebyshev nodes,
# each refitted once those before it were rounded. Below, z is the square of r or s.
# fmt: off
_EXP = (  # (exp(r) - 1 - r) / z, for |r| <= log(2) / 2
    0.5000000000000006, 0.166666666666666, 0.041666666666573884, 0.00833333333338349,
    0.0013888888932266797, 0.00019841269731653646, 2.480150459110127e-05, 2.755739662548985e-06,
    2.7626267965548724e-07, 2.505712585771943e-08)
_LOG = (  # (2 atanh(s) / s - 2) / z, for |s| <= 3 - sqrt(8)
    0.6666666666666736, 0.39999999999405383, 0.2857142874409988, 0.2222219842096405,
    0.181835713839169, 0.15313886090294743, 0.14797471593402337)
_LOG_TAIL = (  # (the same - 2 / 3) / z
    0.39999999999999974, 0.2857142857144668, 0.2222222221721801, 0.18181818903899385,
    0.15384554861591845, 0.1333638627497979, 0.11673558209672513, 0.11998571964593452)
_SIN = (  # (sin(r) / r - 1) / z, for |r| <= pi / 2
    -0.16666666666666666, 0.008333333333333207, -0.00019841269841212468, 2.7557319211565484e-06,
    -2.505210690386367e-08, 1.605894096485009e-10, -7.643018162342129e-13, 2.7214044190317876e-15)
# fmt: on
# The Pade approximant tan(r) = r (1 + z ABOVE(z)) / (1 + z BELOW(z)), for |r| <= pi / 4.
_TAN_ABOVE = (-7 / 51, 1 / 255, -2 / 69615, 1 / 34459425)
_TAN_BELOW = (-8 / 17, 7 / 255, -4 / 9945, 1 / 765765)

# Constants as sums of floats. Every part of pi is positive, which keeps the sign of a zero.
_LN2, _LN2_LOW = 0.6931471805599453, 2.3190468138462996e-17
_PI, _PI_LOW, _PI_LOWEST = 3.141592653589793, 1.224646799147353e-16, 2.165713347843828e-32
_TWO_THIRDS_LOW = 3.700743415417188e-17

_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, and leaves that in the lowest bits
_FLOOR = 1e-100  # added to a square: too small to matter, but it averts a slow subnormal result
_HUGE = 2.0**44  # beyond this, x / pi is too inexact to pick the nearest multiple
_MANTISSA = 2**52 - 1

_TURNS_PER_RADIAN = int(  # 2**1200 / (2 pi)
    "28be60db9391054a7f09d5f47d4d377036d8a5664f10e4107f9458eaf7aef1586dc91b8e909"
    "374b801924bba827464873f877ac72c4a69cfba208d7d4baed1213a671c09ad17df904e6475"
    "8e60d4ce7d272117e2ef7e4a0ec7fe25fff7816603fbcbc462d6829b47db4d9fb3c9f2c26dd"
    "3d18fd9a797fa8b5d49eeb1faf97c5ecf41ce7de294a4ba9afed7ec47e357421580cc11bf1e",
    16,
)
# Entry e + 1075, the exponent field of m * 2**e, is 2**e / (2 pi) modulo 1, rounded to 48 bits.
# It is signed, and so at most 1/2: `_reduce_huge` needs that spare bit to keep its sums exact.
_PREFIXES = [0] * 1075 + [((_TURNS_PER_RADIAN >> (1199 - j)) + 1) >> 1 for j in range(1165)]
_TURNS = np.array([(_PREFIXES[i + 48] - (_PREFIXES[i] << 48)) / 2**48 for i in range(2192)])


def _horner(builder: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule takes the fewest steps, and `_loop` hides their latency."""
    *rest, total = cgutils.unpack_tuple(builder, coefficients)
    for coefficient in reversed(rest):
        total = builder.fma(total, x, coefficient)
    return total


def _instruction(result: Any, emit: Callable[..., Any]) -> Any:
    """A function for kernels, whose code ``emit(builder, *operands)`` writes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *cgutils.unpack_tuple(builder, arguments[0]))

    return intrinsic(lambda _, *types: (result(numba.types.StarArgTuple(types)), generate))


_fma: Callable[..., float] = _instruction(float64, ir.IRBuilder.fma)
_where: Callable[..., float] = _instruction(float64, ir.IRBuilder.select)
_polynomial: Callable[..., float] = _instruction(float64, _horner)
_bits: Callable[..., int] = _instruction(int64, lambda b, x: b.bitcast(x, ir.IntType(64)))
_float: Callable[..., float] = _instruction(float64, lambda b, x: b.bitcast(x, ir.DoubleType()))


def _loop(function: Callable[[float, float], float]) -> Any:
    """``loop(out, a, b, start, stop)``, which sets ``out[i] = function(a[i], b[i])``.

    A polynomial is one long chain of dependent steps, so the processor idles unless several
    vectors are interleaved. LLVM does that only on a hint, which a numba loop cannot carry.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, a, b, start, stop = arguments
        scalar = float64(float64, float64)
        body = numba.njit(scalar, forceinline=True, error_model="numpy")(function)
        compiled = body.overloads[scalar.args]
        context.add_linking_libs([compiled.library])
        with cgutils.for_range(builder, stop, start) as loop:
            operands = [builder.load(builder.gep(p, [loop.index])) for p in (a, b)]
            _, value = context.call_internal_no_propagate(
                builder, compiled.fndesc, scalar, operands
            )
            builder.store(value, builder.gep(out, [loop.index]))
            latch = builder.block
        hint = builder.module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(4)])
        name = builder.module.add_metadata([hint, hint])
        name.operands = (name, hint)  # a loop's metadata must begin with itself
        latch.terminator.set_metadata("llvm.loop", name)

    return intrinsic(
        lambda _, out, a, b, start, stop: (numba.void(out, a, b, int64, int64), generate)
    )


@inline
def _add_product(total: float, x: float, y: float) -> tuple[float, float]:
    """Fast2Sum: ``total + x * y`` and its error, if ``total`` is the larger or the coarser term."""
    rounded = total + x * y
    return rounded, _fma(x, y, total - rounded)


@inline
def _reduce_exp(x: float) -> tuple[float, float, int]:
    """``x - k * _LN2``, which is exact; ``k``; and ``k + 2046`` in the low bits of an integer."""
    shifted = _fma(x, 1 / _LN2, _ROUNDER + 2046)
    k = shifted - (_ROUNDER + 2046)
    return _fma(k, -_LN2, x), k, _bits(shifted)


@inline
def _clamp_exp(x: float, cap: float) -> float:
    # At k = -2046 both factors of `_scale` are 0, so no slow underflow takes place.
    return _where(x < -746.0, -2046 * _LN2, _where(x > cap, cap, x))


@inline
def _scale(x: float, biased: int) -> float:
    """``x * 2**k`` in two factors, because ``2**k`` itself may be out of range."""
    half = (biased & 0xFFF) >> 1
    return x * _float(half << 52) * _float((biased - half) << 52)


@inline
def _exp(x: float, cap: float) -> float:
    r, k, biased = _reduce_exp(_clamp_exp(x, cap))
    r = _fma(k, -_LN2_LOW, r)
    return _scale(_fma(r, _fma(r, _polynomial(r, _EXP), 1.0), 1.0), biased)


def _tanh(x: float, _: float) -> float:
    r, k, biased = _reduce_exp(2 * _where(abs(x) > 20.0, 20.0, abs(x)))
    r = _fma(k, -_LN2_LOW, r)
    scale = _float((biased - 1023) << 52)
    expm1 = _fma(scale, _fma(r, r * _polynomial(r, _EXP), r), scale - 1.0)
    return copysign(expm1 / (expm1 + 2.0), x)


@inline
def _reduce_log(x: float) -> tuple[float, float]:
    """``f`` and ``k`` with ``x = (1 + f) * 2**k``, and ``1 + f`` within a factor sqrt(2) of 1."""
    subnormal = x < 2.0**-1022
    normal = _where(subnormal, _float(_bits(x) | _bits(1.0)) - 1.0, x)  # x * 2**1022
    bits = _bits(normal) + (_bits(1.0) - _bits(0.5**0.5))
    exponent = _float(((bits >> 52) & 0xFFF) | _bits(_ROUNDER))
    k = exponent - _where(subnormal, _ROUNDER + 2045, _ROUNDER + 1023)
    return _float((bits & _MANTISSA) + _bits(0.5**0.5)) - 1.0, k


@inline
def _log_size(x: float, at_zero: float) -> float:
    """``log |x|``, through ``log(1 + f) = 2 atanh(s)`` with ``s = f / (2 + f) = (f - s f) / 2``."""
    f, k = _reduce_log(abs(x))
    s = f / (2.0 + f)
    z = s * s
    y = _fma(k, _LN2, f + _fma(s, _fma(z, _polynomial(z, _LOG), -f), k * _LN2_LOW))
    return _where(x == 0, at_zero, _where(abs(x) < inf, y, abs(x)))


@inline
def _precise_log(x: float) -> tuple[float, float]:
    """``log x`` as a sum of two floats: a power multiplies its error by up to 745."""
    f, k = _reduce_log(x)
    inverse = 1.0 / (2.0 + f)
    s = f * inverse
    s_low = _fma(-s, f, _fma(s, -2.0, f)) * inverse
    z = s * s
    cube = s * z
    cube_low = _fma(s, _fma(s, s, -z), _fma(s, z, -cube))
    factor, factor_low = _add_product(2 / 3, z, _polynomial(z, _LOG_TAIL))
    series, low = _add_product(2 * s, cube, factor)
    low = _fma(cube, factor_low + _TWO_THIRDS_LOW, _fma(cube_low, factor, low))
    low = _fma(2 * s_low, _fma(z, z, z) + 1.0, low)  # the derivative is 2 / (1 - z)
    whole = k * _LN2
    y = whole + series
    low += (whole - y) + series + _fma(k, _LN2_LOW, _fma(k, _LN2, -whole))
    return _where(x == 0, -inf, _where(x < inf, y, x)), low


def _power(x: float, y: float) -> float:
    """``exp(y log |x|)`` in extra precision, and then the special cases of C's ``pow``."""
    log_x, log_low = _precise_log(abs(x))
    product = y * log_x
    r, k, biased = _reduce_exp(_clamp_exp(product, 710.0))
    low = _fma(k, -_LN2_LOW, _fma(y, log_low, _fma(y, log_x, -product)))
    r, low = _add_product(r, _where(abs(product) < 746.0, low, 0.0), 1.0)
    # Only the last sum rounds by much, so a result that a float can hold comes out exact.
    head, tail = _add_product(1.0, r, 1.0)
    size = _scale(head + _fma(r, r * _polynomial(r, _EXP), _fma(low, head, tail)), biased)
    size = _where((y == 0) | (x == 1) | ((x == -1) & (abs(y) == inf)), 1.0, size)
    whole = np.floor(y) == y
    signed = _where(whole & (2 * np.floor(0.5 * y) != y), copysign(size, x), size)
    return _where(y == 2, x * x, _where((x < 0) & (x > -inf) & ~whole, nan, signed))


@inline
def _is_huge(x: float) -> bool:
    return (abs(x) > _HUGE) & (abs(x) < inf)


@inline
def _nearest(x: float, scale: float, half: bool) -> tuple[float, float]:
    """The integer ``k`` nearest ``x * scale``, or ``k - 1/2``; and ``k``'s parity as a sign bit."""
    shifted = _fma(x, scale, 0.5) + _ROUNDER if half else _fma(x, scale, _ROUNDER)
    return shifted - _ROUNDER - (0.5 if half else 0.0), _float(_bits(shifted) << 63)


@inline
def _reduce_angle(x: float, step: float, half: bool) -> tuple[float, float, float]:
    """Cody-Waite: ``x - k * step * pi`` and its rounding error, and the parity from `_nearest`."""
    k, parity = _nearest(x, 1 / (step * _PI), half)
    rough = _fma(k, -step * _PI, x)
    r = _fma(k, -step * _PI_LOWEST, _fma(k, -step * _PI_LOW, rough))
    total, low = _add_product(rough, k, -step * _PI_LOW)
    return r, (total - r) + _fma(k, -step * _PI_LOWEST, low), parity


@inline
def _reduce_huge(x: float, step: float, half: bool) -> tuple[float, float, float]:
    """Payne-Hanek: the same for ``x = m * 2**e``, from 192 bits of ``2**e / (2 pi)`` modulo 1."""
    field = (_bits(x) >> 52) & 0x7FF
    m = copysign(_float((_bits(x) & _MANTISSA) | _bits(2.0**52)), x)
    first, second = _TURNS[field], _TURNS[field + 48]
    # Near a multiple of the step the leading terms cancel, so those must be summed exactly.
    turns = _fma(m, first, -np.rint(m * first))
    k, parity = _nearest(_fma(m * 2.0**-48, second, turns), 2 / step, half)
    turns, low = _add_product(_fma(k, -step / 2, turns), m * 2.0**-48, second)
    turns, low = _add_product(turns, low, 1.0)
    turns, lower = _add_product(turns, m * 2.0**-96, _TURNS[field + 96])
    low = _fma(m * 2.0**-144, _TURNS[field + 144], low + lower)
    low = _fma(turns, 2 * _PI_LOW, low * (2 * _PI))
    r = _fma(turns, 2 * _PI, low)
    return r, _fma(turns, 2 * _PI, -r) + low, parity


@inline
def _sine(r: float, low: float, parity: float) -> float:
    z = _fma(r, r, _FLOOR)
    size = _fma(abs(r), z * _polynomial(z, _SIN), abs(r))  # rounding may take it past 1
    return copysign(_where(size > 1.0, 1.0, size), _float(_bits(r) ^ _bits(parity)))


@inline
def _tangent(r: float, low: float, parity: float) -> float:
    z = _fma(r, r, _FLOOR)
    above = copysign(r + _fma(r, z * _polynomial(z, _TAN_ABOVE), low), r)
    below = _fma(z, _polynomial(z, _TAN_BELOW), 1.0)
    odd = _bits(parity) < 0  # tan(r + pi / 2) = -1 / tan(r)
    return _where(odd, -below, above) / _where(odd, above, below)


def _periodic(finish: Callable[[float, float, float], float], step: float, half: bool) -> Any:
    """``run(out, a, n)``, which reduces angles by multiples of ``step * pi`` for ``finish``.

    With ``half`` it takes odd multiples of half that, which turns a sine into a cosine.
    """

    @_loop
    def moderate(x: float, _: float) -> float:
        r, low, parity = _reduce_angle(x, step, half)
        return finish(r, low, parity)

    @_loop
    def huge(x: float, otherwise: float) -> float:
        r, low, parity = _reduce_huge(x, step, half)
        return _where(_is_huge(x), finish(r, low, parity), otherwise)

    @inline
    def run(out: Any, a: Any, n: int) -> None:
        moderate(out, a, a, 0, n)
        if _has_huge(a, 0, n):
            # In short stretches, so that a few huge angles do not slow the whole block.
            for start in range(0, n, 32):
                stop = min(start + 32, n)
                if _has_huge(a, start, stop):
                    huge(out, a, out, start, stop)

    return run


@inline
def _has_huge(a: Any, start: int, stop: int) -> bool:
    count = 0
    for i in range(start, stop):
        count += _is_huge(a[i])
    return count > 0


_exps = _loop(lambda x, _: _exp(x, 710.0))
_protected_exps = _loop(lambda x, _: _exp(x, 700.0))
_logs = _loop(lambda x, _: _where(x < 0, nan, _log_size(x, -inf)))
_protected_logs = _loop(lambda x, _: _log_size(x, 0.0))
_tanhs = _loop(_tanh)
_powers = _loop(_power)
_sines = _periodic(_sine, 1.0, half=False)
_cosines = _periodic(_sine, 1.0, half=True)
_tangents = _periodic(_tangent, 0.5, half=False)


@BlockKernel
def exp(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _exps(out, a, a, 0, n)


@BlockKernel
def protected_exp(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _protected_exps(out, a, a, 0, n)


@BlockKernel
def log(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _logs(out, a, a, 0, n)


@BlockKernel
def protected_log(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _protected_logs(out, a, a, 0, n)


@BlockKernel
def sin(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _sines(out, a, n)


@BlockKernel
def cos(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _cosines(out, a, n)


@BlockKernel
def tan(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _tangents(out, a, n)


@BlockKernel
def tanh(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _tanhs(out, a, a, 0, n)


@BlockKernel
def power(out: Any, a: Any, b: Any, c: Any, n: int) -> None:
    _powers(out, a, b, 0, n)
