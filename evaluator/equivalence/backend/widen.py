"""A module that computes in f64, for one that the interpreter would take too long to run."""

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.ir.raw import (
    CONSTANTS,
    blocks,
    body,
    converted,
    dtype_of,
    flattened,
    operations,
    tensor,
    text_of,
    uses_of,
)

_WIDE: dict[str, DType] = {"float": np.dtype(np.float64), "complex": np.dtype(np.complex128)}
_KEEPS_ITS_TYPE = CONSTANTS | {"stablehlo.bitcast_convert"}


def widened(text: str) -> str | None:
    """The arguments stay, and the results become f64.

    None if the module computes in f64 already, or depends on the bits of its floats.
    """
    with flattened(text) as main:
        ops = operations(main)[1:]
        is_double = (dtype_of(value) in _WIDE.values() for op in ops for value in op.results)
        if any(map(_sees_bits, ops)) or any(is_double):
            return None
        sources = list(body(main).arguments)
        for op in ops:
            if op.name in _KEEPS_ITS_TYPE or _quantizes(op):
                sources += op.results
                continue
            if "algorithm" in op.attributes and op.name == "stablehlo.dot_general":
                del op.attributes["algorithm"]
            for value in (*op.results, *(each for block in blocks(op) for each in block.arguments)):
                if (wide := _wider(value)) is not None:
                    value.set_type(tensor(value.type.shape, wide))
        for value in sources:
            if (wide := _wider(value)) is not None:
                for user, position in uses_of(value):
                    with ir.InsertionPoint(user):
                        user.operands[position] = converted(value, wide)
        return text_of(main)


def _sees_bits(op: ir.Operation) -> bool:
    if op.name == "stablehlo.bitcast_convert":  # making floats of bits, as random draws do, is fine
        return is_inexact(dtype_of(op.operands[0]))
    if op.name in ("stablehlo.custom_call", "chlo.next_after", "stablehlo.rng"):
        return any(is_inexact(dtype_of(value)) for value in (*op.operands, *op.results))
    return False


def _quantizes(op: ir.Operation) -> bool:
    """Such a conversion's rounding is part of the formula, not an error in it."""
    dtype = dtype_of(op.result) if op.name == "stablehlo.convert" else None
    if dtype is None or not is_inexact(dtype):
        return False
    return dtype.itemsize < 2 or not is_inexact(dtype_of(op.operands[0]))


def _wider(value: ir.Value) -> DType | None:
    dtype = dtype_of(value)
    if dtype is None or not is_inexact(dtype) or dtype in _WIDE.values():
        return None
    return _WIDE[kind_of(dtype)]
