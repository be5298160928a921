"""Barriers in front of the ops into which XLA should not fuse what comes before."""

from collections.abc import Sequence

from hloeval.ir import ops, traits
from hloeval.ir.drafts import copy_ops
from hloeval.ir.graph import Op, Value
from hloeval.passes.barriers import stored
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import is_worth_drafting
from hloeval.passes.targets.fused import has_transposed_indices, ops_of_piece, repeated_ops


@matches(traits.GATHER, traits.BROADCAST)
def store_repeated(op: Op, rewriter: Rewriter) -> None:
    """f(x)[indices] -> barrier(f(x))[indices], and so for transposed indices and repeated sines"""
    if is_worth_drafting(op, rewriter):
        harmed = (repeated_ops(op), has_transposed_indices(op))
        _store(op, [at for at, is_harmed in enumerate(harmed) if is_harmed], rewriter)


@matches(traits.CONCATENATE)
def store_pieces(op: Op, rewriter: Rewriter) -> None:
    """concatenate(f(x), g(y)) -> concatenate(barrier(f(x)), barrier(g(y)))"""
    if is_worth_drafting(op, rewriter):
        _store(op, [at for at, v in enumerate(op.operands) if ops_of_piece(v, op)], rewriter)


def _store(op: Op, positions: Sequence[int], rewriter: Rewriter) -> None:
    if not positions or rewriter.target.barrier_call is None:
        return
    values = list(dict.fromkeys(op.operands[at] for at in positions))
    makers = list(dict.fromkeys(maker for value in values for maker in _last_ops(value)))

    def draft() -> Value:
        copies: dict[Value, Value] = {}
        copy_ops(makers, copies)
        barriers = {value: stored(copies[value]) for value in values}
        return ops.clone(op, [barriers.get(value, value) for value in op.operands]).result

    rewriter.choose(op, {"stored": draft}, replaces=[*makers, op])
    barriers = {value: stored(value) for value in values}
    for at in positions:
        rewriter.set_operand(op, at, barriers[op.operands[at]])


def _last_ops(value: Value) -> list[Op]:
    """The last op that does some work, and the views after it. They stand for its kernel."""
    assert value.op is not None
    is_view = value.op.name in traits.VIEWS and value.op.operands[0].op is not None
    return [*_last_ops(value.op.operands[0]), value.op] if is_view else [value.op]
