"""Scatters as selects over the whole buffer. The updates keep their order, and so every bit."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import product
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import ops, traits
from hloeval.ir.builders import build, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.analysis.accesses import Windows, Write, as_write
from hloeval.passes.analysis.indices import Affine, affine, known
from hloeval.passes.analysis.placement import known_starts
from hloeval.passes.batching.plus_zero import as_scattered
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.shifts import Shifter, mask_along, shifts_of
from hloeval.passes.expand.terms import expand, is_wide, is_worth_drafting, part_at

_MOST_UPDATES, _MOST_REPEATS = 32, 4


@matches(traits.SCATTER)
def expand_scatter(op: Op, rewriter: Rewriter) -> None:
    """x.at[i].add(u) -> where(iota == i, x + u, x); at known places, x + pad(u)"""
    if len(op.results) > 1 or not is_wide(op.result.dtype):
        return
    is_known = known(op.operands[1]) is not None
    if not (is_known or is_worth_drafting(op, rewriter)) or (write := as_write(op)) is None:
        return

    def draft(form: Callable[[Value, Write], Value]) -> Value:
        return as_scattered(op, rewriter, form(op.operands[0], write))

    shifts = {"shifts": partial(draft, _shifted)} if is_known else {}
    expand(op, rewriter, shifts | {"selects": partial(draft, _compared)})


def _compared(buffer: Value, write: Write) -> Value:
    """Each of a few updates is compared with every place."""
    windows, shape = write.windows, buffer.shape
    lanes = _lanes(windows)
    serial = free_dims(len(windows.grid), list(lanes.values()))
    if prod(windows.grid[axis] for axis in serial) > _MOST_UPDATES:
        raise Declined("it has too many updates to write out")
    if any(size not in (1, extent) for size, extent in zip(windows.sizes, shape, strict=True)):
        raise Declined("its windows cover a part of a dimension")
    left = sorted(lanes.values())
    of_starts = [left.index(lanes[dim]) if dim in lanes else None for dim in range(buffer.rank)]
    of_update = [len(left) + dim if at is None else at for dim, at in enumerate(of_starts)]
    for position in product(*(range(windows.grid[axis]) for axis in serial)):
        places, hits = dict(zip(serial, position, strict=True)), []
        for dim, start in enumerate(windows.starts):
            if dim not in lanes and (windows.room(dim) or build.integer_of(start) != 0):
                index = _wide(part_at(start, places), shape[dim])
                wanted = build.iota(shape, dim, index.dtype) if windows.room(dim) else 0
                hits.append(ops.compare("EQ", views.arrange(index, of_starts, shape), wanted))
        update = views.arrange(part_at(write.update, places), of_update, shape)
        buffer = _written(buffer, update, write.combiner, reduce(ops.and_, hits) if hits else None)
    return buffer


def _shifted(buffer: Value, write: Write) -> Value:
    """The updates move to their known places. Those for one place take turns."""
    windows, shape = write.windows, buffer.shape
    lanes = _lanes(windows)
    starts = {dim: known_starts(windows, dim) for dim in range(buffer.rank) if dim not in lanes}
    moving = [dim for dim, at in starts.items() if windows.room(dim) or at is None or at.any()]
    if len(moving) != 1 or (places := starts[dim := moving[0]]) is None or windows.sizes[dim] > 1:
        raise Declined("its updates are no single places along one dimension")
    serial = free_dims(len(windows.grid), list(lanes.values()))
    places = places.transpose([*lanes.values(), *serial])
    places = places.reshape(-1, prod(windows.grid[axis] for axis in serial))
    if (places != places[0]).any():
        raise Declined("its places differ from row to row")
    rank = len(windows.grid)
    order = [
        a for d in range(buffer.rank) for a in (serial if d == dim else [lanes.get(d, rank + d)])
    ]
    update = views.arrange(write.update, order, [windows.shape[axis] for axis in order])
    update = views.reshape(update, (*shape[:dim], places.shape[1], *shape[dim + 1 :]))
    turns = _turns(places[0], shape[dim])
    plans = [{dim: shifts_of(sources)} for sources in turns]
    shifter = Shifter(update, plans)
    for sources, plan in zip(turns, plans, strict=True):
        mask = None if sources.min() >= 0 else mask_along(sources >= 0, shape, dim)
        buffer = _written(buffer, shifter.take(plan), write.combiner, mask)
    return buffer


def _turns(places: Array, extent: int) -> list[Array]:
    """For each place its first update, or -1; then its second, and so on."""
    left, turns = np.flatnonzero(places >= 0), list[Array]()
    while len(left):
        if len(turns) == _MOST_REPEATS:
            raise Declined("too many updates go to one place")
        hit, first = np.unique(places[left], return_index=True)
        turns.append(np.full(extent, -1))
        turns[-1][hit] = left[first]
        left = np.delete(left, first)
    return turns


def _lanes(windows: Windows) -> Mapping[int, int]:
    """The dimensions of the buffer that an axis of the grid runs along, as under `vmap`."""
    found: dict[int, int] = {}
    for dim, start in enumerate(windows.starts):
        form = affine(start) if windows.sizes[dim] == 1 else None
        for axis, count in enumerate(windows.grid):
            unit = Affine(0, tuple(int(a == axis) for a in range(len(windows.grid))))
            if form == unit and count == windows.extents[dim] and axis not in found.values():
                found[dim] = axis
    return found


def _wide(index: Value, extent: int) -> Value:
    return slices.widen(index, slices.index_type([index], extent))


def _written(buffer: Value, update: Value, combiner: str | None, mask: Value | None) -> Value:
    new = update if combiner is None else ops.elementwise(combiner, buffer, update)
    return new if mask is None else ops.select(mask, new, buffer)
