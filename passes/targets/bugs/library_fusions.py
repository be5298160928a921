"""The library that takes a large reduce also takes the ops before it, and gets some wrong.

It knows no select, so one that changes nothing keeps such an op out.
"""

from collections.abc import Iterator

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions
from hloeval.ir.graph import Op
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug
from hloeval.passes.targets.bugs import large_reduces

FUSED_MAX_DROPS_NAN = Bug(
    "fused_max_drops_nan",
    "An elementwise maximum or minimum drops NaN if a reduce of 4,096 elements or more follows",
    fixed_in=(0, 12),
    cpu_only=True,
)
FUSED_DOT_MISREAD = Bug(
    "fused_dot_misread",
    "A reduce across the few long rows of a dot is wrong from some column on",
    fixed_in=(0, 12),
    cpu_only=True,
)

_LONG_ROW = 4096
_FUSED = (
    traits.VIEWS
    | {"stablehlo.optimization_barrier"}  # which XLA drops before it fuses
    | traits.ELEMENTWISE - traits.op_names("stablehlo", "clamp compare select")
)


@matches(traits.REDUCE, traits.REDUCE_WINDOW)
def unfuse_from_reduce(op: Op, rewriter: Rewriter) -> None:
    """sum(maximum(x, 0)) -> sum(where(isnan(m), nan, m)) with m = maximum(x, 0); so for a dot"""
    if not large_reduces.is_library_reduce(op):
        return
    fused = list(_fused_into(op))
    members, has_long_rows = set(fused), op.result.size >= _LONG_ROW
    avoided = set[Bug]()
    for user in fused:
        for position, value in enumerate(user.operands):
            if value.made_by(traits.MAXIMUM, traits.MINIMUM):
                bug = FUSED_MAX_DROPS_NAN
            elif value.made_by(traits.DOT) and has_long_rows and max(value.shape) >= _LONG_ROW:
                bug = FUSED_DOT_MISREAD
            else:
                continue
            if value.dtype.kind not in "iub" and rewriter.must_avoid(bug, members):
                is_number = ops.compare("EQ", value, value)
                apart = ops.select(is_number, value, build.like(value, np.nan))
                rewriter.set_operand(user, position, apart)
                avoided.add(bug)
    if FUSED_MAX_DROPS_NAN in avoided:
        _keep_nan(op, rewriter)


def _keep_nan(reduce: Op, rewriter: Rewriter) -> None:
    """A large maximum would drop the NaN that now reaches it, unless batching has repaired it."""
    value, combiner = reduce.operands[0], reductions.combiner_of(reduce.blocks[0])
    is_repaired = any(user.name == traits.SELECT for user in reduce.result.users)
    if combiner and not is_repaired and large_reduces.drops_nan(combiner, value, rewriter):
        found, reducer = ops.clone(reduce).result, large_reduces.reducer_like(reduce)
        rewriter.replace(reduce, large_reduces.with_nan(found, value, reducer))


def _fused_into(reduce: Op) -> Iterator[Op]:
    """The reduce and the ops that may go with it, up to those that must not."""
    found, seen = [reduce], {reduce}
    for user in found:
        yield user
        for value in user.operands:
            op = value.made_by(*_FUSED - {traits.MAXIMUM, traits.MINIMUM})
            if op is not None and op not in seen and value.size > 1:
                seen.add(op)
                found.append(op)
