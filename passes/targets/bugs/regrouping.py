"""XLA's simplifier regroups float arithmetic as if it were exact.

It merges the constants of `(x + a) - a` and `(x * a) * b`, and turns `(x / a) / b` into
`x / (a * b)`. A loop keeps such steps apart, and `unroll` or batching brings them together. The
versions that do this drop a barrier before they fuse, so there it costs nothing.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.ir import ops, traits
from hloeval.ir.builders import views
from hloeval.ir.graph import Op, Value
from hloeval.ir.traits import ADD, DIVIDE, MULTIPLY, SUBTRACT
from hloeval.passes.analysis.rounding import binades, is_moderate
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

ARITHMETIC_REGROUPED = Bug(
    "arithmetic_regrouped",
    "The constants of successive float ops are merged, and so are successive divisors, although "
    "they may then cancel or overflow",
    fixed_in=(0, 12),
)

_LONGEST_RUN = 64


@matches(ADD, SUBTRACT, MULTIPLY, DIVIDE)
def keep_steps_apart(op: Op, rewriter: Rewriter) -> None:
    """(x + c) - c -> barrier(x + c) - c, and so where factors or divisors could overflow"""
    if kind_of(op.result.dtype) != "float":
        return
    for position, value in enumerate(op.operands):
        inner = _behind_views(value).op
        if inner is None or not _is_harmed(op, position, inner, rewriter.strict_fp):
            continue
        if rewriter.must_avoid(ARITHMETIC_REGROUPED, [op, inner]):
            rewriter.set_operand(op, position, *ops.optimization_barrier([value]))


def _is_harmed(op: Op, position: int, inner: Op, is_strict: bool) -> bool:
    """Whether XLA would merge the op with the one behind this operand, at more cost than a
    rounding."""
    if op.name == inner.name == DIVIDE and _constant(op.operands[1]) is None:
        if _constant(inner.operands[1]) is None:
            return True
    is_sum = op.name in (ADD, SUBTRACT)
    if inner.name not in ((ADD, SUBTRACT) if is_sum else (MULTIPLY, DIVIDE)):
        return False
    steps = list(islice(_steps(op, position), _LONGEST_RUN))
    if len(steps) < 2 or is_strict or len(steps) == _LONGEST_RUN:
        return len(steps) >= 2
    if is_sum:
        return any(s.max() > 0 for s in steps) and any(s.min() < 0 for s in steps)
    return not is_moderate(sum(map(binades, steps)), op.result.dtype)


def _steps(op: Op, position: int) -> Iterator[Array]:
    """The constants that a run of ops adds or multiplies by, from this op back."""
    names = (ADD, SUBTRACT) if op.name in (ADD, SUBTRACT) else (MULTIPLY, DIVIDE)
    while not (position and op.name == names[1]):
        other = op.operands[1 - position]
        if (step := _constant(other)) is not None:
            yield -step if op.name == SUBTRACT else step
        elif op.name == MULTIPLY and views.view_of(other).source.size < other.size:
            yield np.ones(())
        else:
            return
        if (earlier := _behind_views(op.operands[position]).made_by(*names)) is None:
            return
        first = earlier.operands[0]
        is_step = _constant(first) is not None or views.view_of(first).source.size < first.size
        op, position = earlier, int(is_step and _constant(earlier.operands[1]) is None)


def _constant(value: Value) -> Array | None:
    found = value.splat if value.splat is not None else _behind_views(value).constant
    return None if found is None or not found.size else np.asarray(found, np.float64)


def _behind_views(value: Value) -> Value:
    while op := value.made_by(*traits.VIEWS):
        value = op.operands[0]
    return value
