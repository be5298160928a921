"""Arithmetic and keyed hashing modulo a random prime, on arrays of i64."""

import hashlib
import random
from collections.abc import Callable
from functools import cached_property, lru_cache, wraps
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array

_BITS = 50
_HALF = _BITS // 2
_LIMB = 17
_HASH_MASK = 2**48 - 1
_MIX = [np.int64(n - 2**64) for n in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15)]
"""The multipliers of SplitMix64."""
_LEAST_EXPONENT = -1130
_BLOCK = 2**13


def _in_cache(method: Callable[..., Array]) -> Callable[..., Array]:
    """Runs a chain of elementwise steps block by block (loop tiling), several times quicker."""

    @wraps(method)
    def tiled(*arguments: Any) -> Array:
        large = [n for n, each in enumerate(arguments) if getattr(each, "size", 0) > 1]
        if not large or sum(arguments[n].size for n in large) < 4 * _BLOCK:
            return method(*arguments)
        given = list(arguments)
        flags: Any = [["readonly"]] * len(large) + [["writeonly", "allocate"]]
        arrays, dtypes = [*(arguments[n] for n in large), None], [np.int64] * (len(large) + 1)
        given = [each.reshape(()) if getattr(each, "size", 0) == 1 else each for each in given]
        with np.nditer(
            arrays, ["external_loop", "buffered"], flags, dtypes, "C", buffersize=_BLOCK
        ) as blocks:
            for *parts, result in blocks:
                for n, part in zip(large, parts, strict=True):
                    given[n] = part
                result[...] = method(*given)
            rank = max(getattr(each, "ndim", 0) for each in arguments)
            return np.array(blocks.operands[-1], copy=False, ndmin=rank)

    return tiled


class Field:
    def __init__(self, prime: int, seed: int) -> None:
        self.p, self._reciprocal, self._seed = prime, 1 / prime, seed
        self.half = np.int64((prime + 1) // 2)
        self.minus_one = np.int64(prime - 1)

    @_in_cache
    def add(self, a: Any, b: Any) -> Array:
        return self._lifted(a + b - self.p)

    @_in_cache
    def subtract(self, a: Any, b: Any) -> Array:
        return self._lifted(a - b)

    def negate(self, a: Any) -> Array:
        return self._lifted(-a)

    @_in_cache
    def multiply(self, a: Any, b: Any) -> Array:
        """Barrett reduction: f64 gives the quotient, and the wrapped products the remainder."""
        quotient = (a * self._reciprocal * b + 0.5).astype(np.int64)
        return self._lifted(a * b - quotient * self.p)

    def _lifted(self, a: Any) -> Array:
        result: Array = a + ((a >> 63) & self.p)
        return result

    def power(self, a: Any, exponent: int) -> Array:
        values, places = np.unique(a, return_inverse=True)
        if len(values) <= 128:
            result = np.array([pow(each, exponent, self.p) for each in values.tolist()], np.int64)
        else:
            result = values
            for bit in bin(exponent)[3:]:
                result = self.multiply(result, result)
                result = self.multiply(result, values) if bit == "1" else result
        return np.asarray(result[places]).reshape(np.shape(a))

    def sum(self, a: Array, axis: int, running: bool = False) -> Array:
        total: Any = np.cumsum if running else np.sum
        if a.shape[axis] < 2 ** (63 - _BITS):
            return np.asarray(total(a, axis) % self.p)
        high, low = total(a >> _HALF, axis) % self.p, total(a & 2**_HALF - 1, axis) % self.p
        return self.add(self.multiply(high, 2**_HALF), low)

    def product(self, a: Array, axis: int) -> Array:
        a = np.moveaxis(a, axis, 0)
        while (half := len(a) // 2) > 0:
            a = np.concatenate([self.multiply(a[:half], a[half : 2 * half]), a[2 * half :]])
        return np.asarray(a[0])

    def matmul(self, a: Array, b: Array) -> Array:
        """In limbs so short that BLAS sums their products exactly."""
        longest = 2 ** (51 - 2 * _LIMB)
        if a.shape[-1] > longest:
            first = self.matmul(a[..., :longest], b[..., :longest, :])
            return self.add(first, self.matmul(a[..., longest:], b[..., longest:, :]))
        if b.size == b.shape[-2] * b.shape[-1] and a.ndim >= b.ndim > 2:  # one call of BLAS
            flat = self.matmul(a.reshape(-1, a.shape[-1]), b.reshape(b.shape[-2:]))
            return flat.reshape(*a.shape[:-1], b.shape[-1])
        left, right = ([(x >> _LIMB * n & 2**_LIMB - 1) * 1.0 for n in range(3)] for x in (a, b))
        total: Array = np.zeros((), np.int64)
        for place in range(4, -1, -1):  # Horner's rule
            digit = sum(left[n] @ right[place - n] for n in range(3) if 0 <= place - n < 3)
            total = (self.multiply(total, 2**_LIMB) + np.asarray(digit).astype(np.int64)) % self.p
        return total

    def dyadic(self, values: Array) -> Array:
        """Finite f64 values, as the rational numbers that they are."""
        fraction, exponent = np.frexp(values)
        mantissa = (fraction * 2.0**53).astype(np.int64) % self.p
        return self.multiply(mantissa, self._powers_of_two[exponent - 53 - _LEAST_EXPONENT])

    @cached_property
    def _powers_of_two(self) -> Array:
        return np.array([pow(2, n, self.p) for n in range(_LEAST_EXPONENT, 1024)], np.int64)

    @_in_cache
    def hash(self, name: str, *arrays: Any) -> Array:
        """A random function for each name."""
        state: Any = _salt(self._seed, name)
        for array in arrays:
            state = (state + array) * _MIX[0]
            state = (state ^ state >> 32) * _MIX[1]
            state = (state ^ state >> 29) * _MIX[2]
            state ^= state >> 32
        result: Array = state & _HASH_MASK
        return result

    def magnitude(self, a: Any) -> Array:
        """The same for `a` and `-a`."""
        return np.asarray(np.minimum(a, self.p - a))

    @_in_cache
    def odd_hash(self, name: str, a: Any, *others: Any) -> Array:
        """Negating `a` negates it."""
        hashed = self.hash(name, self.magnitude(a), *others) | 1
        return np.where(a < self.half, hashed, self.p - hashed)

    @_in_cache
    def combine(self, name: str, a: Any, b: Any) -> Array:
        """Associative and commutative, with no other law: `g(f(a) + f(b))` for a bijection f."""
        salt = int(_salt(self._seed, name)) % 2**_BITS
        total = self.add(self._permuted(a, salt, True), self._permuted(b, salt, True))
        return self._permuted(total, salt, False)

    def _permuted(self, a: Any, salt: int, is_forward: bool) -> Array:
        """Cycle walking turns a permutation of all 50-bit numbers into one of the field."""
        result = np.asarray(_permute(a, salt) if is_forward else _unpermute(a, salt))
        if (is_out := result >= self.p).any():
            result[is_out] = self._permuted(result[is_out], salt, is_forward)
        return result


_MASK = 2**_BITS - 1
_INVERSES = [np.int64(pow(int(each), -1, 2**_BITS)) for each in _MIX]


def _permute(a: Any, salt: int) -> Any:
    for multiplier in _MIX:
        a = (a + salt) * multiplier & _MASK
        a ^= a >> _HALF
    return a


def _unpermute(a: Any, salt: int) -> Any:
    for multiplier in _INVERSES[::-1]:
        a = ((a ^ a >> _HALF) * multiplier - salt) & _MASK
    return a


@lru_cache(maxsize=4096)
def _salt(seed: int, name: str) -> np.int64:
    digest = hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest()
    return np.int64(int.from_bytes(digest, signed=True))


@lru_cache(maxsize=8)
def fields_for(seed: int) -> tuple[Field, Field]:
    """Modulo a safe prime p = 2q + 1, and modulo q, where the exponents of p's squares live."""
    rng = random.Random(seed)
    while True:
        q = 2 ** (_BITS - 1) - rng.randrange(2**41) * 2 - 1
        if all(pow(base, n - 1, n) == 1 for base in (2, 3, 5, 7) for n in (q, 2 * q + 1)):
            return Field(2 * q + 1, seed), Field(q, seed + 1)
