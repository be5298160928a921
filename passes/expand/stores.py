"""A barrier before an op that reads each element many times. XLA would compute it each time."""

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op, Value
from hloeval.passes.barriers import stored
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import is_worth_drafting
from hloeval.passes.targets.repeats import repeated_ops


@matches(traits.GATHER, traits.BROADCAST)
def store_repeated(op: Op, rewriter: Rewriter) -> None:
    """f(x)[indices] -> barrier(f(x))[indices], and so for a broadcast of sin(x)"""
    if rewriter.target.barrier_call is None or not is_worth_drafting(op, rewriter):
        return
    value, *others = op.operands
    if (last := value.op) is None or not repeated_ops(op):
        return

    def draft() -> list[Value]:
        copy = stored(ops.clone(last).result)
        return [ops.clone(op, [copy, *others]).result]

    rewriter.choose(op, {"stored": draft}, replaces=[last, op])
    rewriter.set_operand(op, 0, stored(value))
