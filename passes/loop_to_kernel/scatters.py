"""Forms of a scatter that a kernel can hold."""

from collections.abc import Sequence
from functools import reduce
from math import prod

from hloeval.ir import ops
from hloeval.ir.builders import build, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.accesses import Write, as_write
from hloeval.passes.analysis.placement import fits
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.core.rewriter import Rewriter


def as_updates(op: Op, rewriter: Rewriter) -> Value:
    """x.at[i].add(u) -> for k: if i[k] is in range: x[i[k]] += u[k]"""
    if (write := as_write(op)) is None:
        raise Declined("the scatter has several buffers, or a combiner of several ops")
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
    new = update if write.combiner is None else ops.elementwise(write.combiner, old, update)
    tests = [
        ops.compare("EQ", indices[dim], ops.clamp(0, indices[dim], write.windows.room(dim)))
        for dim in unsure
    ]
    if tests:
        new = ops.select(views.broadcast(reduce(ops.and_, tests), new.shape), new, old)
    return slices.update_slice(buffer, new, indices)
