"""Ways to draw an argument, each aimed at a kind of fault."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TypeAlias

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.evaluator.equivalence.domains import within
from hloeval.evaluator.equivalence.elements import exact, is_inexact, smallest
from hloeval.evaluator.equivalence.facts import Facts
from hloeval.programs.subject import Argument, TensorType

_PERIOD = 2**18 - 5
"""Large arrays of floats repeat after this many. It is a prime, which strides seldom match."""
_NANS, _INFINITIES, _ZEROS = (np.array([x, -x]) for x in (np.nan, np.inf, 0.0))
_SPECIAL = np.concatenate([_NANS, _INFINITIES, _ZEROS])


class Draw:
    """Flat values for one argument: floats as f32 or f64, integers as i64 that will wrap."""

    def __init__(self, argument: Argument, facts: Facts, rng: np.random.Generator) -> None:
        self.shape, self.dtype = argument.type.shape, argument.type.dtype
        self.size, self.facts, self.rng = prod(self.shape), facts, rng

    def normal(self) -> Array:
        is_double = self.dtype in (np.float64, np.complex128)
        return self.rng.standard_normal(self.size, np.float64 if is_double else np.float32)

    def uniform(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, self.size)

    def between(self, low: int, high: int) -> Array:
        return self.rng.integers(low, high, self.size, endpoint=True)

    def choice(self, pool: Array) -> Array:
        return np.asarray(pool[self.rng.integers(len(pool), size=self.size)])

    def one_of(self, pool: Array) -> Array:
        return np.full(self.size, pool[self.rng.integers(len(pool))])

    def signs(self) -> Array:
        return self.choice(np.array([-1, 1]))

    def sprinkled(self, values: Array, pool: Array, count: int) -> Array:
        if self.size:
            count = max(1, count)
            values[self.rng.integers(self.size, size=count)] = self.rng.choice(pool, count)
        return values

    def length(self) -> int:
        """Of some dimension of the module: the argument may index it."""
        return max(1, int(self.rng.choice(sorted(self.facts.dimensions or {1}))))

    def far_out(self, least: float, most: float) -> Array:
        """Huge and tiny magnitudes, whose exponents are these shares of the type's largest."""
        exponents = self.uniform(least, most) * ml_dtypes.finfo(self.dtype).maxexp
        return np.asarray(self.signs() * 2.0 ** (exponents * self.choice(np.array([1, 1, -1]))))

    def nearly_equal(self) -> Array:
        """Their variance is lost in the rounding of their squares."""
        spread = np.sqrt(float(ml_dtypes.finfo(self.dtype).eps)) / 16
        return np.asarray(self.rng.uniform(1, 2) * (1 + spread * self.normal()))

    def outliers(self) -> Array:
        """Fractions, of which the first is so large that adding another to it changes nothing."""
        values = self.uniform(0.5, 1.0)
        values[0] *= 4 / float(ml_dtypes.finfo(self.dtype).eps)
        return values

    def bits(self) -> Array:
        return self.between(-(2**63), 2**63 - 1)

    def near_the_top(self) -> Array:
        """Their sum wraps soonest."""
        high = integer_limits(self.dtype)[1]
        return np.asarray(_wrapped([high]) - self.between(0, high // 16))

    def extremes(self) -> Array:
        low, high = integer_limits(self.dtype)
        return _wrapped([low, low + 1, high - 1, high, -1, 0, 1])

    def landmarks(self) -> Array:
        """The module's constants and dimensions, and the values beside them."""
        facts = self.facts
        if not is_inexact(self.dtype):
            marks = {0, *facts.integers, *facts.dimensions}
            near = {sign * mark + step for mark in marks for sign in (1, -1) for step in (-1, 0, 1)}
            return np.concatenate([_wrapped(sorted(near)), self.extremes()])
        real = ml_dtypes.finfo(self.dtype).dtype
        centres = np.array(sorted({0.5, 1.0, *facts.floats})).astype(real)
        sides = [np.nextafter(centres, np.array(way).astype(real)) for way in (-np.inf, np.inf)]
        values = exact(np.concatenate([centres, *sides]))
        # The largest floats stand for infinities, and subnormals are flushed or not at will.
        values = values[(np.abs(values) > smallest(real)) & (np.abs(values) < 1e100)]
        return np.unique(np.concatenate([values, -values, [0.0]]))

    def dominant(self) -> Array:
        """Symmetric with a heavy diagonal, if square: factorizations and solvers stay finite."""
        values = self.uniform(0.1, 0.9).reshape(self.shape)
        if len(self.shape) < 2 or self.shape[-1] != self.shape[-2]:
            return values.reshape(-1)
        n = self.shape[-1]
        return np.ravel((values + values.swapaxes(-1, -2)) / (2 * n or 1) + np.eye(n))


Values: TypeAlias = Callable[[Draw], Array]


@dataclass(frozen=True)
class Recipe:
    name: str
    floats: Values
    integer_name: str
    integers: Values
    true: float = 0.5
    """The share of booleans that are true."""
    generic: bool = False
    """Agreement on such values says something about all values."""
    continuous: bool = False
    """Its floats are not alike or round, which would make some order of a sum exact by luck."""
    extreme: bool = False
    """Its floats span so many scales that products of a few overflow."""
    on_circle: bool = False
    """A complex number takes its magnitude from `floats`, and any angle."""

    @property
    def measures_accuracy(self) -> bool:
        return self.generic or self.continuous

    def name_for(self, dtype: DType) -> str:
        if kind_of(dtype) == "bool":
            return "booleans"
        return self.name if is_inexact(dtype) else self.integer_name


ORDINARY = Recipe(
    "normal", Draw.normal, "small", lambda d: d.between(0 if d.shape else 3, 9), generic=True
)
POSITIVE = Recipe(
    "positive",
    lambda d: abs(d.normal()) + 1,
    "valid indices",
    lambda d: d.between(0, d.length() - 1),
    0.9,
    True,
)
NEGATIVE = Recipe(
    "negative",
    lambda d: -abs(d.normal()) - 0.1,
    "negative",
    lambda d: d.between(-d.length() - 2, -1),
    0.01,
    True,
)
TIES = Recipe("ties", lambda d: d.between(-2, 2) * 1.0, "ties", lambda d: d.between(0, 2))
ZEROS = Recipe("zeros", lambda d: d.one_of(_ZEROS), "zeros", lambda d: d.between(0, 0), 0)
POSITIVE_ZEROS = replace(ZEROS, floats=lambda d: np.zeros(d.size))
NEGATIVE_ZEROS = replace(ZEROS, name="negative zeros", floats=lambda d: -np.zeros(d.size))
ONE_NEGATIVE_ZERO = replace(ZEROS, floats=lambda d: d.sprinkled(np.zeros(d.size), _ZEROS[1:], 1))
SIGNED_ZEROS = Recipe(
    "signed zeros", lambda d: d.choice(_ZEROS), "small", lambda d: d.between(-1, 1)
)
ONE_INFINITY = Recipe(
    "one infinity",
    lambda d: d.sprinkled(d.normal(), _INFINITIES[:1], 1),
    "one extreme",
    lambda d: d.sprinkled(d.between(-2, d.length() + 1), d.extremes(), 1),
)
ONE_NAN = Recipe(
    "one NaN",
    lambda d: d.sprinkled(d.normal(), _NANS, 1),
    "one constant",
    lambda d: d.sprinkled(d.between(0, 9), d.landmarks(), 1),
)
SPECIAL = Recipe(
    "special values",
    lambda d: d.sprinkled(d.normal(), _SPECIAL, d.size // 2),
    "extremes",
    lambda d: d.choice(d.extremes()),
)
TAME = (
    ORDINARY,
    POSITIVE,
    Recipe("small", lambda d: d.normal() * 1e-3, "small", lambda d: d.between(-9, 9), 0.1, True),
    Recipe("fractions", Draw.dominant, "small", lambda d: d.between(1, 3), generic=True),
    # Long products of these neither vanish nor overflow.
    Recipe(
        "near one",
        lambda d: d.signs() * np.exp(d.normal() / 32),
        "odd",
        lambda d: d.bits() | 1,
        0.99,
        generic=True,
        on_circle=True,
    ),
    NEGATIVE,
)
KEEPING_PROMISES = (
    Recipe("normal", Draw.normal, "rising", lambda d: np.arange(d.size), generic=True),
    Recipe("normal", Draw.normal, "distinct", lambda d: d.rng.permutation(d.size), generic=True),
    Recipe(
        "normal",
        Draw.normal,
        "sorted",
        lambda d: np.sort(d.between(0, d.length() - 1)),
        generic=True,
    ),
)
"""For modules that promise unique or sorted indices."""
HARSH = (
    TIES,
    ONE_INFINITY,
    ONE_NAN,
    Recipe(
        "constants",
        lambda d: d.choice(d.landmarks()),
        "constants",
        lambda d: d.choice(d.landmarks()),
    ),
    SPECIAL,
    ZEROS,
    Recipe("large", lambda d: d.normal() * 100, "any bits", Draw.bits, generic=True),
    Recipe(
        "mixed scales",
        lambda d: d.signs() * np.exp(d.uniform(-14, 14)),
        "every bit length",
        lambda d: d.bits() >> d.between(64 - 8 * d.dtype.itemsize, 63),
        continuous=True,
        extreme=True,
    ),
    Recipe(
        "all equal",
        lambda d: d.one_of(d.normal()),
        "all equal",
        lambda d: d.one_of(np.arange(d.length())),
        1,
    ),
    Recipe(
        "far from zero",
        lambda d: d.normal() + 1000,
        "near a length",
        lambda d: d.between(-9, 9) + d.length(),
        continuous=True,
    ),
    # An f64 is then beyond the range of f32. With the next, any type is beyond that of a square.
    Recipe(
        "far out",
        lambda d: d.far_out(0.13, 0.25),
        "zeros and ones",
        lambda d: d.between(0, 1),
        continuous=True,
        extreme=True,
    ),
    Recipe(
        "near the end of the range",
        lambda d: d.far_out(0.51, 0.7),
        "any bits",
        Draw.bits,
        continuous=True,
        extreme=True,
    ),
    # A sum that is compensated keeps these small terms, and a plain one loses them.
    Recipe("one huge", Draw.outliers, "near the largest", Draw.near_the_top, continuous=True),
)
HUGE = Recipe(
    "huge",
    lambda d: d.normal() * 1e10,
    "indices out of range",
    lambda d: d.between(-2 * d.length(), 2 * d.length()),
    continuous=True,
    extreme=True,
)
BELOW_A_HALF = Recipe(
    "below a half", lambda d: d.uniform(-0.5, 0.5), "any bits", Draw.bits, continuous=True
)
EXTRA = (
    Recipe(
        "infinities", lambda d: d.one_of(_INFINITIES), "extremes", lambda d: d.one_of(d.extremes())
    ),
    SIGNED_ZEROS,
    Recipe(
        "tiny",
        lambda d: d.normal() * 1e-10,
        "distinct",
        lambda d: d.rng.permutation(d.size),
        continuous=True,
        extreme=True,
    ),
    HUGE,
    *[
        Recipe(
            "nearly equal", Draw.nearly_equal, "small", lambda d: d.between(0, 9), continuous=True
        )
    ]
    * 4,
    Recipe("rising", lambda d: np.sort(d.normal()), "rising", lambda d: np.arange(d.size)),
    Recipe("falling", lambda d: -np.sort(d.normal()), "falling", lambda d: np.arange(d.size)[::-1]),
    Recipe(
        "halves",
        lambda d: d.between(-9, 9) / 2,
        "one bit clear",
        lambda d: ~(1 << d.between(0, 63)),
    ),
)
"""For modules so small that more inputs cost next to nothing."""


def landmark(number: int) -> Recipe:
    """Goes through all the landmarks as `number` rises, which chance would not for a scalar."""

    def values(draw: Draw) -> Array:
        pool = draw.landmarks()
        pool = np.concatenate([_SPECIAL, pool]) if is_inexact(draw.dtype) else pool
        return np.full(draw.size, pool[number % len(pool)])

    return Recipe("constants", values, "constants", values)


def count(number: int) -> Recipe:
    """For an argument that may say how often a loop runs."""
    return Recipe(
        "counts",
        lambda d: np.full(d.size, float(number)),
        "counts",
        lambda d: np.repeat(_wrapped([number]), d.size),
    )


def drawn_for(
    picks: Sequence[Recipe], arguments: Sequence[Argument], facts: Facts, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Large arguments of one kind are windows of one array, so a model's weights take no room."""
    pools: dict[Hashable, Array] = {}
    sizes = [prod(each.type.shape) * (not each.is_fixed) for each in arguments]

    def one(recipe: Recipe, argument: Argument, size: int) -> Array:
        dtype = argument.type.dtype
        if size <= 2 * _PERIOD or not is_inexact(dtype) or _is_matrix(recipe, argument):
            return drawn(recipe, argument, facts, rng)
        if (kind := (recipe, dtype, argument.domain)) not in pools:
            part = Argument(TensorType((_PERIOD,), dtype), argument.domain)
            period, repeats = drawn(recipe, part, facts, rng), max(sizes) // _PERIOD + 3
            pools[kind] = np.tile(period, repeats)
        # XLA takes an array without copying it if it starts at a multiple of 64 bytes.
        start = -pools[kind].ctypes.data % 64 // dtype.itemsize + 64 * rng.integers(_PERIOD // 64)
        return pools[kind][start : start + size].reshape(argument.type.shape)

    return tuple(map(one, picks, arguments, sizes))


def _is_matrix(recipe: Recipe, argument: Argument) -> bool:
    """Whether it gets a heavy diagonal, which depends on its shape."""
    shape = argument.type.shape
    return recipe.floats is Draw.dominant and len(shape) > 1 and shape[-1] == shape[-2]


def drawn(recipe: Recipe, argument: Argument, facts: Facts, rng: np.random.Generator) -> Array:
    draw, dtype = Draw(argument, facts, rng), argument.type.dtype
    if argument.is_fixed and argument.example is not None:
        return argument.example
    if draw.size == 0:
        return np.zeros(draw.shape, dtype)
    if kind_of(dtype) == "bool":
        values = rng.random(draw.size) < recipe.true
    elif not is_inexact(dtype):
        values = recipe.integers(draw).astype(dtype)
    else:
        values = _cast(recipe.floats(draw), dtype)
        if kind_of(dtype) == "complex":
            parts = values.real.copy(), recipe.floats(draw)
            if recipe.on_circle:
                angle = draw.uniform(0, 2 * np.pi)
                parts = parts[0] * np.cos(angle), parts[0] * np.sin(angle)
            values.real, values.imag = parts
    return within(values, argument.domain, rng).reshape(draw.shape)


def _cast(values: Array, dtype: DType) -> Array:
    if dtype.itemsize < 4:  # finite values stay finite
        largest = float(ml_dtypes.finfo(dtype).max)
        values = np.where(np.isfinite(values), np.clip(values, -largest, largest), values)
    return values.astype(dtype, copy=False)


def _wrapped(numbers: Iterable[int]) -> Array:
    return np.array([number % 2**64 for number in numbers], np.uint64).view(np.int64)
