"""A module that takes the values of its `rng` ops as arguments, so that both sides get the same."""

from dataclasses import dataclass

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.ir.raw import (
    body,
    broadcast,
    converted,
    dtype_of,
    flattened,
    make,
    operations,
    replace_op,
    tensor,
    text_of,
)

_RNG = "stablehlo.rng"
_BITS = np.dtype(np.int64)


@dataclass(frozen=True)
class RandomValues:
    """What one op draws. In a loop it gets the same values on every trip."""

    shape: tuple[int, ...]
    dtype: DType
    is_normal: bool
    depth: int
    """Of the loops around it."""

    def drawn(self, rng: np.random.Generator) -> Array:
        """Before the op scales them to its bounds."""
        if not is_inexact(self.dtype):
            return np.asarray(rng.integers(2**62, size=self.shape, dtype=_BITS))
        values = rng.standard_normal(self.shape) if self.is_normal else rng.random(self.shape)
        return np.asarray(values).astype(self.dtype)


def with_random_values_given(text: str) -> tuple[str, tuple[RandomValues, ...]]:
    """Adds one last argument for each op, in order."""
    if f"{_RNG} " not in text and f'{_RNG}"' not in text:
        return text, ()
    found = []
    with flattened(text) as main:
        for op in [op for op in operations(main) if op.name == _RNG and any(op.result.uses)]:
            if (dtype := dtype_of(op.result)) is not None:
                shape, is_normal = (
                    tuple(op.result.type.shape),
                    "NORMAL" in str(op.attributes["rng_distribution"]),
                )
                found.append(RandomValues(shape, dtype, is_normal, _depth(op)))
                type_ = tensor(shape, dtype if is_inexact(dtype) else _BITS)
                given = body(main).add_argument(type_, ir.Location.unknown())
                with ir.InsertionPoint(op):
                    replace_op(op, [_scaled(op, given, found[-1])])
        edited = text_of(main)
    return (edited, tuple(found)) if edited else (text, ())


def _depth(op: ir.Operation | None) -> int:
    return 0 if op is None else (op.name == "stablehlo.while") + _depth(op.parent)


def _scaled(op: ir.Operation, given: ir.Value, values: RandomValues) -> ir.Value:
    type_ = given.type
    a, b = (broadcast(x, values.shape) for x in op.operands[:2])
    if not is_inexact(values.dtype):
        a, b = converted(a, _BITS), converted(b, _BITS)
        offset = make("remainder", type_, given, make("subtract", type_, b, a))
        return converted(make("add", type_, a, offset), values.dtype)
    scale = b if values.is_normal else make("subtract", type_, b, a)
    return make("add", type_, a, make("multiply", type_, scale, given))
