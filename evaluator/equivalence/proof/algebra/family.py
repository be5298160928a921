"""What the fingerprints of every element type offer, and those of booleans."""

from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.proof.algebra.field import Field
from hloeval.evaluator.equivalence.proof.algebra.tensors import Parts, where

ZERO: Any = np.int64(0)
ONE: Any = np.int64(1)


class Family:
    """By itself it serves values of which nothing is known, such as tokens."""

    def __init__(self, field: Field, dtype: DType) -> None:
        self.field, self.dtype = field, dtype

    def constant(self, values: Array) -> Parts:
        return (values.astype(np.int64),)

    def symbol(self, hashed: Array) -> Parts:
        """An unknown value, named by a hash."""
        return (hashed,)

    def symbol_with_sign(self, hashed: Array, sign: Array) -> Parts:
        """The same, where more than its value decides the sign of a zero."""
        return self.symbol(hashed)

    def key(self, x: Parts, is_strict: bool = True) -> Parts:
        """Equal keys mean equal values: bit for bit if strict, else up to the sign of a zero."""
        return x

    def full_key(self, x: Parts) -> Parts:
        """Equal if one fingerprint can replace the other. A constant's holds the sign of a zero
        even where signs are not tracked."""
        return self.key(x)

    def known(self, x: Parts) -> tuple[Array, Array] | None:
        """Which elements are constants, and their values; None if none is."""
        return None

    def select(self, weight: Array, a: Parts, b: Parts) -> Parts:
        """`w * a + (1 - w) * b`. Being linear, it commutes with sums."""
        return tuple(self.blend(weight, x, y) for x, y in zip(a, b, strict=True))

    def blend(self, weight: Array, a: Array, b: Array) -> Array:
        field = self.field
        return field.add(b, field.multiply(weight, field.subtract(a, b)))

    def apply(self, name: str, *operands: Parts) -> Parts | None:
        """A function within the type. None if no identity is known of it."""
        return None

    def compare(self, name: str, a: Parts, b: Parts) -> Array | None:
        return None

    def convert(self, x: Parts, source: "Family") -> Parts | None:
        return None

    def total(self, x: Parts, axis: int) -> Parts | None:
        """A quicker way to a sum than by pairs. The parts have their full length on that axis."""
        return None

    def matmul(self, a: Parts, b: Parts) -> Parts | None:
        """A quicker way to a matrix product than by its terms."""
        return None

    def weighted_total(self, weights: Array, x: Parts) -> Parts | None:
        """A quicker way to sums of masked rows: the matrix product of truth values and `x`."""
        return None

    def rounded(self, name: str, x: Parts) -> Parts:
        """A finished sum or product, into which no later term can be merged."""
        return x

    def hash(self, name: str, *arrays: Any) -> Array:
        return self.field.hash(f"{name} {self.dtype.name}", *arrays)

    def commutative_hash(self, name: str, a: Parts, b: Parts) -> Array:
        return self.hash(name, self.hash(name, *a) + self.hash(name, *b))

    def threshold(self, name: str, difference: Array) -> Array:
        """A truth value that flips when `difference` is negated."""
        return self.field.add(self.field.half, self.field.odd_hash(name, difference))


class Booleans(Family):
    """Polynomials that take the values 0 and 1."""

    def known(self, x: Parts) -> tuple[Array, Array] | None:
        mask = x[0] <= 1
        return (mask, x[0] == 1) if mask.any() else None

    def apply(self, name: str, *operands: Parts) -> Parts | None:
        field, a, b = self.field, operands[0][0], operands[-1][0]
        if name == "not":
            return (field.subtract(ONE, a),)
        if name not in ("and", "or", "xor"):
            return None
        (both,) = where(a == b, (a,), (field.multiply(a, b),))
        either = field.subtract(field.add(a, b), both)
        return (
            both if name == "and" else either if name == "or" else field.subtract(either, both),
        )
