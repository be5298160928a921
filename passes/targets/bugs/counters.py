"""XLA miscounts the trips of a loop whose unsigned counter runs down.

A rewrite meets this when it lays such a counter's start or limit bare.
"""

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.ir import ops, traits
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import I64
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

UNSIGNED_STEP_MISCOUNTED = Bug(
    "unsigned_step_miscounted",
    "A loop whose unsigned counter runs down makes the wrong number of trips",
    after=(0, 10, 2),
)


@matches(traits.WHILE)
def signed_condition(op: Op, rewriter: Rewriter) -> None:
    """while (u >= n), with an unsigned u that falls -> the same comparison in i64"""
    loop = Loop(op)
    compare = loop.condition.returns[0].made_by(traits.COMPARE)
    if compare is None or kind_of(compare.operands[0].dtype) != "unsigned":
        return
    counters = loop.induction_variables.items()
    falling = [loop.condition.arguments[position] for position, each in counters if each.step < 0]
    if any(each in falling for each in compare.operands) and compare.parent is loop.condition:
        if rewriter.must_avoid(UNSIGNED_STEP_MISCOUNTED, list(op.walk())):
            direction = compare["comparison_direction"]
            lhs, rhs = map(_signed, compare.operands)
            rewriter.replace(compare, ops.compare(direction, lhs, rhs))


def _signed(value: Value) -> Value:
    """In the same order."""
    return ops.convert(ops.xor(value, 2**63) if value.dtype == np.uint64 else value, I64)
