"""Steps that move elements about."""

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.elements import INTEGERS
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import other
from hloeval.evaluator.fuzz.generate.steps import StepTable, numeric, ranked, small
from hloeval.ir import ops
from hloeval.ir.graph import Value
from hloeval.ir.shapes import inserted, resized
from hloeval.ir.types import I32, Shape, Type

movement = StepTable()


@movement.add(small, weight=2, tiny=True)
def reshape(b: Builder, x: Value) -> Value:
    shapes = [
        inserted(x.shape, b.choose.between(0, x.rank), 1),
        tuple(size for size in x.shape if size != 1),
        (x.size,),
        x.shape[::-1],
        *((rows, x.size // rows) for rows in (2, 3) if x.size % rows == 0),
    ]
    return b.put(ops.reshape(x, b.choose.pick(shapes)))


@movement.add(ranked, weight=2, tiny=True)
def transpose(b: Builder, x: Value) -> Value:
    return b.transpose(x, b.choose.shuffled(range(x.rank)))


@movement.add(small, weight=2, tiny=True)
def broadcast(b: Builder, x: Value) -> Value:
    if b.choose.one_in(12):
        return b.create("broadcast", [x], [Type((2, *x.shape), x.dtype)], sizes=[2])[0]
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
    return b.put(ops.reverse(x, axes))


@movement.add(ranked, small)
def pad(b: Builder, x: Value) -> Value:
    low = [b.choose.pick((0, 1, -1 if size > 1 else 2)) for size in x.shape]
    high, interior = ([b.choose.below(2) for _ in x.shape] for _ in range(2))
    return b.put(ops.pad(x, b.operand((), x.dtype), low, high, interior))


@movement.add(ranked, small, tiny=True)
def concatenate(b: Builder, x: Value) -> Value:
    axis = b.choose.below(x.rank)
    size = b.choose.pick((1, 2, 1, 2, 0))
    parts = [x, b.operand(resized(x.shape, axis, size), x.dtype) if size else other(b, x)]
    if b.choose.one_in(8):
        parts.append(b.argument(resized(x.shape, axis, 0), x.dtype))
    return b.concatenate(b.choose.shuffled(parts), axis)


@movement.add(ranked, numeric)
def add_iota(b: Builder, x: Value) -> Value:
    return b.op("add", x, b.iota(x.shape, x.dtype, b.choose.below(x.rank)))


@movement.add(ranked)
def dynamic_slice(b: Builder, x: Value) -> Value:
    return b.dynamic_slice(x, _starts(b, x), window(b, x.shape))


@movement.add(ranked)
def dynamic_update_slice(b: Builder, x: Value) -> Value:
    if b.choose.one_in(2):
        return b.dynamic_update_slice(x, b.operand(window(b, x.shape), x.dtype), _starts(b, x))
    larger = resized(x.shape, b.choose.below(x.rank), max(x.shape) + 1)
    return b.dynamic_update_slice(b.operand(larger, x.dtype), x, _starts(b, x))


def window(b: Builder, shape: Shape) -> Shape:
    return tuple(size - b.choose.below(size) for size in shape)


def index_dtype(b: Builder) -> DType:
    return b.choose.pick((I32,) * 8 + INTEGERS)


def _starts(b: Builder, x: Value) -> list[Value]:
    dtype = index_dtype(b)
    return [b.operand((), dtype) if b.choose.one_in(2) else b.constant(0, dtype) for _ in x.shape]
