"""Fingerprints of floats taken as real numbers: a formula's value at a random point of a field.

Beside that value modulo p, each holds the value modulo q, where p = 2q + 1. An exponential is a
power of a square modulo p, whose exponents live modulo q, so `exp(a + b) = exp(a) * exp(b)`.
The last part is the value of a constant, and NaN for anything else.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra.family import ONE, ZERO, Family
from hloeval.evaluator.equivalence.proof.algebra.field import Field
from hloeval.evaluator.equivalence.proof.algebra.floats import UNKNOWN
from hloeval.evaluator.equivalence.proof.algebra.tensors import Parts, where

_DIGIT = 7
_ODD = frozenset({"asin", "asinh", "atan", "atanh", "cbrt", "erf", "sign", "sine", "tan", "tanh"})
_LARGEST_POWER = 16


class Reals(Family):
    def __init__(self, field: Field, exponents: Field, dtype: DType) -> None:
        super().__init__(field, dtype)
        self._fields, self._is_complex = (field, exponents), kind_of(dtype) == "complex"

    def hash(self, name: str, *arrays: Array) -> Array:
        return self.field.hash(name, *arrays)  # a real number has no type

    def _each(self, function: Callable[..., Array], *operands: Parts) -> Parts:
        values = (function(f, *(x[n] for x in operands)) for n, f in enumerate(self._fields))
        return *values, UNKNOWN

    def constant(self, values: Array) -> Parts:
        number = exact(values)
        is_finite = np.isfinite(number)

        def value(field: Field) -> Array:
            real, imaginary = (
                field.dyadic(np.where(is_finite, x, 0)) for x in (number.real, number.imag)
            )
            return field.add(real, field.multiply(imaginary, field.hash("i", ZERO)))

        names = (np.nan_to_num(x, nan=3, posinf=1, neginf=2) for x in (number.real, number.imag))
        special = self.symbol(self.hash("special", *(np.array(x).view(np.int64) for x in names)))
        finite = where(is_finite, self._each(value), special)
        return *finite[:2], UNKNOWN if self._is_complex else number

    def symbol(self, hashed: Array) -> Parts:
        return hashed, self.hash("exponent", hashed), UNKNOWN

    def key(self, x: Parts, is_strict: bool = True) -> Parts:
        return x[:1]

    def known(self, x: Parts) -> tuple[Array, Array] | None:
        mask = x[2] == x[2]
        return (mask, x[2].astype(self.dtype)) if mask.any() else None

    def select(self, weight: Array, a: Parts, b: Parts) -> Parts:
        second = self._fields[1]
        gap = second.multiply(self.hash("exponent", weight), second.subtract(a[1], b[1]))
        return self.blend(weight, a[0], b[0]), second.add(b[1], gap), UNKNOWN

    def compare(self, name: str, a: Parts, b: Parts) -> Array | None:
        field, difference = self.field, self.field.subtract(a[0], b[0])
        if name.endswith("eq"):
            return np.where(difference == 0, ONE, self.hash("is zero", field.magnitude(difference)))
        difference = field.negate(difference) if name == "le" else difference
        below = np.where(difference == 0, ZERO, self.hash("is negative", difference))
        return field.subtract(ONE, below) if name == "le" else below

    def convert(self, x: Parts, source: Family) -> Parts | None:
        if not isinstance(source, Reals):
            (value,) = source.key(x)
            return value, self.hash("exponent", value), UNKNOWN
        return (*x[:2], UNKNOWN) if self._is_complex or not source._is_complex else None

    def apply(self, name: str, *operands: Parts) -> Parts | None:
        field, a, b, one = self.field, operands[0], operands[-1], (ONE, ONE, UNKNOWN)
        match name:
            case "add" | "multiply" | "negate":
                return self._each(getattr(Field, name), *operands)
            case "divide":
                return self._each(Field.multiply, a, self._inverse(b))
            case "reduce_precision":
                return a
            case "exponential":
                return self._exponential(a)
            case "exponential_minus_one":
                return self._each(Field.subtract, self._exponential(a), one)
            case "logistic":
                decay = self._exponential(self._each(Field.negate, a))
                return self._inverse(self._each(Field.add, one, decay))
            case "log_plus_one":
                return self.symbol(self.hash("log", field.add(a[0], ONE)))
            case "rsqrt":
                return self._inverse(self.symbol(self.hash("sqrt", a[0])))
            case "power":
                return self._power(a, b)
            case "abs" | "cosine" | "cosh":
                return self.symbol(self.hash(name, field.magnitude(a[0])))
            case "maximum" | "minimum" if not self._is_complex:
                neutral = -np.inf if name == "maximum" else np.inf
                other = self.symbol(field.combine(name, a[0], b[0]))
                return where(
                    a[2] == neutral, b, where((b[2] == neutral) | (a[0] == b[0]), a, other)
                )
            case "log" | "sqrt":
                return self.symbol(self.hash(name, a[0]))
            case "cbrt" if self._is_complex:  # the principal root is not odd
                return None
        return self.symbol(field.odd_hash(name, a[0])) if name in _ODD else None

    def _inverse(self, x: Parts) -> Parts:
        """By Fermat's little theorem. The inverse of 0 is one more unknown."""
        inverse = self._each(lambda field, value: field.power(value, field.p - 2), x)
        return where(x[0] == 0, self.symbol(self.hash("1 / 0", ZERO)), inverse)

    def _power(self, x: Parts, exponent: Parts) -> Parts:
        result = self.symbol(self.hash("power", x[0], exponent[0]))
        for number in np.unique(exponent[2][abs(exponent[2]) <= _LARGEST_POWER]).tolist():
            if (2 * number).is_integer():
                whole, half = divmod(int(2 * abs(number)), 2)
                power = self._each(
                    lambda field, value, n=whole: field.power(value, n) if n else ONE, x
                )
                if half:
                    power = self._each(Field.multiply, power, self.symbol(self.hash("sqrt", x[0])))
                result = where(
                    exponent[2] == number, self._inverse(power) if number < 0 else power, result
                )
        return result

    def _exponential(self, x: Parts) -> Parts:
        value: Array = np.asarray(ONE)
        for place, table in enumerate(self._powers):
            value = self.field.multiply(value, table[x[1] >> _DIGIT * place & 2**_DIGIT - 1])
        return self.symbol(value)

    @cached_property
    def _powers(self) -> Array:
        """Of the base, for each value of each digit of an exponent."""
        p, base = self.field.p, int(self.hash("e", ZERO)) ** 2
        digits = range(2**_DIGIT)
        return np.array([[pow(base, d << _DIGIT * n, p) for d in digits] for n in range(7)])

    def total(self, x: Parts, axis: int) -> Parts | None:
        return self._each(lambda field, value: field.sum(value, axis), x)

    def matmul(self, a: Parts, b: Parts) -> Parts | None:
        return self._each(Field.matmul, a, b)
