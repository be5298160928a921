"""Keeps the sign of a zero where a sum that starts from 0.0 is written out."""

from hloeval.ir import ops
from hloeval.ir.builders import reductions
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.zero_signs import ZeroSigns
from hloeval.passes.batching.totals import starts_at_plus_zero
from hloeval.passes.core.rewriter import Rewriter


def from_plus_zero(old: Op, rewriter: Rewriter, total: Value) -> Value:
    """A sum that starts from 0.0 is never -0.0. But XLA drops the addition of a constant 0.0."""
    if total.dtype.kind == "f" and not rewriter.may_assume("no-signed-zeros"):
        if rewriter.analysis(ZeroSigns).matter(old.result):
            return ops.select(ops.compare("EQ", total, 0), 0, total)
    return total


def as_scattered(old: Op, rewriter: Rewriter, written: Value) -> Value:
    """The result of a scatter that is written out. Into zeros, it is a sum from 0.0."""
    combiner = reductions.combiner_of(old.blocks[0])
    is_sum = combiner is not None and starts_at_plus_zero(combiner, old.operands[0])
    return from_plus_zero(old, rewriter, written) if is_sum else written
