"""The NumPy types in which the interpreter holds values, and conversions between types.

A type that NumPy lacks, such as bf16 or i4, is held in the next larger one. In a run with higher
precision a float may be held in any wider type, so an op must not rely on its operand's dtype.
"""

from functools import cache

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


@cache
def storage(dtype: DType) -> DType:
    match kind_of(dtype):
        case "float":
            return _DOUBLE if dtype == _DOUBLE else _SINGLE
        case "signed":
            return np.dtype(f"i{dtype.itemsize}")
        case "unsigned":
            return np.dtype(f"u{dtype.itemsize}")
    return dtype


@cache
def wider(dtype: DType) -> DType:
    """The type of the higher precision: f64, and long double for f64."""
    if dtype.kind == "c":
        return np.dtype(np.complex128 if dtype == np.complex64 else np.clongdouble)
    return np.dtype(np.longdouble) if dtype == _DOUBLE else _DOUBLE


@cache
def bit_width(dtype: DType) -> int:
    match kind_of(dtype):
        case "bool":
            return 1
        case "signed" | "unsigned":
            return int(ml_dtypes.iinfo(dtype).bits)
        case "float":
            return int(ml_dtypes.finfo(dtype).bits)
    return 8 * dtype.itemsize


def stored(values: Array, dtype: DType) -> Array:
    """An argument or a constant of this type, as the interpreter holds it."""
    return values.astype(storage(dtype), copy=False)


def nearest(values: Array, dtype: DType) -> Array:
    """Floats rounded to this type, ties to even."""
    if storage(dtype) == dtype:
        return values.astype(dtype, copy=False)
    if values.dtype.itemsize > 4:
        values = _rounded_to_odd(values)
    return values.astype(dtype).astype(_SINGLE)


def _rounded_to_odd(values: Array) -> Array:
    """As f32, with an odd last bit where that is inexact. Rounding again then does no harm."""
    single = np.asarray(values, _SINGLE)
    is_even = (single.view(np.uint32) & 1 == 0) & (single != values) & np.isfinite(single)
    if not is_even.any():
        return single
    way = np.where(values > single, _SINGLE.type(np.inf), _SINGLE.type(-np.inf))
    return np.where(is_even, np.nextafter(single, way), single)


def wrapped(values: Array, dtype: DType) -> Array:
    """Integers or booleans, wrapped into this integer type."""
    values = values.astype(storage(dtype), copy=False)
    if (spare := 8 - bit_width(dtype)) > 0 and dtype != np.bool_:
        return (values << spare) >> spare
    return values


def saturated(values: Array, dtype: DType) -> Array:
    """Floats as integers. StableHLO leaves NaN and the overflow open, and this is XLA's choice."""
    low, high = integer_limits(dtype)
    values = values.astype(np.promote_types(values.dtype, _DOUBLE), copy=False)
    is_high, held = values >= float(high), storage(dtype)
    inside = np.where(is_high | np.isnan(values), 0, np.maximum(values, float(low)))
    return np.where(is_high, held.type(high), inside.astype(held))
