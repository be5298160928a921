"""The element types that the fuzzer draws from, and the numbers and ops that suit each."""

import math

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import DTYPES, Array, DType, integer_limits, kind_of
from hloeval.ir.types import (
    BF16,
    BOOL,
    C64,
    C128,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    is_inexact,
)

INTEGERS = (I32, I64, I8, U8, U32, I16, U16, U64)
INDEX_TYPES = (I32,) * 8 + INTEGERS
FLOATS = (F32, F64, BF16, F16)
TINY = tuple(DTYPES[name] for name in ("i4", "ui4", "f8E4M3FN", "f8E5M2"))
"""XLA implements only some ops for these."""
# Integers come often: on them no rounding can hide a fault.
ELEMENTS = (*(F32, I32) * 8, *FLOATS, *INTEGERS, BOOL, BOOL, C64, C128)


def wrapped(number: int, dtype: DType) -> int:
    low, high = integer_limits(dtype)
    return (number - low) % (high - low + 1) + low


def cast(values: Array, dtype: DType) -> Array:
    """The nearest values of this type, so that -inf becomes the least integer."""
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        if values.dtype.kind == "c" and dtype.kind != "c":
            values = values.real
        if is_inexact(dtype):
            return values.astype(complex if values.dtype.kind == "c" else float).astype(dtype)
        low, high = integer_limits(dtype)
        numbers = (0 if n != n else int(min(max(n, low), high)) for n in values.ravel().tolist())
        return np.array(list(numbers), dtype)


def extremes(dtype: DType) -> tuple[float, ...]:
    if not is_inexact(dtype):
        return integer_limits(dtype)
    info = ml_dtypes.finfo(dtype)
    return (-0.0, np.inf, -np.inf, np.nan, float(info.max), float(info.tiny))


def combiners(dtype: DType) -> tuple[str, ...]:
    """The associative ops on this type. One that is listed more often is drawn more often."""
    if kind_of(dtype) == "bool":
        return ("or", "and", "xor", "add", "multiply", "maximum", "minimum")
    ordered = () if kind_of(dtype) == "complex" else ("maximum", "minimum")
    bitwise = () if is_inexact(dtype) else ("and", "or", "xor")
    return ("add", "add", "add", "multiply", *ordered, *bitwise)


def identity(combiner: str, dtype: DType) -> float:
    """Stated apart from the passes' identities, so that it can show a mistake in those."""
    low, high = (-math.inf, math.inf) if is_inexact(dtype) else integer_limits(dtype)
    all_bits = -1 if low else high
    return {"multiply": 1, "maximum": low, "minimum": high, "and": all_bits}.get(combiner, 0)
