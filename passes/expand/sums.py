"""Reduces and dots over a few elements."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import (
    MOST_TERMS,
    combined,
    expand,
    is_expandable,
    is_float_sum,
    is_wide,
)


@matches(traits.REDUCE, reassociates=is_float_sum)
def expand_reduce(op: Op, rewriter: Rewriter) -> None:
    """sum(x, axis=1) -> x[:, 0] + x[:, 1] + x[:, 2]"""
    _expand_sum(op, rewriter)


@matches(traits.DOT, reassociates=True)
def expand_dot(op: Op, rewriter: Rewriter) -> None:
    """a @ b -> a[:, 0, None] * b[0] + a[:, 1, None] * b[1]"""
    _expand_sum(op, rewriter)


def _expand_sum(op: Op, rewriter: Rewriter) -> None:
    if 2 <= term_count(op) <= MOST_TERMS and is_expandable(op, rewriter) and is_plain_sum(op):
        order = tuple(range(op.result.rank))
        expand(op, rewriter, lambda: written_out(op, op.operands, order, rewriter))


def is_plain_sum(op: Op) -> bool:
    """Whether this reduce or dot of one result accumulates in its own type, by one op."""
    dtype = op.result.dtype
    if not is_wide(dtype) or any(value.dtype != dtype for value in op.operands):
        return False
    if op.name == traits.DOT:
        return dtype != np.bool_ and op.get("algorithm") is None
    return reductions.as_reduce(op.result) is not None


def written_out(op: Op, operands: Sequence[Value], order: Dims, rewriter: Rewriter) -> Value:
    """A reduce or dot of these operands, with the result's dimensions in this order."""
    shape = [op.result.shape[dim] for dim in order]

    def terms(value: Value, summed: Sequence[int], origins: dict[int, int]) -> list[Value]:
        places = [origins.get(dim) for dim in order]
        return [views.arrange(each, places, shape) for each in _elements(value, summed)]

    if op.name == traits.REDUCE:
        (value, init), dims = operands, op["dimensions"]
        parts = terms(value, dims, dict(enumerate(free_dims(value.rank, dims))))
        return combined(op, rewriter, str(reductions.combiner_of(op.blocks[0])), parts, init)

    def factors(value: Value, batch: Sequence[int], summed: Sequence[int], at: int) -> list[Value]:
        """`at` is where its free dimensions begin in the result."""
        free = free_dims(value.rank, batch, summed)
        return terms(value, summed, dict(enumerate(batch)) | dict(enumerate(free, at)))

    (lhs, rhs), dims = operands, op["dot_dimension_numbers"]
    batch, summed = dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions
    left = factors(lhs, batch, summed, len(batch))
    right = factors(
        rhs, dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions, lhs.rank - len(summed)
    )
    products = list(map(ops.multiply, left, right))
    return combined(op, rewriter, traits.ADD, products, build.full((), 0, op.result.dtype))


def term_count(op: Op) -> int:
    is_dot = op.name == traits.DOT
    dims = op["dot_dimension_numbers"].lhs_contracting_dimensions if is_dot else op["dimensions"]
    return prod(op.operands[0].shape[dim] for dim in dims)


def _elements(value: Value, dims: Sequence[int]) -> list[Value]:
    """The value at each position of these dimensions, which are left with a size of 1."""
    found = []
    for position in product(*(range(value.shape[dim]) for dim in dims)):
        parts = {dim: range(at, at + 1) for dim, at in zip(dims, position, strict=True)}
        box = [parts.get(dim, range(size)) for dim, size in enumerate(value.shape)]
        found.append(slices.cut(value, box))
    return found
