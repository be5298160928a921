"""A module that indexes with signed numbers only.

XLA reads a constant unsigned start whose top bit is set as negative, whatever its options.
"""

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.check.modules import (
    converted,
    dtype_of,
    flattened,
    make,
    splat,
    statements,
    text_of,
)

_BEYOND_ANY_TENSOR = 2**62


def with_signed_starts(text: str) -> str:
    """The same function, with every unsigned start of a slice, gather or scatter as an i64."""
    with flattened(text) as main:
        starts = [(op, place) for op in statements(main) for place in _starts(op)]
        is_changed = False
        for op, place in starts:
            if (dtype := dtype_of(op.operands[place])) is None or kind_of(dtype) != "unsigned":
                continue
            with ir.InsertionPoint(op):
                wide = converted(op.operands[place], np.dtype(np.uint64))
                capped = make("minimum", wide.type, wide, splat(_BEYOND_ANY_TENSOR, wide.type))
                op.operands[place] = converted(capped, np.dtype(np.int64))
            is_changed = True
        return (is_changed and text_of(main)) or text


def _starts(op: ir.Operation) -> range:
    count = len(op.operands)
    match op.name:
        case "stablehlo.dynamic_slice" | "stablehlo.gather":
            return range(1, count)
        case "stablehlo.dynamic_update_slice":
            return range(2, count)
        case "stablehlo.scatter":
            return range(count // 2, count // 2 + 1)
    return range(0)
