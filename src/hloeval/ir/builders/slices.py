"""Slices, concatenations, pads and reversals, drafted in their shortest form."""

from collections.abc import Sequence
from math import prod
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.ir import ops
from hloeval.ir.builders import build, views
from hloeval.ir.drafts import is_unplaced
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import concatenate_shape
from hloeval.ir.traits import CONCATENATE, SLICE, UPDATE_SLICE
from hloeval.ir.types import I32, I64, Shape

Box: TypeAlias = tuple[range, ...]
"""The positions that a slice takes along each dimension."""

_PIECE_LIMIT = 64
"""Looking at more pieces of a concatenation for each of its users would be quadratic."""


def whole(shape: Shape) -> Box:
    return tuple(map(range, shape))


def box_of(op: Op) -> Box:
    return tuple(map(range, op["start_indices"], op["limit_indices"], op["strides"]))


def within(outer: range, inner: range) -> range:
    """The positions `inner` of `outer`."""
    return outer[inner.start : inner.stop : inner.step]


def window_box(starts: Sequence[Value], sizes: Shape, shape: Shape) -> Box | None:
    """Where a dynamic slice or update with constant starts lands, after clamping."""
    box = []
    for start, size, extent in zip(starts, sizes, shape, strict=True):
        first = 0 if size == extent else build.integer_of(start)
        if first is None:
            return None
        first = min(max(first, 0), extent - size)
        box.append(range(first, first + size))
    return tuple(box)


def cut(value: Value, box: Sequence[range]) -> Value:
    box = tuple(box)
    shape = tuple(map(len, box))
    if not prod(shape):
        return build.full(shape, 0, value.dtype)
    for _ in range(_PIECE_LIMIT):
        if shape == value.shape or (nearer := _look_through(value, box)) is None:
            break
        value, box = nearer
    if shape == value.shape:
        return value
    if (element := value.splat) is not None:
        return build.full(shape, element, value.dtype)
    if prod(shape) <= views.FOLD_LIMIT and value.constant is not None:
        return ops.constant(value.constant[np.ix_(*box)])
    if (folded := _cut_view(value, box)) is not None:
        return folded
    starts, limits = [part[0] for part in box], [part[-1] + 1 for part in box]
    return ops.slice(value, starts, limits, [part.step if len(part) > 1 else 1 for part in box])


def cut_dim(value: Value, dim: int, part: range) -> Value:
    return cut(value, [part if d == dim else range(size) for d, size in enumerate(value.shape)])


def element_at(value: Value, dim: int, position: int) -> Value:
    """`value` at one position of a dimension, without that dimension."""
    return views.drop_dims(cut_dim(value, dim, range(position, position + 1)), [dim])


def _look_through(value: Value, box: Box) -> tuple[Value, Box] | None:
    op = value.made_by(SLICE, CONCATENATE, UPDATE_SLICE, "stablehlo.pad")
    if op is None:
        return None
    if op.name == SLICE:
        return op.operands[0], tuple(map(within, box_of(op), box))
    if op.name == CONCATENATE:
        return _within_piece(op, box)
    if op.name == UPDATE_SLICE:
        inner, place = (
            op.operands[1],
            window_box(op.operands[2:], op.operands[1].shape, value.shape),
        )
    elif any(op["interior_padding"]):
        return None
    else:
        inner = op.operands[0]
        place = tuple(map(_span, op["edge_padding_low"], inner.shape))
    if place is None:
        return None
    if all(part[0] in room and part[-1] in room for part, room in zip(box, place, strict=True)):
        return inner, tuple(
            _shift(part, -room.start) for part, room in zip(box, place, strict=True)
        )
    if any(
        part[-1] < room.start or part[0] >= room.stop for part, room in zip(box, place, strict=True)
    ):
        if op.name == UPDATE_SLICE:
            return op.operands[0], box
        shape = tuple(map(len, box))
        return views.broadcast(op.operands[1], shape), whole(shape)
    return None


def _within_piece(op: Op, box: Box) -> tuple[Value, Box] | None:
    dim, offset = op["dimension"], 0
    for piece in op.operands[:_PIECE_LIMIT]:
        room = _span(offset, piece.shape[dim])
        if box[dim][0] in room and box[dim][-1] in room:
            return piece, (*box[:dim], _shift(box[dim], -offset), *box[dim + 1 :])
        offset = room.stop
    return None


def _cut_view(value: Value, box: Box) -> Value | None:
    """Slice the view's source instead, unless the view is needed anyway."""
    source, dims, _ = views.view_of(value)
    if source is value:
        return None
    inner = list(whole(source.shape))
    for part, dim in zip(box, dims, strict=True):
        if dim is not None:
            inner[dim] = part
    is_shared = value.user_count > 1 and not is_unplaced(value)
    if is_shared and tuple(map(len, inner)) != source.shape:
        return None
    return views.arrange(cut(source, inner), dims, tuple(map(len, box)))


def _span(start: int, size: int) -> range:
    return range(start, start + size)


def _shift(part: range, by: int) -> range:
    return range(part.start + by, part.stop + by, part.step)


def concatenate(values: Sequence[Value], dim: int) -> Value:
    first = values[0]
    shape = concatenate_shape([value.shape for value in values], dim)
    if not prod(shape):
        return build.full(shape, 0, first.dtype)
    pieces: list[Value] = []
    for value in values:
        op = value.made_by(CONCATENATE)
        is_inner = (
            op
            and op["dimension"] == dim
            and value.user_count <= 1
            and len(op.operands) < _PIECE_LIMIT
        )
        pieces += op.operands if op and is_inner else [value] * bool(value.shape[dim])
    pieces = _join_neighbours(pieces, dim)
    if len(pieces) == 1:
        return pieces[0]
    if prod(shape) <= views.FOLD_LIMIT and all(piece.constant is not None for piece in pieces):
        return ops.constant(np.concatenate([np.asarray(p.constant) for p in pieces], dim))
    if first.shape[dim] == 1 and all(piece is first for piece in pieces):
        return views.broadcast(first, shape)
    return ops.concatenate(pieces, dim)


def _join_neighbours(pieces: Sequence[Value], dim: int) -> list[Value]:
    """Slices that follow on from each other become one."""
    joined = [pieces[0]]
    for piece in pieces[1:]:
        left, right = joined[-1].made_by(SLICE), piece.made_by(SLICE)
        if left and right and left.operands == right.operands:
            a, b = box_of(left), box_of(right)
            both = range(a[dim].start, b[dim][-1] + 1)
            is_next = a[dim][-1] + 1 == b[dim].start and len(both) == len(a[dim]) + len(b[dim])
            if is_next and a[:dim] == b[:dim] and a[dim + 1 :] == b[dim + 1 :]:
                joined[-1] = cut(left.operands[0], (*a[:dim], both, *a[dim + 1 :]))
                continue
        joined.append(piece)
    return joined


def pad(
    value: Value, filler: Value, low: Sequence[int], high: Sequence[int], interior: Sequence[int]
) -> Value:
    interior = [gap if size > 1 else 0 for gap, size in zip(interior, value.shape, strict=True)]
    if not any([*low, *high, *interior]):
        return value
    return ops.pad(value, filler, low, high, interior)


def reverse(value: Value, dims: Sequence[int]) -> Value:
    flipped = set(dims)
    if op := value.made_by("stablehlo.reverse"):
        value, flipped = op.operands[0], flipped ^ set(op["dimensions"])
    dims = tuple(sorted(dim for dim in flipped if not views.repeats_along(value, dim)))
    return ops.reverse(value, dims) if dims else value


def dynamic_slice(value: Value, starts: Sequence[Value | int], sizes: Sequence[int]) -> Value:
    sizes = tuple(sizes)
    indices = start_indices(starts)
    if (box := window_box(indices, sizes, value.shape)) is not None:
        return cut(value, box)
    if (element := value.splat) is not None:
        return build.full(sizes, element, value.dtype)
    return ops.dynamic_slice(value, indices, sizes)


def update_slice(buffer: Value, update: Value, starts: Sequence[Value | int]) -> Value:
    if update.shape == buffer.shape:
        return update
    if not update.size:
        return buffer
    return ops.dynamic_update_slice(buffer, update, start_indices(starts))


def start_indices(starts: Sequence[Value | int]) -> list[Value]:
    """In one signed type, wide enough for all."""
    dtypes = {start.dtype for start in starts if isinstance(start, Value)}
    dtype = I32 if dtypes == {I32} else I64
    return [
        widen(start, dtype) if isinstance(start, Value) else build.full((), start, dtype)
        for start in starts
    ]


def widen(index: Value, dtype: DType) -> Value:
    """An index in a wider type. One that is too large for it stays out of range."""
    if index.dtype == np.uint64 and dtype != np.uint64:
        index = ops.minimum(index, 2**62)
    return build.convert(index, dtype)


def index_type(indices: Sequence[Value], largest: int) -> DType:
    """A signed type that holds these indices, and `largest`."""
    is_narrow = all(index.dtype == I32 or index.dtype.itemsize < 4 for index in indices)
    return I32 if is_narrow and largest < 2**31 else I64
