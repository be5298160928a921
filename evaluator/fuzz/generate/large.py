"""Loops whose batched form lies on either side of a size at which XLA changes its method.

From 4,096 elements on it hands a reduce to a library, and from 32,768 on that works in tiles.
"""

from collections.abc import Callable, Sequence
from functools import partial

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import elementwise
from hloeval.evaluator.fuzz.generate.graphs import steps
from hloeval.evaluator.fuzz.generate.rows import mapped, repeated, row, with_row
from hloeval.evaluator.fuzz.generate.structured import reduce_window
from hloeval.ir import ops
from hloeval.ir.attributes import ConvDims
from hloeval.ir.graph import Value
from hloeval.ir.types import BF16, F32, F64, I32

_TABLES = ((64, 64), (63, 64), (16, 256), (64, 8, 8), (7, 24, 24), (128, 36), (4, 1024), (2, 4096))
_COMBINERS = ("add", "maximum", "add", "minimum")


def large_tensors(b: Builder) -> list[Value]:
    dtype = b.choose.pick((F32, F32, F32, F32, F64, F64, BF16, I32))
    return b.choose.pick((*[_mapped_rows] * 6, _folded_rows, _shifted, _kernel, _norms))(b, dtype)


def _mapped_rows(b: Builder, dtype: DType) -> list[Value]:
    """Some of the work may stay outside the loop, so that only batching brings it together."""
    table = b.argument(b.choose.pick(_TABLES), dtype)
    parts = [_bounded, b.choose.pick(_FUNCTIONS)]
    if b.choose.one_in(3):
        parts.insert(b.choose.below(3), elementwise)
    inside = b.choose.pick((len(parts), len(parts), 1))

    def through(chosen: Sequence[Callable[[Builder, Value], Value]], x: Value) -> Value:
        for part in chosen:
            x = part(b, x) if x.rank and x.dtype == dtype else x
        return x

    return [through(parts[inside:], mapped(b, table, partial(through, parts[:inside])))]


def _bounded(b: Builder, x: Value) -> Value:
    match b.choose.pick(("maximum", "minimum", "clamp", "", "")):
        case "":
            return x
        case "clamp":
            return b.clamp(0, x, 6)
        case name:
            other = b.full(0, x) if b.choose.one_in(2) else b.operand(x.shape, x.dtype)
            return b.op(name, x, other)


def _reduced(b: Builder, x: Value) -> Value:
    axes = b.choose.subset(range(x.rank)) or [x.rank - 1]
    return b.reduce(x, b.choose.pick(_COMBINERS), axes)


def _pooled(b: Builder, x: Value) -> Value:
    """Over windows that do not overlap, or one that takes all."""
    combiner = b.choose.pick(_COMBINERS)
    window = [min(size, b.choose.pick((size, 2, 4, 1))) for size in x.shape]
    return b.reduce_window(x, combiner, window, window_strides=window)


def _softmax(b: Builder, x: Value) -> Value:
    """Or a near miss, in which the weights escape without their sum."""
    if x.kind != "float":
        return x

    def spread(combiner: str, value: Value) -> Value:
        return b.broadcast(b.reduce(value, combiner, [x.rank - 1]), x.shape, range(x.rank - 1))

    shifted = b.op("subtract", x, spread("maximum", x))
    weights = b.op("exponential", shifted)
    total = spread("add", weights)
    match b.choose.below(3):
        case 0:
            return b.op("divide", weights, total)
        case 1:
            return b.op("subtract", shifted, b.op("log", total))
    return b.concatenate([b.choose.pick((weights, shifted)), total], 0)


def _cropped(b: Builder, x: Value) -> Value:
    """Negative padding, before a window or in a convolution."""
    length, low, high = x.shape[-1], b.choose.pick((-2, -1, 1)), b.choose.pick((1, -1, 0))
    if b.choose.one_in(2):
        edges = [[0] * (x.rank - 1) + [size] for size in (low, high)]
        return reduce_window(b, b.put(ops.pad(x, b.constant(0, x.dtype), *edges)))
    image, spread = b.reshape(x, (1, 1, x.size // length, length)), b.choose.pick((1, 1, 2))
    kernel = b.operand((1, 2, image.shape[2], 8), x.dtype)
    dims, padding = ConvDims.of_layouts("b0f1", "01io", "b01f"), [(0, 0), (low, high)]
    return b.put(ops.convolution(image, kernel, dims, padding=padding, lhs_dilation=[1, spread]))


def _dot(b: Builder, matrix: Value, vector: Value) -> Value:
    return b.dot(matrix, vector, (matrix.rank - 1, 0))


def _projected(b: Builder, x: Value) -> Value:
    weights = b.operand((x.shape[-1], b.choose.pick((3, 64))), x.dtype)
    return _reduced(b, _bounded(b, _dot(b, x, weights)))


def _any_ops(b: Builder, x: Value) -> Value:
    return steps(b, x, 1, 3) if x.size <= 256 else elementwise(b, x)


_FUNCTIONS = (_reduced, _reduced, _pooled, _softmax, _cropped, _projected, _any_ops, _any_ops)


def _folded_rows(b: Builder, dtype: DType) -> list[Value]:
    """The total of all rows, and perhaps each running total."""
    table, combiner = b.argument(b.choose.pick(_TABLES), dtype), b.choose.pick(_COMBINERS)

    def step(i: Value, total: Value, running: Value) -> list[Value]:
        total = b.op(combiner, total, _bounded(b, row(b, table, i)))
        return [total, with_row(b, running, i, total)]

    starts = [b.invariant(table.shape[1:], dtype), b.full(0, table)]
    return repeated(b, table.shape[0], starts, step)[: b.choose.between(1, 2)]


def _shifted(b: Builder, dtype: DType) -> list[Value]:
    """Rows are copied to other rows of the same tensor, with reshapes before or after."""
    shape, by = b.choose.pick(((6, 5), (400, 8), (64, 64))), b.choose.pick((1, 2))
    table = b.with_number("multiply", b.argument(shape, dtype), 3)
    buffer = b.reshape(table, b.choose.pick((shape, shape, (shape[0], 1, shape[1]))))
    is_down, is_scaled = not b.choose.one_in(4), b.choose.one_in(3)

    def step(i: Value, out: Value) -> list[Value]:
        source, place = (i, b.with_number("add", i, by))[:: 1 if is_down else -1]
        x = b.reshape(row(b, table, source), out.shape[1:])
        return [with_row(b, out, place, b.op("add", x, x) if is_scaled else x)]

    def at_once(_: Value, out: Value) -> list[Value]:
        head = b.slice(out, [range(shape[0] - by), *map(range, out.shape[1:])])
        starts = [b.constant(by * (axis == 0), I32) for axis in range(out.rank)]
        return [b.dynamic_update_slice(out, head, starts)]

    match b.choose.below(4):
        case 0:
            (out,) = at_once(buffer, buffer)
        case 1:
            (out,) = repeated(b, 2, [buffer], at_once)
        case _:
            (out,) = repeated(b, shape[0] - by, [buffer], step)
    return [b.expand(out, (1, *out.shape), [0]) if not b.choose.one_in(4) else out]


def _kernel(b: Builder, dtype: DType) -> list[Value]:
    """A recurrence of many small ops, which is worth one kernel, and one sum that may be large."""
    length = b.choose.pick((4096, 4095, 2048, 8192))
    weights = b.argument((*b.choose.pick(((), (1,), (2,))), length), dtype)
    is_dot = not b.choose.one_in(3)

    def step(_: Value, x: Value, small: Value) -> list[Value]:
        total = b.fit(_dot(b, weights, x) if is_dot else x, ())
        for _trip in range(8):
            small = b.clamp(-1, b.op("add", small, b.splat(b.fit(small, ()), small.shape)), 1)
        small = b.op("add", small, b.splat(b.clamp(-1, total, 1), small.shape))
        return [b.op("subtract", b.splat(b.clamp(0, total, 1), x.shape), x), small]

    return repeated(b, 12, [b.argument((length,), dtype), b.argument((8,), dtype)], step)


def _norms(b: Builder, dtype: DType) -> list[Value]:
    """A few long rows of a product, which are reduced across."""
    points = b.argument((b.choose.pick((40000, 32768)), 3), dtype)
    table = b.argument((b.choose.pick((3, 2)), 3), dtype)
    rows = mapped(b, table, lambda x: b.dot(x, points, (0, 1)))
    return [b.reduce(b.op("multiply", rows, rows), "add", [0])]
