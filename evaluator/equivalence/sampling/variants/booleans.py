"""A module without sums of booleans.

Such a sum is a logical or. Whatever its options, jaxlib folds that of two constants to their
exclusive or.
"""

from jaxlib.mlir import ir

from hloeval.common.dtypes import kind_of
from hloeval.common.modules import dtype_of, flattened, make, replace_op, statements, text_of


def is_boolean_sum(op: ir.Operation) -> bool:
    dtype = dtype_of(op.result) if op.name == "stablehlo.add" else None
    return dtype is not None and kind_of(dtype) == "bool"


def with_logical_ors(text: str) -> str:
    with flattened(text) as main:
        for op in filter(is_boolean_sum, statements(main)):
            with ir.InsertionPoint(op):
                replace_op(op, [make("or", op.result.type, *op.operands)])
        return text_of(main) or text
