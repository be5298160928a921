"""Constant folding: elementwise functions on known values.

Library functions count as correctly rounded. Where StableHLO leaves a result open, as for a
division by zero, this does what XLA does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.evaluator.equivalence.elements import exact

_NUMPY_NAMES = """acos acosh asin asinh atan atan2 atanh cbrt ceil cosh divide floor log power sinh
    sqrt tan tanh"""
_ALIKE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "negate": np.negative,
    "eq": np.equal,
}
_ORDERED: dict[str, Callable[..., Any]] = {
    **_ALIKE,
    "lt": np.less,
    "le": np.less_equal,
    "abs": np.abs,
}
_FLOATS: dict[str, Callable[..., Any]] = {
    **_ORDERED,
    "maximum": lambda a, b: np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b)),
    "minimum": lambda a, b: np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b)),
    "sign": lambda a: np.where(a == 0, a, np.sign(a)),
    "round_nearest_afz": lambda a: np.copysign(np.trunc(a) + np.trunc(2 * np.modf(a)[0]), a),
    "round_nearest_even": np.rint,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "logistic": lambda a: 1 / (1 + np.exp(-a)),
    "complex": lambda a, b: np.stack(np.broadcast_arrays(a, b), -1).view(np.complex128)[..., 0],
    "remainder": np.fmod,
    "is_finite": np.isfinite,
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log_plus_one": np.log1p,
    "sine": np.sin,
    "cosine": np.cos,
    **{name: getattr(np, name) for name in _NUMPY_NAMES.split()},
}
_COMPLEX: dict[str, Callable[..., Any]] = {
    **_ALIKE,
    "real": np.real,
    "imag": np.imag,
    "conj": np.conj,
}
_INTEGERS: dict[str, Callable[..., Any]] = {
    **_ORDERED,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "sign": np.sign,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "remainder": lambda a, b: np.where(b == 0, a, np.fmod(a, b)),
    "divide": lambda a, b: np.where(b == 0, ~np.zeros_like(a), (a - np.fmod(a, b)) // b),
}
_TABLES = {"float": _FLOATS, "complex": _COMPLEX}


def fold(function: tuple[Any, ...], operands: Sequence[Array], dtype: DType) -> Array | None:
    """None for a function that only its fingerprint can stand for."""
    name, first = function[0], operands[0]
    if name == "select":
        return np.where(*operands)
    if name == "barrier":
        return first
    if name == "convert":
        return _convert(first, dtype)
    if name == "bitcast":
        is_whole = all(width_of(each) == 8 * each.itemsize for each in (first.dtype, dtype))
        return np.asarray(first).view(dtype) if is_whole else None
    if name.startswith("shift_"):
        return _shift(name, *operands) if "with" not in name else None
    if name in ("total_lt", "total_eq"):
        a, b = map(_total_order, operands)
        return np.asarray(a < b if name == "total_lt" else a == b)
    if (compute := _TABLES.get(kind_of(first.dtype), _INTEGERS).get(name)) is None:
        return None
    return np.asarray(compute(*map(exact, operands))).astype(dtype, copy=False)


def rounds(name: str, dtype: DType) -> bool:
    """Whether the order of such operations matters."""
    return name in ("add", "multiply", "divide") and kind_of(dtype) in ("float", "complex")


def fold_exactly(name: str, operands: Sequence[Array], dtype: DType) -> Array | None:
    """None also if a sum, product or quotient would round."""
    result = fold((name,), operands, dtype)
    if result is None or not rounds(name, dtype):
        return result
    return result if is_exact(name, operands[0], operands[1], result).all() else None


def is_exact(name: str, a: Array, b: Array, result: Array) -> Array:
    """Where a sum, product or quotient involved no rounding. In doubt it says no."""
    a, b, result = exact(a), exact(b), exact(result)
    if name == "divide":
        is_true = is_exact("multiply", result, b, a) & np.isfinite(result) | (b == 0)
    elif name == "add":
        is_true = (result - a == b) & (result - b == a)
    else:  # two short mantissas multiply exactly in f64
        short = np.complex64 if a.dtype.kind == "c" else np.float32
        is_true = (a.astype(short) == a) & (b.astype(short) == b) & (a * b == result)
    return np.asarray(is_true | ~np.isfinite(a) | ~np.isfinite(b))


def width_of(dtype: DType) -> int:
    match kind_of(dtype):
        case "bool":
            return 1
        case "float":
            return int(ml_dtypes.finfo(dtype).bits)
        case "complex":
            return 8 * dtype.itemsize
    return int(ml_dtypes.iinfo(dtype).bits)


def _convert(values: Array, dtype: DType) -> Array | None:
    source, target, values = kind_of(values.dtype), kind_of(dtype), exact(values)
    if source == "complex" and target != "complex":
        return None
    if source == "float" and target in ("signed", "unsigned"):  # saturating, and NaN gives 0
        low, high = integer_limits(dtype)
        wide = np.dtype(np.int64 if low else np.uint64)
        inside = np.where((low < values) & (values < high), values, 0).astype(wide)
        values = np.where(
            values <= low, wide.type(low), np.where(values >= high, wide.type(high), inside)
        )
    return np.asarray(values).astype(dtype)


def _shift(name: str, values: Array, amounts: Array) -> Array:
    """An amount beyond the width, a negative one too, shifts every bit out."""
    width = width_of(values.dtype)
    bits, by = (
        exact(each).astype(np.uint64) << np.uint64(64 - width) for each in (values, amounts)
    )
    by = by >> np.uint64(64 - width)
    within = np.minimum(by, 63)
    if name == "shift_right_arithmetic":
        shifted = (bits.astype(np.int64) >> within.astype(np.int64)).astype(np.uint64)
    else:
        shifted = np.where(
            by < width, bits << within if name == "shift_left" else bits >> within, 0
        )
    return np.asarray(shifted >> np.uint64(64 - width)).astype(values.dtype)


def _total_order(values: Array) -> Array:
    """Integers that sort as the floats do in IEEE's total order."""
    sizes = np.asarray(np.abs(values)).view(f"u{values.itemsize}").astype(np.int64)
    return np.where(np.signbit(values), -sizes - 1, sizes)
