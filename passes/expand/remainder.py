"""The remainder of an f32 by a constant, exactly and without a call of `fmod` for each element.

It is long division in f64, 24 bits of the quotient at a time. The divisor has 24 bits too, so each
product and difference is exact. `x - y * floor(x / y)` in f32 is not, for a large `x`.
"""

import math

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import is_expandable

_DIGIT_BITS = 24
_UPWARDS = 1 + 2.0**-51
"""A reciprocal must not be rounded down, or an exact multiple would leave the whole divisor. A
quotient that is no integer lies 2^-24 or more from one, and this moves it by less than 2^-26."""
_DIVISORS = 2.0**-32, 2.0**100


@matches(traits.REMAINDER)
def expand_remainder(op: Op, rewriter: Rewriter) -> None:
    """x % 6.0 -> long division in f64"""
    value, divisor = op.operands[0], op.operands[1].splat
    if value.dtype != np.float32 or divisor is None or not is_expandable(op, rewriter):
        return
    size = abs(float(divisor))
    if not _DIVISORS[0] <= size <= _DIVISORS[1]:
        return

    def draft() -> Value:
        rest = ops.convert(ops.abs(value), np.float64)
        digits = math.ceil((np.finfo(np.float32).maxexp - math.log2(size)) / _DIGIT_BITS)
        for place in reversed(range(digits)):
            step = math.ldexp(size, place * _DIGIT_BITS)
            digit = ops.floor(ops.multiply(rest, 1 / step * _UPWARDS))
            rest = ops.subtract(rest, ops.multiply(digit, step))
        found = ops.multiply(ops.sign(value), ops.convert(rest, np.float32))
        # Arithmetic would flush a subnormal value to zero.
        return ops.select(ops.compare("LT", ops.abs(value), size), value, found)

    rewriter.replace(op, *rewriter.choose(op, {"long division": draft}))
