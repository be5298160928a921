"""Copies of a block's ops, in which constants are folded and shared on the way.

`simplify` would do the same afterwards, but each op that enters the module and leaves it again
takes several times as long.
"""

from collections.abc import Sequence

from hloeval.ir import ops, traits
from hloeval.ir.builders import slices, views
from hloeval.ir.drafts import copy_ops, signature
from hloeval.ir.graph import CONSTANT, Op, Value
from hloeval.passes.analysis.arithmetic import compute, is_discrete


class Copier:
    """All of its copies must go into one block."""

    def __init__(self) -> None:
        self._constants: dict[object, Value] = {}

    def copy(self, originals: Sequence[Op], mapping: dict[Value, Value]) -> list[Op]:
        """As `copy_ops`, but the constants are not listed: they come along where they are used."""
        copies = []
        for op in originals:
            operands = [mapping.get(value, value) for value in op.operands]
            if op.name == CONSTANT and op.plain:
                mapping[op.result] = self._shared(ops.clone(op).result)
            elif op.plain and (folded := _folded(op, operands)) is not None:
                mapping[op.result] = self._shared(folded)
            else:
                copies += copy_ops([op], mapping)
        return copies

    def _shared(self, constant: Value) -> Value:
        assert constant.op is not None
        return self._constants.setdefault(signature(constant.op), constant)


def _folded(op: Op, operands: Sequence[Value]) -> Value | None:
    """Only data movement and integer arithmetic, which are exact."""
    if not operands or not all(value.op and value.op.name == CONSTANT for value in operands):
        return None
    (source, *_), result, found = operands, op.results[0], None
    if op.name in traits.VIEWS and (element := source.splat) is not None:
        found = ops.constant(element, result.dtype, result.shape)
    elif op.name == traits.SLICE and source.size <= views.FOLD_LIMIT:
        found = slices.cut(source, slices.box_of(op))
    elif op.name in traits.ELEMENTWISE and all(is_discrete(value.dtype) for value in operands):
        elements = [element for value in operands if (element := value.splat) is not None]
        if len(elements) == len(operands) and is_discrete(result.dtype):
            if (number := compute(op, elements)) is not None:
                found = ops.constant(number, shape=result.shape)
    return found if found and found.op and found.op.name == CONSTANT else None
