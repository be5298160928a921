"""A module that indexes with wide, signed numbers only.

Whatever its options, XLA reads a constant unsigned start whose top bit is set as negative, and
clamps a start wrongly if the tensor's length does not fit the start's type.
"""

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.common.modules import (
    converted,
    dtype_of,
    flattened,
    make,
    splat,
    statements,
    text_of,
)
from hloeval.evaluator.runtime.starts import start_positions

_BEYOND_ANY_TENSOR = 2**62


def is_odd_index(dtype: DType) -> bool:
    return kind_of(dtype) == "unsigned" or (kind_of(dtype) == "signed" and dtype.itemsize < 4)


def with_signed_starts(text: str) -> str:
    """The same function, with each such start of a slice, gather or scatter as an i64."""
    with flattened(text) as main:
        starts = [(op, place) for op in statements(main) for place in start_positions(op)]
        is_changed = False
        for op, place in starts:
            if (dtype := dtype_of(op.operands[place])) is None or not is_odd_index(dtype):
                continue
            with ir.InsertionPoint(op):
                start = op.operands[place]
                if dtype == np.uint64:
                    start = make(
                        "minimum", start.type, start, splat(_BEYOND_ANY_TENSOR, start.type)
                    )
                op.operands[place] = converted(start, np.dtype(np.int64))
            is_changed = True
        return (is_changed and text_of(main)) or text
