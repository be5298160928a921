"""Drafts of a loop's trip count and counters, also where the limit is known only at run time."""

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.builders import build, views
from hloeval.passes.core.graph import Value

U64 = np.dtype(np.uint64)


def trip_count(loop: Loop, ranges: Ranges) -> Value | None:
    """An unsigned scalar, which holds even the count from the least integer to the greatest."""
    if loop.trips is not None:
        return build.full((), loop.trips, U64)
    if loop.bound is None or not loop.bound.is_whole or ranges.most_trips(loop) is None:
        return None
    position, direction, limit, _ = loop.bound
    start, step = loop.counters[position]
    start, limit = views.reshape(start, ()), views.reshape(limit, ())
    unsigned = np.dtype(f"u{start.dtype.itemsize}")
    ends = (limit, start) if step > 0 else (start, limit)
    distance = build.convert(build.subtract(*ends), unsigned)
    if direction == "NE":
        return distance if abs(step) == 1 else None
    one, is_strict = build.like(distance, 1), direction in ("LT", "GT")
    count = distance
    if abs(step) > 1 or not is_strict:
        steps = build.subtract(distance, one) if is_strict else distance
        count = build.add(build.apply("stablehlo.divide", steps, build.like(one, abs(step))), one)
    return build.select(build.compare(direction, start, limit), count, build.like(count, 0))


def count_as(count: Value, dtype: DType) -> Value:
    """In another type, where integers wrap around as a counter of that type would."""
    number = build.integer_of(count)
    return build.convert(count, dtype) if number is None else build.full((), number, dtype)


def counter_after(loop: Loop, position: int, trips: Value) -> Value:
    """A counter after `trips`, a scalar or a vector; the result has their shape, then its own."""
    start, step = loop.counters[position]
    shape = trips.shape + start.shape
    first, count = build.integer_of(start), build.integer_of(trips)
    if first is not None and count is not None:
        return build.full(shape, first + step * count, start.dtype)
    times = trips if trips.rank else count_as(trips, start.dtype)
    gain = build.multiply(
        build.convert(times, start.dtype), build.full(trips.shape, step, start.dtype)
    )
    offset = views.broadcast(views.reshape(start, ()), trips.shape)
    return views.reshape(build.add(gain, offset), shape)
