"""Fingerprints of IEEE floats, in which only the order of sums and products does not matter.

A fingerprint has four parts:

- `odd` and `even` say what the value is, up to the sign of a zero. A sum adds both, and negation
  negates only `odd`, so `x - x` is not 0. A single term is marked by `even = odd^2 + OFFSET`, and
  a sum of constants by `even = 0`. A product multiplies the `odd` parts of single terms. A sum is
  hashed into a single term first, so products do not distribute. A complex product has an offset
  of its own, because `z * 1` is not `z`: an infinity in one part makes the other part NaN.
- `sign` is the sign bit, as 1 or -1. It tells 0.0 from -0.0 where a later op sees that.
- `number` is the value of a constant, and NaN for anything else.
"""

from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra.family import ONE, ZERO, Family
from hloeval.evaluator.equivalence.proof.algebra.field import Field
from hloeval.evaluator.equivalence.proof.algebra.formats import has_nan, has_negative_zero, has_sign
from hloeval.evaluator.equivalence.proof.algebra.tensors import Parts, where

UNKNOWN: Any = np.float64(np.nan)
_SHORT_SUM = 32
"""One that an optimizer may write out term by term."""

_ODD = frozenset(
    {"asin", "asinh", "atan", "atanh", "cbrt", "erf", "erf_inv", "sign", "sinh", "tanh"}
    | {"round_nearest_afz", "round_nearest_even"}
)
"""f(-x) = -f(x), and the result has the sign of x."""
_KEEP_SIGN = frozenset({"ceil", "exponential_minus_one", "floor", "log_plus_one", "sqrt"})
_EVEN = frozenset({"abs", "cosh", "cosine"})
_NEVER_NEGATIVE_ZERO = frozenset(
    {"acos", "acosh", "cosine", "erfc", "exponential", "log", "logistic"}
)
_NEVER_MAKE_NAN = frozenset({"abs", "add", "maximum", "minimum", "multiply", "negate"})
"""Of finite operands."""
FORGET_ZERO_SIGN = _EVEN - {"abs"} | _NEVER_NEGATIVE_ZERO
"""Both zeros give the same result, and the bits of a NaN are open. For real floats only."""
BLIND_TO_ZERO_SIGN = frozenset(
    {"add", "multiply", "negate", "maximum", "minimum", "select", "convert", "remainder", "sine"}
    | {"at precision", "barrier", "tan", "lt", "le", "eq", "is_finite"}
    | _ODD | _KEEP_SIGN | _EVEN | _NEVER_NEGATIVE_ZERO
)  # fmt: skip
"""The sign of a zero operand changes at most the sign of a zero result. For real floats only."""
_BLIND_IF_COMPLEX = frozenset(
    {"add", "multiply", "negate", "select", "convert", "eq", "abs", "real", "imag", "conj"}
    | {"at precision", "barrier"}
)


class SignNeeded(Exception):
    """An op sees the sign of a zero, and signs were not being tracked."""


def is_blind(name: str, dtype: DType) -> bool:
    if kind_of(dtype) == "complex":
        return name in _BLIND_IF_COMPLEX
    return name in BLIND_TO_ZERO_SIGN or name == "complex"


class Floats(Family):
    def __init__(self, field: Field, dtype: DType, tracks_signs: bool) -> None:
        super().__init__(field, dtype)
        self._tracks_signs, self._is_complex = tracks_signs, kind_of(dtype) == "complex"
        self._offset = field.hash("offset", ZERO)
        self._product_offset = field.hash("offset", ONE) if self._is_complex else self._offset
        self._exponent = int(field.hash("exponent", ZERO)) % 2**24 | 2**24 + 1

    def constant(self, values: Array) -> Parts:
        field, number = self.field, exact(values)
        is_finite = np.isfinite(number)
        odd = field.dyadic(np.where(is_finite, number.real, 0))
        sign = np.where(np.signbit(number.real), field.minus_one, ONE)
        special = np.where(np.isnan(number), self.hash("nan", ZERO), self._infinity(sign))
        if self._is_complex:
            imaginary = field.dyadic(np.where(is_finite, number.imag, 0))
            odd = field.add(odd, field.multiply(imaginary, field.hash("i", ZERO)))
            special = self.hash("special", _bits(number.real), _bits(number.imag))
            is_plain = is_finite & (np.signbit(number.real) == np.signbit(number.imag))
            sign, number = np.where(is_plain, sign, special), UNKNOWN
        elif (is_nan := np.isnan(number)).any():
            sign = np.where(is_nan, self.hash("payload", _bits(values)), sign)
        return *where(is_finite, (odd, ZERO), self._term(special)), sign, number

    def _infinity(self, sign: Array) -> Array:
        return self.field.multiply(sign, self.hash("infinity", ZERO))

    def symbol(self, hashed: Array) -> Parts:
        return self.symbol_with_sign(hashed, hashed)

    def symbol_with_sign(self, hashed: Array, sign: Array) -> Parts:
        return self._signed(self._term(hashed), lambda: self.hash("sign", sign))

    def _term(self, odd: Array) -> Parts:
        return odd, self.field.add(self.field.multiply(odd, odd), self._offset)

    def _product(self, odd: Array) -> Parts:
        return odd, self.field.add(self.field.multiply(odd, odd), self._product_offset)

    def _signed(self, value: Parts, sign: Any) -> Parts:
        return value[0], value[1], sign() if self._tracks_signs else ZERO, UNKNOWN

    def key(self, x: Parts, is_strict: bool = True) -> Parts:
        return (*x[:2], self._sign(x)) if is_strict else x[:2]

    def full_key(self, x: Parts) -> Parts:
        return x[:3]

    def _sign(self, x: Parts) -> Array:
        if not self._tracks_signs and not x[2].all():
            raise SignNeeded
        return np.asarray(x[2])

    def known(self, x: Parts) -> tuple[Array, Array] | None:
        mask = x[3] == x[3]
        return (mask, x[3].astype(self.dtype)) if mask.any() else None

    def select(self, weight: Array, a: Parts, b: Parts) -> Parts:
        value = tuple(self.blend(weight, a[n], b[n]) for n in (0, 1))
        result = self._signed(value, lambda: self.blend(weight, a[2], b[2]))
        return where((a[3] == b[3]) & (a[2] == b[2]), a, result)

    def compare(self, name: str, a: Parts, b: Parts) -> Array | None:
        a, b = (self.key(x, is_strict=name.startswith("total")) for x in (a, b))
        return self.commutative_hash(name, a, b) if name.endswith("eq") else self.hash(name, *a, *b)

    def convert(self, x: Parts, source: Family) -> Parts | None:
        if not isinstance(source, Floats):
            value = self._term(self.hash("from an integer", *source.key(x)))
            return self._signed(value, lambda: self._sign_of_value(value))
        keeps_sign = has_nan(self.dtype) and all(map(has_negative_zero, (self.dtype, source.dtype)))
        if not keeps_sign or self._is_complex != source._is_complex:
            return None
        return self._signed(self._single(f"from {source.dtype.name}", *x[:2]), lambda: x[2])

    def apply(self, name: str, *operands: Parts) -> Parts | None:
        field, a, b = self.field, operands[0], operands[-1]
        if not has_sign(self.dtype) and name != "multiply":
            return None
        if not has_nan(self.dtype) and name not in _NEVER_MAKE_NAN:  # some number stands for NaN
            return None
        match name:
            case "negate":
                return self._signed((field.negate(a[0]), a[1]), lambda: field.negate(a[2]))
            case "add":
                return self._add((field.add(a[0], b[0]), field.add(a[1], b[1])), a, b)
            case "multiply":
                return self._multiply(
                    self._product(field.multiply(self._factor(a), self._factor(b))), a, b
                )
        if self._is_complex:
            return None
        if name in ("maximum", "minimum"):
            return self._extreme(name, a, b)
        if name == "divide":
            return self._divide(a, b)
        if name in _ODD:
            return self._signed(self._single(name, *a[:2]), lambda: a[2])
        if name in _KEEP_SIGN or name == "remainder":
            value = self._term(self.hash(name, *(part for x in operands for part in x[:2])))
            return self._signed(value, lambda: a[2])
        if name in _EVEN | _NEVER_NEGATIVE_ZERO:
            value = self._term(
                self.hash(name, field.magnitude(a[0]) if name in _EVEN else a[0], a[1])
            )
            return self._signed(value, lambda: self._sign_of_value(value))
        return None

    def round_pair(self, name: str, a: Parts, b: Parts) -> Parts | None:
        """One IEEE sum, product or quotient, which does not associate."""
        if (result := self.apply(name, a, b)) is None:
            return None
        if name == "divide":
            return self.rounded(name, result)
        is_neutral = _is_zero if name == "add" else self._is_unit
        return where(is_neutral(a) | is_neutral(b), result, self.rounded(name, result))

    def rounded(self, name: str, x: Parts) -> Parts:
        value = self._single(f"rounded {name}", *x[:2])
        if name == "add":
            value = where(self._is_term(x) | (x[3] == x[3]), x[:2], value)
            if self._tracks_signs:  # only the test for -0.0 carries over to the new value
                minus_zero = self._is_minus_zero(x)
                return *value, self._sign_from(value, minus_zero, x[3]), x[3]
        return *where(x[3] == x[3], x[:2], value), *x[2:]

    def _single(self, name: str, odd: Array, *others: Array) -> Parts:
        """A single term that is an odd function of `odd`."""
        return self._term(self.field.odd_hash(f"{name} {self.dtype.name}", odd, *others))

    def _is_term(self, x: Parts) -> Array:
        return np.asarray(x[1] == self._term(x[0])[1])

    def _is_unit(self, x: Parts) -> Array:
        """Whether a product with it is the other factor, or its negation."""
        if self._is_complex or not (is_constant := x[1] == 0).any():
            return np.asarray(False)
        return np.asarray(is_constant & ((x[0] == 1) | (x[0] == self.field.minus_one)))

    def _as_term(self, x: Parts) -> Array:
        is_term = self._is_term(x)
        if self._is_complex:
            is_term = is_term | (x[1] == self._product(x[0])[1])
        if is_term.all():
            return np.asarray(x[0])
        return np.where(is_term, x[0], self.field.odd_hash(f"sum {self.dtype.name}", x[0], x[1]))

    def _factor(self, x: Parts) -> Array:
        """A constant goes to a random odd power: that keeps `3 * 5 = 15` and breaks `3 + 5 = 8`."""
        factor = self._as_term(x)
        if (is_constant := (x[1] == 0) & (x[0] != 0)).any():
            powers = self.field.power(np.where(is_constant, x[0], ONE), self._exponent)
            return np.where(is_constant, powers, factor)
        return factor

    # A sum is -0.0 only if every term is, in whatever order. So sums multiply the truth values
    # "is -0.0", and the sign bit is that of the value as a number, unless that product says -0.0.

    def _sign_of_value(self, x: Parts) -> Array:
        """-1 if the value is below zero, else 1."""
        return np.where(_is_zero(x), ONE, self.hash("is negative", x[0], x[1]))

    def _is_minus_zero(self, x: Parts) -> Array:
        field = self.field
        truth = field.multiply(field.subtract(self._sign_of_value(x), x[2]), field.half)
        return np.where(abs(x[3]) > 0, ZERO, truth)

    def _sign_from(self, value: Parts, minus_zero: Array, number: Array = UNKNOWN) -> Array:
        field = self.field
        sign = field.subtract(self._sign_of_value(value), field.add(minus_zero, minus_zero))
        return np.where(number > 0, ONE, np.where(number < 0, field.minus_one, sign))

    def _add(self, value: Parts, a: Parts, b: Parts) -> Parts:
        def sign() -> Array:
            both = self.field.multiply(self._is_minus_zero(a), self._is_minus_zero(b))
            return self._sign_from(value, both)

        return self._signed(value, sign)

    def total(self, x: Parts, axis: int) -> Parts | None:
        field = self.field
        value = field.sum(x[0], axis), field.sum(x[1], axis)
        return self._signed(
            value, lambda: self._sign_from(value, field.product(self._is_minus_zero(x), axis))
        )

    def _multiply(self, value: Parts, a: Parts, b: Parts) -> Parts:
        field = self.field
        for unit, other in ((a, b), (b, a)):
            if (is_unit := self._is_unit(unit)).any():
                value = where(is_unit, (field.multiply(unit[0], other[0]), other[1]), value)
        if self._is_complex:
            return self._signed(value, lambda: self.commutative_hash("sign", a[:3], b[:3]))
        return self._signed(value, lambda: field.multiply(a[2], b[2]))

    def matmul(self, a: Parts, b: Parts) -> Parts | None:
        if self._is_unit(a).any() or self._is_unit(b).any():
            return None
        is_short = a[0].shape[-1] <= _SHORT_SUM
        if is_short and (a[1] == 0).any() and (b[1] == 0).any():  # a product of constants folds
            return None
        field, x, y = self.field, self._factor(a), self._factor(b)
        squares = field.matmul(field.multiply(x, x), field.multiply(y, y))
        offsets = field.multiply(self._product_offset, x.shape[-1])
        value = field.matmul(x, y), field.add(squares, offsets)
        return self._signed(value, lambda: self._sign_of_value(value))  # the sum starts from 0.0

    def weighted_total(self, weights: Array, x: Parts) -> Parts | None:
        if self._tracks_signs:  # signs are not linear
            return None
        return self.field.matmul(weights, x[0]), self.field.matmul(weights, x[1]), ZERO, UNKNOWN

    def _divide(self, a: Parts, b: Parts) -> Parts:
        """A product with the factor `1 / b`, which is `1 / |b|` times the sign bit of b."""
        field, sign = self.field, self._sign(b)
        inverse = field.multiply(self.hash("inverse", field.magnitude(b[0]), b[1]), sign)
        value = self._term(field.multiply(self._factor(a), inverse))
        return self._signed(value, lambda: field.multiply(a[2], sign))

    def _extreme(self, name: str, a: Parts, b: Parts) -> Parts:
        field, way = self.field, ONE if name == "maximum" else self.field.minus_one

        def sign() -> Array:  # a maximum is negative only if both are, and a minimum likewise
            x, y = (field.multiply(field.subtract(way, each[2]), field.half) for each in (a, b))
            both = field.multiply(field.multiply(x, y), way)
            return np.where(a[2] == b[2], a[2], field.subtract(way, field.add(both, both)))

        value = self._term(
            field.combine(f"{name} {self.dtype.name}", self._as_term(a), self._as_term(b))
        )
        result = self._signed(where((a[0] == b[0]) & (a[1] == b[1]), a[:2], value), sign)
        neutral = -np.inf if name == "maximum" else np.inf
        return where(a[3] == neutral, b, where(b[3] == neutral, a, result))


class UnsignedZeros(Floats):
    """The same where the sign of a zero is free, so that the value alone decides the sign."""

    def full_key(self, x: Parts) -> Parts:
        return x[:2]

    def _sign(self, x: Parts) -> Array:
        return np.where(x[0] < self.field.half, ONE, self.field.minus_one)


def _is_zero(x: Parts) -> Array:
    return np.asarray((x[0] == 0) & (x[1] == 0))


def _bits(values: Array) -> Array:
    return np.array(values).view(f"i{values.itemsize}").astype(np.int64)
