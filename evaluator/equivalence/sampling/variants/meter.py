"""A module whose loops stop when their fuel runs out, so that every input ends."""

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.modules import (
    body,
    compared,
    flattened,
    make,
    named,
    operations,
    returned,
    set_returned,
    size_of,
    splat,
    statements,
    tensor,
    terminator,
    text_of,
)
from hloeval.evaluator.equivalence.sampling.variants.dataflow import open_loops
from hloeval.evaluator.equivalence.sampling.variants.threading import Thread

FUEL = np.dtype(np.int64)
_IN_PLACE = named("dynamic_update_slice scatter")
_TRIP = 64
"""The cost of an empty trip. A unit of fuel is about one element that an op writes."""


def metered(text: str, every_loop: bool = False) -> str | None:
    """Adds a last argument, the fuel, and a last result, what is left of it: negative if cut short.

    None if no loop depends on the input; with `every_loop`, if there is no loop.
    """
    with flattened(text) as main:
        loops = {op for op in statements(main) if op.name == "stablehlo.while"}
        if not (loops := loops if every_loop else set(open_loops(main))):
            return None
        trips = {body(op, 1) for loop in loops for op in operations(loop) if op.name == loop.name}
        _Meter(trips).through(
            body(main), body(main).add_argument(tensor((), FUEL), ir.Location.unknown())
        )
        return text_of(main)


class _Meter(Thread):
    def __init__(self, charged: set[ir.Block]) -> None:
        self._charged = charged

    def at_condition(self, condition: ir.Block, value: ir.Value) -> None:
        (goes_on,) = returned(condition)
        with ir.InsertionPoint(terminator(condition)):
            some = compared("GE", value, splat(0, value.type))
            goes_on = make("and", goes_on.type, goes_on, some)
        set_returned(condition, [goes_on])

    def at_trip(self, trip: ir.Block, value: ir.Value) -> ir.Value:
        cost = _cost(trip) if trip in self._charged else 0
        with ir.InsertionPoint.at_block_begin(trip):
            return make("subtract", value.type, value, splat(cost, value.type))


def _cost(trip: ir.Block) -> int:
    ops = [view.operation for view in trip.operations]
    written = (op.operands[-1:] if op.name in _IN_PLACE else op.results for op in ops)
    return _TRIP + sum(size_of(value) for values in written for value in values)
