"""Carried values that end as what one trip gave them: the last, or the best."""

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.graph import Value
from hloeval.ir.types import is_inexact
from hloeval.passes.analysis.accesses import Windows
from hloeval.passes.analysis.indices import affine
from hloeval.passes.batching import reads, sums
from hloeval.passes.loop_to_batch.carries import Argmax


def last_true(mask: Value) -> Value:
    """The last lane in which the mask holds, or -1."""
    trips = build.iota(mask.shape, 0)
    return reductions.reduce(traits.MAXIMUM, ops.select(mask, trips, build.like(trips, -1)), [0])


def _first_true(mask: Value) -> Value:
    """The first lane in which the mask holds, or the number of lanes."""
    trips = build.iota(mask.shape, 0)
    late = build.like(trips, mask.shape[0])
    return reductions.reduce(traits.MINIMUM, ops.select(mask, trips, late), [0])


def best_trip(reduction: Argmax, candidates: Value, initial: Value, mask: Value | None) -> Value:
    """The last trip on which the comparison holds, or -1."""
    count, shape = candidates.shape[0], candidates.shape
    combiner = traits.MAXIMUM if reduction.direction in ("GT", "GE") else traits.MINIMUM
    counts = mask
    if is_inexact(candidates.dtype):
        is_number = ops.compare("EQ", candidates, candidates)
        if not reduction.by_select:
            ended = ops.not_(is_number)
            ended = _first_true(ops.elementwise(traits.AND, ended, mask) if mask else ended)
            is_number = ops.compare("LT", build.iota(shape, 0), views.insert_dim(ended, 0, count))
        counts = ops.elementwise(traits.AND, is_number, mask) if mask else is_number
    worst = build.like(candidates, reductions.neutral(combiner, candidates.dtype))
    eligible = ops.select(counts, candidates, worst) if counts else candidates
    best = reductions.reduce(combiner, eligible, [0])
    is_best = ops.compare("EQ", candidates, views.insert_dim(best, 0, count))
    is_best = ops.elementwise(traits.AND, is_best, counts) if counts else is_best
    # A strict comparison keeps the first of equals, and then there is one.
    trip = _first_true(is_best) if reduction.direction in ("GT", "LT") else last_true(is_best)
    return ops.select(ops.compare(reduction.direction, best, initial), trip, build.like(trip, -1))


def value_on(trip: Value, lanes: Value, otherwise: Value) -> Value:
    """Each element from the lane `trip`, a scalar or one for each element; negative for none."""
    shape, form = lanes.shape[1:], affine(lanes)
    if form is not None and not any(form.steps[1:]):
        times = views.broadcast(build.convert(trip, lanes.dtype), shape)
        chosen = build.multiply(times, build.like(times, form.steps[0]))
        chosen = build.add(chosen, build.like(times, form.offset))
    else:
        grid, sizes = trip.shape, (1,) * len(shape) if trip.rank else shape
        rest = (build.iota(grid, d) if grid else build.like(trip, 0) for d in range(len(shape)))
        chosen = reads.read(lanes, Windows(lanes.shape, grid, (trip, *rest), (1, *sizes)))
    happened = ops.compare("GE", trip, build.like(trip, 0))
    return ops.select(happened, views.reshape(chosen, shape), otherwise)


def filled_forward(lanes: Value, mask: Value, initial: Value) -> Value:
    """On each trip, the lane of the latest earlier trip in which the mask, a vector, holds."""
    trips = build.iota(mask.shape, 0)
    never = build.like(trips, -1)
    latest = sums.running_total(traits.MAXIMUM, ops.select(mask, trips, never))
    rows = build.add(
        sums.delayed(build.full((), -1, np.dtype(np.int32)), latest), build.like(trips, 1)
    )
    table = sums.delayed(initial, lanes)
    starts = (rows, *[build.like(rows, 0)] * initial.rank)
    found = reads.read(table, Windows(table.shape, mask.shape, starts, (1, *initial.shape)))
    return views.reshape(found, lanes.shape)
