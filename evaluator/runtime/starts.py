"""Keeps XLA's reads and writes inside their tensors, with edits that change no result.

Otherwise a valid module could crash a worker, or corrupt its memory for later modules.
"""

import re

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import integer_limits, kind_of
from hloeval.common.modules import converted, dtype_of, make, operations, replace_op
from hloeval.passes.targets import bugs

_NARROW_TYPE = re.compile(r"i(2|4|8|16)>")
_INTEGER_ABS = re.compile(r"stablehlo\.abs.*i\d+>")
_WRITES = ("stablehlo.dynamic_update_slice", "stablehlo.scatter")


def start_positions(op: ir.Operation) -> range:
    """Of the operands that say where it reads or writes."""
    count = len(op.operands)
    match op.name:
        case "stablehlo.dynamic_slice" | "stablehlo.gather":
            return range(1, count)
        case "stablehlo.dynamic_update_slice":
            return range(2, count)
        case "stablehlo.scatter":
            return range(count // 2, count // 2 + 1)
    return range(0)


def widen_starts(module: ir.Module, text: str) -> bool:
    """Edits the module, which was parsed from the text. Says whether any write needed it.

    XLA checks the start of a write in the start's own type. A length of 139 is negative as an i8,
    so the start is "clamped" to a place before the tensor.
    """
    if bugs.NARROW_START_WRAPS not in bugs.PRESENT or not _NARROW_TYPE.search(text):
        return False
    narrow = [
        (op, place)
        for op in operations(module.operation)
        if op.name in _WRITES
        for place in start_positions(op)
        if (dtype := dtype_of(op.operands[place])) is not None
        and max(op.operands[0].type.shape, default=0) > integer_limits(dtype)[1]
    ]
    for op, place in narrow:
        with ir.InsertionPoint(op), op.location:
            op.operands[place] = converted(op.operands[place], np.dtype(np.int64))
    return bool(narrow)


def hide_abs(module: ir.Module, text: str) -> bool:
    """Likewise: in a module that indexes, `abs(i)` becomes `max(i, -i)`.

    XLA takes an `abs` to be positive and skips the clamp, but that of the least integer is not.
    """
    if not _INTEGER_ABS.search(text):
        return False
    ops = operations(module.operation)
    found = [op for op in ops if op.name == "stablehlo.abs" and _is_signed(op.results[0])]
    if not found or not any(map(start_positions, ops)):
        return False
    for op in found:
        (index,) = op.operands
        with ir.InsertionPoint(op), op.location:
            replace_op(op, [make("maximum", index.type, index, make("negate", index.type, index))])
    return True


def _is_signed(value: ir.Value) -> bool:
    return (dtype := dtype_of(value)) is not None and kind_of(dtype) == "signed"
