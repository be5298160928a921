"""A loop's body as a graph of values without branches, from its arguments to what it yields."""

from collections.abc import Sequence
from functools import cached_property

from hloeval.ir import ops
from hloeval.ir.drafts import inputs_of, is_unplaced, producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import BOOL, Type
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.analysis.trips import draft_trip_count
from hloeval.passes.batching.branches import without_branches

TILED = "hloeval.tiled"
"""Marks a loop over tiles, which is not to be batched again."""
_PADDED_TRIPS = 2**16


class Body:
    """Raises Declined for a loop whose trips cannot run side by side at all."""

    def __init__(self, op: Op) -> None:
        self.loop = loop = Loop(op)
        self.block, ranges = loop.body, Ranges()
        if loop.is_kept or op.get(TILED):
            raise Declined("it is marked to be kept" if loop.is_kept else "it runs over tiles")
        if loop.has_effects:
            raise Declined("its body has effects, whose order must stay")
        count, most = draft_trip_count(loop, ranges), ranges.max_trip_count(loop)
        if count is None or most is None or (loop.trip_count is None and most > _PADDED_TRIPS):
            raise Declined("its trips are known only at run time, and have no small bound")
        if most < 2:
            raise Declined("it has fewer than two trips")
        in_spare_lanes = Ranges(overrun=op)
        if loop.trip_count is None and not all(map(in_spare_lanes.has_few_trips, loop.body.ops)):
            raise Declined("it may run no trip, and a loop within it is too long to run in vain")
        self.count, self.lanes = count, most
        self.is_reversed = False
        """The first lane is the last trip."""
        self.flat = without_branches(self.block)
        self.yields = [self.flat.get(value, value) for value in self.block.returns]
        self.is_active: Value | None = None
        """With a limit known only at run time there are lanes to spare, which change nothing."""
        if loop.trip_count is None:
            self.is_active = Value(Type((), BOOL), block=self.block, index=len(self.yields))
            pairs = zip(self.yields, self.block.arguments, strict=True)
            self.yields = [
                new
                if old.index in loop.induction_variables or new is old
                else ops.select(self.is_active, new, old)
                for new, old in pairs
            ]
        self._carried: dict[Value, int] = {a: 1 << a.index for a in self.block.arguments}

    @cached_property
    def ops(self) -> list[Op]:
        """All that the yields need, each after its inputs."""
        return self.ops_behind(self.yields)

    def is_inside(self, value: Value) -> bool:
        return value.defining_block is self.block or is_unplaced(value)

    def ops_behind(self, values: Sequence[Value]) -> list[Op]:
        return producers(values, self.is_inside)

    def carried_behind(self, value: Value) -> int:
        """A bit for each carried value that this one is computed from."""
        known = self._carried
        unknown = producers([value], lambda v: v not in known and self.is_inside(v))
        for op in unknown:
            mask = 0
            for operand in inputs_of(op):
                mask |= known.get(operand, 0)
            known |= dict.fromkeys(op.results, mask)
        return known.get(value, 0)

    def depends(self, value: Value, argument: Value) -> bool:
        return bool(self.carried_behind(value) >> argument.index & 1)
