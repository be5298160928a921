"""Steps that combine many elements: reductions, products, sorting and linear algebra."""

from hloeval.evaluator.fuzz.elements import combiners, identity
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.drawing import draw
from hloeval.evaluator.fuzz.generate.movement import transpose
from hloeval.evaluator.fuzz.generate.steps import StepTable, numeric, ranked, real, small
from hloeval.ir import ops
from hloeval.ir.graph import Value
from hloeval.ir.shapes import resized, without
from hloeval.ir.traits import REDUCE
from hloeval.ir.types import F32, F64, I32, Type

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
    if not b.choose.one_in(3):
        return draw(b, "reduce_window", x, x.type.scalar)
    # A prefix sum, as JAX writes it.
    axis = b.choose.below(x.rank)
    window = resized((1,) * x.rank, axis, x.shape[axis])
    padding = [(size - 1, 0) for size in window]
    return b.reduce_window(x, b.choose.pick(combiners(x.dtype)), window, padding=padding)


@structured.add(ranked, real, exact=True)
def sort(b: Builder, x: Value) -> Value:
    return draw(b, "sort", x, *[Type(x.shape, b.any_dtype())] * b.choose.below(2))


@structured.add(ranked, lambda x: x.dtype == I32)
def top_k(b: Builder, x: Value) -> Value:
    return draw(b, "chlo.top_k", x)


@structured.add(ranked, lambda x: x.dtype == I32, exact=True)
def pool_gradient(b: Builder, x: Value) -> Value:
    size = b.choose.between(1, x.shape[-1])
    source = b.operand((*x.shape[:-1], x.shape[-1] - size + 1), x.dtype)
    select = b.region([x.dtype] * 2, lambda u, v: [b.compare("GE", u, v)])
    scatter, window = b.combining("add", x.dtype), [1] * (x.rank - 1) + [size]
    return b.put(ops.select_and_scatter(x, source, b.constant(0, x.dtype), select, scatter, window))


@structured.add(numeric, lambda x: x.rank in (1, 2))
def matrix_product(b: Builder, x: Value) -> Value:
    product = draw(b, "dot", x, Type(b.any_shape(), x.dtype))
    return b.transpose(product, (1, 0)) if product.rank == 2 and b.choose.one_in(2) else product


@structured.add(numeric, small, weight=3)
def dot_general(b: Builder, x: Value) -> Value:
    sides: list[Value | Type] = [x, Type(b.any_shape(1)[:2], x.dtype)]
    product = draw(b, "dot_general", *b.choose.shuffled(sides))
    return transpose(b, product) if product.rank > 1 and b.choose.one_in(4) else product


@structured.add(small, lambda x: x.dtype in (F32, F64, I32), weight=2)
def convolution(b: Builder, x: Value) -> Value:
    """In one spatial dimension. `x` is the image or the kernel."""
    x = b.reshape(x, (1, 1, 1, *x.shape)[-3:] if x.rank <= 3 else x.shape)
    if b.choose.one_in(3):
        return draw(b, "convolution", Type((4, 4, 4), x.dtype), x)
    kernel = tuple(b.choose.pick((2, 1, 3)) for _ in range(3))
    return draw(b, "convolution", x, Type(kernel, x.dtype))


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
