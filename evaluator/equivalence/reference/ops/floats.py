"""Elementwise functions of floats and complex numbers, in whatever precision they are given."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array


def maximum(x: Array, y: Array) -> Array:
    return _with_signed_zeros(np.maximum(x, y), x, y, prefers_negative=False)


def minimum(x: Array, y: Array) -> Array:
    return _with_signed_zeros(np.minimum(x, y), x, y, prefers_negative=True)


def _with_signed_zeros(result: Array, x: Array, y: Array, prefers_negative: bool) -> Array:
    """In StableHLO -0.0 is below 0.0. NumPy gives either."""
    if result.dtype.kind == "c" or not (is_tie := x == y).any():
        return result
    return np.where(is_tie, np.where(np.signbit(x) == prefers_negative, x, y), result)


def _sign(x: Array) -> Array:
    return np.where(x == 0, x, np.sign(x))


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _logistic(x: Array) -> Array:
    is_negative = x.real < 0
    small = np.exp(np.where(is_negative, x, -x))
    return np.asarray(np.where(is_negative, small, 1) / (1 + small))


def _log_plus_one(x: Array) -> Array:
    if x.dtype.kind != "c":
        return np.asarray(np.log1p(x))
    # NumPy adds 1 to a complex number first, which loses a small one.
    small = joined(np.log1p(x.real * (2 + x.real) + x.imag**2) / 2, np.arctan2(x.imag, 1 + x.real))
    return np.where(abs(x) < 0.5, small, np.log(1 + x))


def _atan2(y: Array, x: Array) -> Array:
    if x.dtype.kind != "c":
        return np.asarray(np.arctan2(y, x))
    return np.asarray(-1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)))


def _cbrt(x: Array) -> Array:
    return np.asarray(x ** (1 / x.real.dtype.type(3)) if x.dtype.kind == "c" else np.cbrt(x))


def _power(x: Array, y: Array) -> Array:
    """NumPy takes a square root for a constant exponent of 0.5, which differs at -0.0 and -inf."""
    result = np.power(x, y)
    if x.dtype.kind == "c" or not (is_root := y == 0.5).any():
        return np.asarray(result)
    return np.where(is_root & ((x == 0) | np.isinf(x)), abs(x), result)


def joined(real: Array, imaginary: Array) -> Array:
    """`real + 1j * imaginary` would turn an infinite part into a NaN."""
    shape = np.broadcast_shapes(real.shape, imaginary.shape)
    result = np.empty(shape, np.result_type(real, imaginary, np.complex64))
    result.real, result.imag = real, imaginary
    return result


def _special(name: str) -> Callable[..., Array]:
    """One of SciPy's functions. They know no long double, so f64 is their higher precision too."""

    def function(*operands: Array) -> Array:
        from scipy import special  # slow to import

        result = getattr(special, name)(*(np.asarray(x, np.float64) for x in operands))
        return np.asarray(result, operands[0].dtype)

    return function


def _lgamma(x: Array) -> Array:
    return np.where(np.isinf(x), abs(x), _special("gammaln")(x))


def _digamma(x: Array) -> Array:
    return np.where(x == 0, np.nan, _special("psi")(x))


def _polygamma(n: Array, x: Array) -> Array:
    higher = (2 * (n % 2) - 1) * _special("gamma")(n + 1) * _special("zeta")(n + 1, x)
    return np.where((n < 0) | (n != np.floor(n)), np.nan, np.where(n == 0, _digamma(x), higher))


def _asin_acos_kernel(x: Array) -> Array:
    """The lengths whose angle is the real part of `asin`, and the size of its imaginary part."""
    angle = np.arcsin(x)
    return joined(np.cos(angle.real) * np.cosh(angle.imag), abs(angle.imag))


EXACT: dict[str, Callable[..., Any]] = {
    "negate": operator.neg,
    "maximum": maximum,
    "minimum": minimum,
    "clamp": lambda low, x, high: minimum(maximum(x, low), high),
    "remainder": np.fmod,
    "floor": np.floor,
    "ceil": np.ceil,
    "round_nearest_even": np.rint,
    "round_nearest_afz": _round_away,
    "real": np.real,
    "imag": np.imag,
    "complex": joined,
    "is_finite": np.isfinite,
    "chlo.conj": np.conj,
    "chlo.is_inf": np.isinf,
    "chlo.is_neg_inf": np.isneginf,
    "chlo.is_pos_inf": np.isposinf,
}
"""These never round."""
EXACT_UNLESS_COMPLEX: dict[str, Callable[..., Any]] = {"abs": abs, "sign": _sign}
CORRECTLY_ROUNDED: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "sqrt": np.sqrt,
    "chlo.square": lambda x: x * x,
}
"""NumPy's own f32 and f64 give the right result."""
LIBRARY: dict[str, Callable[..., Any]] = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cbrt": _cbrt,
    "power": _power,
    "exponential": np.exp,
    "exp2": np.exp2,
    "log2": np.log2,
    "fma": lambda x, y, z: x * y + z,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log_plus_one": _log_plus_one,
    "logistic": _logistic,
    "sine": np.sin,
    "cosine": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "atan2": _atan2,
    "chlo.tan": np.tan,
    "chlo.asin": np.arcsin,
    "chlo.acos": np.arccos,
    "chlo.atan": np.arctan,
    "chlo.sinh": np.sinh,
    "chlo.cosh": np.cosh,
    "chlo.asinh": np.arcsinh,
    "chlo.acosh": np.arccosh,
    "chlo.atanh": np.arctanh,
    "chlo._asin_acos_kernel": _asin_acos_kernel,
    "chlo.erf": _special("erf"),
    "chlo.erfc": _special("erfc"),
    "chlo.erf_inv": _special("erfinv"),
    "chlo.bessel_i1e": _special("i1e"),
    "chlo.lgamma": _lgamma,
    "chlo.digamma": _digamma,
    "chlo.polygamma": _polygamma,
    "chlo.zeta": _special("zeta"),
}
SATURATING = frozenset(
    {"exponential", "exponential_minus_one", "logistic", "cosine", "tanh"}
    | {"chlo.cosh", "chlo.erf", "chlo.erfc"}
)
"""They come closer to a round number than any precision shows, yet are exact only at 0."""
CANCELLING = frozenset({"chlo.lgamma", "chlo.digamma"})
"""A backend computes them as a difference of larger terms, so near a root its error is absolute."""
