"""A module that makes small random errors wherever any order of its arithmetic could round.

Perturbing the inputs alone shows no noise in `x - x + y`, although `x + y - x` has plenty.
The error is a hash of the value and a key, so equal values stay equal and ties stay ties.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.common.modules import (
    body,
    converted,
    dtype_of,
    flattened,
    make,
    named,
    size_of,
    splat,
    statements,
    tensor,
    text_of,
    uses_of,
)
from hloeval.evaluator.equivalence.elements import epsilon, is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import (
    SUMS,
    accumulates,
    dependents,
    rounds,
)

_WIDTHS = (16, 32, 64)
_LARGEST_ERROR = 0.5


@dataclass(frozen=True)
class Shake:
    """One way to run a shaken module."""

    epsilons: float
    """The largest relative error at each place, in epsilons of the type there."""
    spare_exact: bool = False
    """Leave alone values whose low bits are zero, which no rounding is likely to have made."""
    constants: float = 0.0
    """The largest relative error of what a pass may fold to a constant."""

    def arguments(self, rng: np.random.Generator) -> list[Array]:
        """What a shaken module takes after the arguments of the original."""
        keys = []
        for spare in (self.spare_exact, False):
            for width in _WIDTHS:
                key = int(rng.integers(2**63)) * 2 + 1
                shift = width - np.finfo(f"float{width}").nmant // 2 if spare else 0
                keys.append(np.array((key << shift) % 2**width, f"uint{width}").view(f"int{width}"))
        return [*keys, np.array(self.epsilons, np.float32), np.array(self.constants, np.float32)]


def shaken(text: str, folded: bool) -> str | None:
    """None if nothing rounds. With `folded`, values that no argument influences are coarser."""
    with flattened(text) as main:
        if not (sites := [op for op in statements(main) if rounds(op)]):
            return None
        varying = dependents(main, body(main).arguments) if folded else None
        shaker = _Shaker(body(main))
        for op in sites:
            # New values are not in `varying`, so decide before any is made.
            places = [*op.operands, *op.results]
            is_coarse = [varying is not None and value not in varying for value in places]
            shaker.shake_op(op, is_coarse, varying)
        return text_of(main)


class _Shaker:
    def __init__(self, entry: ir.Block) -> None:
        def argument(name: str) -> ir.Value:
            return entry.add_argument(tensor((), np.dtype(name)), ir.Location.unknown())

        self._keys = [{width: argument(f"int{width}") for width in _WIDTHS} for _ in range(2)]
        self._epsilons, self._constants = argument("float32"), argument("float32")
        self._salts = np.random.default_rng(0)

    def shake_op(self, op: ir.Operation, coarse: list[bool], varying: set[ir.Value] | None) -> None:
        # Another order may add the terms one by one, and its error grows with their number.
        growth = max(1, _terms(op) / 32)
        adds = op.name in SUMS or accumulates(op) or op.name == "stablehlo.custom_call"
        for position, value in enumerate(op.operands):
            if adds or coarse[position]:
                salt = int(self._salts.integers(2**14)) * 2 + 1
                with ir.InsertionPoint(op):
                    op.operands[position] = self._shaken(value, growth, salt, coarse[position])
        if op.name in SUMS:
            return
        for value, is_coarse in zip(op.results, coarse[len(op.operands) :], strict=True):
            users = uses_of(value)
            with ir.InsertionPoint.after(op):
                new = self._shaken(value, growth, 1, is_coarse)
            for user, position in users:
                user.operands[position] = new
            if varying is not None and not is_coarse:
                varying.add(new)

    def _shaken(self, value: ir.Value, growth: float, salt: int, is_coarse: bool) -> ir.Value:
        dtype = dtype_of(value)
        if dtype is None or not is_inexact(dtype) or 8 * dtype.itemsize < min(_WIDTHS):
            return value
        shape = value.type.shape
        if kind_of(dtype) == "complex":
            part = tensor(shape, np.finfo(dtype).dtype)
            parts = (make(name, part, value) for name in ("real", "imag"))
            return make(
                "complex", value.type, *(self._shaken(p, growth, salt, is_coarse) for p in parts)
            )
        width = 8 * dtype.itemsize
        integers = tensor(shape, np.dtype(f"int{width}"))
        key = self._keys[is_coarse][width]
        key = make("multiply", key.type, key, splat(salt, key.type))
        bits = make("bitcast_convert", integers, value)
        hashed = make("multiply", integers, bits, _broadcast(key, integers))
        size = _broadcast(self._size(dtype, growth, is_coarse), value.type)
        error = make("multiply", value.type, _fraction(hashed, width, dtype), size)
        factor = make("add", value.type, error, splat("1.0", value.type))
        return make("multiply", value.type, value, factor)

    def _size(self, dtype: DType, growth: float, is_coarse: bool) -> ir.Value:
        scalar = self._epsilons.type
        unit = splat(f"{growth * epsilon(dtype):e}", scalar)
        size = make("multiply", scalar, self._epsilons, unit)
        if is_coarse:
            size = make("add", scalar, size, self._constants)
        return converted(make("minimum", scalar, size, splat(_LARGEST_ERROR, scalar)), dtype)


def _fraction(hashed: ir.Value, width: int, dtype: DType) -> ir.Value:
    """Integers of the whole range as floats from -1 to 1."""
    floats = converted(hashed, dtype)
    return make("multiply", floats.type, floats, splat(f"{2.0 ** (1 - width):e}", floats.type))


def _broadcast(scalar: ir.Value, type_: ir.Type) -> ir.Value:
    return make(
        "broadcast_in_dim", type_, scalar, broadcast_dimensions=ir.DenseI64ArrayAttr.get([])
    )


def _terms(op: ir.Operation) -> int:
    """About how many terms one element of the result combines."""
    if not accumulates(op):
        return 1
    if "window_dimensions" in op.attributes:
        return math.prod(op.attributes["window_dimensions"])
    if op.name == "stablehlo.reduce":
        return max(1, size_of(op.operands[0]) // max(1, size_of(op.results[0])))
    sizes = [size_of(value) for value in op.operands]
    if op.name in named("dot dot_general"):
        return math.isqrt(math.prod(sizes) // max(1, size_of(op.result)))
    return max(length for value in op.operands for length in (1, *value.type.shape))
