"""Float sums and products whose author relies on each rounding, so that they must keep their order.

A term is given as it is combined: one that is subtracted as `negate(x)`, a divisor as `1 / x`.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import permutations

from hloeval.ir import ops, traits
from hloeval.ir.builders import views
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.accesses import READS

_INVERSES = {traits.ADD: traits.SUBTRACT, traits.MULTIPLY: traits.DIVIDE}
_MOST_PIECES = 24
"""Nobody splits a constant into more."""


def without_inverse(combiner: str, term: Value) -> tuple[Value, bool]:
    """The `x` of `-x` in a sum or of `1 / x` in a product, and whether the term has that form."""
    if combiner == traits.ADD and (op := term.made_by(traits.NEGATE)):
        return op.operands[0], True
    if combiner == traits.MULTIPLY and (op := term.made_by(traits.DIVIDE)):
        return (op.operands[1], True) if op.operands[0].splat == 1 else (term, False)
    return term, False


def signed_source(combiner: str, term: Value) -> tuple[Value, bool]:
    """Likewise, through any number of views and inversions."""
    is_inverse, flips = False, True
    while flips:
        term, flips = without_inverse(combiner, views.view_of(term).source)
        is_inverse ^= flips
    return term, is_inverse


def in_order(combiner: str, terms: Sequence[Value]) -> Value:
    """The terms combined from left to right, with subtractions and divisions as such."""
    total = terms[0]
    for term in terms[1:]:
        source, is_inverse = without_inverse(combiner, term)
        total = ops.elementwise(_INVERSES[combiner] if is_inverse else combiner, total, source)
    return total


def have_inverses(combiner: str, terms: Iterable[Value]) -> bool:
    """Whether one term undoes another, as in `(x + magic) - magic`, which rounds `x`."""
    seen: set[tuple[Hashable, bool]] = set()
    for term in terms:
        source, is_inverse = signed_source(combiner, term)
        key: Hashable = source
        if (element := source.splat) is not None and source.dtype.kind != "c":
            if (number := float(element)) == (combiner == traits.MULTIPLY):
                continue
            key = abs(number)
            is_inverse ^= combiner == traits.ADD and number < 0
        if (key, not is_inverse) in seen:
            return True
        seen.add((key, is_inverse))
    return False


def reduces_range(start: Value, term: Value, shared: Collection[Value], count: int) -> bool:
    """Whether `start` and `count` such terms may be Cody and Waite's `x - k * c[0] - k * c[1]`.

    Each step of that is exact only because the one before has cancelled the leading digits.
    `shared` holds those factors of the term that every term has.
    """
    if count > _MOST_PIECES or start.splat == 0:
        return False
    source, is_subtracted = signed_source(traits.ADD, term)
    if read := source.made_by(*READS):  # batching makes a table of the products
        table = signed_source(traits.ADD, read.operands[0])[0].made_by(traits.MULTIPLY)
        sizes = [views.view_of(factor).source.size for factor in table.operands] if table else []
        return is_subtracted or any(
            a <= term.size and b <= _MOST_PIECES for a, b in permutations(sizes, 2)
        )
    product = source.made_by(traits.MULTIPLY)
    return product is not None and any(
        factor in shared and _is_entry(piece) for factor, piece in permutations(product.operands)
    )


def _is_entry(value: Value) -> bool:
    """Whether it is one element of a table."""
    source, _ = signed_source(traits.ADD, value)
    if op := source.made_by(traits.CONVERT):
        source, _ = signed_source(traits.ADD, op.operands[0])
    return source.size == 1 and source.made_by(*READS) is not None


def takes_rounding_error(op: Op, sums: Collection[Value], parts: Collection[Value]) -> bool:
    """Whether the op takes from one of the sums a part of it, as `(s + x) - s` does in TwoSum and
    in Kahan's and Neumaier's sums."""
    if op.name not in (traits.ADD, traits.SUBTRACT):
        return False
    left, right = (list(_signed_choices(operand)) for operand in op.operands)
    return any(
        (a_negated != b_negated) != (op.name == traits.SUBTRACT)
        and ((a in sums and b in parts) or (b in sums and a in parts))
        for a, a_negated in left
        for b, b_negated in right
    )


def _signed_choices(value: Value, depth: int = 2) -> Iterator[tuple[Value, bool]]:
    """What the value may be, each with whether it is negated."""
    source, is_negated = signed_source(traits.ADD, value)
    yield source, is_negated
    if depth and (op := source.made_by(traits.SELECT)):
        for arm in op.operands[1:]:
            yield from ((v, n != is_negated) for v, n in _signed_choices(arm, depth - 1))
