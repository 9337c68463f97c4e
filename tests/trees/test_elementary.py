"""The vectorised elementary functions, against mpmath and NumPy."""

import ctypes
import math

import mpmath
import numpy as np
import pytest

from deapx.trees import elementary, functions

# For each kernel: NumPy's function, mpmath's, and the error allowed in ulp.
KERNELS = {
    "exp": (np.exp, mpmath.exp, 1),
    "protected_exp": (functions.exp, lambda x: mpmath.exp(min(x, 700)), 1),
    "log": (np.log, mpmath.log, 2),
    "protected_log": (functions.log, lambda x: mpmath.log(abs(x)), 2),
    "sin": (np.sin, mpmath.sin, 2),
    "cos": (np.cos, mpmath.cos, 2),
    "tan": (np.tan, mpmath.tan, 3),
    "tanh": (np.tanh, mpmath.tanh, 3),
    "power": (np.float_power, mpmath.power, 1),
}
LARGEST = np.finfo(float).max
SPECIAL = np.array([0, 5e-324, 1e-310, 1e-200, 0.5, 1, 2, 3, 1e3, 2.0**53 - 1, 2.0**53, LARGEST])
SPECIAL = np.r_[SPECIAL, -SPECIAL, np.inf, -np.inf, np.nan]
SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64)


def run(name, *operands):
    """Call a kernel, with null for unused operands, and see that it writes only its own floats."""
    operands = [np.array(x, dtype=float, ndmin=1) for x in np.broadcast_arrays(*operands)]
    pointers = [x.ctypes.data for x in operands] + [None] * (3 - len(operands))
    padded = np.full(len(operands[0]) + 64, 12345.0)
    out = padded[32:-32]
    SIGNATURE(getattr(elementary, name).address)(out.ctypes.data, *pointers, len(out))
    assert (np.r_[padded[:32], padded[-32:]] == 12345.0).all()
    return out


def around(values, reach=3):
    """The floats nearest each value."""
    bits = np.array(values, dtype=float).view(np.int64)
    return np.add.outer(bits, np.arange(-reach, reach + 1)).view(float).ravel()


def near_right_angles():
    """In each binade, a float very near a multiple of pi / 2, by continued fractions."""
    found = [6381956970095103 * 2.0**797]  # the nearest of all floats
    with mpmath.workprec(1400):
        scaled = int(2**1300 / (mpmath.pi / 2))
    for exponent in range(-52, 972):
        a, b, before, best = 2 ** (1300 - exponent), scaled % 2 ** (1300 - exponent), 0, 1
        while (following := a // b * best + before) < 2**53:
            a, b, before, best = b, a % b, best, following
        found.append(math.ldexp(best, exponent))
    return np.array(found)


def arguments(name, size=1000, seed=0):
    """Operands of every magnitude, and those on which this kernel's method is weakest."""
    rng = np.random.default_rng(seed)
    anything = np.ldexp(rng.uniform(1, 2, size), rng.integers(-1074, 1024, size))
    if name == "power":
        near_one = 1 + rng.uniform(-1, 1, size) * 10 ** rng.uniform(-14, -1, size)
        x = np.r_[anything, near_one, rng.uniform(0.6, 1.5, size), rng.uniform(0, 20, size)]
        y = rng.uniform(-750, 712, len(x)) / np.log(x)
        return np.r_[x, x, -x], np.r_[y, rng.uniform(-3, 3, len(x)), np.round(y)]
    x = [anything, rng.uniform(0, 2, size), rng.uniform(0, 25, size)]
    if "exp" in name:
        x += [rng.uniform(0, 750, size), rng.uniform(705, 746, size), around([700])]
    elif "log" in name:
        x += [around([1, 0.5**0.5, 2**0.5, 2.0**-1022], 50), rng.uniform(0, 2.0**-1022, size)]
    elif name != "tanh":
        x += [2 ** rng.uniform(0, 60, size), near_right_angles(), around([2.0**44, LARGEST / 2])]
        x += [around(np.arange(1, 40) * np.pi / 4)]
    x = np.concatenate(x)
    return (x if name == "log" else x * rng.choice([-1, 1], len(x)),)


def errors(name, *operands):
    """The error of each result in ulp. Where the true value overflows, it must be infinite."""
    found = []
    with mpmath.workprec(120):
        for value, *given in zip(run(name, *operands), *operands, strict=True):
            true = KERNELS[name][1](*map(mpmath.mpf, given))
            if math.isinf(float(true)) or float(true) == 0:
                found.append(0 if value == float(true) else math.inf)
            else:
                found.append(float(abs(true - value) / math.ulp(float(true))))
    return np.array(found)


def assert_identical(found, expected):
    np.testing.assert_array_equal(found, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


def special_arguments(name):
    return [x.ravel() for x in np.meshgrid(*[SPECIAL] * (2 if name == "power" else 1))]


@pytest.mark.parametrize("name", KERNELS)
def test_error_is_within_its_bound(name):
    assert errors(name, *arguments(name)).max() <= KERNELS[name][2]


@pytest.mark.parametrize("name", KERNELS)
def test_special_values_are_numpys(name):
    operands = special_arguments(name)
    with np.errstate(all="ignore"):
        expected = KERNELS[name][0](*operands)
    found = run(name, *operands)
    exact = ~np.isfinite(expected) | np.isin(abs(expected), [0, 1])
    assert_identical(found[exact], expected[exact])
    np.testing.assert_allclose(found, expected, rtol=1e-15)


@pytest.mark.parametrize("name", KERNELS)
def test_a_result_depends_on_its_own_argument_alone(name):
    operands = np.c_[np.array(arguments(name, 200)), np.array(special_arguments(name))]
    alone = np.array([run(name, *given)[0] for given in operands.T])
    assert_identical(run(name, *operands), alone)
    rng = np.random.default_rng(1)
    for n in [*range(1, 70), 511, 512]:
        chosen = rng.choice(len(alone), n)
        assert_identical(run(name, *operands[:, chosen]), alone[chosen])


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_one_huge_angle_is_found_anywhere_in_a_block(name):
    for place in range(100):
        x = np.full(100, np.nan if place % 2 else 1.0)
        x[place] = -1e200
        np.testing.assert_allclose(run(name, x), KERNELS[name][0](x), rtol=1e-15)


def test_bounded_functions_stay_within_one():
    offsets = np.random.default_rng(2).uniform(-3e-8, 3e-8, 100_000)
    assert abs(run("sin", np.pi / 2 + offsets)).max() == 1
    assert abs(run("cos", offsets)).max() == 1
    assert abs(run("tanh", np.linspace(-25, 25, 100_000))).max() == 1


def test_exp_overflows_where_math_exp_does():
    x = around([math.log(LARGEST)], 20)
    for argument, value in zip(x, run("exp", x), strict=True):
        try:
            assert value == pytest.approx(math.exp(argument), rel=1e-15)
        except OverflowError:
            assert value == math.inf


def test_powers_that_a_float_can_hold_are_exact():
    cases = [(2.0, k, math.ldexp(1, k)) for k in range(-1074, 1024)]
    for base in range(2, 2000):
        for k in range(int(53 / math.log2(base)) + 1):
            cases += [(base, k, base**k), (-base / 64, k, (-base) ** k / 64**k)]
            cases += [(base**2, k / 2, base**k), (base**4, k / 4, base**k)]
    x, y, expected = np.array(cases, dtype=float).T
    assert_identical(run("power", x, y), expected)


def test_powers_zero_one_and_two_are_exact_for_any_base():
    x = np.r_[arguments("power")[0], SPECIAL]
    assert_identical(run("power", x, 0), np.ones_like(x))
    assert_identical(run("power", x, 1), x)
    with np.errstate(all="ignore"):
        assert_identical(run("power", x, 2), x * x)
