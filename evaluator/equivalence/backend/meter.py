"""A module whose loops stop when their fuel runs out, so that every input ends."""

import numpy as np
from jaxlib.mlir import ir

from hloeval.evaluator.equivalence.backend.threading import Thread
from hloeval.ir.raw import (
    body,
    compared,
    flattened,
    make,
    returned,
    set_returned,
    size_of,
    splat,
    tensor,
    terminator,
    text_of,
)
from hloeval.ir.table import op_names

FUEL = np.dtype(np.int64)
_IN_PLACE = op_names("stablehlo", "dynamic_update_slice scatter")
_TRIP = 64
"""The cost of an empty trip. A unit of fuel is about one element that an op writes."""


def metered(text: str) -> str | None:
    """Adds a last argument, the fuel, and a last result, the rest of it: negative if cut short."""
    with flattened(text) as main:
        fuel = body(main).add_argument(tensor((), FUEL), ir.Location.unknown())
        _Meter().through(body(main), fuel)
        return text_of(main)


class _Meter(Thread):
    def at_condition(self, condition: ir.Block, value: ir.Value) -> None:
        (goes_on,) = returned(condition)
        with ir.InsertionPoint(terminator(condition)):
            some = compared("GE", value, splat(0, value.type))
            goes_on = make("and", goes_on.type, goes_on, some)
        set_returned(condition, [goes_on])

    def at_trip(self, trip: ir.Block, value: ir.Value) -> ir.Value:
        cost = _cost(trip)
        with ir.InsertionPoint.at_block_begin(trip):
            return make("subtract", value.type, value, splat(cost, value.type))


def _cost(trip: ir.Block) -> int:
    ops = [view.operation for view in trip.operations]
    written = (op.operands[-1:] if op.name in _IN_PLACE else op.results for op in ops)
    return _TRIP + sum(size_of(value) for values in written for value in values)
