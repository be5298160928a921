"""Elementwise ops on integers and booleans. What StableHLO leaves open is as in XLA."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.reference.formats import bit_width, wrapped


def _divide(x: Array, y: Array) -> Array:
    """Toward zero. A division by zero gives all ones."""
    safe = np.where(y == 0, y + 1, y)
    return np.where(y == 0, ~y, (x - _remainder(x, safe)) // safe)


def _remainder(x: Array, y: Array) -> Array:
    is_trivial = (y == 0) | (y == -1)  # the processor traps on the least integer modulo -1
    return np.where(y == 0, x, np.fmod(x, np.where(is_trivial, y.dtype.type(1), y)))


def _power(x: Array, y: Array) -> Array:
    result = np.power(x, np.where(y < 0, y & 1, y))
    return np.where((y < 0) & (x != 1) & (x != -1), x.dtype.type(0), result)


def _unsigned(width: int, x: Array) -> Array:
    bits = x.view(f"u{x.itemsize}")
    return bits & (2**width - 1) if width < 8 else bits


# NumPy too gives 0, or the sign in every bit, for a shift by the whole width or more.
def _shift_left(width: int, x: Array, y: Array) -> Array:
    return (_unsigned(width, x) << _unsigned(width, y)).view(x.dtype)


def _shift_right_logical(width: int, x: Array, y: Array) -> Array:
    return (_unsigned(width, x) >> _unsigned(width, y)).view(x.dtype)


def _shift_right_arithmetic(width: int, x: Array, y: Array) -> Array:
    signed, spare = np.dtype(f"i{x.itemsize}"), 8 * x.itemsize - width
    amount = np.minimum(_unsigned(width, y), width - 1).view(signed)
    return np.asarray(((x.view(signed) << spare) >> spare) >> amount).view(x.dtype)


def _popcnt(width: int, x: Array) -> Array:
    return np.asarray(np.bitwise_count(_unsigned(width, x)), x.dtype)


def _count_leading_zeros(width: int, x: Array) -> Array:
    bits = _unsigned(width, x)
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | (bits >> shift)
    return np.asarray(width - np.bitwise_count(bits), x.dtype)


def _high_product(width: int, x: Array, y: Array) -> Array:
    whole = np.asarray(x).astype(object) * np.asarray(y).astype(object)
    return np.asarray(whole >> width).astype(x.dtype)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
    "remainder": _remainder,
    "power": _power,
    "negate": operator.neg,
    "abs": abs,
    "sign": np.sign,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "clamp": lambda low, x, high: np.minimum(np.maximum(x, low), high),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "chlo.square": lambda x: x * x,
    "chlo.conj": lambda x: x,
}
_ON_BITS: dict[str, Callable[..., Any]] = {
    "shift_left": _shift_left,
    "shift_right_logical": _shift_right_logical,
    "shift_right_arithmetic": _shift_right_arithmetic,
    "popcnt": _popcnt,
    "count_leading_zeros": _count_leading_zeros,
    "chlo.mulhi": _high_product,
}
NAMES = frozenset({*_FUNCTIONS, *_ON_BITS})


def integer_function(name: str, dtype: DType) -> Callable[..., Any]:
    width = bit_width(dtype)
    function = partial(_ON_BITS[name], width) if name in _ON_BITS else _FUNCTIONS[name]
    if width in (2, 4):
        return lambda *operands: wrapped(function(*operands), dtype)
    return function
