"""The pass `barriers`: fusion barriers that hold on every version of XLA.

Before jaxlib 0.11 XLA drops an `optimization_barrier` before it fuses, but it fuses nothing across
a call that is not inlined. No pass sees through such a call, and a draft cannot hold one. So a
rewrite only marks its barriers, and this pass moves them into calls at the very end.
"""

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter

BARRIER = "stablehlo.optimization_barrier"
_MARK, _PINNED = "hloeval.stored", "pinned"


def stored(value: Value) -> Value:
    """The same value, computed once and kept in memory. XLA would else compute it in each user."""
    if value.op is None or value.splat is not None or value.made_by(BARRIER):
        return value
    return ops.create(BARRIER, [value], [value.type], **{_MARK: True}).result


def pinned(value: Value) -> Value:
    """As `stored`, for users that must see the same bits. Two kernels may round differently.

    It holds within a loop that is one kernel too, but not in a module that is sharded.
    """
    if value.op is None or value.splat is not None:
        return value
    return ops.create(BARRIER, [value], [value.type], **{_MARK: _PINNED}).result


@matches(BARRIER)
def hold_barrier(op: Op, rewriter: Rewriter) -> None:
    """a barrier that a rewrite has marked -> one that XLA keeps until it has fused"""
    attributes, mark = rewriter.target.barrier_call, op.get(_MARK)
    if not mark or not (attributes or rewriter.force):
        return
    results = ops.optimization_barrier(op.operands)
    is_wanted = not rewriter.is_partitioned and (mark == _PINNED or not _is_in_a_kernel(op))
    if attributes and results[0].op and is_wanted:
        results = rewriter.outline(results[0].op, "barrier", attributes)
    rewriter.replace(op, *results)


def _is_in_a_kernel(op: Op) -> bool:
    while op.parent is not None and op.parent.owner is not None:
        op = op.parent.owner
        if op.get(traits.ONE_KERNEL):
            return True
    return False


PASS = Pass("barriers", "Make the fusion barriers of other passes hold.", (hold_barrier,))
