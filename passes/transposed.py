"""Ops that work in any layout, drafted again on transposed operands."""

from collections.abc import Sequence

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import slices
from hloeval.ir.graph import Op, Value

_PAD, _REVERSE = "stablehlo.pad", "stablehlo.reverse"
IN_ANY_LAYOUT = traits.ELEMENTWISE | {traits.SLICE, traits.CONCATENATE, _PAD, _REVERSE}


def permuted_op(op: Op, operands: Sequence[Value], order: Dims) -> Value:
    """All operands but the scalars have their dimensions in this order, and so has the result."""

    def permuted(name: str) -> list[int]:
        return [op[name][dim] for dim in order]

    if op.name == traits.SLICE:
        return slices.cut(operands[0], [slices.box_of(op)[dim] for dim in order])
    if op.name == traits.CONCATENATE:
        return ops.concatenate(operands, order.index(op["dimension"]))
    if op.name == _PAD:
        return ops.pad(operands[0], operands[1], *map(permuted, ("low", "high", "interior")))
    if op.name == _REVERSE:
        return ops.reverse(operands[0], sorted(map(order.index, op["dimensions"])))
    type_ = ops.tensor([op.result.shape[dim] for dim in order], op.result.dtype)
    return ops.clone(op, operands, [type_]).result
