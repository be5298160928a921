"""Arithmetic on outputs, element by element."""

from functools import cache

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of

_SAMPLE = 4096


def is_inexact(dtype: DType | None) -> bool:
    return dtype is not None and (dtype.kind in "fc" or kind_of(dtype) == "float")


@cache
def epsilon(dtype: DType) -> float:
    """The relative spacing of a type's values; 0 for integers and booleans."""
    return float(ml_dtypes.finfo(dtype).eps) if is_inexact(dtype) else 0.0


def exact(values: Array) -> Array:
    """The values in a type that NumPy can compute with, and that holds them all."""
    if is_inexact(values.dtype):
        is_native = values.dtype.type.__module__ == "numpy"
        wide = np.promote_types(values.dtype, np.float64) if is_native else np.float64
        return values.astype(wide, copy=False)
    return values if values.dtype.kind in "biu" else values.astype(np.int8)


def changed(a: Array, b: Array) -> Array:
    """The flat positions at which the bits differ. All NaNs are alike.

    Zeros of either sign can fill an array, so they are listed only if nothing else differs, and
    then only the first.
    """
    a, b = a.reshape(-1), b.reshape(-1)
    if a.dtype.kind == "c":
        return np.union1d(changed(a.real, b.real), changed(a.imag, b.imag))
    bits = f"u{a.itemsize}"
    differs = a.view(bits) != b.view(bits)
    if not differs.any():
        return np.zeros(0, np.intp)
    if not is_inexact(a.dtype):
        return np.flatnonzero(exact(a) != exact(b))
    differs &= (a == a) | (b == b)
    at = np.flatnonzero(differs & (a != b))
    return at if len(at) or not differs.any() else np.array([differs.argmax()])


def distance(a: Array, b: Array) -> Array:
    """`|a - b|`; infinite for unequal integers, and where only one is NaN or infinite."""
    a, b = exact(a), exact(b)
    if a.dtype.kind not in "fc":
        return np.where(a == b, 0.0, np.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        gap: Array = np.abs(a - b).astype(np.float64, copy=False)
    if not (finite := np.isfinite(gap)).all():
        if a.dtype.kind == "c":  # multiplying by 1 + 0i already turns an infinity into a NaN
            alike = ~np.isfinite(a) & ~np.isfinite(b)
        else:
            alike = (a == b) | (np.isnan(a) & np.isnan(b))
        gap = np.where(finite, gap, np.where(alike, 0.0, np.inf))
    return gap


def magnitude(values: Array) -> Array:
    """Absolute values, with 0 for what is not a finite float."""
    if not is_inexact(values.dtype):
        return np.zeros(values.shape)
    sizes = np.abs(exact(values)).astype(np.float64, copy=False)
    return np.where(np.isfinite(sizes), sizes, 0.0)


def typical(values: Array) -> float:
    """The mean magnitude."""
    sample = values.reshape(-1)[:: values.size // _SAMPLE + 1]
    return float((magnitude(sample) / max(1, sample.size)).sum())


def ulp(values: Array, dtype: DType) -> Array:
    """The spacing of `dtype` at each value, to within a factor of two above."""
    return np.maximum(epsilon(dtype) * magnitude(values), smallest(dtype))


@cache
def smallest(dtype: DType) -> float:
    """Below this a float is as good as zero: XLA flushes the subnormals of f32 and f64 at will."""
    if not is_inexact(dtype):
        return 0.0
    info = ml_dtypes.finfo(dtype)
    return float(info.tiny if info.nexp >= 8 else info.smallest_subnormal)


def steps_apart(a: Array, b: Array) -> Array:
    """How many values of their float type lie from `a` to `b`. Complex parts count singly."""
    if a.dtype.kind == "c":
        return np.maximum(steps_apart(a.real, b.real), steps_apart(a.imag, b.imag))
    sizes = [np.abs(x).view(f"u{x.itemsize}").astype(np.int64) for x in (a, b)]
    same_sign = np.signbit(exact(a)) == np.signbit(exact(b))
    steps = np.where(same_sign, np.abs(sizes[0] - sizes[1]), sizes[0] + sizes[1].astype(float))
    gap = distance(a, b)
    return np.where((gap == 0) | np.isinf(gap), gap, steps)
