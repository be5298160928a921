"""A module in which chosen sums and products cannot overflow or vanish.

Their operands are clamped to half of the exponent range. If that changes an element of the result,
some partial result came near the end of the range, where another order may well pass it.
"""

from collections.abc import Callable, Iterable
from functools import partial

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
_Bounds = Callable[[DType], tuple[float, float]]
"""The least and the greatest magnitude to keep, for a type."""


def reduce_range(main: ir.Operation, sites: Iterable[ir.Operation]) -> None:
    """`main` gets a last argument, which switches the clamps on.

    Clamps on and off are then the same code, so rounding alone cannot tell them apart.
    """
    switch = body(main).add_argument(tensor((), _BOOL), ir.Location.unknown())
    for site in sites:
        is_product = bool(_products_in(site))
        can_vanish = is_product or not (site.regions or site.name in SUMS)
        _clamp_operands(site, partial(_half_range, can_vanish=can_vanish), switch)
        if is_product:
            _clamp_reducer(site, switch)


def _products_in(site: ir.Operation) -> list[ir.Operation]:
    return [op for op in operations(site)[1:] if op.name in PRODUCTS]


def _clamp_reducer(site: ir.Operation, switch: ir.Value) -> None:
    """A reducer cannot read the switch. So it picks between two copies that differ in bounds."""
    with ir.InsertionPoint(site):
        copies = [site.clone().operation for _ in range(2)]
        for copy, bounds in zip(copies, (_half_range, _whole_range), strict=True):
            for op in _products_in(copy):
                _clamp_operands(op, bounds)
        for result, on, off in zip(site.results, *(copy.results for copy in copies), strict=True):
            result.replace_all_uses_with(make("select", result.type, switch, on, off))


def _half_range(dtype: DType, can_vanish: bool = True) -> tuple[float, float]:
    info = ml_dtypes.finfo(dtype)
    return 2.0 ** (info.minexp // 2 + 1) if can_vanish else 0.0, 2.0 ** (info.maxexp // 2 - 1)


def _whole_range(dtype: DType) -> tuple[float, float]:
    return 0.0, float(ml_dtypes.finfo(dtype).max)


def _clamp_operands(op: ir.Operation, bounds: _Bounds, switch: ir.Value | None = None) -> None:
    for position, value in enumerate(op.operands):
        if (dtype := dtype_of(value)) is not None and is_inexact(dtype):
            with ir.InsertionPoint(op):
                clamped = _clamped(value, dtype, bounds)
                if switch is not None:
                    clamped = make("select", value.type, switch, clamped, value)
                op.operands[position] = clamped


def _clamped(value: ir.Value, dtype: DType, bounds: _Bounds) -> ir.Value:
    """Zeros, infinities and NaNs stay, since no order made them."""
    real, type_ = ml_dtypes.finfo(dtype).dtype, value.type
    if kind_of(dtype) == "complex":
        parts = (make(name, tensor(type_.shape, real), value) for name in ("real", "imag"))
        return make("complex", type_, *(_clamped(part, real, bounds) for part in parts))
    low, high = (
        converted(splat(f"{bound:e}", tensor(type_.shape, np.dtype(np.float64))), dtype)
        for bound in bounds(dtype)
    )
    size = make("clamp", type_, low, make("abs", type_, value), high)
    clamped = make("multiply", type_, make("sign", type_, value), size)
    is_moved = stablehlo.and_(stablehlo.is_finite(value), compared("NE", clamped, value))
    return make("select", type_, is_moved, clamped, value)
