"""Reduces and dots over a few elements."""

from collections.abc import Sequence
from itertools import product
from math import prod

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import MOST_TERMS, combined, expand, is_expandable, is_float_sum


def _elements(value: Value, dims: Sequence[int]) -> list[Value]:
    """The value at each position of these dimensions, which are left with a size of 1."""
    found = []
    for position in product(*(range(value.shape[dim]) for dim in dims)):
        parts = {dim: range(at, at + 1) for dim, at in zip(dims, position, strict=True)}
        box = [parts.get(dim, range(size)) for dim, size in enumerate(value.shape)]
        found.append(slices.cut(value, box))
    return found


@matches(traits.REDUCE, reassociates=is_float_sum)
def expand_reduce(op: Op, rewriter: Rewriter) -> None:
    """sum(x, axis=1) -> x[:, 0] + x[:, 1] + x[:, 2]"""
    value, dims = op.operands[0], op["dimensions"]
    if not 2 <= prod(value.shape[dim] for dim in dims) <= MOST_TERMS:
        return
    if not is_expandable(op, rewriter) or (found := reductions.as_reduce(op.result)) is None:
        return

    def draft() -> Value:
        terms = [views.drop_dims(each, dims) for each in _elements(value, dims)]
        return combined(op, rewriter, found[1], terms, op.operands[1])

    expand(op, rewriter, draft)


@matches(traits.DOT, reassociates=True)
def expand_dot(op: Op, rewriter: Rewriter) -> None:
    """a @ b -> a[:, 0, None] * b[0] + a[:, 1, None] * b[1]"""
    (lhs, rhs), dims, result = op.operands, op["dot_dimension_numbers"], op.result
    if not 2 <= prod(lhs.shape[dim] for dim in dims.lhs_contracting_dimensions) <= MOST_TERMS:
        return
    if not is_expandable(op, rewriter) or op.get("algorithm") is not None:
        return

    def factors(value: Value, batch: Sequence[int], summed: Sequence[int], at: int) -> list[Value]:
        """`at` is where its free dimensions begin in the result."""
        free = free_dims(value.rank, batch, summed)
        origins = dict(enumerate(batch)) | dict(enumerate(free, at))
        places = [origins.get(dim) for dim in range(result.rank)]
        return [views.arrange(each, places, result.shape) for each in _elements(value, summed)]

    def draft() -> Value:
        batch, summed = dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions
        left = factors(lhs, batch, summed, len(batch))
        right = factors(
            rhs,
            dims.rhs_batching_dimensions,
            dims.rhs_contracting_dimensions,
            lhs.rank - len(summed),
        )
        terms = list(map(ops.multiply, left, right))
        return combined(op, rewriter, traits.ADD, terms, build.full((), 0, result.dtype))

    expand(op, rewriter, draft)
