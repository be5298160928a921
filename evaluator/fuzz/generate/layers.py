"""Pieces of library programs: pooling, convolutions, wrapping, and work between transposes."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import elementwise
from hloeval.evaluator.fuzz.generate.graphs import steps
from hloeval.evaluator.fuzz.generate.movement import movement
from hloeval.evaluator.fuzz.generate.structured import argmax, convolution, dot_general, reduce
from hloeval.evaluator.fuzz.generate.structured import reduce_window as pool
from hloeval.ir import ops
from hloeval.ir.attributes import ConvDims, DotDims
from hloeval.ir.graph import Value
from hloeval.ir.shapes import window_counts
from hloeval.ir.types import F32, F64, I32

_DIVISORS = (6.0, -2.5, 0.1, 6.2831855, 1.0, 3e-7, 1e20)


def layer(b: Builder) -> list[Value]:
    x = b.argument(b.any_shape(2), b.choose.pick((F32, F32, F64, I32)))
    on_windows = (pool, _pool_gradient, _upsampled, _scanned, convolution, _filtered, _pointwise)
    on_sums = (reduce, argmax, dot_general, _pairwise, _both_signs, _joined_gates)
    others = (_wrapped, _between_transposes, _negated_twice, _of_sines, _joined_chains, _stored)
    y = b.choose.pick((*on_windows, *on_sums, *others))(b, x)
    return [steps(b, y, 0, 2)]


def _pool_gradient(b: Builder, x: Value) -> Value:
    """Mostly with windows that do not overlap."""
    window = [min(size, b.choose.pick((2, 1, 3))) for size in x.shape]
    strides = [1 if b.choose.one_in(8) else size for size in window]
    direction = b.choose.pick(("GE", "LE", "GT"))
    select = b.region([x.dtype] * 2, lambda u, v: [b.compare(direction, u, v)])
    source = b.argument(window_counts(x.shape, window, strides), x.dtype)
    start, scatter = b.constant(0, x.dtype), b.combining("add", x.dtype)
    return b.put(ops.select_and_scatter(x, source, start, select, scatter, window, strides))


def _upsampled(b: Builder, x: Value) -> Value:
    """The gradient of average pooling, or nearly that."""
    window = [b.choose.pick((2, 1, 3)) for _ in x.shape]
    low, high, gaps = ([w - 1 + b.choose.one_in(24) for w in window] for _ in range(3))
    filler = b.constant(int(b.choose.one_in(12)), x.dtype)
    return b.reduce_window(b.put(ops.pad(x, filler, low, high, gaps)), "add", window)


def _scanned(b: Builder, x: Value) -> Value:
    """A cumulative sum or the like, or nearly that. A long one is summed in blocks."""
    axis, shape = b.choose.below(x.rank), list(x.shape)
    if b.choose.one_in(3):
        shape[axis] = b.choose.pick((32, 37))
        x = b.argument(tuple(shape), x.dtype)
    window = [size if at == axis else 1 for at, size in enumerate(shape)]
    order, extra = b.choose.pick((1, -1)), int(b.choose.one_in(12))
    padding = [(size - 1, extra * (size > 1))[::order] for size in window]
    return b.reduce_window(x, b.choose.pick(("add", "maximum", "minimum")), window, padding=padding)


def _pairwise(b: Builder, x: Value) -> Value:
    """Differences of points, weighted by their lengths and reduced."""
    shape, axes = (b.choose.pick((2, 5)), *x.shape), list(range(x.rank + 1))
    points = b.broadcast(b.argument((shape[0], shape[-1]), x.dtype), shape, [0, x.rank])
    gaps = b.op("subtract", b.broadcast(x, shape, axes[1:]), points)
    lengths = b.reduce(b.op("abs", gaps), b.choose.pick(("add", "maximum")), axes[-1:])
    weighted = b.op("multiply", gaps, b.broadcast(lengths, shape, axes[:-1]))
    if b.choose.one_in(3):
        summed = b.choose.below(x.rank)
        shared = tuple(b.choose.shuffled([axis for axis in axes[:-1] if axis != summed]))
        return b.put(ops.dot_general(lengths, gaps, DotDims(shared, shared, (summed,), (summed,))))
    over = b.choose.shuffled(b.choose.subset(axes))
    return b.reduce(weighted, b.choose.pick(("add", "minimum")), over) if over else weighted


def _filtered(b: Builder, x: Value) -> Value:
    """A long filter on each channel by itself."""
    channels, taps = b.choose.pick((1, 1, 2)), b.choose.pick((5, 29, 40))
    signal = b.argument((2, channels, 44), x.dtype)
    padding = [(b.choose.pick((0, 3, -1)), b.choose.pick((0, 2)))]
    filters, dims = (
        b.argument((channels, 1, taps), x.dtype),
        ConvDims(0, 1, (2,), 1, 0, (2,), 0, 1, (2,)),
    )
    return b.put(
        ops.convolution(signal, filters, dims, padding=padding, feature_group_count=channels)
    )


def _pointwise(b: Builder, x: Value) -> Value:
    """A convolution with a window of one element, in any layout."""
    image = b.reshape(x, (x.shape[0], x.shape[1], x.size // x.shape[0] // x.shape[1]))
    layouts = [b.choose.shuffled(each) for each in ("b0f", "0io", "b0f")]
    sizes = {"0": 1, "i": image.shape[layouts[0].index("f")], "o": b.choose.pick((2, 1, 3))}
    weights = b.argument(tuple(sizes[letter] for letter in layouts[1]), x.dtype)
    strides = [b.choose.pick((1, 2))]
    return b.put(ops.convolution(image, weights, ConvDims.of_layouts(*layouts), strides))


def _of_sines(b: Builder, x: Value) -> Value:
    """A window function, repeated for each row."""
    window = b.op("sine", b.argument(x.shape[-1:], F32))
    return b.op("multiply", b.convert(x, F32), b.broadcast(window, x.shape, [x.rank - 1]))


def _joined_chains(b: Builder, x: Value) -> Value:
    return b.concatenate([b.op("abs", x), b.op("multiply", x, x)], b.choose.below(x.rank))


def _stored(b: Builder, x: Value) -> Value:
    """A barrier as the passes mark it."""
    marks = {"hloeval.stored": True}
    return b.create("optimization_barrier", [b.op("abs", x)], [x.type], **marks)[0]


def _wrapped(b: Builder, x: Value) -> Value:
    return b.with_number("remainder", b.convert(x, F32), b.choose.pick(_DIVISORS))


def _between_transposes(b: Builder, x: Value) -> Value:
    order = b.choose.shuffled(range(x.rank))
    other = b.transpose(b.argument(x.shape, x.dtype), order)
    y = b.op(b.choose.pick(("add", "multiply", "maximum")), b.transpose(x, order), other)
    if b.choose.one_in(2):
        y = b.concatenate([y, other], b.choose.below(x.rank))
    y = b.choose.pick((elementwise, movement))(b, y)
    back = [order.index(axis) for axis in range(x.rank)]
    return b.transpose(y, back) if y.rank == x.rank else y


def _joined_gates(b: Builder, x: Value) -> Value:
    """Transposed parts that are joined for one dot, as in the gradient of a recurrent cell."""
    order = b.choose.shuffled(range(x.rank))
    parts = [b.transpose(part, order) for part in (x, b.argument(x.shape, x.dtype))]
    if b.choose.one_in(6):
        parts.append(b.argument(parts[0].shape, x.dtype))
    return dot_general(b, b.concatenate(parts, b.choose.below(x.rank)))


def _both_signs(b: Builder, x: Value) -> Value:
    """`f(x @ w) + f(-x @ w)`, as a logistic likelihood has it."""
    w = b.argument(x.shape[-1:], x.dtype)
    products = [b.dot(side, w, (x.rank - 1, 0)) for side in (x, b.op("negate", x))]
    return b.concatenate([b.op("abs", products[0]), products[1]], 0)


def _negated_twice(b: Builder, x: Value) -> Value:
    return b.op(b.choose.pick(("negate", "abs")), b.op("negate", x))
