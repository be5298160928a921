"""Constant folding, and identities as rules."""

from functools import reduce
from operator import and_

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op
from hloeval.passes.analysis.arithmetic import compute
from hloeval.passes.analysis.indices import known
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.rules import Rules, Variable, as_rule
from hloeval.passes.targets.bugs.conversions import takes_real_part

_FOLD_LIMIT = 64
"""A longer run of indices reads better, and compiles faster, as arithmetic on an iota."""


@matches(*traits.ELEMENTWISE)
def fold_constants(op: Op, rewriter: Rewriter) -> None:
    """f(constants) -> constant"""
    result, arrays = op.results[0], []
    for operand in op.operands:
        array = operand.splat
        if array is None and result.size <= _FOLD_LIMIT:
            array = known(operand) if operand.made_by("stablehlo.iota") else operand.constant
        if array is None:
            return
        arrays.append(array)
    if takes_real_part(op):
        real = ops.constant(arrays[0].real, shape=result.shape)
        rewriter.replace(op, ops.convert(real, result.dtype))
    elif (folded := compute(op, arrays)) is not None:
        rewriter.replace(op, ops.constant(folded, shape=result.shape))


@as_rule
def neutral_operand(x: Variable) -> Rules:
    """x * 1, x + -0.0, x - 0, x / 1, max(x, x) -> x"""
    yield x + -0.0, x, ~x.is_complex
    yield x + complex(-0.0, -0.0), x
    yield x - 0, x, ~x.is_complex
    yield x * 1, x, ~x.is_complex  # (inf + 0j) * 1 has a NaN in it
    yield x / 1, x, ~x.is_complex
    yield ops.maximum(x, x.lowest), x
    yield ops.minimum(x, x.highest), x
    yield x & -1, x
    yield x & x.highest, x, ~x.is_signed
    yield x | 0, x
    yield x ^ 0, x
    yield ops.maximum(x, x), x, ~x.is_complex
    yield ops.minimum(x, x), x, ~x.is_complex
    yield x & x, x
    yield x | x, x
    yield x + x, x, x.is_bool
    yield x * x, x, x.is_bool


@as_rule
def absorbing_operand(x: Variable) -> Rules:
    """i * 0, i & 0, i - i -> 0; p | true -> true"""
    yield x * 0, 0, x.is_integer | x.is_bool
    yield x & 0, 0
    yield x - x, 0, x.is_integer
    yield x | True, True, x.is_bool


@as_rule
def merge_offsets(i: Variable, a: Variable, b: Variable) -> Rules:
    """(i + 1) - 3 -> i + -2"""
    # Three constants are left to folding. Where that cannot, they would swap places without end.
    are_offsets = i.is_integer & ~i.is_constant & a.is_constant & b.is_constant
    yield (i + a) + b, i + (a + b), are_offsets
    yield (i + a) - b, i + (a - b), are_offsets
    yield (i - a) + b, i + (b - a), are_offsets
    yield (i - a) - b, i + -(a + b), are_offsets


@as_rule
def needless_negate(x: Variable) -> Rules:
    """-(-x) -> x; abs(-x) -> abs(x)"""
    yield ops.negate(ops.negate(x)), x
    yield abs(-x), abs(x)


@as_rule
def needless_convert(x: Variable, middle: Variable, last: Variable) -> Rules:
    """convert(x) to its own type -> x; convert(widen(i)) -> convert(i)"""
    yield ops.convert(x, x.dtype), x
    wide: Variable = ops.convert(x, middle)
    twice: Variable = ops.convert(wide, last)
    are_discrete = reduce(and_, (each.is_integer | each.is_bool for each in (x, wide, twice)))
    widens = (wide.lowest <= x.lowest) & (x.highest <= wide.highest)
    yield twice, ops.convert(x, last), are_discrete & widens


@as_rule
def needless_select(p: Variable, a: Variable, b: Variable) -> Rules:
    """select(true, a, b), select(p, a, a) -> a"""
    yield ops.select(p, a, b), a, p.is_constant & p
    yield ops.select(p, a, b), b, p.is_constant & ~p
    yield ops.select(p, a, a), a


PATTERNS = (
    fold_constants,
    neutral_operand,
    absorbing_operand,
    merge_offsets,
    needless_negate,
    needless_convert,
    needless_select,
)
