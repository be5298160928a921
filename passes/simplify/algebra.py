"""Constant folding and identities."""

import numpy as np

from hloeval.common.dtypes import integer_limits
from hloeval.passes.analysis.arithmetic import compute, is_discrete, is_integer
from hloeval.passes.analysis.indices import known
from hloeval.passes.analysis.loops import split_offset
from hloeval.passes.builders import build, reductions
from hloeval.passes.core import traits
from hloeval.passes.core.graph import Op
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.traits import ADD, AND, CONVERT, MULTIPLY, SELECT, SUBTRACT

_FOLD_LIMIT = 64
"""A longer run of indices reads better, and compiles faster, as arithmetic on an iota."""


@matches(*traits.ELEMENTWISE)
def fold_constants(op: Op, rewriter: Rewriter) -> None:
    """f(constants) -> constant"""
    result, arrays = op.result, []
    for operand in op.operands:
        array = build.splat_of(operand)
        if array is None and result.type.size <= _FOLD_LIMIT:
            array = known(operand) if operand.made_by("stablehlo.iota") else operand.constant
        if array is None:
            return
        arrays.append(array)
    if (folded := compute(op, arrays)) is not None:
        rewriter.replace(op, build.constant(np.broadcast_to(folded, result.shape)))


@matches(*traits.ASSOCIATIVE, SUBTRACT, "stablehlo.divide")
def neutral_operand(op: Op, rewriter: Rewriter) -> None:
    """x * 1, x + -0.0, x - 0, x / 1, max(x, x) -> x"""
    a, b = op.operands
    if op.name in traits.ASSOCIATIVE:
        if reductions.is_identity(op.name, a):
            rewriter.replace(op, b)
        elif reductions.is_identity(op.name, b) or (
            a is b and reductions.is_idempotent(op.name, a.dtype)
        ):
            rewriter.replace(op, a)
    elif (element := build.splat_of(b)) is not None and a.dtype.kind != "c":
        neutral = np.array(op.name != SUBTRACT).astype(a.dtype)
        if element.tobytes() == neutral.tobytes() and neutral == (op.name != SUBTRACT):
            rewriter.replace(op, a)


@matches(MULTIPLY, AND, traits.OR, SUBTRACT)
def absorbing_operand(op: Op, rewriter: Rewriter) -> None:
    """i * 0, i & 0, i - i -> 0; p | true -> true"""
    a, b = op.operands
    if not is_discrete(a.dtype):
        return
    numbers = [build.integer_of(a), build.integer_of(b)]
    if op.name == traits.OR:
        if a.dtype == np.bool_ and 1 in numbers:
            rewriter.replace(op, build.like(a, 1))
    elif a is b if op.name == SUBTRACT else 0 in numbers:
        rewriter.replace(op, build.like(a, 0))


@matches(ADD, SUBTRACT)
def merge_offsets(op: Op, rewriter: Rewriter) -> None:
    """(i + 1) - 3 -> i + -2"""
    if is_integer(op.result.dtype):
        base, offset = split_offset(op.result)
        if base is not op.result and base not in op.operands:
            rewriter.replace(op, build.add(base, build.like(base, offset)))


@matches(CONVERT)
def needless_convert(op: Op, rewriter: Rewriter) -> None:
    """convert(x) to its own type -> x; convert(widen(i)) -> convert(i)"""
    (value,), dtype = op.operands, op.result.dtype
    if (inner := value.made_by(CONVERT)) and value.dtype != dtype:
        origin = inner.operands[0]
        if not (is_discrete(origin.dtype) and is_discrete(value.dtype) and is_discrete(dtype)):
            return
        (low, high), (least, most) = integer_limits(origin.dtype), integer_limits(value.dtype)
        if least <= low and high <= most:
            rewriter.replace(op, build.convert(origin, dtype))
    elif value.dtype == dtype:
        rewriter.replace(op, value)


@matches(SELECT)
def needless_select(op: Op, rewriter: Rewriter) -> None:
    """select(true, a, b), select(p, a, a) -> a"""
    predicate, on_true, on_false = op.operands
    if (decided := build.integer_of(predicate)) is not None or on_true is on_false:
        rewriter.replace(op, on_true if decided else on_false)


PATTERNS = (
    fold_constants,
    neutral_operand,
    absorbing_operand,
    merge_offsets,
    needless_convert,
    needless_select,
)
