"""Maps the values of a block through the rule table, on demand."""

from collections.abc import Callable, Sequence

from hloeval.ir import ops, traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.drafts import (
    close_block,
    copy_ops,
    inputs_of,
    is_unplaced,
    producers,
    remake,
)
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Block, Op, Value
from hloeval.passes.analysis.loops import MASKED, Loop
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.batching import rules
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.batching.branches import without_branches


class Batcher:
    """Drafts that are not placed yet count as values of the block."""

    def __init__(
        self, batch: Batch, block: Block, outside: Callable[[Value], Batched] | None = None
    ) -> None:
        self.batch, self.block = batch, block
        self.lanes: dict[Value, Batched] = {}
        """The caller supplies those of the block's arguments."""
        self.runs_all_lanes = False
        """The original ran the block in every lane, so a loop in it ends now if it did then."""
        self._outside = outside or (lambda value: Batched(value, False))
        self._failures: dict[Value, str] = {}

    def is_inside(self, value: Value) -> bool:
        return value.defining_block is self.block or is_unplaced(value)

    def of(self, value: Value) -> Batched:
        if not self.is_inside(value):
            return self._outside(value)
        if value not in self.lanes and value not in self._failures:
            for op in producers([value], self._is_pending):
                self._visit(op)
        if value not in self.lanes:
            raise Declined(self._failures.get(value, "it depends on the previous trip"))
        return self.lanes[value]

    def spread(self, value: Value) -> Value:
        return self.batch.spread(self.of(value))

    def give(self, value: Value, lanes: Batched) -> None:
        self.lanes[value] = lanes
        self._failures.clear()

    def _is_pending(self, value: Value) -> bool:
        return value not in self.lanes and value not in self._failures and self.is_inside(value)

    def _visit(self, op: Op) -> None:
        try:
            found = self._batch(op)
        except Declined as declined:
            self._failures |= dict.fromkeys(op.results, str(declined))
        else:
            for result, lanes in zip(op.results, found, strict=True):
                self.lanes.setdefault(result, lanes)

    def _batch(self, op: Op) -> list[Batched]:
        inputs = {value: self.of(value) for value in inputs_of(op)}
        if traits.has_effects(op):
            raise Declined(f"{op.name} has effects")
        if not any(lanes.varies for lanes in inputs.values()):
            (copy,) = copy_ops([op], {value: lanes.value for value, lanes in inputs.items()})
            return [Batched(result, False) for result in copy.results]
        if op.name == traits.WHILE:
            return self._batch_loop(op)
        captured = inputs_of(op)[len(op.operands) :]
        if any(inputs[value] != (value, False) for value in captured):
            raise Declined(f"the region of a {op.name} uses values of the loop")
        operands = [inputs[value] for value in op.operands]
        return [Batched(value) for value in rules.batched(self.batch, op, operands)]

    def _batch_loop(self, op: Op) -> list[Batched]:
        """An inner loop carries all lanes at once."""
        if not op.plain or Loop(op).is_kept:
            raise Declined("an inner loop is to be kept")
        if not (self.runs_all_lanes or Ranges().ends(op)):
            raise Declined("an inner loop is not proved to end")
        starts = [self.of(value) for value in op.operands]
        varies = [lanes.varies for lanes in starts]
        while True:  # a fixpoint, which ends because values only ever go from uniform to varying
            body, ends = self._batch_region(op.blocks[1], starts, varies)
            wider = [old or lanes.varies for old, lanes in zip(varies, ends, strict=True)]
            if wider == varies:
                break
            varies = wider
        condition, (holds,) = self._batch_region(op.blocks[0], starts, varies)
        if holds.varies:
            return self._masked_loop(op, starts)
        blocks = [
            close_block(condition, [holds.value]),
            close_block(body, self._carried(ends, varies)),
        ]
        return self._loop(op, starts, varies, blocks)

    def _masked_loop(self, op: Op, starts: list[Batched]) -> list[Batched]:
        """It goes on while any lane does. A lane that has ended keeps its values, as in `vmap`."""
        ranges, condition, body = Ranges(overrun=op), *op.blocks
        if not self.runs_all_lanes and not ranges.has_few_trips(op):
            raise Declined("the trips of an inner loop differ from one outer trip to the next")
        if not all(map(ranges.is_speculatable, (*condition.ops, *body.ops))):
            raise Declined("an inner loop's work may not be done for a lane that has ended")
        varies = [True] * len(starts)
        test, (holds,) = self._batch_region(condition, starts, varies)
        step, ends = self._batch_region(body, starts, varies)
        _, (is_active,) = self._batch_region(condition, starts, varies, step)
        before, after = self._uncarried(step.arguments, varies), []
        for old, new in zip(before, ends, strict=True):
            mask = self.batch.stored(views.broadcast(is_active.value, old.value.shape))
            after.append(ops.select(mask, *self._carried([new, old], [True, True])))
        goes_on = reductions.reduce(traits.OR, holds.value, [0])
        blocks = [close_block(test, [goes_on]), close_block(step, after)]
        return self._loop(op, starts, varies, blocks, **{MASKED: True})

    def _loop(
        self, op: Op, starts: list[Batched], varies: list[bool], blocks: list[Block], **marks: bool
    ) -> list[Batched]:
        carried = self._carried(starts, varies)
        loop = remake(op, carried, [value.type for value in carried], blocks, **marks)
        return self._uncarried(loop.results, varies)

    def _batch_region(
        self, block: Block, starts: list[Batched], varies: list[bool], new: Block | None = None
    ) -> tuple[Block, list[Batched]]:
        new = new or Block(value.type for value in self._carried(starts, varies))
        inner = Batcher(self.batch, block, self.of)
        # Drafts of the outer block are told from those of the inner one by being known already.
        inner.lanes = self.lanes | dict(
            zip(block.arguments, self._uncarried(new.arguments, varies), strict=True)
        )
        flat = without_branches(block)
        return new, [inner.of(flat.get(value, value)) for value in block.returns]

    def _carried(self, values: Sequence[Batched], varies: list[bool]) -> list[Value]:
        return [
            self.batch.stored(self.batch.spread(lanes)) if wide else lanes.value
            for lanes, wide in zip(values, varies, strict=True)
        ]

    def _uncarried(self, values: Sequence[Value], varies: list[bool]) -> list[Batched]:
        return [
            Batched(self.batch.restored(value) if wide else value, wide)
            for value, wide in zip(values, varies, strict=True)
        ]
