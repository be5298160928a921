"""A module whose floats have half of their exponents.

A result that this leaves alone came nowhere near the ends of the real range, so no other order of
a sum can have made it overflow or vanish.
"""

import ml_dtypes
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.common.modules import (
    body,
    dtype_of,
    flattened,
    make,
    statements,
    tensor,
    text_of,
    uses_of,
    with_bits,
)
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import rounds


def cramped(text: str) -> str | None:
    with flattened(text) as main:
        rounded = [result for op in statements(main) if rounds(op) for result in op.results]
        for value in (*body(main).arguments, *rounded):
            if (dtype := dtype_of(value)) is not None and is_inexact(dtype):
                for user, position in uses_of(value):
                    with ir.InsertionPoint(user):
                        user.operands[position] = _cramp(value, dtype)
        return text_of(main)


def _cramp(value: ir.Value, dtype: DType) -> ir.Value:
    info = ml_dtypes.finfo(dtype)
    if kind_of(dtype) == "float":
        return with_bits(value, info.nexp - 1, info.nmant)
    part = tensor(value.type.shape, info.dtype)
    parts = (_cramp(make(name, part, value), info.dtype) for name in ("real", "imag"))
    return make("complex", value.type, *parts)
