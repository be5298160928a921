"""Drafts ops again with one dimension last."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import reductions, views
from hloeval.ir.drafts import remake
from hloeval.ir.graph import CONSTANT, Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.ir.types import Type
from hloeval.passes.analysis.zero_signs import ZeroSigns
from hloeval.passes.barriers import is_stored, pinned, stored, stored_if_large
from hloeval.passes.batch_last.regions import Axis
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.precision import at_precision_of, has_plain_precision
from hloeval.passes.expand.sums import is_short_sum, term_count, written_out
from hloeval.passes.transposed import permuted_op

_SMALL_BYTES = 2**15
_CACHED_BYTES = 2**20
"""A larger concatenation costs more to store than its branches do."""


def needs_dots(op: Op, rewriter: Rewriter) -> bool:
    """Whether a `multiply` in place of its products would change their precision, or a zero."""
    is_outer = op.name == traits.DOT and term_count(op) == 1
    is_seen = is_outer and rewriter.analysis(ZeroSigns).matter(op.result)
    return is_seen or not has_plain_precision(op, rewriter)


class Turner:
    """Takes the ops of a region in order."""

    def __init__(self, rewriter: Rewriter, keeps_dots: bool) -> None:
        """Only without `keeps_dots` are all products in the form that the cost model knows."""
        self._rewriter, self._keeps_dots = rewriter, keeps_dots
        self._new: dict[Value, tuple[Value, int]] = {}
        """Each result with one of its dimensions moved to the end, and where that was."""
        self._entries: dict[tuple[Value, int], Value] = {}
        self._exits: dict[Value, Value] = {}
        self._stored: dict[Value, Value] = {}

    def turn(self, op: Op, axis: Axis) -> None:
        dim = op.result.rank - 1 if axis.result is None else axis.result
        order = _with_last(dim, op.result.rank)
        if op.name in traits.VIEWS and (origins := views.operand_dims(op)) is not None:
            dims, shape = [origins.get(d) for d in order], [op.result.shape[d] for d in order]
            made = views.arrange(self._as_before(op.operands[0]), dims, shape)
        elif op.name == traits.REDUCE and not is_short_sum(op):
            made = views.transpose(self._reduced(op), order)
        else:
            operands = list(map(self._operand, op.operands, axis.operands))
            made = self._made(op, axis, operands, order)
        self._new[op.result] = made, dim

    def source_of(self, value: Value) -> Value:
        """What now holds the elements of a value of the region."""
        return views.view_of(self._new[value][0]).source

    def restored(self, value: Value) -> Value:
        """For a user outside the region. XLA would compute it along the old rows otherwise."""
        source, dims, shape = views.view_of(value := self._as_before(value))
        order = [dim for dim in dims if dim is not None]
        if order == sorted(order):
            return value
        if source not in self._exits:
            self._exits[source] = self._laid_out(source)
        return views.arrange(self._exits[source], dims, shape)

    def _operand(self, old: Value, dim: int | None) -> Value:
        """With that dimension last. What comes from outside is transposed once, and stored."""
        if dim is None:
            return self.restored(old) if old in self._new else old
        value, moved = self._new.get(old, (old, None))
        if moved != dim:
            value = views.move_dim(self._as_before(old), dim, old.rank - 1)
        source, dims, shape = views.view_of(value)
        origin = dims[-1]
        if origin is None or prod(source.shape[origin + 1 :]) == 1:
            return value
        if (source, origin) not in self._entries:
            turned = views.move_dim(source, origin, last := source.rank - 1)
            turned = (
                turned if source.made_by(CONSTANT, "stablehlo.iota") else self._laid_out(turned)
            )
            self._entries[source, origin] = views.move_dim(turned, last, origin)
        return views.arrange(self._entries[source, origin], dims, shape)

    def _laid_out(self, value: Value) -> Value:
        """Stored row by row. A call sees to that, but a plain barrier hands on any layout.

        A flat copy has only one. Each element then costs a division, so it must be small.
        """
        if self._rewriter.target.barrier_call or value.type.bytes > _SMALL_BYTES:
            return stored(value)
        return ops.reshape(stored(ops.reshape(stored(value), (value.size,))), value.shape)

    def _as_before(self, old: Value) -> Value:
        """In the old shape, as a view that the next op mostly cancels."""
        value, dim = self._new.get(old, (old, old.rank - 1))
        return views.move_dim(value, old.rank - 1, dim)

    def _made(self, op: Op, axis: Axis, operands: list[Value], order: Dims) -> Value:
        shape = tuple(op.result.shape[dim] for dim in order)
        if op.name == traits.RESHAPE:
            return views.reshape(operands[0], shape)
        if is_stored(op):
            before = operands[0].op
            return operands[0] if before and is_stored(before) else pinned(operands[0])
        if op.name in (traits.REDUCE, traits.DOT):
            return self._summed(op, axis, operands, order)
        if op.name == traits.SCATTER:
            return _scattered(op, axis, operands, order)
        if op.name == traits.GATHER:
            made = _gathered(op, axis, operands, order)
            is_scalar_code = axis.operands[0] is None
        else:
            made = permuted_op(op, operands, order)
            is_scalar_code = op.name == traits.CONCATENATE and made.type.bytes <= _CACHED_BYTES
        # A branch or a lookup for each element would keep its users from being vectorized.
        return stored_if_large(made) if is_scalar_code else made

    def _reduced(self, op: Op) -> Value:
        """Where the operand lies. It is stored, since the library is slow on the ops before it."""
        (value, init), combiner = op.operands, str(reductions.combiner_of(op.blocks[0]))
        if value in self._new:
            source, dims, shape = views.view_of(self._as_before(value))
            value = views.arrange(
                self._stored.setdefault(source, stored_if_large(source)), dims, shape
            )
        return reductions.reduce(combiner, value, op["dimensions"], self._as_before(init))

    def _summed(self, op: Op, axis: Axis, operands: list[Value], order: Dims) -> Value:
        as_before = [
            value if dim is None else views.move_dim(value, value.rank - 1, dim)
            for value, dim in zip(operands, axis.operands, strict=True)
        ]
        total = written_out(op, as_before, order, self._rewriter)
        if self._keeps_dots and needs_dots(op, self._rewriter):
            given = {views.view_of(value).source for value in as_before}
            total = at_precision_of(op, total, given)
        return stored_if_large(total) if term_count(op) > 1 else total


def _with_last(dim: int, rank: int) -> tuple[int, ...]:
    return (*free_dims(rank, [dim]), dim) if rank else ()


def _gathered(op: Op, axis: Axis, operands: Sequence[Value], of_result: Dims) -> Value:
    type_ = Type(tuple(op.result.shape[dim] for dim in of_result), op.result.dtype)
    dims, sizes, (in_buffer, in_indices) = op["dimension_numbers"], op["slice_sizes"], axis.operands
    offsets = sorted(map(of_result.index, dims.offset_dims))
    dims = replace(dims, offset_dims=tuple(offsets))
    if in_buffer is not None:
        order = _with_last(in_buffer, operands[0].rank)
        sizes = tuple(sizes[dim] for dim in order)
        dims = replace(
            dims,
            collapsed_slice_dims=tuple(map(order.index, dims.collapsed_slice_dims)),
            operand_batching_dims=tuple(map(order.index, dims.operand_batching_dims)),
            start_index_map=tuple(map(order.index, dims.start_index_map)),
        )
    elif in_indices is not None:
        # XLA wants the index vectors last. They need not have a dimension of their own.
        indices, vector = operands[1], dims.index_vector_dim
        order = _with_last(in_indices, indices.rank)
        if vector < indices.rank:
            operands = [operands[0], views.move_dim(indices, order.index(vector), indices.rank - 1)]
            order = (*(dim for dim in order if dim != vector), vector)
        dims = replace(
            dims,
            start_indices_batching_dims=tuple(map(order.index, dims.start_indices_batching_dims)),
            index_vector_dim=indices.rank - (vector < indices.rank),
        )
    changes: dict[str, Any] = {"dimension_numbers": dims, "slice_sizes": sizes}
    if in_buffer is None or in_buffer in op["dimension_numbers"].start_index_map:
        changes["indices_are_sorted"] = None
    return remake(op, operands, [type_], **changes).result


def _scattered(op: Op, axis: Axis, operands: Sequence[Value], order: Dims) -> Value:
    dims, at = op["scatter_dimension_numbers"], axis.operands[2]
    assert at is not None
    window = sorted(map(_with_last(at, operands[2].rank).index, dims.update_window_dims))
    dims = replace(
        dims,
        update_window_dims=tuple(window),
        inserted_window_dims=tuple(map(order.index, dims.inserted_window_dims)),
        input_batching_dims=tuple(map(order.index, dims.input_batching_dims)),
        scatter_dims_to_operand_dims=tuple(map(order.index, dims.scatter_dims_to_operand_dims)),
    )
    changes: dict[str, Any] = {"scatter_dimension_numbers": dims}
    if operands[0].rank - 1 in dims.scatter_dims_to_operand_dims:
        changes["indices_are_sorted"] = None
    return remake(op, operands, [operands[0].type], **changes).result
