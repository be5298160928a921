"""A module that computes in f64."""

import ml_dtypes
import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.common.modules import (
    CONSTANTS,
    blocks,
    body,
    converted,
    dtype_of,
    flattened,
    operations,
    statements,
    tensor,
    text_of,
    uses_of,
    with_bits,
)
from hloeval.evaluator.equivalence.elements import epsilon, is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import (
    PRODUCTS,
    SUMS,
    accumulates,
    rounds,
)

_WIDE: dict[str, DType] = {"float": np.dtype(np.float64), "complex": np.dtype(np.complex128)}
_WIDE_EXPONENT = 11
_KEEPS_ITS_TYPE = CONSTANTS | {"stablehlo.bitcast_convert"}


def widened(text: str, coarsest: float, simulate: bool = False) -> str | None:
    """The same arguments, and results of f64. None if the module depends on its floats' bits.

    A type whose epsilon is above `coarsest` stays as it is, so that a downcast stays visible.
    With `simulate`, each op still rounds as before, but sums and products have the range of f64.
    """
    with flattened(text) as main:
        ops = operations(main)[1:]
        if any(map(_sees_bits, ops)):
            return None
        rounding = [(op, list(map(dtype_of, op.results))) for op in statements(main) if rounds(op)]
        sources = list(body(main).arguments)
        for op in ops:
            if op.name in _KEEPS_ITS_TYPE:
                sources += op.results
                continue
            if "algorithm" in op.attributes and op.name == "stablehlo.dot_general":
                del op.attributes["algorithm"]
            for value in (*op.results, *(each for block in blocks(op) for each in block.arguments)):
                if (wide := _wider(value, coarsest)) is not None:
                    value.set_type(tensor(value.type.shape, wide))
        for value in sources:
            if (wide := _wider(value, coarsest)) is not None:
                for user, position in uses_of(value):
                    with ir.InsertionPoint(user):
                        user.operands[position] = converted(value, wide)
        for op, dtypes in rounding if simulate else ():
            _round_as_before(op, dtypes)
        return text_of(main)


def _sees_bits(op: ir.Operation) -> bool:
    if op.name == "stablehlo.bitcast_convert":  # making floats of bits, as random draws do, is fine
        return is_inexact(dtype_of(op.operands[0]))
    if op.name in ("stablehlo.custom_call", "chlo.next_after", "stablehlo.rng"):
        return any(is_inexact(dtype_of(value)) for value in (*op.operands, *op.results))
    return False


def _wider(value: ir.Value, coarsest: float) -> DType | None:
    dtype = dtype_of(value)
    if dtype is None or not is_inexact(dtype) or dtype in _WIDE.values():
        return None
    return _WIDE[kind_of(dtype)] if epsilon(dtype) <= coarsest else None


def _round_as_before(op: ir.Operation, dtypes: list[DType | None]) -> None:
    is_reorderable = op.name in SUMS | PRODUCTS or accumulates(op)
    for value, dtype in zip(op.results, dtypes, strict=True):
        if dtype is None or kind_of(dtype) != "float" or dtype == dtype_of(value):
            continue
        users = uses_of(value)
        with ir.InsertionPoint.after(op):
            if is_reorderable:
                rounded = with_bits(value, _WIDE_EXPONENT, ml_dtypes.finfo(dtype).nmant)
            else:  # fewer exponent bits would drop the subnormals, which f16 and f8 keep
                rounded = converted(converted(value, dtype), _WIDE["float"])
        for user, position in users:
            user.operands[position] = rounded
