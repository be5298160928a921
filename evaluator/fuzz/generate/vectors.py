"""Work on many small vectors and matrices, as `vmap` leaves it."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.ir import ops
from hloeval.ir.attributes import DotDims, GatherDims, ScatterDims
from hloeval.ir.graph import Value
from hloeval.ir.shapes import free_dims, without
from hloeval.ir.types import F32, F64, I8, I32

_MOST_ELEMENTS = 2000


def small_vectors(b: Builder) -> list[Value]:
    """Sums come last, since a rounded value may be used for nothing that amplifies its error."""
    sizes = [b.choose.pick((3, 2, 4, 1)) for _ in range(b.choose.below(3))]
    sizes.insert(b.choose.below(len(sizes) + 1), b.choose.pick((32, 33, 35)))
    x = b.argument((*sizes, b.choose.pick((3, 2, 4, 10))), b.choose.pick((I32, F32, F64, I8)))
    values = [b.op("negate", x)]
    for _ in range(2 + b.choose.below(5)):
        x = b.choose.pick(values[-2:])
        steps = (_combined, _cut, _joined, _padded, _turned, _merged, _gathered, _scattered)
        values.append(b.choose.pick(steps if x.size < _MOST_ELEMENTS else (_cut,))(b, x))
    last = b.choose.pick((_reduced, _multiplied, _combined))(b, values[-1])
    return [last, *b.choose.subset(values)[:2]]


def _batch_of(x: Value) -> int:
    return x.shape.index(max(x.shape))


def _any_axis(b: Builder, x: Value) -> int:
    """Seldom that of the batch."""
    others = free_dims(x.rank, [_batch_of(x)])
    return _batch_of(x) if not others or b.choose.one_in(8) else b.choose.pick(others)


def _combined(b: Builder, x: Value) -> Value:
    axes = sorted(b.choose.subset(range(x.rank)))
    other = b.broadcast(b.invariant(tuple(x.shape[d] for d in axes), x.dtype), x.shape, axes)
    if b.choose.one_in(2):
        return b.select(b.compare("LT", x, other), other, b.op("negate", x))
    return b.op("subtract" if x.kind == "signed" else "maximum", x, other)


def _cut(b: Builder, x: Value) -> Value:
    axis, box = _any_axis(b, x), list(map(range, x.shape))
    box[axis] = box[axis][b.choose.below(min(x.shape[axis], 3)) :: b.choose.pick((1, 1, 2))]
    return b.slice(x, box)


def _joined(b: Builder, x: Value) -> Value:
    other = b.invariant(x.shape, x.dtype) if b.choose.one_in(2) else b.op("negate", x)
    return b.concatenate(b.choose.shuffled([x, other]), _any_axis(b, x))


def _padded(b: Builder, x: Value) -> Value:
    axis = _any_axis(b, x)
    if b.choose.one_in(3):
        return b.put(ops.reverse(x, [axis]))
    edges = ([b.choose.below(2) * (dim == axis) for dim in range(x.rank)] for _ in range(3))
    return b.put(ops.pad(x, b.invariant((), x.dtype), *edges))


def _turned(b: Builder, x: Value) -> Value:
    return b.transpose(x, b.choose.shuffled(range(x.rank)))


def _merged(b: Builder, x: Value) -> Value:
    """Two dimensions become one, or trade their sizes."""
    if x.rank < 3:
        return b.expand(x, (*x.shape, 1), [x.rank])
    at = b.choose.below(x.rank - 1)
    first, second = x.shape[at : at + 2]
    middle = b.choose.pick(((first * second,), (second, first)))
    return b.reshape(x, (*x.shape[:at], *middle, *x.shape[at + 2 :]))


def _indexing(b: Builder, x: Value) -> tuple[int, tuple[int, ...], tuple[int, ...], Value]:
    """The axis that is indexed, those that are mapped over or taken whole, and the indices."""
    axis, batch = _any_axis(b, x), _batch_of(x)
    mapped = (batch,) if axis != batch and b.choose.one_in(2) else ()
    shape = (*(x.shape[dim] for dim in mapped), b.choose.pick((2, 1, 3)), 1)
    indices = b.with_number("and", b.invariant(shape, I32), 3)
    return axis, mapped, tuple(free_dims(x.rank, [axis], mapped)), indices


def _window_dims(b: Builder, whole: tuple[int, ...], indices: Value) -> tuple[int, ...]:
    return tuple(sorted(b.choose.shuffled(range(len(whole) + indices.rank - 1))[: len(whole)]))


def _gathered(b: Builder, x: Value) -> Value:
    axis, mapped, whole, indices = _indexing(b, x)
    offsets, lanes = _window_dims(b, whole, indices), tuple(range(len(mapped)))
    dims = GatherDims(offsets, (axis,), mapped, lanes, (axis,), indices.rank - 1)
    sizes = [size if dim in whole else 1 for dim, size in enumerate(x.shape)]
    return b.put(ops.gather(x, indices, dims, sizes))


def _scattered(b: Builder, x: Value) -> Value:
    axis, mapped, whole, indices = _indexing(b, x)
    window, lanes = _window_dims(b, whole, indices), tuple(range(len(mapped)))
    shape = list(indices.shape[:-1])
    for at, dim in zip(window, whole, strict=True):
        shape.insert(at, x.shape[dim])
    dims = ScatterDims(window, (axis,), mapped, lanes, (axis,), indices.rank - 1)
    updates = b.argument(tuple(shape), x.dtype)
    return b.scatter([x, indices, updates], dims, "add" if x.kind == "signed" else "maximum", False)


def _reduced(b: Builder, x: Value) -> Value:
    axes = b.choose.subset(range(x.rank)) or [_any_axis(b, x)]
    return b.reduce(x, b.choose.pick(("add", "maximum", "minimum")), axes)


def _multiplied(b: Builder, x: Value) -> Value:
    axis, batch = _any_axis(b, x), _batch_of(x)
    shared = (batch,) if axis != batch and not b.choose.one_in(3) else ()
    summed = () if b.choose.one_in(4) else (axis,)
    shape = (*without(x.shape, free_dims(x.rank, shared, summed)), *b.any_shape()[:1])
    places = {dim: sorted((*shared, *summed)).index(dim) for dim in (*shared, *summed)}
    their_shared, their_summed = (tuple(places[dim] for dim in dims) for dims in (shared, summed))
    other = b.argument(shape, x.dtype)
    if b.choose.one_in(2):
        return b.put(ops.dot_general(other, x, DotDims(their_shared, shared, their_summed, summed)))
    return b.put(ops.dot_general(x, other, DotDims(shared, their_shared, summed, their_summed)))
