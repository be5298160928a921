"""The pass `barriers`: fusion barriers that hold on every version of XLA.

Before jaxlib 0.11 XLA drops an `optimization_barrier` before it fuses, but it fuses nothing across
a call that is not inlined. No pass sees through such a call, and a draft cannot hold one. So a
rewrite only marks its barriers, and this pass moves them into calls at the very end.
"""

from hloeval.ir import ops
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter

BARRIER = "stablehlo.optimization_barrier"
FEW_ELEMENTS = 256
_MARK = "hloeval.stored"


def stored(value: Value) -> Value:
    """The same value, computed once and kept in memory. XLA would else compute it in each user."""
    if value.op is None or value.splat is not None or value.made_by(BARRIER):
        return value
    return ops.create(BARRIER, [value], [value.type], **{_MARK: True}).result


def stored_if_large(value: Value) -> Value:
    """A few vectors are computed again in less time than a kernel takes to start."""
    return stored(value) if value.size > FEW_ELEMENTS else value


def store_for_users(value: Value, rewriter: Rewriter) -> None:
    """Put a barrier between the result of a live op and all that use it."""
    users, barrier = value.users, stored(value)
    rewriter.insert(barrier, after=value.op)
    for user in users:
        for position in (at for at, each in enumerate(user.operands) if each is value):
            rewriter.set_operand(user, position, barrier)


def is_stored(op: Op) -> bool:
    return op.name == BARRIER and bool(op.get(_MARK))


def pinned(value: Value) -> Value:
    """As `stored`, for users that must see the same bits. Two kernels may round differently.

    Unlike that, it trusts no barrier of the program's own. It does not hold in a sharded module.
    """
    if value.op is None or value.splat is not None:
        return value
    return ops.create(BARRIER, [value], [value.type], **{_MARK: True}).result


@matches(BARRIER)
def hold_barrier(op: Op, rewriter: Rewriter) -> None:
    """a barrier that a rewrite has marked -> one that XLA keeps until it has fused"""
    attributes = rewriter.target.barrier_call
    if op.get(_MARK) and op.operands[0].splat is not None:  # folded since it was marked
        rewriter.replace(op, *op.operands)
        return
    if not op.get(_MARK) or not (attributes or rewriter.force):
        return
    results = ops.optimization_barrier(op.operands)
    if attributes and results[0].op and not rewriter.is_partitioned:
        results = rewriter.outline(results[0].op, "barrier", attributes)
    rewriter.replace(op, *results)


PASS = Pass("barriers", "Make the fusion barriers of other passes hold.", (hold_barrier,))
