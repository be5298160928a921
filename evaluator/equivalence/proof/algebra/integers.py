"""Fingerprints of integers: a polynomial's value in the field, and bounds on that polynomial.

An identity of polynomials also holds modulo 2^n, so sums and products may wrap freely. The bounds
(interval analysis) tell when they cannot: a redundant clamp or a decided comparison then folds.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, integer_limits
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra.family import ONE, ZERO, Family
from hloeval.evaluator.equivalence.proof.algebra.tensors import Parts, where

_EXACT = 2.0**52
"""Bounds are f64. One beyond this only says that the value fits its 64-bit type."""


class Integers(Family):
    @cached_property
    def limits(self) -> tuple[Any, Any]:
        low, high = integer_limits(self.dtype)
        return np.float64(low), np.float64(high)

    def constant(self, values: Array) -> Parts:
        values = exact(values)
        wide = values.astype(np.uint64 if values.dtype.kind == "u" else np.int64)
        number, (low, high) = values.astype(np.float64), self.limits
        return (
            (wide % self.field.p).astype(np.int64),
            np.where(number < -_EXACT, low, np.minimum(number, _EXACT / 2)),
            np.where(number > _EXACT, high, np.maximum(number, -_EXACT / 2)),
        )

    def symbol(self, hashed: Array) -> Parts:
        return hashed, *self.limits

    def within(self, x: Parts, low: int, high: int) -> Parts:
        least, most = self.limits
        if not least <= low < high <= most:
            return x
        return (
            x[0],
            np.float64(low if low >= -_EXACT else least),
            np.float64(high if high <= _EXACT else most),
        )

    def key(self, x: Parts, is_strict: bool = True) -> Parts:
        return self.wrapped(x)[:1]

    def same(self, a: Parts, b: Parts) -> Array:
        return np.asarray((a[0] == b[0]) | (self.key(a)[0] == self.key(b)[0]))

    def wrapped(self, x: Parts) -> Parts:
        """The value that the type holds, as a polynomial that needs no wrapping."""
        fits = self._fits(x)
        return x if fits.all() else where(fits, x, self.symbol(self.hash("wrap", x[0])))

    def known(self, x: Parts) -> tuple[Array, Array] | None:
        if not (mask := x[1] == x[2]).any() or not (mask := mask & self._fits(x)).any():
            return None
        return mask, np.where(mask, x[1], 0).astype(np.int64).astype(self.dtype)

    def _fits(self, x: Parts) -> Array:
        return np.asarray((x[1] >= self.limits[0]) & (x[2] <= self.limits[1]))

    def select(self, weight: Array, a: Parts, b: Parts) -> Parts:
        return self.blend(weight, a[0], b[0]), np.minimum(a[1], b[1]), np.maximum(a[2], b[2])

    def convert(self, x: Parts, source: Family) -> Parts | None:
        if not isinstance(source, Integers):
            return None
        is_wider = np.subtract(*self.limits) < np.subtract(*source.limits)
        return source.wrapped(x) if is_wider else x

    def compare(self, name: str, a: Parts, b: Parts) -> Array | None:
        field, a, b = self.field, self.wrapped(a), self.wrapped(b)
        difference = field.subtract(a[0], b[0])
        if name == "eq":
            unknown = field.hash("is zero", field.magnitude(difference))
            is_true, is_false = difference == 0, (a[2] < b[1]) | (b[2] < a[1])
        else:  # a < b is 2(a - b) + 1 < 0, and its opposite has the opposite sign
            unknown = self.threshold(
                "is negative", field.add(field.add(difference, difference), ONE)
            )
            is_true, is_false = a[2] < b[1], (a[1] >= b[2]) | (difference == 0)
        return np.where(is_true, ONE, np.where(is_false, ZERO, unknown))

    def apply(self, name: str, *operands: Parts) -> Parts | None:
        field, a, b = self.field, operands[0], operands[-1]
        match name:
            case "add":
                return self._ring(field.add(a[0], b[0]), a[1] + b[1], a[2] + b[2], a, b)
            case "negate":
                return self._ring(field.negate(a[0]), -a[2], -a[1])
            case "not":
                ones = self.constant(np.asarray(-1).astype(self.dtype))
                return self._ring(field.subtract(ones[0], a[0]), ones[1] - a[2], ones[2] - a[1])
            case "multiply":
                corners = np.broadcast_arrays(*(x * y for x in a[1:] for y in b[1:]))
                low, high = np.minimum.reduce(corners), np.maximum.reduce(corners)
                return self._ring(field.multiply(a[0], b[0]), low, high, a, b)
        result = self._nonlinear(name, *operands)
        if result is None or not (is_single := result[1] == result[2]).any():
            return result
        number = np.where(is_single, result[1], 0).astype(np.int64) % field.p
        return np.where(is_single, number, result[0]), *result[1:]

    def _ring(self, value: Array, low: Array, high: Array, *operands: Parts) -> Parts:
        if not (is_sure := (low >= -_EXACT) & (high <= _EXACT)).all():
            low, high = np.where(is_sure, low, -np.inf), np.where(is_sure, high, np.inf)
        result = where(value == 0, (ZERO, np.float64(0), np.float64(0)), (value, low, high))
        for operand in () if is_sure.all() else operands:  # x + 0 still fits its type
            result = where(value == operand[0], operand, result)
        return result

    def _nonlinear(self, name: str, *operands: Parts) -> Parts | None:
        """Where the bounds show that the result is an operand, it keeps that one's polynomial."""
        a, b = operands[0], operands[-1]
        (x, x_low, x_high), (y, y_low, y_high) = self.wrapped(a), self.wrapped(b)
        (low, high), field = self.limits, self.field
        match name:
            case "maximum":
                other = (
                    field.combine(name, x, y),
                    np.maximum(x_low, y_low),
                    np.maximum(x_high, y_high),
                )
                return where(
                    (x_low >= y_high) | (x == y) | self._is(y, low),
                    a,
                    where((y_low >= x_high) | self._is(x, low), b, other),
                )
            case "minimum":
                other = (
                    field.combine(name, x, y),
                    np.minimum(x_low, y_low),
                    np.minimum(x_high, y_high),
                )
                return where(
                    (x_high <= y_low) | (x == y) | self._is(y, high),
                    a,
                    where((y_high <= x_low) | self._is(x, high), b, other),
                )
            case "and" | "or" | "xor":
                return self._bitwise(name, a, b)
            case "abs":
                size = np.where(x_low > max(low, -_EXACT), np.maximum(-x_low, x_high), np.inf)
                other = self.hash(name, x), np.where(size <= high, 0, low), np.minimum(size, high)
                return where(x_low >= 0, a, other)
            case "remainder":
                is_positive = (y_low > 0) & (y_high < _EXACT)
                least = np.where(x_low >= 0, 0, np.where(is_positive, 1 - y_high, low))
                other = self.hash(name, x, y), least, np.where(is_positive, y_high - 1, high)
                return where((x_low >= 0) & (x_high < y_low), a, other)
            case "divide":
                is_fixed = (y_low > 0) & (y_low == y_high)
                bounds = (
                    np.where(
                        is_fixed & (abs(bound) < _EXACT),
                        (bound - np.fmod(bound, y_low)) / y_low,
                        limit,
                    )
                    for bound, limit in ((x_low, low), (x_high, high))
                )
                return where(y == 1, a, (self.hash(name, x, y), *bounds))
            case "shift_left" | "shift_right_logical" | "shift_right_arithmetic":
                return where((y == 0) | (x == 0), a, self.symbol(self.hash(name, x, y)))
        return None

    def _is(self, value: Array, limit: float) -> Array:
        number = integer_limits(self.dtype)[bool(limit > 0)]
        return np.asarray(value == number % self.field.p)

    def _bitwise(self, name: str, a: Parts, b: Parts) -> Parts:
        x, y, (low, high) = self.wrapped(a), self.wrapped(b), self.limits
        zeros, ones = (self.constant(np.asarray(bits).astype(self.dtype)) for bits in (0, -1))
        result = self.symbol(self.field.combine(f"{name} {self.dtype.name}", x[0], y[0]))
        if name == "and":  # it is at most any operand that is not negative
            most = np.minimum(*(np.where(each[1] >= 0, each[2], np.inf) for each in (x, y)))
            result = result[0], np.where(most <= high, 0, low), np.minimum(most, high)
        result = where(x[0] == y[0], zeros if name == "xor" else a, result)
        neutral, absorbing = (ones, zeros) if name == "and" else (zeros, ones)
        for own, other in ((x, b), (y, a)):
            result = where(own[0] == neutral[0], other, result)
            if name != "xor":
                result = where(own[0] == absorbing[0], absorbing, result)
        return result

    def total(self, x: Parts, axis: int) -> Parts | None:
        sizes = np.maximum(-x[1], x[2]).sum(axis)  # no partial sum of the bounds may round
        low, high = (np.where(sizes <= _EXACT, bound.sum(axis), np.nan) for bound in x[1:])
        return self._ring(self.field.sum(x[0], axis), low, high)

    def matmul(self, a: Parts, b: Parts) -> Parts | None:
        return self.field.matmul(a[0], b[0]), np.asarray(-np.inf), np.asarray(np.inf)

    def weighted_total(self, weights: Array, x: Parts) -> Parts | None:
        low, high = (
            pick(bound, 0).sum(-2, keepdims=True)
            for pick, bound in ((np.minimum, x[1]), (np.maximum, x[2]))
        )
        return self._ring(self.field.matmul(weights, x[0]), low, high)
