"""A module whose loops stop when their fuel runs out, so that every input ends."""

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.modules import (
    CONTROL_FLOW,
    blocks,
    body,
    flattened,
    make,
    named,
    rebuilt,
    replace_op,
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
        block = body(main)
        fuel = block.add_argument(tensor((), FUEL), ir.Location.unknown())
        _thread(block, fuel, loops, charging=False)
        return text_of(main)


def _thread(block: ir.Block, fuel: ir.Value, loops: set[ir.Operation], charging: bool) -> None:
    """Pass the fuel through the block's loops and branches, and return it too."""
    for op in [view.operation for view in block.operations if view.operation.name in CONTROL_FLOW]:
        is_loop = op.name == "stablehlo.while"
        charges = charging or op in loops
        loops.discard(op)
        operands = [*op.operands, fuel] if is_loop else list(op.operands)
        new = rebuilt(op, operands, [*op.results.types, fuel.type])
        replace_op(op, list(new.results)[:-1])
        if is_loop:
            _stop_when_empty(body(new), fuel.type)
            trip = body(new, 1)
            left, cost = trip.add_argument(fuel.type, ir.Location.unknown()), _cost(trip)
            with ir.InsertionPoint.at_block_begin(trip):
                left = make("subtract", fuel.type, left, splat(cost * charges, fuel.type))
            _thread(trip, left, loops, charges)
        else:
            for branch in blocks(new):
                _thread(branch, fuel, loops, charges)
        fuel = new.results[-1]
    set_returned(block, [*returned(block), fuel])


def _stop_when_empty(condition: ir.Block, type_: ir.Type) -> None:
    fuel = condition.add_argument(type_, ir.Location.unknown())
    (goes_on,) = returned(condition)
    with ir.InsertionPoint(terminator(condition)):
        direction = stablehlo.ComparisonDirectionAttr.get("GE")
        some = make("compare", goes_on.type, fuel, splat(0, type_), comparison_direction=direction)
        goes_on = make("and", goes_on.type, goes_on, some)
    set_returned(condition, [goes_on])


def _cost(trip: ir.Block) -> int:
    ops = [view.operation for view in trip.operations]
    written = (op.operands[-1:] if op.name in _IN_PLACE else op.results for op in ops)
    return _TRIP + sum(size_of(value) for values in written for value in values)
