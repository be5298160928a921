"""Forms of a matrix product that need no library."""

from math import prod

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import remake
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.ir.types import Type
from hloeval.passes.barriers import stored_if_large
from hloeval.passes.core.rewriter import Rewriter


def as_sum(op: Op, rewriter: Rewriter) -> Value:
    """a @ b -> sum(a[:, :, None] * b, axis=1)"""
    lhs, rhs = _as_matrices(op, rewriter)
    shape = (*lhs.shape, rhs.shape[2])
    if 1 in shape[1:]:
        raise Declined("XLA writes good code for a product with a vector")
    products = ops.multiply(views.broadcast(lhs, shape), views.broadcast(rhs, shape, (0, 2, 3)))
    total = reductions.reduce(traits.ADD, products, [2], build.full((), 0, products.dtype))
    # Fused into its users, the sum would keep them from being vectorized.
    return views.reshape(stored_if_large(total), op.result.shape)


def by_rows(op: Op, rewriter: Rewriter) -> Value:
    """a @ b -> for i: out[i] = a[i] @ b"""
    lhs, rhs = _as_matrices(op, rewriter)
    (batch, rows, depth), columns = lhs.shape, rhs.shape[2]
    vectors = views.reshape(lhs, (batch * rows, depth))
    matrices = views.reshape(rhs, (batch * depth, columns))

    def step(trip: Value, out: Value) -> list[Value]:
        vector = views.reshape(slices.dynamic_slice(vectors, [trip, 0], (1, depth)), (depth,))
        first = ops.multiply(ops.divide(trip, rows), depth)
        matrix = slices.dynamic_slice(matrices, [first, 0], (depth, columns))
        types, dims = [Type((columns,), out.dtype)], DotDims((), (), (0,), (0,))
        row = remake(op, [vector, matrix], types, dot_dimension_numbers=dims).result
        return [slices.update_slice(out, views.reshape(row, (1, columns)), [trip, 0])]

    empty = build.full((batch * rows, columns), 0, op.result.dtype)
    return views.reshape(build.counted_loop(batch * rows, [empty], step)[0], op.result.shape)


def _as_matrices(op: Op, rewriter: Rewriter) -> tuple[Value, Value]:
    """The operands, with the shapes (batch, rows, depth) and (batch, depth, columns)."""
    (lhs, rhs), dims, dtype = op.operands, op["dot_dimension_numbers"], op.result.dtype
    is_wide = dtype in (np.float32, np.float64) or dtype.kind in "iuc"
    if not is_wide or {lhs.dtype, rhs.dtype} != {dtype} or op.get("algorithm") is not None:
        raise Declined("the dot accumulates in another type than that of its operands")
    if not rewriter.may_reassociate(dtype):
        raise Declined("it would reorder float arithmetic, and --strict-fp is set")
    if not lhs.size or not rhs.size:
        raise Declined("the dot is empty")

    def grouped(value: Value, *groups: tuple[int, ...]) -> Value:
        turned = views.transpose(value, [dim for group in groups for dim in group])
        return views.reshape(turned, [prod(value.shape[dim] for dim in group) for group in groups])

    left = dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions
    right = dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions
    return (
        grouped(lhs, left[0], tuple(free_dims(lhs.rank, *left)), left[1]),
        grouped(rhs, *right, tuple(free_dims(rhs.rank, *right))),
    )
