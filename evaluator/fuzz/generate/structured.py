"""Steps that combine many elements: reductions, products, sorting and linear algebra."""

from hloeval.evaluator.fuzz.elements import (
    combiners,
    identity,
)
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.movement import transpose
from hloeval.evaluator.fuzz.generate.steps import StepTable, numeric, ranked, real, small
from hloeval.ir import ops
from hloeval.ir.attributes import ConvDims, DotDims
from hloeval.ir.graph import Value
from hloeval.ir.shapes import (
    dilated,
    without,
)
from hloeval.ir.traits import REDUCE
from hloeval.ir.types import (
    BF16,
    F32,
    F64,
    I8,
    I32,
    Type,
)

structured = StepTable()


def _lapack(x: Value) -> bool:
    return x.dtype in (F32, F64)


@structured.add(ranked, weight=3)
def reduce(b: Builder, x: Value) -> Value:
    axes = b.choose.shuffled(b.choose.subset(range(x.rank))) or [x.rank - 1]
    return b.reduce(x, b.choose.pick(combiners(x.dtype)), axes)


@structured.add(ranked, real, exact=True)
def argmax(b: Builder, x: Value) -> Value:
    """As JAX writes it: NaN wins, then the first position."""
    axis = b.choose.below(x.rank)
    direction, combiner = b.choose.pick((("GT", "maximum"), ("LT", "minimum")))

    def better(u: Value, i: Value, v: Value, j: Value) -> list[Value]:
        wins = b.op("or", b.compare(direction, u, v), b.compare("NE", u, u))
        first = b.op("or", wins, b.op("and", b.compare("EQ", u, v), b.compare("LT", i, j)))
        return [b.select(wins, u, v), b.select(first, i, j)]

    dtypes = (x.dtype, I32)
    operands = [x, b.iota(x.shape, I32, axis)]
    operands += [b.constant(identity(combiner, x.dtype), x.dtype), b.constant(0, I32)]
    types = [Type(without(x.shape, [axis]), dtype) for dtype in dtypes]
    op = ops.create(REDUCE, operands, types, [b.region(dtypes * 2, better)], dimensions=[axis])
    return b.choose.pick(b.place(op, rounds=False)[::-1])


@structured.add(ranked, small)
def reduce_window(b: Builder, x: Value) -> Value:
    axis, combiner = b.choose.below(x.rank), b.choose.pick(combiners(x.dtype))
    size, stride, spread, dilation = (b.choose.pick((1, 2, 1)) for _ in range(4))
    low, high = b.choose.below(2), b.choose.below(2)
    if b.choose.one_in(3):  # a prefix sum
        size, stride, spread, dilation, low, high = x.shape[axis], 1, 1, 1, x.shape[axis] - 1, 0
    high = max(high, dilated(size, dilation) - dilated(x.shape[axis], spread) - low)
    axes = range(x.rank)
    w, s, bd, wd = ([n if a == axis else 1 for a in axes] for n in (size, stride, spread, dilation))
    padding = [(low, high) if a == axis else (0, 0) for a in axes]
    return b.reduce_window(
        x, combiner, w, window_strides=s, padding=padding, base_dilations=bd, window_dilations=wd
    )


@structured.add(ranked, real, exact=True)
def sort(b: Builder, x: Value) -> Value:
    operands = [x, b.operand(x.shape, b.any_dtype())] if b.choose.one_in(2) else [x]
    direction, order = b.choose.pick(("LT", "GT")), "TOTALORDER" if x.kind == "float" else None
    region = b.region(
        [operand.dtype for operand in operands for _ in range(2)],
        lambda u, v, *_: [b.compare(direction, u, v, order)],
    )
    axis = b.choose.between(0, x.rank) - 1
    return b.put(ops.sort(operands, region, axis, is_stable=True)[-1])


@structured.add(ranked, lambda x: x.dtype == I32)
def top_k(b: Builder, x: Value) -> Value:
    k = b.choose.between(1, x.shape[-1])
    return b.create("chlo.top_k", [x], [Type((*x.shape[:-1], k), I32)] * 2, k=k)[0]


@structured.add(ranked, lambda x: x.dtype == I32, exact=True)
def pool_gradient(b: Builder, x: Value) -> Value:
    size = b.choose.between(1, x.shape[-1])
    source = b.operand((*x.shape[:-1], x.shape[-1] - size + 1), x.dtype)
    select = b.region([x.dtype] * 2, lambda u, v: [b.compare("GE", u, v)])
    scatter, window = b.combining("add", x.dtype), [1] * (x.rank - 1) + [size]
    return b.put(ops.select_and_scatter(x, source, b.constant(0, x.dtype), select, scatter, window))


@structured.add(numeric, lambda x: x.rank in (1, 2))
def matrix_product(b: Builder, x: Value) -> Value:
    y = b.operand((x.shape[-1], *b.choose.pick(((2,), (3,), ()))), x.dtype)
    product = b.create("dot", [x, y], [Type(x.shape[:-1] + y.shape[1:], x.dtype)])[0]
    return b.transpose(product, (1, 0)) if product.rank == 2 and b.choose.one_in(2) else product


@structured.add(numeric, small, weight=3)
def dot_general(b: Builder, x: Value) -> Value:
    axes = b.choose.shuffled(range(x.rank))
    batch = [axes.pop()] if axes and b.choose.one_in(4) else []
    contracted = axes[: b.choose.pick((1, 1, 1, 2, 0))]
    sizes = [x.shape[axis] for axis in batch + contracted] + list(b.any_shape()[:1])
    places = b.choose.shuffled(range(len(sizes)))
    y = b.operand(tuple(sizes[places.index(axis)] for axis in range(len(sizes))), x.dtype)
    sides = [
        (x, batch, contracted),
        (y, places[: len(batch)], places[len(batch) :][: len(contracted)]),
    ]
    (lhs, lhs_batch, lhs_sum), (rhs, rhs_batch, rhs_sum) = b.choose.shuffled(sides)
    dims = DotDims(*map(tuple, (lhs_batch, rhs_batch, lhs_sum, rhs_sum)))
    wider = {I8: I32, BF16: F32}.get(x.dtype) if b.choose.one_in(2) else None
    product = b.put(ops.dot_general(lhs, rhs, dims, dtype=wider))
    return transpose(b, product) if product.rank > 1 and b.choose.one_in(4) else product


@structured.add(small, lambda x: x.dtype in (F32, F64, I32), weight=2)
def convolution(b: Builder, x: Value) -> Value:
    """In one spatial dimension. `x` is the image or the kernel."""
    pick = b.choose.pick
    image_order, kernel_order, order = (b.choose.shuffled(dims) for dims in ("bf0", "oi0", "bf0"))
    x = b.reshape(x, (1, 1, 1, *x.shape)[-3:] if x.rank <= 3 else x.shape)
    feature_groups = batch_groups = 1
    if b.choose.one_in(3):
        kernel, of_kernel = x, dict(zip(kernel_order, x.shape, strict=True))
        feature_groups, batch_groups = pick(((1, 1), (of_kernel["o"], 1), (1, of_kernel["o"])))
        of_image = {"b": batch_groups * pick((1, 2)), "f": of_kernel["i"] * feature_groups, "0": 4}
        image = b.operand(tuple(of_image[name] for name in image_order), x.dtype)
    else:
        image, of_image = x, dict(zip(image_order, x.shape, strict=True))
        feature_groups, batch_groups = pick(
            ((1, 1), (1, 1), (of_image["f"], 1), (1, of_image["b"]))
        )
        outputs = feature_groups * batch_groups * pick((1, 2))
        of_kernel = {"o": outputs, "i": of_image["f"] // feature_groups, "0": pick((2, 1, 3))}
        kernel = b.operand(tuple(of_kernel[name] for name in kernel_order), x.dtype)
    stride, dilation, low = pick((1, 2)), pick((1, 1, 2)), pick((0, 1))
    reach = (of_kernel["0"] - 1) * dilation + 1
    high = max(0, reach - of_image["0"] - low)
    dims = ConvDims.of_layouts(image_order, kernel_order, order)
    return b.put(
        ops.convolution(
            image,
            kernel,
            dims,
            [stride],
            [(low, high)],
            None,
            [dilation],
            None,
            feature_groups,
            batch_groups,
        )
    )


@structured.add(ranked, small, lambda x: x.kind == "complex" or _lapack(x))
def fft(b: Builder, x: Value) -> Value:
    lengths = list(x.shape[-b.choose.pick((1, 1, 2)) :])
    if x.kind == "complex":
        return b.put(ops.fft(x, b.choose.pick(("FFT", "IFFT")), lengths))
    y = b.put(ops.fft(x, "RFFT", lengths))
    return b.put(ops.fft(y, "IRFFT", lengths)) if b.choose.one_in(2) else y


@structured.add(small, _lapack)
def cholesky(b: Builder, x: Value) -> Value:
    matrix, lower = _dominant(b, x), b.choose.pick((True, False))
    result = b.put(ops.cholesky(matrix, lower))
    # What the other triangle holds is the backend's choice.
    return b.select(_triangle(b, matrix, "GE" if lower else "LE"), result, b.full(0, result))


@structured.add(small, _lapack)
def triangular_solve(b: Builder, x: Value) -> Value:
    left, lower, unit = (b.choose.pick((True, False)) for _ in range(3))
    matrix = _dominant(b, x if b.choose.one_in(2) else b.operand(x.shape, x.dtype))
    *batch, size, _ = matrix.shape
    known = b.fit(x, (*batch, size, 1) if left else (*batch, 1, size))
    transpose = b.choose.pick(("NO_TRANSPOSE", "TRANSPOSE"))
    return b.put(ops.triangular_solve(matrix, known, left, lower, unit, transpose))


def _dominant(b: Builder, x: Value) -> Value:
    """Symmetric, positive definite matrices, one for each vector in `x`."""
    x = b.op("tanh", b.reshape(x, x.shape if x.rank and x.shape[-1] <= 4 else (x.size, 1)))
    shape, axes = (*x.shape, x.shape[-1]), list(range(x.rank))
    rows, columns = b.broadcast(x, shape, axes), b.broadcast(x, shape, [*axes[:-1], x.rank])
    outer = b.op("multiply", rows, columns)
    return b.select(_triangle(b, outer, "EQ"), b.with_number("add", outer, 4), outer)


def _triangle(b: Builder, matrix: Value, direction: str) -> Value:
    row, column = (b.iota(matrix.shape, I32, matrix.rank - back) for back in (2, 1))
    return b.compare(direction, row, column)
