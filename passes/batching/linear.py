"""The batched forms of dots, convolutions and custom calls."""

import re
from collections.abc import Sequence

import numpy as np
from jaxlib.mlir import ir

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims, DotDims
from hloeval.ir.builders import views
from hloeval.ir.drafts import remake
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import dot_shape, free_dims
from hloeval.ir.types import Type
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.targets.bugs import depthwise

_DIRECT_ROUTINES = re.compile(r"lapack_[sdcz](geqrf|getrf|(or|un)(gqr|mqr)|potrf|trsm)_ffi")
"""They take leading dimensions as a batch. Unlike the iterative ones, they end on any input."""


def dot(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    old = op["dot_dimension_numbers"]
    lhs, left = _in_place(operands[0])
    rhs, right = _in_place(operands[1])
    both = (0,) if operands[0].varies and operands[1].varies else ()

    def dims_of(side: int, dims: Dims, lead: Dims = ()) -> Dims:
        own = (*lead, *(dim + operands[side].varies for dim in dims))
        return tuple((left, right)[side][dim] for dim in own)

    dims = DotDims(
        dims_of(0, old.lhs_batching_dimensions, both),
        dims_of(1, old.rhs_batching_dimensions, both),
        dims_of(0, old.lhs_contracting_dimensions),
        dims_of(1, old.rhs_contracting_dimensions),
    )
    type_ = Type(dot_shape(lhs.shape, rhs.shape, dims), op.result.dtype)
    product = remake(op, [lhs, rhs], [type_], dot_dimension_numbers=dims).result
    shared = len(dims.lhs_batching_dimensions)
    free_left = free_dims(lhs.rank, dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions)
    free_right = free_dims(rhs.rank, dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions)
    from_left = [shared + free_left.index(dim) for dim in left if dim in free_left]
    from_right = [shared + len(free_left) + free_right.index(d) for d in right if d in free_right]
    lanes = [] if both else [(from_left if operands[0].varies else from_right).pop(0)]
    return [views.transpose(product, [*lanes, *range(shared), *from_left, *from_right])]


def _in_place(lanes: Batched) -> tuple[Value, list[int]]:
    """A dot reads any layout: the operand without its transpose, and where each dimension is."""
    op = lanes.value.made_by("stablehlo.transpose")
    if op is None or not lanes.varies:
        return lanes.value, list(range(lanes.value.rank))
    return op.operands[0], list(op["permutation"])


def convolution(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    """The lanes join the batch, the output features, or both features as groups."""
    dims, groups = op["dimension_numbers"], op["feature_group_count"]
    images, kernel = operands
    if op["batch_group_count"] != 1:
        raise Declined("a convolution with batch groups has no batched form")
    joined = dims.output_feature_dimension
    if not kernel.varies:
        values = [_fold(images.value, dims.input_batch_dimension), kernel.value]
        joined = dims.output_batch_dimension
    elif not images.varies and groups == 1:
        values = [images.value, _fold(kernel.value, dims.kernel_output_feature_dimension)]
    else:
        features = kernel.value.shape[1 + dims.kernel_input_feature_dimension]
        if depthwise.spreads_nan(features, op.result.dtype, batch.rewriter):
            raise Declined("XLA would spread a NaN from one lane of the convolution to all")
        values = [
            _fold(batch.spread(images), dims.input_feature_dimension),
            _fold(kernel.value, dims.kernel_output_feature_dimension),
        ]
        groups *= batch.size
    before, size, after = (
        op.result.shape[:joined],
        op.result.shape[joined],
        op.result.shape[joined + 1 :],
    )
    type_ = Type((*before, batch.size * size, *after), op.result.dtype)
    result = remake(op, values, [type_], feature_group_count=groups).result
    return [views.move_dim(views.reshape(result, (*before, batch.size, size, *after)), joined, 0)]


def _fold(value: Value, dim: int) -> Value:
    """Merge the lanes into a dimension, as its outer part."""
    count, *shape = value.shape
    shape[dim] *= count
    return views.reshape(views.move_dim(value, 0, dim), shape)


def custom_call(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    target, names = op["call_target_name"], ("operand_layouts", "result_layouts")
    is_elementwise = target in traits.ELEMENTWISE_CALLS
    is_routine = _DIRECT_ROUTINES.fullmatch(target) and all(value.rank for value in op.operands)
    if not (is_elementwise or is_routine) or any(op.get(name) is None for name in names):
        raise Declined(f"the custom call {target} has no batched form")
    changes: dict[str, object] = {name: _with_lanes_outermost(op[name]) for name in names}
    changes["sdy.sharding_rule"], changes["mhlo.backend_config"] = (
        None,
        op.get("mhlo.backend_config"),
    )
    frontend = {**op.get("mhlo.frontend_attributes", {})}
    frontend["num_batch_dims"] = str(op.operands[0].rank + (1 if is_elementwise else -1))
    changes["mhlo.frontend_attributes"] = frontend
    types = [Type((batch.size, *result.shape), result.dtype) for result in op.results]
    return ops.clone(op, [*map(batch.spread, operands)], types, None, **changes).results


def _with_lanes_outermost(layouts: ir.ArrayAttr) -> ir.ArrayAttr:
    """A layout lists the dimensions from the innermost to the outermost."""
    orders = ([*(int(dim) + 1 for dim in ir.DenseIntElementsAttr(each)), 0] for each in layouts)
    index = ir.IndexType.get()
    return ir.ArrayAttr.get(
        [ir.DenseIntElementsAttr.get(np.array(order, np.int64), type=index) for order in orders]
    )
