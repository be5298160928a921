"""Follows one dimension from op to op, as far as each can take it in any position."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.barriers import is_stored
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.sums import is_plain_sum, is_short_sum
from hloeval.passes.transposed import IN_ANY_LAYOUT


class Axis(NamedTuple):
    """Where one dimension lies in an op's operands and in its result, if they have it."""

    operands: tuple[int | None, ...]
    result: int | None


def region_of(start: Op, dim: int, least: int, rewriter: Rewriter) -> dict[Op, Axis]:
    """In order, the ops of one block that are connected along this dimension of `start`'s result.

    It ends where the dimension gets shorter than `least`.
    """
    block, found = start.parent, dict[Op, Axis]()
    pending, seen = [(start.result, dim)], {(start.result, dim)}
    for value, at in pending:
        for op in (value.op, *value.users):
            if op is None or op in found or op.parent is not block:
                continue
            for axis in _axes_of(op, rewriter):
                places = _places(op, axis)
                if (value, at) in places and all(each.shape[d] >= least for each, d in places):
                    found[op] = axis
                    pending += (fresh := [each for each in places if each not in seen])
                    seen.update(fresh)
                    break
    assert block is not None
    return {op: found[op] for op in block.ops if op in found}


def _places(op: Op, axis: Axis) -> list[tuple[Value, int]]:
    pairs = zip((*op.operands, op.result), (*axis.operands, axis.result), strict=True)
    return [(value, dim) for value, dim in pairs if dim is not None]


def _axes_of(op: Op, rewriter: Rewriter) -> Iterator[Axis]:
    if not op.plain or len(op.results) != 1 or not all(v.size for v in (*op.operands, op.result)):
        return
    dims = range(op.result.rank)
    is_cast = op.name == "stablehlo.bitcast_convert" and op.operands[0].shape == op.result.shape
    if op.name in IN_ANY_LAYOUT or is_cast or is_stored(op):
        yield from (Axis(tuple(d if v.rank else None for v in op.operands), d) for d in dims)
    elif op.name in traits.VIEWS and (origins := views.operand_dims(op)) is not None:
        yield from (Axis((origins.get(dim),), dim) for dim in dims)
    elif op.name == traits.RESHAPE:
        yield from _of_reshape(op)
    elif op.name == traits.REDUCE and _may_be_reordered(op, rewriter):
        kept = free_dims(op.operands[0].rank, op["dimensions"])
        yield from (Axis((origin, None), dim) for dim, origin in enumerate(kept))
        yield from (Axis((origin, None), None) for origin in op["dimensions"])
    elif is_short_sum(op) and _may_be_reordered(op, rewriter):
        yield from _of_dot(op)
    elif op.name == traits.GATHER:
        yield from _of_gather(op)
    elif op.name == traits.SCATTER and op.operands[0].dtype == op.result.dtype:
        numbers = op["scatter_dimension_numbers"]
        window = free_dims(len(dims), numbers.inserted_window_dims, numbers.input_batching_dims)
        pairs = zip(window, numbers.update_window_dims, strict=True)
        yield from (Axis((dim, None, origin), dim) for dim, origin in pairs)


def _may_be_reordered(op: Op, rewriter: Rewriter) -> bool:
    return is_plain_sum(op) and rewriter.may_reassociate(op.result.dtype)


def _of_reshape(op: Op) -> Iterator[Axis]:
    """It leaves a dimension alone that has as many elements before it as it had."""
    before, after = op.operands[0].shape, op.result.shape
    origins = {(prod(before[:dim]), size): dim for dim, size in enumerate(before)}
    for dim, size in enumerate(after):
        if (origin := origins.get((prod(after[:dim]), size))) is not None:
            yield Axis((origin,), dim)


def _of_gather(op: Op) -> Iterator[Axis]:
    """Each dimension of its result runs along a window, or along the indices."""
    (buffer, indices), dims = op.operands, op["dimension_numbers"]
    window = free_dims(buffer.rank, dims.collapsed_slice_dims, dims.operand_batching_dims)
    for origin, dim in zip(window, dims.offset_dims, strict=True):
        yield Axis((origin, None), dim)
    grid = free_dims(indices.rank, [dims.index_vector_dim])
    for origin, dim in zip(grid, free_dims(op.result.rank, dims.offset_dims), strict=True):
        yield Axis((None, origin), dim)


def _of_dot(op: Op) -> Iterator[Axis]:
    (lhs, rhs), dims = op.operands, op["dot_dimension_numbers"]
    left = dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions
    right = dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions
    origins: list[tuple[int | None, ...]] = [*zip(left[0], right[0], strict=True)]
    origins += [(dim, None) for dim in free_dims(lhs.rank, *left)]
    origins += [(None, dim) for dim in free_dims(rhs.rank, *right)]
    return (Axis(each, dim) for dim, each in enumerate(origins))
