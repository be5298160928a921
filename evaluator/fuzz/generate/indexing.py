"""Indexing that can be written out: neighbours, few places, and one-hot masks."""

from hloeval.evaluator.fuzz.elements import identity
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.graphs import steps
from hloeval.ir import ops
from hloeval.ir.attributes import GatherDims, ScatterDims
from hloeval.ir.graph import Value
from hloeval.ir.shapes import without
from hloeval.ir.types import F32, F64, I8, I32, I64, U8, U32, Shape


def indexing(b: Builder) -> list[Value]:
    shape = (*b.any_shape()[:2], b.choose.pick((5, 2, 3, 7)))
    shape = tuple(b.choose.shuffled(shape))
    x = b.argument(shape, b.choose.pick((F32, I32, F64, I8)))
    x = b.op("abs", x) if b.choose.one_in(3) else x
    y = b.choose.pick((_gathered, _scattered, _one_hot))(b, x, b.choose.below(x.rank))
    return [steps(b, y, 0, 1)]


def _indices(b: Builder, lanes: Shape, length: int) -> Value:
    """Of the shape `lanes + (n, k)`. Constant ones are neighbours, with something at the edges."""
    count, sides = b.choose.pick((length, length, 1, 2)), b.choose.pick((1, 2, 3))
    if b.choose.one_in(2):
        return b.argument((*lanes, min(count, 3), sides), b.choose.pick((I32, I8, U8, U32, I64)))
    offsets = [b.choose.pick((1, -1, 0, 2, -2)) for _ in range(sides)]
    places = [at + offset for at in range(count) for offset in offsets]
    if not b.choose.one_in(3):
        edge = b.choose.pick((None, 0, length - 1))
        places = [at % length if 0 <= at < length or edge is None else edge for at in places]
    table = b.table(places, I32, (count, sides))
    return b.broadcast(table, (*lanes, count, sides), [len(lanes), len(lanes) + 1])


def _dims(b: Builder, x: Value, axis: int) -> tuple[tuple[int, ...], tuple[int, ...], Value]:
    """The dimensions that are mapped over, those that are taken whole, and the indices."""
    others = [dim for dim in range(x.rank) if dim != axis]
    mapped = tuple(sorted(b.choose.subset(others)))
    indices = _indices(b, tuple(x.shape[dim] for dim in mapped), x.shape[axis])
    return mapped, tuple(dim for dim in others if dim not in mapped), indices


def _gathered(b: Builder, x: Value, axis: int) -> Value:
    mapped, whole, indices = _dims(b, x, axis)
    lanes, offsets = tuple(range(len(mapped))), tuple(range(len(whole)))
    dims = GatherDims(offsets, (axis,), mapped, lanes, (axis,), indices.rank)
    sizes = [size if dim in whole else 1 for dim, size in enumerate(x.shape)]
    y = b.put(ops.gather(x, indices, dims, sizes))
    if b.choose.one_in(2):
        return y
    return b.reduce(b.op("abs", y), b.choose.pick(("add", "maximum")), [y.rank - 1])


def _scattered(b: Builder, x: Value, axis: int) -> Value:
    """It combines, since which of two updates for one place stays is the backend's choice."""
    mapped, whole, indices = _dims(b, x, axis)
    lanes, windows = tuple(range(len(mapped))), tuple(range(len(whole)))
    updates = b.argument((*(x.shape[dim] for dim in whole), *indices.shape), x.dtype)
    dims = ScatterDims(windows, (axis,), mapped, lanes, (axis,), indices.rank)
    is_single = indices.shape[-2:] == (1, 1)
    combiner = b.choose.pick((None, "add") if is_single else ("add", "maximum"))
    return b.scatter([x, indices, updates], dims, combiner, False)


def _one_hot(b: Builder, x: Value, axis: int) -> Value:
    """A reduce under the mask `index == key`, with the keys along the axis."""
    dtype, others = b.choose.pick((I32, I8, U8, U32, I64)), without(range(x.rank), [axis])
    keys = b.iota(x.shape, dtype, axis)
    keys = b.with_number("add", keys, b.choose.pick((0, 1, -2)))
    index = b.broadcast(b.argument(without(x.shape, [axis]), dtype), x.shape, others)
    lhs, rhs = b.choose.shuffled([index, keys])
    mask = b.compare("NE" if b.choose.one_in(12) else "EQ", lhs, rhs)
    if not b.choose.one_in(3):
        x = b.broadcast(b.argument(without(x.shape, [axis]), x.dtype), x.shape, others)
    combiner = b.choose.pick(("add", "add", "maximum"))
    if b.choose.one_in(3):
        hits = b.convert(mask, x.dtype)
        masked = hits if b.choose.one_in(2) else b.op("multiply", hits, x)
    else:
        idle = 0 if b.choose.one_in(6) else identity(combiner, x.dtype)
        masked = b.select(mask, x, b.full(idle, x))
    return b.reduce(masked, combiner, b.choose.subset(range(x.rank)) or [axis])
