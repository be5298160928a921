"""A module that makes small random errors wherever any order of its arithmetic could round.

Perturbing the inputs alone shows no noise in `x - x + y`, although `x + y - x` has plenty.
The error is a hash of the value and a key, so equal values stay equal and ties stay ties.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.common.modules import (
    body,
    broadcast,
    converted,
    dtype_of,
    make,
    splat,
    tensor,
    uses_of,
)
from hloeval.evaluator.equivalence.elements import epsilon, is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import (
    SUMS,
    accumulates,
    dependents,
    terms_of,
)

_WIDTHS = (16, 32, 64)
_LARGEST_ERROR = 0.5


@dataclass(frozen=True)
class Level:
    """How much noise one run of such a module has."""

    epsilons: float
    """The largest relative error at each place, in epsilons of the type there."""
    spare_exact: bool = False
    """Leave alone values whose low bits are zero, which no rounding is likely to have made."""
    folds: bool = False
    """Folded constants err too, by half an epsilon of their own type."""

    def arguments(self, rng: np.random.Generator) -> list[Array]:
        """What a module with noise takes after the arguments of the original."""
        keys = []
        for spare in (self.spare_exact, False):
            for width in _WIDTHS:
                key = int(rng.integers(2**63)) * 2 + 1
                shift = width - np.finfo(f"float{width}").nmant // 2 if spare else 0
                keys.append(np.array((key << shift) % 2**width, f"uint{width}").view(f"int{width}"))
        return [*keys, np.array(self.epsilons, np.float32), np.array(self.folds, np.float32)]


def folding_errors(
    main: ir.Operation, sites: Iterable[ir.Operation], refolded: Collection[ir.Operation]
) -> list[list[float]]:
    """For each operand and result of each site, how far folding it to a constant can move it."""
    varying = dependents(main, body(main).arguments) if refolded else set()

    def error(op: ir.Operation, value: ir.Value) -> float:
        dtype = dtype_of(value) if op in refolded and value not in varying else None
        return 0.0 if dtype is None else epsilon(dtype) / 2

    return [[error(op, value) for value in (*op.operands, *op.results)] for op in sites]


def add_noise(
    main: ir.Operation, sites: Iterable[ir.Operation], folding: Iterable[list[float]]
) -> None:
    noise = _Noise(body(main))
    for op, errors in zip(sites, folding, strict=True):
        noise.add_to(op, errors)


class _Noise:
    def __init__(self, entry: ir.Block) -> None:
        def argument(name: str) -> ir.Value:
            return entry.add_argument(tensor((), np.dtype(name)), ir.Location.unknown())

        self._keys = [{width: argument(f"int{width}") for width in _WIDTHS} for _ in range(2)]
        self._epsilons, self._folds = argument("float32"), argument("float32")
        self._salts = np.random.default_rng(0)

    def add_to(self, op: ir.Operation, folding: list[float]) -> None:
        # Another order may add the terms one by one, and its error grows with their number.
        growth = max(1, terms_of(op) / 32)
        adds = op.name in SUMS or accumulates(op) or op.name == "stablehlo.custom_call"
        for position, value in enumerate(op.operands):
            if adds or folding[position]:
                salt = int(self._salts.integers(2**14)) * 2 + 1
                with ir.InsertionPoint(op):
                    op.operands[position] = self._noisy(value, growth, salt, folding[position])
        if op.name in SUMS:
            return
        for value, folded in zip(op.results, folding[len(op.operands) :], strict=True):
            users = uses_of(value)
            with ir.InsertionPoint.after(op):
                new = self._noisy(value, growth, 1, folded)
            for user, position in users:
                user.operands[position] = new

    def _noisy(self, value: ir.Value, growth: float, salt: int, folded: float) -> ir.Value:
        dtype = dtype_of(value)
        if dtype is None or not is_inexact(dtype) or 8 * dtype.itemsize < min(_WIDTHS):
            return value
        shape = value.type.shape
        if kind_of(dtype) == "complex":
            part = tensor(shape, np.finfo(dtype).dtype)
            parts = (make(name, part, value) for name in ("real", "imag"))
            return make(
                "complex", value.type, *(self._noisy(p, growth, salt, folded) for p in parts)
            )
        width = 8 * dtype.itemsize
        integers = tensor(shape, np.dtype(f"int{width}"))
        key = self._keys[folded > 0][width]
        key = make("multiply", key.type, key, splat(salt, key.type))
        bits = make("bitcast_convert", integers, value)
        hashed = make("multiply", integers, bits, broadcast(key, shape))
        size = broadcast(self._size(dtype, growth, folded), shape)
        error = make("multiply", value.type, _fraction(hashed, width, dtype), size)
        factor = make("add", value.type, error, splat("1.0", value.type))
        return make("multiply", value.type, value, factor)

    def _size(self, dtype: DType, growth: float, folded: float) -> ir.Value:
        scalar = self._epsilons.type
        unit = splat(f"{growth * epsilon(dtype):e}", scalar)
        size = make("multiply", scalar, self._epsilons, unit)
        if folded:
            size = make(
                "add",
                scalar,
                size,
                make("multiply", scalar, self._folds, splat(f"{folded:e}", scalar)),
            )
        return converted(make("minimum", scalar, size, splat(_LARGEST_ERROR, scalar)), dtype)


def _fraction(hashed: ir.Value, width: int, dtype: DType) -> ir.Value:
    """Integers of the whole range as floats from -1 to 1."""
    floats = converted(hashed, dtype)
    return make("multiply", floats.type, floats, splat(f"{2.0 ** (1 - width):e}", floats.type))
