"""Reading many windows at once: as a view where they are regular, else by a gather."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import ops
from hloeval.ir.attributes import GatherDims
from hloeval.ir.builders import build, slices, views
from hloeval.ir.graph import Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.types import I32, I64, Shape
from hloeval.passes.analysis.accesses import Windows
from hloeval.passes.analysis.indices import Affine, known
from hloeval.passes.analysis.placement import Placement, known_starts, place
from hloeval.passes.analysis.ranges import Ranges

_PIECES = 4
"""Up to this many regular pieces are concatenated; more are gathered."""


class Axis(NamedTuple):
    """A dimension of the windows' shape, as it runs along one dimension of the buffer."""

    step: int
    length: int
    position: int


def read(buffer: Value, windows: Windows) -> Value:
    """The contents of clamping windows."""
    if not prod(windows.shape):
        return build.full(windows.shape, 0, buffer.dtype)
    if (element := buffer.splat) is not None:
        return build.full(windows.shape, element, buffer.dtype)
    ranges = Ranges()
    placements = [place(windows, dim, ranges) for dim in range(buffer.rank)]
    regular = [placement for placement in placements if placement is not None]
    if len(regular) == buffer.rank:
        found = _read_regular(buffer, windows, regular)
    else:
        found = _look_up(buffer, windows) or _read_runs(buffer, windows)
    return found or _gather(buffer, windows, placements)


def at_positions(buffer: Value, positions: Array, sizes: Shape) -> Value:
    """`positions` has a row of starts for each window."""
    dtype = I32 if max(buffer.shape, default=0) < 2**31 else I64
    starts = tuple(ops.constant(column.astype(dtype)) for column in positions.T)
    return read(buffer, Windows(buffer.shape, (len(positions),), starts, sizes))


def part_of(windows: Windows, axis: int, part: range) -> Windows:
    grid = (*windows.grid[:axis], len(part), *windows.grid[axis + 1 :])
    starts = tuple(slices.cut_dim(start, axis, part) for start in windows.starts)
    return replace(windows, grid=grid, starts=starts)


def axes_along(windows: Windows, dim: int, form: Affine) -> list[Axis]:
    """Those that move in a dimension of the buffer, the longest step first."""
    axes = [Axis(step, windows.grid[index], index) for index, step in enumerate(form.steps) if step]
    axes += [Axis(1, windows.sizes[dim], len(windows.grid) + dim)] * (windows.sizes[dim] > 1)
    return sorted(axes, key=lambda axis: -abs(axis.step))


def index_vectors(starts: Sequence[Value], largest: int) -> Value:
    """The starts side by side in a last dimension, in a type that holds all, and `largest`."""
    is_narrow = largest < 2**31 and all(s.dtype == I32 or s.dtype.itemsize < 4 for s in starts)
    columns = [slices.widen(start, I32 if is_narrow else I64) for start in starts]
    return slices.concatenate([views.insert_dim(c, c.rank) for c in columns], starts[0].rank)


def _read_regular(buffer: Value, windows: Windows, placements: list[Placement]) -> Value | None:
    if any(base is not None for _, base in placements):
        sizes = [
            extent if base is None else form.bounds(windows.grid)[1] + size
            for (form, base), extent, size in zip(
                placements, buffer.shape, windows.sizes, strict=True
            )
        ]
        buffer = slices.dynamic_slice(buffer, [base or 0 for _, base in placements], sizes)
    forms = [form for form, _ in placements]
    offsets = [form.bounds(windows.grid)[0] for form in forms]
    axes = [axes_along(windows, dim, form) for dim, form in enumerate(forms)]
    moved = [[d for d, form in enumerate(forms) if form.steps[i]] for i in range(len(windows.grid))]
    if diagonal := [dim for dims in moved if len(dims) > 1 for dim in dims]:
        first, end = min(diagonal), max(diagonal) + 1
        offset, merged = _merge(buffer.shape, forms, axes, range(first, end))
        offsets[first:end], axes[first:end] = [offset], [merged]
        shape = buffer.shape
        buffer = views.reshape(buffer, (*shape[:first], prod(shape[first:end]), *shape[end:]))
    if not all(map(_are_nested, axes)):
        return _read_overlapping(buffer, windows, placements, diagonal)
    box: list[range] = []
    order: list[Axis | None] = []
    for offset, along in zip(offsets, axes, strict=True):
        for position, axis in enumerate(along[:-1]):
            buffer, offset = _split(buffer, len(box), offset, axis, _span(along[position + 1 :]))
            box.append(range(axis.length))
        step, count, _ = along[-1] if along else (1, 1, None)
        box.append(range(offset, offset + abs(step) * (count - 1) + 1, abs(step)))
        order += along or [None]
    flipped = [dim for dim, found in enumerate(order) if found and found.step < 0]
    targets = {found.position: dim for dim, found in enumerate(order) if found}
    dims = [targets.get(index) for index in range(len(windows.shape))]
    return views.arrange(slices.reverse(slices.cut(buffer, box), flipped), dims, windows.shape)


def _merge(
    shape: Shape, forms: list[Affine], axes: list[list[Axis]], dims: range
) -> tuple[int, list[Axis]]:
    """The least offset and the axes, once these dimensions are flattened into one."""
    offset, steps, counts = 0, dict[int, int](), {}
    for dim in dims:
        stride = prod(shape[dim + 1 : dims.stop])
        offset += forms[dim].offset * stride
        for step, count, index in axes[dim]:
            steps[index], counts[index] = steps.get(index, 0) + step * stride, count
    merged = [Axis(step, counts[index], index) for index, step in steps.items() if step]
    offset += sum(min(axis.step, 0) * (axis.length - 1) for axis in merged)
    return offset, sorted(merged, key=lambda axis: -abs(axis.step))


def _span(axes: Sequence[Axis]) -> int:
    return 1 + sum(abs(axis.step) * (axis.length - 1) for axis in axes)


def _are_nested(axes: list[Axis]) -> bool:
    return all(abs(axis.step) >= _span(axes[index + 1 :]) for index, axis in enumerate(axes))


def _split(buffer: Value, dim: int, offset: int, axis: Axis, span: int) -> tuple[Value, int]:
    """Split a dimension into one row for each step. Also returns the offset within a row."""
    step, extent = abs(axis.step), buffer.shape[dim]
    lead = offset % step if offset % step + span <= step else 0
    first, end = offset - lead, offset - lead + step * axis.length
    rows = slices.cut_dim(buffer, dim, range(first, min(end, extent)))
    nothing = [0] * buffer.rank
    missing = [max(end - extent, 0) * (d == dim) for d in range(buffer.rank)]
    rows = slices.pad(rows, build.full((), 0, buffer.dtype), nothing, missing, nothing)
    return views.reshape(rows, (*rows.shape[:dim], axis.length, step, *rows.shape[dim + 1 :])), lead


def _read_overlapping(
    buffer: Value, windows: Windows, placements: list[Placement], diagonal: list[int]
) -> Value | None:
    """Narrow windows that slide are a few shifted slices."""
    sliding = [
        d for d, (form, _) in enumerate(placements) if any(form.steps) and windows.sizes[d] > 1
    ]
    if diagonal or len(sliding) != 1 or windows.sizes[dim := sliding[0]] > 2 * _PIECES:
        return None
    narrow = replace(windows, sizes=(*windows.sizes[:dim], 1, *windows.sizes[dim + 1 :]))
    pieces = []
    for shift in range(windows.sizes[dim]):
        shifted = [
            Placement(Affine(form.offset + shift * (d == dim), form.steps))
            for d, (form, _) in enumerate(placements)
        ]
        if (piece := _read_regular(buffer, narrow, shifted)) is None:
            return None
        pieces.append(piece)
    return slices.concatenate(pieces, len(windows.grid) + dim)


def _all_starts(windows: Windows) -> list[Array] | None:
    found = [known_starts(windows, dim) for dim in range(len(windows.starts))]
    return None if any(a is None for a in found) else [a for a in found if a is not None]


def _look_up(buffer: Value, windows: Windows) -> Value | None:
    """Entries of a constant table of indices stay known."""
    if prod(windows.shape) > views.FOLD_LIMIT or (table := known(buffer)) is None:
        return None
    if (starts := _all_starts(windows)) is None:
        return None
    contents = np.lib.stride_tricks.sliding_window_view(table, windows.sizes)[tuple(starts)]
    return ops.constant(np.asarray(contents))


def _read_runs(buffer: Value, windows: Windows) -> Value | None:
    """Starts that wrap around or are clamped make a few long regular runs."""
    if len(windows.grid) != 1 or (starts := _all_starts(windows)) is None:
        return None
    (count,), ends = windows.grid, [0]
    bends = np.flatnonzero(np.diff(np.stack(starts), 2).any(axis=0)) + 2
    while ends[-1] < count and len(ends) <= _PIECES:
        later = bends[bends >= ends[-1] + 2]
        ends.append(int(later[0]) if len(later) else count)
    if ends[-1] < count or count < 4 * len(ends):
        return None
    positions = np.stack(starts, 1)
    parts = map(slice, ends, ends[1:])
    return slices.concatenate([at_positions(buffer, positions[p], windows.sizes) for p in parts], 0)


def _gather(buffer: Value, windows: Windows, placements: list[Placement | None]) -> Value:
    origin = Placement(Affine(0, (0,) * len(windows.grid)))
    mapped = tuple(dim for dim, placement in enumerate(placements) if placement != origin)
    idle = [
        axis
        for axis in range(len(windows.grid))
        if all(views.repeats_along(windows.starts[dim], axis) for dim in mapped)
    ]
    starts = [views.drop_dims(windows.starts[dim], idle) for dim in mapped]
    rank = starts[0].rank
    collapsed = tuple(dim for dim, size in enumerate(windows.sizes) if size == 1)
    indices = starts[0] if len(starts) == 1 and starts[0].dtype in (I32, I64) else None
    offsets = tuple(range(rank, rank + buffer.rank - len(collapsed)))
    gathered = ops.gather(
        buffer,
        indices or index_vectors(starts, max(buffer.shape)),
        GatherDims(offsets, collapsed, (), (), mapped, rank),
        windows.sizes,
    )
    hidden = [*idle, *(len(windows.grid) + dim for dim in collapsed)]
    return views.broadcast(gathered, windows.shape, free_dims(len(windows.shape), hidden))
