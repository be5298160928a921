"""Steps that move elements about."""

from hloeval.evaluator.fuzz.elements import INDEX_TYPES
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.drawing import draw
from hloeval.evaluator.fuzz.generate.elementwise import other
from hloeval.evaluator.fuzz.generate.steps import StepTable, integer, numeric, ranked, small
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import resized
from hloeval.ir.types import I32, Type

movement = StepTable()
indexed = StepTable()


@movement.add(small, weight=2, tiny=True)
def reshape(b: Builder, x: Value) -> Value:
    return draw(b, "reshape", x)


@movement.add(ranked, weight=2, tiny=True)
def transpose(b: Builder, x: Value) -> Value:
    return draw(b, "transpose", x)


@movement.add(small, weight=2, tiny=True)
def broadcast(b: Builder, x: Value) -> Value:
    if b.choose.one_in(12):
        return b.create("broadcast", [x], [Type((2, *x.shape), x.dtype)], sizes=[2])[0]
    return draw(b, "broadcast_in_dim", x)


@movement.add(ranked, weight=2, tiny=True)
def slice_(b: Builder, x: Value) -> Value:
    return draw(b, "slice", x)


@movement.add(ranked, tiny=True)
def reverse(b: Builder, x: Value) -> Value:
    return draw(b, "reverse", x)


@movement.add(ranked, small)
def pad(b: Builder, x: Value) -> Value:
    return draw(b, "pad", x, x.type.scalar)


@movement.add(ranked, small, tiny=True)
def concatenate(b: Builder, x: Value) -> Value:
    """Sometimes with a part of no elements, which a rule would not draw."""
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
    return draw(b, "dynamic_slice", x, *_starts(b, x))


@movement.add(ranked)
def dynamic_update_slice(b: Builder, x: Value) -> Value:
    """`x` is the buffer or the update."""
    larger = Type(resized(x.shape, b.choose.below(x.rank), max(x.shape) + 1), x.dtype)
    operands = (x, x.type) if b.choose.one_in(2) else (larger, x)
    return draw(b, "dynamic_update_slice", *operands, *_starts(b, x))


def _starts(b: Builder, x: Value) -> list[Value]:
    dtype = b.choose.pick(INDEX_TYPES)
    return [b.operand((), dtype) if b.choose.one_in(2) else b.constant(0, dtype) for _ in x.shape]


@indexed.add(ranked, small, weight=2)
def gather(b: Builder, x: Value) -> Value:
    return draw(b, "gather", x, Type((), I32))


@indexed.add(integer, small)
def use_as_indices(b: Builder, x: Value) -> Value:
    return b.look_up(b.operand((5,), b.any_dtype()), x)


@indexed.add(ranked, small, weight=2)
def scatter(b: Builder, x: Value) -> Value:
    return draw(b, "scatter", x, Type((), I32), x.type, accept=_writes_whole_windows)


def _writes_whole_windows(scatter: Op) -> bool:
    """Backends disagree on a window that lies partly outside, so no index may move a long one."""
    dims = attributes_of(scatter)
    return set(dims["scatter_dims_to_operand_dims"]) <= set(dims["inserted_window_dims"])
