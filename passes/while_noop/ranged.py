"""Ops in a loop that do nothing, given the range of its counters."""

from collections.abc import Callable

import numpy as np

from hloeval.ir import traits
from hloeval.ir.builders import build
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.arithmetic import is_integer
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.while_noop.rebuild import in_loop


def _pass_through(
    op: Op, rewriter: Rewriter, is_result: Callable[[Ranges, Value], bool], *candidates: Value
) -> None:
    """Replace the op by the first operand that it is proved to equal."""
    if not is_integer(op.result.dtype) or not in_loop(op):
        return
    ranges = rewriter.analysis(Ranges)
    for value in candidates:
        if value.type == op.result.type and (
            is_result(ranges, value) or _always_equal(ranges, op.result, value)
        ):
            rewriter.replace(op, value)
            return


def _always_equal(ranges: Ranges, a: Value, b: Value) -> bool:
    results = ranges.exactly(a)
    others = None if results is None else ranges.exactly(b, within=a)
    return others is not None and bool(np.all(results == others))


def _decided(ranges: Ranges, value: Value) -> int | None:
    low, high = ranges.of(value)
    if low != high and (values := ranges.exactly(value)) is not None:
        low, high = int(values.min()), int(values.max())
    return low if low == high else None


@matches("stablehlo.remainder")
def noop_remainder(op: Op, rewriter: Rewriter) -> None:
    """i % n -> i, where -n < i < n"""
    dividend, divisor = op.operands

    def is_small(ranges: Ranges, value: Value) -> bool:
        return (
            ranges.of(value)[0] > -max(ranges.of(divisor)[0], 1)
            and ranges.holds("LT", value, divisor)
            and (ranges.of(value)[0] >= 0 or ranges.of(divisor)[0] > 0)
        )

    _pass_through(op, rewriter, is_small, dividend)


@matches("stablehlo.abs")
def noop_abs(op: Op, rewriter: Rewriter) -> None:
    """abs(i) -> i, where i >= 0"""
    _pass_through(op, rewriter, lambda ranges, value: ranges.of(value)[0] >= 0, *op.operands)


@matches("stablehlo.clamp")
def noop_clamp(op: Op, rewriter: Rewriter) -> None:
    """clamp(low, i, high) -> i, where low <= i <= high"""
    low, inner, high = op.operands

    def is_between(ranges: Ranges, value: Value) -> bool:
        return ranges.holds("GE", value, low) and ranges.holds("LE", value, high)

    _pass_through(op, rewriter, is_between, inner)


@matches(traits.MINIMUM, traits.MAXIMUM)
def noop_min_max(op: Op, rewriter: Rewriter) -> None:
    """min(i, n) -> i, where i <= n; max likewise"""
    direction = "LE" if op.name == traits.MINIMUM else "GE"

    def wins(ranges: Ranges, value: Value) -> bool:
        return all(ranges.holds(direction, value, other) for other in op.operands)

    _pass_through(op, rewriter, wins, *op.operands)


@matches(traits.AND)
def noop_mask(op: Op, rewriter: Rewriter) -> None:
    """i & 255 -> i, where 0 <= i <= 255"""

    def is_covered(ranges: Ranges, value: Value) -> bool:
        (low, high), mask = ranges.of(value), build.integer_of(op.operands[op.operands[0] is value])
        bits = 2 ** high.bit_length() - 1
        return mask is not None and low >= 0 and mask & bits == bits

    _pass_through(op, rewriter, is_covered, *op.operands)


@matches(traits.CONVERT)
def noop_convert(op: Op, rewriter: Rewriter) -> None:
    """convert(convert(i)) -> convert(i), where i fits the type between"""
    (middle,), dtype = op.operands, op.result.dtype
    inner = middle.made_by(traits.CONVERT)
    if inner is None or not in_loop(op):
        return
    if all(map(is_integer, (inner.operands[0].dtype, middle.dtype, dtype))):
        low, high = rewriter.analysis(Ranges).of(inner.operands[0])
        if np.iinfo(middle.dtype).min <= low and high <= np.iinfo(middle.dtype).max:
            rewriter.replace(op, build.convert(inner.operands[0], dtype))


@matches(traits.COMPARE, traits.AND, traits.OR, "stablehlo.divide")
def decided_value(op: Op, rewriter: Rewriter) -> None:
    """i < n -> true, where that holds on every trip; so too i / n -> 0"""
    if op.operands[0].dtype.kind in "iub" and in_loop(op):
        number = _decided(rewriter.analysis(Ranges), op.result)
        if number is not None:
            rewriter.replace(op, build.like(op.result, number))


@matches(traits.SELECT)
def noop_select(op: Op, rewriter: Rewriter) -> None:
    """select(p, a, b) -> a, where p holds on every trip, or a is b where it does not"""
    if in_loop(op):
        chosen = _decided(rewriter.analysis(Ranges), op.operands[0])
        if chosen is not None:
            rewriter.replace(op, op.operands[2 - chosen])
        else:
            _pass_through(op, rewriter, lambda *_: False, *op.operands[1:])


@matches(traits.IF, traits.CASE, any_types=True)
def decided_branch(op: Op, rewriter: Rewriter) -> None:
    """if (p) a else b -> a, where p holds on every trip"""
    selector, last = op.operands[0], len(op.blocks) - 1
    if build.integer_of(selector) is None and not in_loop(op):
        return
    ranges = rewriter.analysis(Ranges)
    (low, high), taken = ranges.of(selector), _decided(ranges, selector)
    if op.name == traits.IF:
        taken = None if taken is None else 1 - taken
    elif high < 0 or low >= last or not last or (taken is not None and not 0 <= taken <= last):
        taken = last
    if taken is not None:
        rewriter.replace(op, *rewriter.inline(op.blocks[taken], [], before=op))


PATTERNS = (
    noop_remainder,
    noop_abs,
    noop_clamp,
    noop_min_max,
    noop_mask,
    noop_convert,
    decided_value,
    noop_select,
    decided_branch,
)
