"""Maps the values of a block through the rule table, on demand."""

from collections.abc import Callable, Sequence

from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.batching import rules
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.batching.branches import without_branches
from hloeval.passes.core import traits
from hloeval.passes.core.drafts import (
    close_block,
    copy_ops,
    inputs_of,
    is_unplaced,
    producers,
    remake,
)
from hloeval.passes.core.errors import Declined
from hloeval.passes.core.graph import Block, Op, Value


class Batcher:
    """Drafts that are not placed yet count as values of the block."""

    def __init__(
        self, batch: Batch, block: Block, outside: Callable[[Value], Batched] | None = None
    ) -> None:
        self.batch, self.block = batch, block
        self.lanes: dict[Value, Batched] = {}
        """The caller supplies those of the block's arguments."""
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
        """An inner loop that takes the same trips in every lane carries all lanes at once."""
        if not op.plain or not Ranges().is_removable(op):
            raise Declined("an inner loop is to be kept, or is not proved to end")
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
            raise Declined("the trips of an inner loop differ from one outer trip to the next")
        carried = self._carried(starts, varies)
        blocks = [
            close_block(condition, [holds.value]),
            close_block(body, self._carried(ends, varies)),
        ]
        loop = remake(op, carried, [value.type for value in carried], blocks)
        return self._uncarried(loop.results, varies)

    def _batch_region(
        self, block: Block, starts: list[Batched], varies: list[bool]
    ) -> tuple[Block, list[Batched]]:
        new = Block(value.type for value in self._carried(starts, varies))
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
