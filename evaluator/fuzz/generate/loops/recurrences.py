"""Loops whose trips depend on each other, through products, scatters and caches."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.movement import scatter
from hloeval.evaluator.fuzz.generate.rows import repeated, row
from hloeval.evaluator.fuzz.generate.structured import reduce_window
from hloeval.ir import ops
from hloeval.ir.attributes import DotDims, ScatterDims
from hloeval.ir.graph import Value
from hloeval.ir.shapes import free_dims, resized, without
from hloeval.ir.types import C64, F32, F64, I32


def recurrence(b: Builder) -> list[Value]:
    return b.choose.pick((_filter, _filter, _cache))(b)


def _filter(b: Builder) -> list[Value]:
    """The sizes lie on either side of those at which XLA calls a library."""
    shape = (b.choose.pick((2, 1, 3)), b.choose.pick((2, 4, 1)), b.choose.pick((8, 7, 3, 9)))
    trips, dtype = b.choose.pick((3, 2, 10)), b.choose.pick((I32, I32, F32, F64, C64))
    inputs = b.argument((trips, *shape), dtype)

    def step(i: Value, x: Value) -> list[Value]:
        for _ in range(b.choose.between(1, 2)):
            y = b.choose.pick((_product, _product, scatter, _permuted, reduce_window))(b, x)
            x = b.fit(y, shape)
        return [b.op("add", x, row(b, inputs, i))]

    return repeated(b, trips, [b.argument(shape, dtype)], step)


def _product(b: Builder, x: Value) -> Value:
    """With a square matrix, or a batch of them, on either side."""
    batch, summed = (0,) * b.choose.below(2), b.choose.pick((2, 1))
    size = x.shape[summed]
    matrix = b.argument((*x.shape[: len(batch)], size, size), x.dtype)
    sides = b.choose.shuffled([(x, summed), (matrix, len(batch) + b.choose.below(2))])
    (lhs, left), (rhs, right) = sides
    return b.put(ops.dot_general(lhs, rhs, DotDims(batch, batch, (left,), (right,))))


def _permuted(b: Builder, x: Value) -> Value:
    """A scatter to known places, which only a combining one may repeat. Some lie outside."""
    dim, combiner = b.choose.below(x.rank), b.choose.pick((None, "add"))
    places = b.choose.shuffled([*range(-1, x.shape[dim] + 1)] * (2 if combiner else 1))
    indices = b.table(places[: x.shape[dim]], I32, (x.shape[dim], 1))
    dims = ScatterDims(tuple(free_dims(x.rank, (dim,))), (dim,), (), (), (dim,), 1)
    return b.scatter([b.argument(x.shape, x.dtype), indices, x], dims, combiner, False)


def _cache(b: Builder) -> list[Value]:
    """Each trip writes one position of a buffer, and a batched dot reads all of it."""
    shape = tuple(b.choose.pick((2, 3, 3, 1)) for _ in range(b.choose.pick((3, 4))))
    dtype, time = b.choose.pick((I32, F32)), b.choose.below(len(shape))
    summed, *others = b.choose.shuffled(range(len(shape)))
    batch = tuple(others[: b.choose.between(1, len(others))])
    trips = shape[time] + b.choose.below(2)  # one more is clamped, or dropped
    entries = b.argument((trips, *without(shape, [time])), dtype)
    query = b.argument(tuple(shape[dim] for dim in (*batch, summed)), dtype)
    dims = DotDims(tuple(range(len(batch))), batch, (len(batch),), (summed,))

    def step(i: Value, cache: Value, total: Value) -> list[Value]:
        written = _with_entry(b, cache, time, i, row(b, entries, i))
        read = cache if b.choose.one_in(4) else written
        total = b.op("add", total, b.put(ops.dot_general(query, read, dims)))
        if b.choose.one_in(4):
            total = b.op("add", total, b.fit(read, total.shape))
        return [written, total]

    result = tuple(shape[dim] for dim in (*batch, *free_dims(len(shape), batch, (summed,))))
    return repeated(b, trips, [b.argument(shape, dtype), b.constant(0, dtype, result)], step)


def _with_entry(b: Builder, cache: Value, dim: int, i: Value, entry: Value) -> Value:
    if b.choose.one_in(2):
        starts = [i if each == dim else b.constant(0, I32) for each in range(cache.rank)]
        return b.dynamic_update_slice(cache, b.reshape(entry, resized(cache.shape, dim, 1)), starts)
    dims = ScatterDims(tuple(range(entry.rank)), (dim,), (), (), (dim,), 0)
    return b.scatter([cache, b.reshape(i, (1,)), entry], dims, b.choose.pick((None, "add")), True)
