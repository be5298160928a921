"""The ways in which a run can round: as written, not at all, or at random."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from typing import Any, ClassVar

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.reference.formats import nearest, storage, wider

_GOLDEN = 0x9E3779B97F4A7C15


class Order(Enum):
    """How an op that combines many terms does so. StableHLO leaves that to the compiler."""

    EXACT = auto()
    """In higher precision, with one rounding at the end."""
    WRITTEN = auto()
    """One term after another, rounding each time."""
    SHUFFLED = auto()


class Arithmetic:
    """Rounds each result to the nearest value of its type."""

    order: Order = Order.EXACT
    is_random: ClassVar[bool] = False

    def operand(self, values: Array, dtype: DType) -> Array:
        """In the precision in which the op computes. f64 needs no more to be rounded rightly."""
        return nearest(values, dtype).astype(_at_least_double(dtype), copy=False)

    def rounded(self, values: Array, dtype: DType, lost: Array | None = None) -> Array:
        """`lost` is the rounding error that `values` has already, if the op knows it."""
        return nearest(values, dtype)

    def accumulator(self, dtype: DType) -> DType:
        """The type of partial sums and products."""
        return wider(dtype)

    def permutation(self, count: int) -> Array | slice:
        """The order of so many terms."""
        return slice(None)

    def applied(self, function: Callable[..., Array], dtype: DType, *operands: Array) -> Array:
        return self.rounded(function(*[self.operand(x, dtype) for x in operands]), dtype)


class Wide(Arithmetic):
    """Keeps each result in higher precision."""

    def operand(self, values: Array, dtype: DType) -> Array:
        return values.astype(wider(dtype), copy=False)

    def rounded(self, values: Array, dtype: DType, lost: Array | None = None) -> Array:
        return values.astype(wider(dtype), copy=False)


@dataclass(frozen=True)
class Random(Wide):
    """Stochastic arithmetic: an inexact result becomes either of its two neighbours.

    A hash of the value makes the choice. So equal values stay equal, and ties stay ties.
    """

    seed: int
    order: Order = Order.EXACT
    amplification: int = 0
    """If not 0, an inexact result moves by up to so many units in the last place."""
    flushes: bool = False
    """Subnormal results of f32 and f64 become zero, as they do on most processors."""
    sums_narrow: bool = False
    """Partial sums of a type below f32 are of that type. Otherwise they are f32."""
    is_random: ClassVar[bool] = True

    def rounded(self, values: Array, dtype: DType, lost: Array | None = None) -> Array:
        if dtype.kind == "c":
            return self._rounded_complex(values, dtype)
        near = nearest(values, dtype)
        error = values - near if lost is None else (values - near) + lost
        if near.ndim == 0 and not (self.amplification or self.flushes):  # a short way for loops
            if not abs(error) > 0 or self._hash(
                int(near.view(f"u{near.itemsize}")), near.itemsize
            ) >> (8 * near.itemsize - 1):
                return near
        factor, least = _spacing(dtype)
        step = np.spacing(abs(near))
        if factor != 1:
            step = np.maximum(step * factor, least)
        chance = self._uniform(near)
        if self.amplification:
            moved, moves = near + step * chance * self.amplification, abs(error) > 0
        else:
            moved = near + np.copysign(step, error).astype(step.dtype) * 0.75
            moves = (abs(error) > 0) & (chance > 0)
        moved = nearest(moved, dtype)
        result = np.where(moves & np.isfinite(moved), moved, near)
        if self.flushes and ml_dtypes.finfo(dtype).nexp >= 8:
            result = np.where(abs(result) < np.finfo(result.dtype).tiny, result * 0, result)
        return np.asarray(result)[()]

    def _rounded_complex(self, values: Array, dtype: DType) -> Array:
        """The error of a complex op is relative to the whole number, not to each part."""
        result = np.array(values, dtype)
        size = abs(result) * np.finfo(dtype).eps * (self.amplification or 1)
        for part, wanted in ((result.real, values.real), (result.imag, values.imag)):
            moved = part + size * self._uniform(part)
            np.copyto(part, moved, where=(part != wanted) & np.isfinite(moved))
        return result

    def _uniform(self, values: Array) -> Array:
        """From -1 to 1, the same for equal values."""
        size = values.dtype.itemsize
        hashed = self._hash(np.asarray(values).view(f"u{size}")[()], size)
        return np.asarray(hashed.view(f"i{size}").astype(values.dtype) * 2.0 ** (1 - 8 * size))

    def _hash(self, bits: Any, size: int) -> Any:
        """Of unsigned integers of so many bytes: NumPy's, or one of Python's."""
        width, mask = 8 * size, 256**size - 1
        mixed = (bits ^ (self._key >> (64 - width))) * (_GOLDEN >> (64 - width) | 1) & mask
        return (mixed ^ (mixed >> (width // 2))) * (self._key & mask | 1) & mask

    @cached_property
    def _key(self) -> int:
        return int(np.random.default_rng(self.seed).integers(2**64, dtype=np.uint64))

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def accumulator(self, dtype: DType) -> DType:
        if self.order is Order.EXACT:
            return wider(dtype)
        return dtype if self.sums_narrow else storage(dtype)

    def permutation(self, count: int) -> Array | slice:
        return self.rng.permutation(count) if self.order is Order.SHUFFLED else slice(None)


NEAREST, WIDE = Arithmetic(), Wide()


@cache
def _at_least_double(dtype: DType) -> DType:
    return np.promote_types(storage(dtype), np.float64)


@cache
def _spacing(dtype: DType) -> tuple[float, float]:
    """How much coarser the type is than the one that holds it, and its least step."""
    info = ml_dtypes.finfo(dtype)
    return float(info.eps) / float(np.finfo(storage(dtype)).eps), float(info.smallest_subnormal)
