"""Writing many windows at once, with the result of writing them one by one in the grid's order."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.attributes import ScatterDims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.types import BOOL, I32, I64, Shape
from hloeval.passes.analysis.accesses import Windows, Write
from hloeval.passes.analysis.placement import (
    Placement,
    are_disjoint,
    fits,
    known_starts,
    place,
)
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.batching import reads
from hloeval.passes.batching.batch import Batch
from hloeval.passes.batching.totals import total


def write(
    batch: Batch,
    buffer: Value,
    windows: Windows,
    update: Value,
    combiner: str | None = None,
    mask: Value | None = None,
    sign_matters: bool = False,
) -> Value:
    """`mask`, of the grid's shape, says which windows are written. See `total` for the sign."""
    ranges = Ranges()
    placements = [place(windows, dim, ranges) for dim in range(buffer.rank)]
    neutral = None if combiner is None else reductions.identity(combiner, buffer.dtype)
    if mask is not None and neutral is not None:
        update, mask = _where(mask, update, build.like(update, neutral)), None
    elif (
        mask is not None and not combiner and all(placements) and are_disjoint(windows, placements)
    ):
        old = reads.read(buffer, replace(windows, clamps=True))
        update, mask = _where(mask, update, old), None
    if mask is None and (neutral is not None or combiner is None):
        for axis, count in enumerate(windows.grid):
            if count > 1 and _is_idle(windows, placements, axis):
                if combiner is None:
                    update = slices.cut_dim(update, axis, range(count - 1, count))
                else:
                    update = total(batch, combiner, update, [axis], None, sign_matters)
                    update = views.insert_dim(update, axis)
                windows = reads.part_of(windows, axis, range(1))
                return write(batch, buffer, windows, update, combiner, None, sign_matters)
    if mask is None and (block := _write_block(buffer, windows, placements, update, combiner)):
        return block
    is_disjoint = are_disjoint(windows, placements)
    windows, mask = _flatten(_dropping(windows, ranges), mask)
    update = views.reshape(update, windows.shape)
    if combiner is None and not is_disjoint:
        windows, update, mask = _to_elements(windows, update, mask)
    if mask is None and (chosen := _write_known(buffer, windows, update, combiner)):
        return chosen
    if combiner is None and not is_disjoint:
        mask = _last_writers(windows, mask)
    return _scatter(buffer, windows, update, combiner, mask)


def alternating(parts: Sequence[Write]) -> Write:
    """Batched writes as one, in which they take turns lane by lane."""
    first = parts[0]
    if len({(part.combiner, part.windows.sizes) for part in parts}) > 1:
        raise Declined("updates of unlike windows would be summed apart, and may cancel")
    lanes, ranges = first.windows.grid[0], Ranges()
    places = [_dropping(part.windows, ranges) for part in parts]

    def joined(values: Sequence[Value], tail: Shape = ()) -> Value:
        shapes = ((lanes, prod(own.grid[1:]), *tail) for own in places)
        return slices.concatenate(list(map(views.reshape, values, shapes)), 1)

    columns = zip(*(own.starts for own in places), strict=True)
    dtype = I32 if all(start.dtype == I32 for own in places for start in own.starts) else I64
    starts = tuple(joined([slices.widen(start, dtype) for start in column]) for column in columns)
    update = joined([part.update for part in parts], first.windows.sizes)
    mask = None
    if any(part.guard for part in parts):
        mask = joined([part.guard or build.full(part.windows.grid, True, BOOL) for part in parts])
    windows = replace(places[0], grid=update.shape[:2], starts=starts)
    return Write(windows, update, first.combiner, mask)


def _where(mask: Value, chosen: Value, other: Value) -> Value:
    return ops.select(views.broadcast(mask, chosen.shape), chosen, other)


def _is_idle(windows: Windows, placements: list[Placement | None], axis: int) -> bool:
    return all(
        views.repeats_along(start, axis)
        or (placement is not None and not placement.form.steps[axis])
        for start, placement in zip(windows.starts, placements, strict=True)
    )


def _write_block(
    buffer: Value,
    windows: Windows,
    placements: list[Placement | None],
    update: Value,
    combiner: str | None,
) -> Value | None:
    """Windows that tile one block of the buffer, perhaps with a stride, are one update."""
    order: list[int] = []
    flipped, sizes, gaps, starts = [], [], [], list[Value | int]()
    for dim, placement in enumerate(placements):
        if placement is None:
            return None
        axes = reads.axes_along(windows, dim, placement.form)
        stride = abs(axes[-1].step) if axes else 1
        lengths = [axis.length for axis in axes]
        if any(abs(a.step) != stride * prod(lengths[i + 1 :]) for i, a in enumerate(axes)):
            return None
        order += [axis.position for axis in axes]
        flipped += [axis.position for axis in axes if axis.step < 0]
        sizes.append(prod(lengths))
        gaps.append(stride - 1)
        starts.append(placement.base or placement.form.bounds(windows.grid)[0])
    if sorted(order) != views.long_dims(windows.shape):
        return None
    block = views.arrange(slices.reverse(update, flipped), order, [update.shape[d] for d in order])
    block = views.reshape(block, sizes)
    element = buffer.splat
    fixed = [start for start in starts if isinstance(start, int)]
    if element is not None and len(fixed) == len(starts):
        if combiner is not None:
            block = reductions.combine(combiner, build.like(block, element), block)
        spans = zip(buffer.shape, fixed, sizes, gaps, strict=True)
        after = [extent - start - (size - 1) * (gap + 1) - 1 for extent, start, size, gap in spans]
        return slices.pad(block, build.full((), element, buffer.dtype), fixed, after, gaps)
    edges = [0] * buffer.rank
    spread = slices.pad(block, build.full((), 0, buffer.dtype), edges, edges, gaps)
    old = slices.dynamic_slice(buffer, starts, spread.shape)
    new = spread if combiner is None else reductions.combine(combiner, old, spread)
    if any(gaps):
        marks = slices.pad(
            build.full(block.shape, 1, BOOL), build.full((), 0, BOOL), edges, edges, gaps
        )
        new = ops.select(marks, new, old)
    return slices.update_slice(buffer, new, starts)


def _dropping(windows: Windows, ranges: Ranges) -> Windows:
    """The same windows for a scatter, which does not clamp, with starts of one signed type."""
    is_narrow = max(windows.extents, default=0) < 2**31 and all(
        start.dtype == I32 or start.dtype.itemsize < 4 for start in windows.starts
    )
    starts = [slices.widen(start, I32 if is_narrow else I64) for start in windows.starts]
    for dim, start in enumerate(starts):
        if windows.clamps and not windows.room(dim):
            starts[dim] = build.like(start, 0)
        elif windows.clamps and not fits(windows, dim, ranges):
            starts[dim] = ops.clamp(0, start, windows.room(dim))
    return replace(windows, starts=tuple(starts), clamps=False)


def _flatten(windows: Windows, mask: Value | None) -> tuple[Windows, Value | None]:
    grid = (prod(windows.grid),)
    starts = tuple(views.reshape(start, grid) for start in windows.starts)
    return replace(windows, grid=grid, starts=starts), mask and views.reshape(mask, grid)


def _moving_dims(windows: Windows) -> list[int]:
    return [dim for dim, start in enumerate(windows.starts) if not views.repeats_along(start, 0)]


def _to_elements(
    windows: Windows, update: Value, mask: Value | None
) -> tuple[Windows, Value, Value | None]:
    """Cut the windows up until any two are the same or do not overlap."""
    wide = [dim for dim in _moving_dims(windows) if windows.sizes[dim] > 1]
    if not wide:
        return windows, update, mask
    grid = (*windows.grid, *(windows.sizes[dim] for dim in wide))
    starts = [views.broadcast(start, grid) for start in windows.starts]
    for axis, dim in enumerate(wide, 1):
        start = starts[dim]
        starts[dim] = build.add(start, build.iota(grid, axis, start.dtype))
        if not fits(windows, dim, Ranges()):
            is_inside = ops.compare("EQ", start, ops.clamp(0, start, windows.room(dim)))
            starts[dim] = ops.select(is_inside, starts[dim], build.like(start, -1))
    sizes = tuple(1 if dim in wide else size for dim, size in enumerate(windows.sizes))
    order = [0, *(dim + 1 for dim in wide)]
    update = views.transpose(update, [*order, *free_dims(update.rank, order)])
    cut_up = replace(windows, grid=grid, starts=tuple(starts), sizes=sizes)
    windows, mask = _flatten(cut_up, mask and views.broadcast(mask, grid))
    return windows, views.reshape(update, windows.shape), mask


def _write_known(
    buffer: Value, windows: Windows, update: Value, combiner: str | None
) -> Value | None:
    """Leave out the windows that are known to be dropped or overwritten."""
    columns = [known_starts(windows, dim) for dim in range(buffer.rank)]
    if not columns or any(column is None for column in columns):
        return None
    positions = np.stack([np.asarray(column) for column in columns], 1)
    kept = np.flatnonzero((positions >= 0).all(axis=1))
    if combiner is None and len(kept):
        cells = np.ravel_multi_index(tuple(positions[kept].T), buffer.shape)
        kept = kept[::-1][np.unique(cells[::-1], return_index=True)[1]]
    if not len(kept):
        return buffer
    origins = np.zeros((len(kept), update.rank), np.int64)
    origins[:, 0] = kept
    starts = tuple(ops.constant(c.astype(windows.starts[0].dtype)) for c in positions[kept].T)
    fewer = replace(windows, grid=(len(kept),), starts=starts)
    chosen = views.reshape(reads.at_positions(update, origins, (1, *windows.sizes)), fewer.shape)
    placements = [place(fewer, dim, Ranges()) for dim in range(buffer.rank)]
    if block := _write_block(buffer, fewer, placements, chosen, combiner):
        return block
    if len(kept) == len(positions):
        return _scatter(buffer, windows, update, combiner, None)
    return _scatter(buffer, fewer, chosen, combiner, None)


def _last_writers(windows: Windows, mask: Value | None) -> Value:
    """Which windows no later one overwrites. A scatter applies duplicates in any order."""
    moving = _moving_dims(windows)
    extents = tuple(windows.extents[dim] for dim in moving) or (1,)
    starts = tuple(windows.starts[dim] for dim in moving) or (build.full(windows.grid, 0, I32),)
    cells = Windows(extents, windows.grid, starts, (1,) * len(extents))
    order = build.iota(windows.grid, 0, I32 if windows.grid[0] < 2**31 else I64)
    nobody = build.full(extents, -1, order.dtype)
    latest = _scatter(nobody, cells, views.reshape(order, cells.shape), traits.MAXIMUM, mask)
    return ops.compare("EQ", views.reshape(reads.read(latest, cells), windows.grid), order)


def _scatter(
    buffer: Value, windows: Windows, update: Value, combiner: str | None, mask: Value | None
) -> Value:
    if not buffer.rank:
        start = build.full(windows.grid, 0, I32)
        one = replace(windows, extents=(1,), starts=(start,), sizes=(1,))
        update = views.insert_dim(update, 1)
        return views.reshape(_scatter(views.reshape(buffer, (1,)), one, update, combiner, mask), ())
    mapped = tuple(d for d, start in enumerate(windows.starts) if build.integer_of(start) != 0) or (
        0,
    )
    starts = [windows.starts[dim] for dim in mapped]
    if mask is not None:
        starts[0] = ops.select(mask, starts[0], build.like(starts[0], buffer.shape[mapped[0]]))
    inserted = tuple(dim for dim, size in enumerate(windows.sizes) if size == 1)
    update = views.drop_dims(update, [dim + 1 for dim in inserted])
    dims = ScatterDims(tuple(range(1, update.rank)), inserted, (), (), mapped, 1)
    indices = starts[0] if len(starts) == 1 else reads.index_vectors(starts, max(buffer.shape))
    body = reductions.combining_block(combiner, buffer.dtype)
    written: Value = ops.scatter(buffer, indices, update, dims, body)
    return written
