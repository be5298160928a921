"""Pieces of library programs: pooling, convolutions, wrapping, and work between transposes."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import elementwise
from hloeval.evaluator.fuzz.generate.graphs import steps
from hloeval.evaluator.fuzz.generate.shapes import movement
from hloeval.evaluator.fuzz.generate.structured import convolution, dot_general, reduce
from hloeval.evaluator.fuzz.generate.structured import reduce_window as pool
from hloeval.evaluator.fuzz.generate.values import Value
from hloeval.evaluator.fuzz.generate.writer import array

_DIVISORS = (6.0, -2.5, 0.1, 6.2831855, 1.0, 3e-7, 1e20)


def layer(b: Builder) -> list[Value]:
    x = b.argument(b.any_shape(2), b.choose.pick(("f32", "f32", "f64", "i32")))
    own = (_pool_gradient, _upsampled, _wrapped, _between_transposes, _both_signs, _negated_twice)
    y = b.choose.pick((*own, _joined_gates, pool, convolution, reduce, dot_general))(b, x)
    return [steps(b, y, 0, 2)]


def _pool_gradient(b: Builder, x: Value) -> Value:
    """Mostly with windows that do not overlap."""
    window = [min(size, b.choose.pick((2, 1, 3))) for size in x.shape]
    strides = [1 if b.choose.one_in(8) else size for size in window]
    counts = tuple((n - w) // s + 1 for n, w, s in zip(x.shape, window, strides, strict=True))
    pair, direction = [b.fresh((), x.element) for _ in range(2)], b.choose.pick(("GE", "LE", "GT"))
    select = b.region(pair, lambda u, v: [b.compare(direction, u, v)])
    operands = [x, b.argument(counts, x.element), b.constant(0, x.element)]
    attributes = f"window_dimensions = {array(window)}, window_strides = {array(strides)}"
    result, regions = b.fresh(x.shape, x.element, True), [select, b.combining("add", x.element)]
    return b.generic("select_and_scatter", operands, [result], attributes, regions)


def _upsampled(b: Builder, x: Value) -> Value:
    """The gradient of average pooling, or nearly that."""
    window = [b.choose.pick((2, 1, 3)) for _ in x.shape]
    low, high, gaps = ([w - 1 + b.choose.one_in(24) for w in window] for _ in range(3))
    padded = tuple(
        n + (n - 1) * g + a + z for n, g, a, z in zip(x.shape, gaps, low, high, strict=True)
    )
    syntax = f"{{}}, low = {low}, high = {high}, interior = {gaps}"
    filler = b.constant(int(b.choose.one_in(12)), x.element)
    operands = [b.op("pad", x, filler, syntax=syntax, shape=padded), b.constant(0, x.element)]
    result = b.fresh(tuple(n - w + 1 for n, w in zip(padded, window, strict=True)), x.element, True)
    attributes, region = f"window_dimensions = {array(window)}", b.combining("add", x.element)
    return b.generic("reduce_window", operands, [result], attributes, [region])


def _wrapped(b: Builder, x: Value) -> Value:
    return b.with_number("remainder", b.convert(x, "f32"), b.choose.pick(_DIVISORS))


def _between_transposes(b: Builder, x: Value) -> Value:
    order = b.choose.shuffled(range(x.rank))
    other = b.transpose(b.argument(x.shape, x.element), order)
    y = b.op(b.choose.pick(("add", "multiply", "maximum")), b.transpose(x, order), other)
    if b.choose.one_in(2):
        y = b.concatenate([y, other], b.choose.below(x.rank))
    y = b.choose.pick((elementwise, movement))(b, y)
    back = [order.index(axis) for axis in range(x.rank)]
    return b.transpose(y, back) if y.rank == x.rank else y


def _joined_gates(b: Builder, x: Value) -> Value:
    """Transposed parts that are joined for one dot, as in the gradient of a recurrent cell."""
    order = b.choose.shuffled(range(x.rank))
    parts = [b.transpose(part, order) for part in (x, b.argument(x.shape, x.element))]
    if b.choose.one_in(6):
        parts.append(b.argument(parts[0].shape, x.element))
    return dot_general(b, b.concatenate(parts, b.choose.below(x.rank)))


def _both_signs(b: Builder, x: Value) -> Value:
    """`f(x @ w) + f(-x @ w)`, as a logistic likelihood has it."""
    w = b.argument(x.shape[-1:], x.element)
    syntax = f"{{}}, contracting_dims = [{x.rank - 1}] x [0]"
    products = [
        b.op("dot_general", side, w, syntax=syntax, shape=x.shape[:-1])
        for side in (x, b.op("negate", x))
    ]
    return b.concatenate([b.op("abs", products[0]), products[1]], 0)


def _negated_twice(b: Builder, x: Value) -> Value:
    return b.op(b.choose.pick(("negate", "abs")), b.op("negate", x))
