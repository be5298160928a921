"""A nest batched from the inside out. Each step may lose while the whole wins: one choice."""

from contextlib import suppress

from hloeval.ir import ops, traits
from hloeval.ir.drafts import as_function
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.loop_to_batch.body import TILED, Body
from hloeval.passes.loop_to_batch.solver import classify_all


def holds_batchable_loop(op: Op) -> bool:
    for inner in op.walk():
        if inner.name == traits.WHILE and inner is not op and inner.plain:
            with suppress(Declined):
                if not classify_all(Body(inner), lambda _: True)[1]:
                    return True
    return False


def whole_nest(op: Op, rewriter: Rewriter) -> list[Value]:
    """Drafts of what --force makes of the nest, tried out in a module of its own."""
    used = [result for result in op.results if result.user_count]
    inputs, copy = as_function([op], used)
    if not used or any(value.type.opaque for value in inputs):
        raise Declined("it gives nothing, or uses a value that is no tensor")
    body = rewriter.forced([value.type for value in inputs], copy)
    loops = (inner for own in body.ops for inner in own.walk() if inner.name == traits.WHILE)
    if not all(loop.get(TILED) for loop in loops):
        raise Declined("a loop of the nest would be left")
    finals = dict(zip(used, ops.inline(body, *inputs), strict=True))
    return [
        finals.get(result, start) for result, start in zip(op.results, op.operands, strict=True)
    ]
