"""Steps that move elements about."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import other
from hloeval.evaluator.fuzz.generate.steps import Steps, numeric, ranked, small
from hloeval.evaluator.fuzz.generate.values import INTEGERS, Shape, Value, inserted, resized

movement = Steps()


@movement.add(small, weight=2, tiny=True)
def reshape(b: Builder, x: Value) -> Value:
    shapes = [
        inserted(x.shape, b.choose.between(0, x.rank), 1),
        tuple(size for size in x.shape if size != 1),
        (x.size,),
        x.shape[::-1],
        *((rows, x.size // rows) for rows in (2, 3) if x.size % rows == 0),
    ]
    return b.op("reshape", x, syntax="{}", shape=b.choose.pick(shapes))


@movement.add(ranked, weight=2, tiny=True)
def transpose(b: Builder, x: Value) -> Value:
    return b.transpose(x, b.choose.shuffled(range(x.rank)))


@movement.add(small, weight=2, tiny=True)
def broadcast(b: Builder, x: Value) -> Value:
    if b.choose.one_in(12):
        return b.op("broadcast", x, syntax="{}, sizes = [2]", shape=(2, *x.shape))
    rank = x.rank + b.choose.pick((1, 1, 0))
    axes = b.choose.shuffled(range(rank))[: x.rank]
    axes = axes if b.choose.one_in(3) else sorted(axes)
    shape = [b.choose.pick((2, 3, 1)) for _ in range(rank)]
    for axis, size in zip(axes, x.shape, strict=True):
        shape[axis] = size if size > 1 else shape[axis]
    return b.broadcast(x, tuple(shape), axes)


@movement.add(ranked, weight=2, tiny=True)
def slice_(b: Builder, x: Value) -> Value:
    ranges = []
    for size in x.shape:
        start = b.choose.below(size) if b.choose.one_in(2) else 0
        ranges.append(range(start, size - b.choose.below(size - start), b.choose.pick((1, 1, 2))))
    return b.slice(x, ranges)


@movement.add(ranked, tiny=True)
def reverse(b: Builder, x: Value) -> Value:
    axes = b.choose.subset(range(x.rank)) or [0]
    return b.generic("reverse", [x], [b.like(x)], f"dimensions = array<i64: {str(axes)[1:-1]}>")


@movement.add(ranked, small)
def pad(b: Builder, x: Value) -> Value:
    low = [b.choose.pick((0, 1, -1 if size > 1 else 2)) for size in x.shape]
    high, interior = ([b.choose.below(2) for _ in x.shape] for _ in range(2))
    shape = tuple(n + low[a] + high[a] + (n - 1) * interior[a] for a, n in enumerate(x.shape))
    syntax = f"{{}}, low = {low}, high = {high}, interior = {interior}"
    return b.op("pad", x, b.operand((), x.element), syntax=syntax, shape=shape)


@movement.add(ranked, small, tiny=True)
def concatenate(b: Builder, x: Value) -> Value:
    axis = b.choose.below(x.rank)
    size = b.choose.pick((1, 2, 1, 2, 0))
    parts = [x, b.operand(resized(x.shape, axis, size), x.element) if size else other(b, x)]
    if b.choose.one_in(8):
        parts.append(b.argument(resized(x.shape, axis, 0), x.element))
    return b.concatenate(b.choose.shuffled(parts), axis)


@movement.add(ranked, numeric)
def add_iota(b: Builder, x: Value) -> Value:
    return b.op("add", x, b.iota(x.shape, x.element, b.choose.below(x.rank)))


@movement.add(ranked)
def dynamic_slice(b: Builder, x: Value) -> Value:
    return b.dynamic_slice(x, _starts(b, x), window(b, x.shape))


@movement.add(ranked)
def dynamic_update_slice(b: Builder, x: Value) -> Value:
    if b.choose.one_in(2):
        return b.dynamic_update_slice(x, b.operand(window(b, x.shape), x.element), _starts(b, x))
    larger = resized(x.shape, b.choose.below(x.rank), max(x.shape) + 1)
    return b.dynamic_update_slice(b.operand(larger, x.element), x, _starts(b, x))


def window(b: Builder, shape: Shape) -> Shape:
    return tuple(size - b.choose.below(size) for size in shape)


def index_element(b: Builder) -> str:
    return b.choose.pick(("i32",) * 8 + INTEGERS)


def _starts(b: Builder, x: Value) -> list[Value]:
    element = index_element(b)
    return [
        b.operand((), element) if b.choose.one_in(2) else b.constant(0, element) for _ in x.shape
    ]
