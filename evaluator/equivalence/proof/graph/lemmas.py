"""Identities of several ops that fingerprints cannot see. The builder uses the shorter side."""

import math
from fractions import Fraction

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.evaluator.equivalence.proof.algebra.formats import has_infinity
from hloeval.evaluator.equivalence.proof.graph.nodes import MOVES, Node, Op, splat_of


def repeats_nan(predicate: Node, total: Node, extreme: Node) -> bool:
    """Whether it is `where(isnan(s), s, max(x))` for `s = sum(abs(x))`, which is just max(x).

    That needs an infinity for the sum to overflow to.
    """
    test = predicate.operands[0] if predicate.function == "not" else predicate
    if test is predicate or test.function != "eq" or test.operands != (total, total):
        return False
    if not total.op is extreme.op is Op.REDUCE or extreme.attributes[0] not in (
        "maximum",
        "minimum",
    ):
        return False
    (sizes, init), x = total.operands, extreme.operands[0]
    while sizes.op in MOVES and sizes.head == x.head and len(x.operands) == 1:
        sizes, x = sizes.operands[0], x.operands[0]
    is_sum = total.attributes == ("add",) and splat_of(init) == 0
    overflows_safely = kind_of(total.dtype) != "float" or has_infinity(total.dtype)
    return is_sum and overflows_safely and sizes.function == "abs" and sizes.operands == (x,)


def restates_nan(predicate: Node, x: Node, other: Node) -> bool:
    """Whether it is `where(x == x, x, nan)` of a maximum or minimum, whose NaN may be any."""
    if x.function not in ("maximum", "minimum") or x.dtype.kind != "f":
        return False
    is_nan = (number := splat_of(other)) is not None and bool(np.isnan(number))
    return is_nan and predicate.function == "eq" and predicate.operands == (x, x)


def unsigns_zero(predicate: Node, zero: Node, x: Node) -> bool:
    """Whether it is `where(x == 0, 0.0, x)`, which is `x + 0.0`."""
    if predicate.function != "eq" or predicate.operands != (x, zero) or x.dtype.kind != "f":
        return False
    return (number := splat_of(zero)) is not None and not any(number.tobytes())


def skips_remainder(predicate: Node, x: Node, remainder: Node) -> bool:
    """Whether it is `where(abs(x) < y, x, remainder(x, y))`, which is just the remainder."""
    if predicate.function != "lt" or remainder.function != "remainder" or x.dtype.kind != "f":
        return False
    (size, limit), (dividend, divisor) = predicate.operands, remainder.operands
    return dividend is x and limit is divisor and size.function == "abs" and size.operands == (x,)


def as_magnitude(a: Node, b: Node) -> Node | None:
    """The signed integer `x` of `max(x, -x)`. That is `abs(x)`, also where the negation wraps."""
    pairs = ((x, y) for x, y in ((a, b), (b, a)) if y.function == "negate" and y.operands[0] is x)
    return next((x for x, _ in pairs if x.dtype.kind == "i"), None)


def as_remainder(sign: Node, magnitude: Node) -> tuple[Node, Array] | None:
    """`x` and `y`, if the product of the two is the f32 `remainder(x, y)` by long division in f64.

    Each step is `r - floor(r * c) * s`, where `s` is `y` times a power of two. With 24 bits in `r`
    and `s` and a quotient below 2^24, the product and the difference are exact and leave 24 bits.
    A quotient that is no integer lies 2^-24 or more below one, so `floor` gives the true digit if
    `c` is at least `1 / s`, and within 2^-50 of it.
    """
    if sign.function != "sign" or sign.dtype != np.float32 or magnitude.function != "convert":
        return None
    (x,), (rest,), divisors = sign.operands, magnitude.operands, []
    while rest.dtype == np.float64 and (step := _division_step(rest)) is not None:
        rest, divisor = step
        divisors.append(divisor)
    if not divisors or rest.function != "convert":
        return None
    (source,), y = rest.operands, np.asarray(divisors[0]).astype(np.float32)
    if source.function != "abs" or source.operands != (x,) or float(y) != divisors[0]:
        return None
    bounds = [*divisors[1:], 2.0**128]
    is_covered = all(bound <= 2**24 * each for each, bound in zip(divisors, bounds, strict=True))
    are_multiples = all(each >= y and math.frexp(each)[0] == math.frexp(y)[0] for each in divisors)
    return (x, y) if is_covered and are_multiples and y >= 2.0**-100 else None


def _division_step(node: Node) -> tuple[Node, float] | None:
    """`r` and `s` of `r - floor(r * c) * s`."""
    if node.function != "add" or node.operands[1].function != "negate":
        return None
    rest, (product,) = node.operands[0], node.operands[1].operands
    # The builder has dropped a factor of one.
    digit, s = (
        (product.operands[0], splat_of(product.operands[1]))
        if product.function == "multiply"
        else (product, 1.0)
    )
    if digit.function != "floor":
        return None
    (quotient,) = digit.operands
    if quotient.function != "multiply" or quotient.operands[0] is not rest:
        return None
    c = splat_of(quotient.operands[1])
    if s is None or c is None or not (0 < s < np.inf and 0 < c < np.inf):
        return None
    excess = Fraction(float(s)) * Fraction(float(c)) - 1
    return (rest, float(s)) if 0 <= excess <= Fraction(1, 2**50) else None
