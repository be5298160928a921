"""Chains and trees of one op over slices."""

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.elements import ELEMENTS, TINY, combiners
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import elementwise
from hloeval.evaluator.fuzz.generate.movement import broadcast, reshape, transpose
from hloeval.evaluator.fuzz.generate.siblings import alike
from hloeval.ir.graph import Value
from hloeval.ir.shapes import inserted
from hloeval.ir.types import Shape

_LENGTHS = (3, 4, 2, 3, 4, 5, 6, 6, 8, 9)


def slice_chain(b: Builder, near_miss: bool = False) -> list[Value]:
    choose = b.choose
    shape, dtype = b.any_shape(), choose.pick(ELEMENTS + TINY[:2])
    combiner = choose.pick(combiners(dtype))
    terms = _terms(b, shape, dtype, combiner, near_miss)
    like = terms[0]
    combiner = combiner if combiner in combiners(like.dtype) else "add"
    if choose.one_in(4):
        more = _terms(b, like.shape, like.dtype, combiner, near_miss)
        terms += more if like.size <= 16 else []
    choose.repeat(lambda: terms.append(b.invariant(like.shape, like.dtype)), 0, 2, odds=5)
    strays = [term for term in terms if term.type != like.type]
    terms = [term for term in terms if term.type == like.type]
    terms = choose.shuffled(terms) if choose.one_in(4) else terms[:: choose.pick((1, 1, 1, -1))]
    partial = _combined(b, terms, combiner, near_miss) or terms
    shared = choose.pick(([], [], [], [], partial[:-1], [choose.pick(partial)], [terms[0]]))
    return [partial[-1], *shared, *strays[:1]]


def _terms(b: Builder, shape: Shape, dtype: DType, combiner: str, near_miss: bool) -> list[Value]:
    """Slices: bare, seen through other ops, mapped, multiplied in pairs, or already reduced."""
    choose = b.choose
    count = choose.pick(_LENGTHS)
    form = choose.pick(("bare", "bare", "bare", "viewed", "mapped", "mapped", "product", "reduced"))
    axis = choose.between(0, len(shape))
    if form == "reduced":
        return _reduced(b, shape, dtype, combiner, axis, near_miss)

    def term(x: Value) -> Value:
        if form == "product":
            return b.op("multiply", x, b.operand(x.shape, x.dtype))
        for _ in range(0 if form == "bare" else b.choose.pick((1, 1, 2))):
            if form == "mapped":
                x = elementwise(b, x)
            elif x.size <= 24:
                x = b.choose.pick((reshape, broadcast, *[transpose] * (x.rank > 1)))(b, x)
        return x

    return alike(b, count, shape, dtype, term, near_miss)


def _reduced(
    b: Builder, shape: Shape, dtype: DType, combiner: str, axis: int, near_miss: bool
) -> list[Value]:
    """Consecutive stretches of one axis: single slices, and reduces of longer ones."""
    choose, stretches, position = b.choose, [], b.choose.below(2)
    stride = choose.pick((1, 1, 1, 2))
    for _ in range(choose.pick((2, 3, 4))):
        length, step = choose.pick((2, 1, 1, 3)), stride + (near_miss and choose.one_in(4))
        stretches.append(range(position, position + length * step, step))
        position += length * stride + (choose.pick((0, 0, 1, -1)) if near_miss else 0)
    source = b.argument(inserted(shape, axis, max(r[-1] for r in stretches) + 1), dtype)
    terms = []
    for stretch in stretches:
        ranges = [range(size) for size in source.shape]
        ranges[axis] = stretch
        x = b.slice(source, ranges)
        if len(stretch) == 1:
            terms.append(b.reshape(x, shape))
        else:
            other = near_miss and choose.one_in(3)
            terms.append(b.reduce(x, choose.pick(combiners(dtype)) if other else combiner, [axis]))
    return terms


def _combined(b: Builder, terms: list[Value], combiner: str, near_miss: bool) -> list[Value]:
    """Every partial result, the whole last."""
    choose, like = b.choose, terms[0]
    names = [combiner]
    if combiner == "add" and like.kind != "bool" and choose.one_in(3):
        names = choose.pick((["subtract"], ["add", "subtract"]))
    elif near_miss and choose.one_in(3):
        names = [combiner, combiner, choose.pick(combiners(like.dtype))]
    elif near_miss and like.kind == "float" and like not in b.rounded and choose.one_in(4):
        return _left_to_right(b, terms, "divide")
    order, left, partial = choose.pick(("left", "left", "right", "tree")), list(terms), []
    while len(left) > 1:
        at = {"left": 0, "right": len(left) - 2}.get(order)
        at = choose.below(len(left) - 1) if at is None else at
        partial.append(b.op(choose.pick(names), left[at], left[at + 1]))
        left[at : at + 2] = partial[-1:]
    return partial


def _left_to_right(b: Builder, terms: list[Value], name: str) -> list[Value]:
    partial = terms[:1]
    for term in terms[1:]:
        partial.append(b.op(name, partial[-1], term))
    return partial
