"""A nest batched from the inside out. Each step may lose while the whole wins: one choice."""

from contextlib import suppress

from hloeval.passes.core import traits
from hloeval.passes.core.drafts import copy_ops, inputs_of, remake
from hloeval.passes.core.graph import CONSTANT, Op, Value
from hloeval.passes.core.rewriter import Declined, Rewriter
from hloeval.passes.loop_to_batch.body import TILED, Body
from hloeval.passes.loop_to_batch.plan import classify_all


def holds_batchable_loop(op: Op) -> bool:
    for inner in op.walk():
        if inner.name == traits.WHILE and inner is not op and inner.plain:
            with suppress(Declined):
                if not classify_all(Body(inner), strict_fp=False)[1]:
                    return True
    return False


def whole_nest(op: Op, rewriter: Rewriter) -> list[Value]:
    """Drafts of what --force makes of the nest, tried out in a module of its own."""
    outside = list(dict.fromkeys(inputs_of(op)))
    inputs = [value for value in outside if not value.made_by(CONSTANT)]
    used = [result for result in op.results if result.user_count]
    if not used or any(value.type.opaque for value in inputs):
        raise Declined("it gives nothing, or uses a value that is no tensor")

    def copy(*arguments: Value) -> list[Value]:
        mapping = {v: remake(v.op, []).result for v in outside if v.op and v.made_by(CONSTANT)}
        mapping |= dict(zip(inputs, arguments, strict=True))
        copy_ops([op], mapping)
        return [mapping[result] for result in used]

    trial = rewriter._module.scratch([v.type for v in inputs], [r.type for r in used], copy)
    rewriter._force(trial)
    (body,) = trial.functions["main"].blocks
    loops = (inner for own in body.ops for inner in own.walk() if inner.name == traits.WHILE)
    if not all(loop.get(TILED) for loop in loops):
        raise Declined("a loop of the nest would be left")
    mapping = dict(zip(body.arguments, inputs, strict=False))
    copy_ops(body.ops, mapping)
    finals = {old: mapping[new] for old, new in zip(used, body.returns, strict=True)}
    return [
        finals.get(result, start) for result, start in zip(op.results, op.operands, strict=True)
    ]
