"""What the expansions share: when one is tried, and how its terms are combined."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.zero_signs import ZeroSigns, may_be_negative_zero
from hloeval.passes.core.rewriter import Rewriter

_LEAST_ELEMENTS = 4096
"""Below this an expansion saves next to nothing, so none is drafted and priced."""


def is_expandable(op: Op, rewriter: Rewriter) -> bool:
    """Narrow floats are not: XLA accumulates them in f32."""
    dtype, values = op.results[0].dtype, (*op.operands, *op.results)
    is_wide = dtype in (np.float32, np.float64) or dtype.kind in "iu"
    if len(op.results) > 1 or not is_wide or any(v.dtype != dtype or not v.size for v in values):
        return False
    return rewriter.force or max(value.size for value in values) >= _LEAST_ELEMENTS


def expand(
    op: Op, rewriter: Rewriter, draft: Callable[[], Value], freed: Sequence[Op] = ()
) -> None:
    """A barrier keeps the result stored. XLA would else compute it anew in each of its users."""
    chosen = rewriter.choose(op, {"elementwise": draft}, replaces=[*freed, op] if freed else ())
    rewriter.replace(op, *ops.optimization_barrier(chosen))


def combined(
    old: Op, rewriter: Rewriter, combiner: str, terms: Sequence[Value], init: Value
) -> Value:
    """`init` is a scalar. The result is to replace that of `old`."""
    total = reduce(partial(ops.elementwise, combiner), terms)
    result = reductions.combine(combiner, total, views.broadcast(init, total.shape))
    is_float_sum = combiner == traits.ADD and total.dtype.kind == "f"
    if is_float_sum and result is not total and may_be_negative_zero(terms[0]):
        # XLA drops the addition of 0.0, which is what turns a sum of -0.0 into 0.0.
        if not rewriter.may_assume("no-signed-zeros"):
            if rewriter.analysis(ZeroSigns).matter(old.result):
                return ops.select(ops.compare("EQ", result, 0), 0, result)
    return result


def is_float_sum(op: Op) -> bool:
    is_sum = reductions.combiner_of(op.blocks[0]) in (traits.ADD, traits.MULTIPLY)
    return is_sum and op.results[0].dtype.kind == "f"
