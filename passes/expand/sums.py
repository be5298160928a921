"""Reduces and dots over a few elements."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from math import prod

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import copy_ops
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.barriers import stored_if_large
from hloeval.passes.core.choice import UNPROFITABLE, outputs_of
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


def choose_over_sums(
    op: Op, name: str, draft: Callable[[], list[Value]], region: list[Op], rewriter: Rewriter
) -> Sequence[Value]:
    """As `Rewriter.choose`, for a rewrite of a region that also writes out its short sums.

    Those can be written out by themselves, so the rewrite gets no credit for that.
    """
    sums = {each for each in region if is_short_sum(each) and is_plain_sum(each)}
    if rewriter.force or not sums:
        return rewriter.choose(op, {name: draft}, replaces=region)

    @cache
    def sums_alone() -> list[Value]:
        copies: dict[Value, Value] = {}
        for each in region:
            if each in sums:
                operands = [copies.get(value, value) for value in each.operands]
                total = written_out(each, operands, tuple(range(each.result.rank)), rewriter)
                copies[each.result] = stored_if_large(total) if term_count(each) > 1 else total
            else:
                copy_ops([each], copies)
        return [copies[value] for value in outputs_of(region)]

    chosen = rewriter.choose(op, {"sums alone": sums_alone, name: draft}, replaces=region)
    if chosen is sums_alone():
        rewriter.decline(f"writing out its sums would gain as much, so {UNPROFITABLE}")
    return chosen


def is_short_sum(op: Op) -> bool:
    """XLA's libraries are slow on such a reduce or dot, in any layout."""
    return op.name in (traits.REDUCE, traits.DOT) and 0 < term_count(op) <= MOST_TERMS


def is_plain_sum(op: Op) -> bool:
    """Whether this reduce or dot of one result accumulates in its own type, by one op."""
    dtype = op.result.dtype
    if not is_wide(dtype) or any(value.dtype != dtype for value in op.operands):
        return False
    if op.name == traits.DOT:
        return dtype != np.bool_ and op.get("algorithm") is None
    return reductions.as_reduce(op.result) is not None


def written_out(op: Op, operands: Sequence[Value], order: Dims, rewriter: Rewriter) -> Value:
    """A reduce or dot of these operands, with the result's dimensions in this order.

    A dot of one term is just the product, whose zero may have another sign.
    """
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
    if len(products) == 1:
        return products[0]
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
