"""A module that computes in f64."""

from collections.abc import Iterable

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.common.modules import (
    CONSTANTS,
    blocks,
    body,
    converted,
    dtype_of,
    operations,
    tensor,
    uses_of,
)
from hloeval.evaluator.equivalence.elements import epsilon, is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import is_quantizing

_WIDE: dict[str, DType] = {"float": np.dtype(np.float64), "complex": np.dtype(np.complex128)}
_KEEPS_ITS_TYPE = CONSTANTS | {"stablehlo.bitcast_convert"}


def can_widen(ops: Iterable[ir.Operation]) -> bool:
    """Not if the module depends on its floats' bits."""
    return not any(map(_sees_bits, ops))


def widen(main: ir.Operation, limit: float, spared: Iterable[ir.Operation] = ()) -> None:
    """The arguments stay, and the results become f64.

    A type whose epsilon is above `limit` stays as it is, so that a downcast stays visible. The
    `spared` ops still round their results as before.
    """
    rounding = [(op, list(map(dtype_of, op.results))) for op in spared]
    sources = list(body(main).arguments)
    for op in operations(main)[1:]:
        if op.name in _KEEPS_ITS_TYPE or is_quantizing(op):
            sources += op.results
            continue
        if "algorithm" in op.attributes and op.name == "stablehlo.dot_general":
            del op.attributes["algorithm"]
        for value in (*op.results, *(each for block in blocks(op) for each in block.arguments)):
            if (wide := _wider(value, limit)) is not None:
                value.set_type(tensor(value.type.shape, wide))
    for value in sources:
        if (wide := _wider(value, limit)) is not None:
            for user, position in uses_of(value):
                with ir.InsertionPoint(user):
                    user.operands[position] = converted(value, wide)
    for op, dtypes in rounding:
        _round_as_before(op, dtypes)


def _sees_bits(op: ir.Operation) -> bool:
    if op.name == "stablehlo.bitcast_convert":  # making floats of bits, as random draws do, is fine
        return is_inexact(dtype_of(op.operands[0]))
    if op.name in ("stablehlo.custom_call", "chlo.next_after", "stablehlo.rng"):
        return any(is_inexact(dtype_of(value)) for value in (*op.operands, *op.results))
    return False


def _wider(value: ir.Value, limit: float) -> DType | None:
    dtype = dtype_of(value)
    if dtype is None or not is_inexact(dtype) or dtype in _WIDE.values():
        return None
    return _WIDE[kind_of(dtype)] if epsilon(dtype) <= limit else None


def _round_as_before(op: ir.Operation, dtypes: list[DType | None]) -> None:
    for value, dtype in zip(op.results, dtypes, strict=True):
        if dtype is None or (wide := dtype_of(value)) is None or wide == dtype:
            continue
        users = uses_of(value)
        with ir.InsertionPoint.after(op):
            rounded = converted(converted(value, dtype), wide)
        for user, position in users:
            user.operands[position] = rounded
