"""Forms of a scatter that a kernel can hold."""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import ops
from hloeval.ir.builders import build, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.accesses import Windows, Write, as_write
from hloeval.passes.analysis.placement import fits, known_starts
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.batching import reads
from hloeval.passes.batching.plus_zero import as_scattered
from hloeval.passes.core.rewriter import Rewriter

_MOST_READS = 4
"""For each element of the update. A gather fills the whole buffer, however few places change."""


def as_gathers(op: Op, rewriter: Rewriter) -> Value:
    """x.at[[2, 0]].add(u) -> where([1, 0, 1], x + u[[1, 0, 0]], x), and so for each repeat"""
    write, shape = _write_of(op), op.result.shape
    targets, buffer = _targets(write.windows), views.reshape(op.operands[0], (prod(shape),))
    update, left = views.reshape(write.update, targets.shape), np.flatnonzero(targets >= 0)
    for _ in range(_MOST_READS * update.size // buffer.size):
        if not len(left):
            break
        places, first = np.unique(targets[left], return_index=True)
        sources, is_hit = np.zeros(buffer.shape, np.int32), np.zeros(buffer.shape, bool)
        sources[places], is_hit[places], left = left[first], True, np.delete(left, first)
        new = reads.read(
            update, Windows(update.shape, buffer.shape, (ops.constant(sources),), (1,))
        )
        new = _combined(write, buffer, views.reshape(new, buffer.shape))
        buffer = new if is_hit.all() else ops.select(ops.constant(is_hit), new, buffer)
    if len(left):
        raise Declined("its updates are few, or crowd on few places")
    return as_scattered(op, rewriter, views.reshape(buffer, shape))


def _targets(windows: Windows) -> Array:
    """The flat position in the buffer of each element of the update, or -1 if it is dropped."""
    if max(prod(windows.shape), prod(windows.extents)) > views.FOLD_LIMIT:
        raise Declined("the table of its places would be large")
    targets, is_kept = np.zeros((), np.int64), np.ones((), bool)
    for dim, offsets in enumerate(np.indices(windows.sizes, sparse=True)):
        if (starts := known_starts(windows, dim)) is None:
            raise Declined("its places are not known")
        starts = np.reshape(starts, windows.grid + (1,) * len(windows.sizes))
        targets, is_kept = (
            targets * windows.extents[dim] + starts + offsets,
            is_kept & (starts >= 0),
        )
    return np.broadcast_to(np.where(is_kept, targets, -1), windows.shape).reshape(-1)


def _write_of(op: Op) -> Write:
    if (write := as_write(op)) is None:
        raise Declined("the scatter has several buffers, or a combiner of several ops")
    return write


def _combined(write: Write, old: Value, update: Value) -> Value:
    return update if write.combiner is None else ops.elementwise(write.combiner, old, update)


def as_updates(op: Op, rewriter: Rewriter) -> Value:
    """x.at[i].add(u) -> for k: if i[k] is in range: x[i[k]] += u[k]"""
    write = _write_of(op)
    windows, ranges = write.windows, Ranges()
    count, sizes = prod(windows.grid), windows.sizes
    unsure = [dim for dim in range(len(sizes)) if not fits(windows, dim, ranges)]
    columns = [views.reshape(start, (count,)) for start in windows.starts]
    updates = views.reshape(write.update, (count, *sizes))

    def step(trip: Value, buffer: Value) -> list[Value]:
        starts = [views.reshape(slices.dynamic_slice(each, [trip], (1,)), ()) for each in columns]
        update = slices.dynamic_slice(updates, [trip, *[0] * len(sizes)], (1, *sizes))
        return [_guarded_update(buffer, write, starts, views.reshape(update, sizes), unsure)]

    if count == 1:
        return step(ops.constant(0, "int32"), op.operands[0])[0]
    return build.counted_loop(count, op.operands[:1], step)[0]


def _guarded_update(
    buffer: Value, write: Write, starts: Sequence[Value], update: Value, unsure: Sequence[int]
) -> Value:
    """A scatter drops a window that sticks out. An update moves it inside, so it writes back."""
    indices = slices.start_indices(starts)
    old = slices.dynamic_slice(buffer, indices, update.shape)
    new = _combined(write, old, update)
    tests = [
        ops.compare("EQ", indices[dim], ops.clamp(0, indices[dim], write.windows.room(dim)))
        for dim in unsure
    ]
    if tests:
        new = ops.select(views.broadcast(reduce(ops.and_, tests), new.shape), new, old)
    return slices.update_slice(buffer, new, indices)
