"""A module in which chosen sums and products cannot overflow or vanish.

Their operands are clamped to half of the exponent range. If that changes an element of the result,
some partial result came near the end of the range, where another order may well pass it.
"""

from collections.abc import Iterable

import ml_dtypes
import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import DType, kind_of
from hloeval.common.modules import (
    body,
    compared,
    converted,
    dtype_of,
    make,
    operations,
    splat,
    tensor,
)
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import PRODUCTS, SUMS

_BOOL = np.dtype(np.bool_)


def reduce_range(main: ir.Operation, sites: Iterable[ir.Operation]) -> None:
    """`main` gets a last argument, which switches the clamps on. A reducer always has them.

    Clamps on and off are then the same code, so rounding alone cannot tell them apart.
    """
    switch = body(main).add_argument(tensor((), _BOOL), ir.Location.unknown())
    for site in sites:
        inner = [op for op in operations(site)[1:] if op.name in PRODUCTS]
        can_vanish = bool(inner) or not (site.regions or site.name in SUMS)
        for op in (site, *inner):
            for position, value in enumerate(op.operands):
                if (dtype := dtype_of(value)) is not None and is_inexact(dtype):
                    with ir.InsertionPoint(op):
                        clamped = _clamped(value, dtype, can_vanish)
                        if op == site:
                            clamped = make("select", value.type, switch, clamped, value)
                        op.operands[position] = clamped


def _clamped(value: ir.Value, dtype: DType, can_vanish: bool) -> ir.Value:
    """Zeros, infinities and NaNs stay, since no order made them."""
    info, type_ = ml_dtypes.finfo(dtype), value.type
    if kind_of(dtype) == "complex":
        parts = (make(name, tensor(type_.shape, info.dtype), value) for name in ("real", "imag"))
        return make("complex", type_, *(_clamped(part, info.dtype, can_vanish) for part in parts))
    exponents = info.minexp // 2 + 1 if can_vanish else -2000, info.maxexp // 2 - 1
    low, high = (
        converted(splat(f"{2.0**n:e}", tensor(type_.shape, np.dtype(np.float64))), dtype)
        for n in exponents
    )
    size = make("clamp", type_, low, make("abs", type_, value), high)
    clamped = make("multiply", type_, make("sign", type_, value), size)
    is_moved = stablehlo.and_(stablehlo.is_finite(value), compared("NE", clamped, value))
    return make("select", type_, is_moved, clamped, value)
