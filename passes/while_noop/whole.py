"""Loops that need not be loops, and work that need not be in them."""

from hloeval.ir import traits
from hloeval.ir.drafts import inputs_of, is_expansion, producers
from hloeval.ir.graph import Block, Op
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.while_noop.rebuild import open_loop


@matches(traits.WHILE, any_types=True)
def short_loop(op: Op, rewriter: Rewriter) -> None:
    """a loop of no trips -> its initial values; of one trip -> its body"""
    loop, ranges = open_loop(op), rewriter.analysis(Ranges)
    if loop.trip_count != 1 and ranges.max_trip_count(loop) != 0:
        return
    if not all(map(ranges.is_removable, loop.condition.ops)):
        rewriter.decline("its condition has effects")
    if loop.trip_count != 1:
        rewriter.replace(op, *op.operands)
        return
    rewriter.replace(op, *rewriter.inline(loop.body, op.operands, before=op))


@matches(*traits.CONTROL_FLOW, any_types=True)
def unused_loop(op: Op, rewriter: Rewriter) -> None:
    """a loop whose results are not used -> nothing"""
    if any(result.user_count for result in op.results):
        return
    if not rewriter.analysis(Ranges).is_removable(op):
        rewriter.decline("it has effects, is marked to be kept, or is not proved to end")
    rewriter.erase(op)


@matches(traits.WHILE, any_types=True)
def hoist_invariant(op: Op, rewriter: Rewriter) -> None:
    """for i: f(x) -> y = f(x); for i: y"""
    loop, ranges = open_loop(op), rewriter.analysis(Ranges)
    for block in op.blocks:
        for inner in _invariant_work(block, ranges, is_run=bool(loop.trip_count)):
            rewriter.move(inner, before=op)


def _invariant_work(block: Block, ranges: Ranges, is_run: bool) -> list[Op]:
    """A broadcast leaves only with work that needs it. A loop leaves only if it was to run."""
    invariant: dict[Op | None, None] = {}
    for op in block.ops:
        if all(
            value.defining_block is not block or value.op in invariant for value in inputs_of(op)
        ):
            if traits.is_simple(op) or (is_run and ranges.is_removable(op)):
                invariant[op] = None
    work = [result for op in invariant if op and not is_expansion(op) for result in op.results]
    return producers(work, lambda value: value.op in invariant)


PATTERNS = (short_loop, unused_loop, hoist_invariant)
