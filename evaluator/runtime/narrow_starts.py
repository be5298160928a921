"""Keeps XLA from writing outside a tensor, which would corrupt the worker for later modules.

Before jaxlib 0.12.2 it checks the start of a write in the start's own type. A length of 139 is
negative as an i8, so the start is "clamped" to a place before the tensor.
"""

import re

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import integer_limits
from hloeval.common.modules import converted, dtype_of, operations
from hloeval.passes.targets import bugs

_NARROW_TYPE = re.compile(r"i(2|4|8|16)>")


def widen_starts(module: ir.Module, text: str) -> bool:
    """Edits the module, which was parsed from the text. Says whether any write needed it."""
    if bugs.NARROW_START_WRAPS not in bugs.PRESENT or not _NARROW_TYPE.search(text):
        return False
    narrow = [
        (op, place)
        for op in operations(module.operation)
        for place in write_starts(op)
        if (dtype := dtype_of(op.operands[place])) is not None
        and max(op.operands[0].type.shape, default=0) > integer_limits(dtype)[1]
    ]
    for op, place in narrow:
        with ir.InsertionPoint(op), op.location:
            op.operands[place] = converted(op.operands[place], np.dtype(np.int64))
    return bool(narrow)


def write_starts(op: ir.Operation) -> range:
    """The positions of the operands that say where it writes."""
    count = len(op.operands)
    if op.name == "stablehlo.scatter":
        return range(count // 2, count // 2 + 1)
    return range(2, count) if op.name == "stablehlo.dynamic_update_slice" else range(0)
