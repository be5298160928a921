"""XLA splits a reduce along a concatenation, and takes its init value to be neutral."""

from collections.abc import Sequence

from hloeval.ir import traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

SPLIT_REDUCE_MISCOUNTS_INIT = Bug(
    "split_reduce_miscounts_init",
    "A reduce along a concatenation uses its init value twice, or not at all",
)


def miscounts_init(value: Value, dims: Sequence[int], rewriter: Rewriter) -> bool:
    """Whether a sum or product of the value must not have an init that is not neutral."""
    source, origins, _ = views.view_of(value)
    joined = source.made_by(traits.CONCATENATE)
    is_split = joined is not None and any(origins[dim] == joined["dimension"] for dim in dims)
    return is_split and SPLIT_REDUCE_MISCOUNTS_INIT in rewriter.target.bugs


@matches(traits.REDUCE)
def start_outside(op: Op, rewriter: Rewriter) -> None:
    """reduce(x, init, maximum) -> maximum(init, reduce(x)), and so for a concatenation's sum"""
    combiner, (value, init, *others) = reductions.combiner_of(op.blocks[0]), op.operands
    if combiner is None or others or value.dtype != op.result.dtype or not value.size:
        return
    dims = op["dimensions"]
    if reductions.as_reduce(op.result):
        if reductions.needs_init(combiner, init):
            rewriter.replace(op, reductions.reduce(combiner, value, dims, init))
    elif miscounts_init(value, dims, rewriter) and not reductions.may_be_init(combiner, init):
        total = reductions.reduce(combiner, value, dims)
        rewriter.replace(
            op, reductions.combine(combiner, views.broadcast(init, total.shape), total)
        )
