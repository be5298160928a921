"""Drafts of a loop's trip count and counters, also where the limit is known only at run time."""

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.ir import ops
from hloeval.ir.builders import build, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.loops import MASKED, Loop
from hloeval.passes.analysis.ranges import Ranges

U64 = np.dtype(np.uint64)
_FEW_TRIPS = 4


def draft_trip_count(loop: Loop, ranges: Ranges) -> Value | None:
    """An unsigned scalar, which holds even the count from the least integer to the greatest."""
    if loop.trip_count is not None:
        return build.full((), loop.trip_count, U64)
    if loop.bound is None or not loop.bound.is_whole or ranges.max_trip_count(loop) is None:
        return None
    position, direction, limit, _ = loop.bound
    start, step = loop.induction_variables[position]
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
        count = build.add(ops.divide(steps, abs(step)), one)
    return ops.select(ops.compare(direction, start, limit), count, build.like(count, 0))


def count_as(count: Value, dtype: DType) -> Value:
    """In another type, where integers wrap around as a counter of that type would."""
    number = build.integer_of(count)
    return build.convert(count, dtype) if number is None else build.full((), number, dtype)


def induction_value(loop: Loop, position: int, trips: Value) -> Value:
    """A counter after `trips`, a scalar or a vector; the result has their shape, then its own."""
    start, step = loop.induction_variables[position]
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


def expected_trips(op: Op) -> float:
    """For cost models. Where the inputs decide, assume few trips, at which batching loses."""
    loop, ranges = Loop(op), Ranges()
    if loop.trip_count is not None:
        return loop.trip_count
    if op.get(MASKED):  # the slowest of many lanes
        return 3 * _FEW_TRIPS
    most = ranges.max_trip_count(loop)
    if loop.bound is None or most is None:
        return _FEW_TRIPS
    ends = (loop.bound.limit, loop.induction_variables[loop.bound.position].start)
    is_triangular = all(end.constant is not None or ranges.exactly(end) is not None for end in ends)
    return most / 2 if is_triangular else min(most, _FEW_TRIPS)
