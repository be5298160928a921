"""Steps that combine many elements: reductions, products, sorting and linear algebra."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.shapes import transpose
from hloeval.evaluator.fuzz.generate.steps import Steps, exact, numeric, ranked, real, small
from hloeval.evaluator.fuzz.generate.values import COMPLEX, Value, combiners, identity, without
from hloeval.evaluator.fuzz.generate.writer import array

structured = Steps()


def _lapack(x: Value) -> bool:
    return x.element in ("f32", "f64")


@structured.add(ranked, weight=3)
def reduce(b: Builder, x: Value) -> Value:
    axes = b.choose.shuffled(b.choose.subset(range(x.rank))) or [x.rank - 1]
    return b.reduce(x, b.choose.pick(combiners(x.element)), axes)


@structured.add(ranked, real, exact)
def argmax(b: Builder, x: Value) -> Value:
    """As JAX writes it: NaN wins, then the first position."""
    axis = b.choose.below(x.rank)
    direction, combiner = b.choose.pick((("GT", "maximum"), ("LT", "minimum")))

    def better(u: Value, i: Value, v: Value, j: Value) -> list[Value]:
        wins = b.op("or", b.compare(direction, u, v), b.compare("NE", u, u))
        first = b.op("or", wins, b.op("and", b.compare("EQ", u, v), b.compare("LT", i, j)))
        return [b.select(wins, u, v), b.select(first, i, j)]

    elements = (x.element, "i32")
    operands = [x, b.iota(x.shape, "i32", axis)]
    operands += [b.constant(identity(combiner, x.element), x.element), b.constant(0, "i32")]
    results = [b.fresh(without(x.shape, [axis]), element) for element in elements]
    region = b.region([b.fresh((), element) for element in elements * 2], better)
    b.generic("reduce", operands, results, f"dimensions = {array([axis])}", [region])
    return b.choose.pick(results[::-1])


@structured.add(ranked, small)
def reduce_window(b: Builder, x: Value) -> Value:
    axis, combiner = b.choose.below(x.rank), b.choose.pick(combiners(x.element))
    size, stride, spread, dilation = (b.choose.pick((1, 2, 1)) for _ in range(4))
    low, high = b.choose.below(2), b.choose.below(2)
    if b.choose.one_in(3):  # a prefix sum
        size, stride, spread, dilation, low, high = x.shape[axis], 1, 1, 1, x.shape[axis] - 1, 0
    reach, length = (size - 1) * dilation + 1, (x.shape[axis] - 1) * spread + 1
    high = max(high, reach - length - low)
    count = (length + low + high - reach) // stride + 1
    settings = {
        "window_dimensions": size,
        "window_strides": stride,
        "base_dilations": spread,
        "window_dilations": dilation,
    }
    axes = range(x.rank)
    attributes = [
        f"{k} = {array([n if a == axis else 1 for a in axes])}" for k, n in settings.items()
    ]
    padding = [[low, high] if a == axis else [0, 0] for a in axes]
    attributes.append(f"padding = dense<{padding}> : tensor<{x.rank}x2xi64>")
    result = b.fresh(tuple(count if a == axis else x.shape[a] for a in axes), x.element, True)
    operands = [x, b.constant(identity(combiner, x.element), x.element)]
    region = b.combining(combiner, x.element)
    return b.generic("reduce_window", operands, [result], ", ".join(attributes), [region])


@structured.add(ranked, real, exact)
def sort(b: Builder, x: Value) -> Value:
    operands = [x, b.operand(x.shape, b.any_element())] if b.choose.one_in(2) else [x]
    direction, order = b.choose.pick(("LT", "GT")), "TOTALORDER" if x.kind == "float" else ""
    region = b.region(
        [b.fresh((), operand.element) for operand in operands for _ in range(2)],
        lambda u, v, *_: [b.compare(direction, u, v, order)],
    )
    results = [b.like(operand) for operand in operands]
    axis = b.choose.between(0, x.rank) - 1
    b.generic("sort", operands, results, f"dimension = {axis} : i64, is_stable = true", [region])
    return results[-1]


@structured.add(ranked, lambda x: x.element == "i32")
def top_k(b: Builder, x: Value) -> Value:
    k = b.choose.between(1, x.shape[-1])
    results = [b.fresh((*x.shape[:-1], k), "i32") for _ in range(2)]
    return b.generic("chlo.top_k", [x], results, f"k = {k} : i64")


@structured.add(ranked, exact, lambda x: x.element == "i32")
def pool_gradient(b: Builder, x: Value) -> Value:
    size = b.choose.between(1, x.shape[-1])
    source = b.operand((*x.shape[:-1], x.shape[-1] - size + 1), x.element)
    pair = [b.fresh((), x.element), b.fresh((), x.element)]
    regions = [b.region(pair, lambda u, v: [b.compare("GE", u, v)]), b.combining("add", x.element)]
    window = f"window_dimensions = {array([1] * (x.rank - 1) + [size])}"
    operands = [x, source, b.constant(0, x.element)]
    return b.generic("select_and_scatter", operands, [b.like(x)], window, regions)


@structured.add(numeric, lambda x: x.rank in (1, 2))
def matrix_product(b: Builder, x: Value) -> Value:
    y = b.operand((x.shape[-1], *b.choose.pick(((2,), (3,), ()))), x.element)
    product = b.op("dot", x, y, syntax="{}", shape=x.shape[:-1] + y.shape[1:])
    return b.transpose(product, (1, 0)) if product.rank == 2 and b.choose.one_in(2) else product


@structured.add(numeric, small, weight=3)
def dot_general(b: Builder, x: Value) -> Value:
    axes = b.choose.shuffled(range(x.rank))
    batch = [axes.pop()] if axes and b.choose.one_in(4) else []
    contracted = axes[: b.choose.pick((1, 1, 1, 2, 0))]
    sizes = [x.shape[axis] for axis in batch + contracted] + list(b.any_shape()[:1])
    places = b.choose.shuffled(range(len(sizes)))
    y = b.operand(tuple(sizes[places.index(axis)] for axis in range(len(sizes))), x.element)
    sides = [
        (x, batch, contracted),
        (y, places[: len(batch)], places[len(batch) :][: len(contracted)]),
    ]
    (lhs, lhs_batch, lhs_sum), (rhs, rhs_batch, rhs_sum) = b.choose.shuffled(sides)
    shape = (
        *(x.shape[axis] for axis in batch),
        *without(lhs.shape, lhs_batch + lhs_sum),
        *without(rhs.shape, rhs_batch + rhs_sum),
    )
    syntax = f"{{}}, batching_dims = {lhs_batch} x {rhs_batch}" if batch else "{}"
    syntax += f", contracting_dims = {lhs_sum} x {rhs_sum}"
    wider = {"i8": "i32", "bf16": "f32"}.get(x.element) if b.choose.one_in(2) else None
    product = b.op("dot_general", lhs, rhs, syntax=syntax, shape=shape, element=wider)
    return transpose(b, product) if product.rank > 1 and b.choose.one_in(4) else product


@structured.add(small, lambda x: x.element in ("f32", "f64", "i32"), weight=2)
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
        image = b.operand(tuple(of_image[name] for name in image_order), x.element)
    else:
        image, of_image = x, dict(zip(image_order, x.shape, strict=True))
        feature_groups, batch_groups = pick(
            ((1, 1), (1, 1), (of_image["f"], 1), (1, of_image["b"]))
        )
        outputs = feature_groups * batch_groups * pick((1, 2))
        of_kernel = {"o": outputs, "i": of_image["f"] // feature_groups, "0": pick((2, 1, 3))}
        kernel = b.operand(tuple(of_kernel[name] for name in kernel_order), x.element)
    stride, dilation, low = pick((1, 2)), pick((1, 1, 2)), pick((0, 1))
    reach = (of_kernel["0"] - 1) * dilation + 1
    high = max(0, reach - of_image["0"] - low)
    length = (of_image["0"] + low + high - reach) // stride + 1
    sizes = {"b": of_image["b"] // batch_groups, "f": of_kernel["o"], "0": length}
    layouts = [f"[{', '.join(dims)}]" for dims in (image_order, kernel_order, order)]
    syntax = (
        f"({{}}) dim_numbers = {layouts[0]}x{layouts[1]}->{layouts[2]}, window = "
        f"{{stride = [{stride}], pad = [[{low}, {high}]], rhs_dilate = [{dilation}]}} "
        f"{{batch_group_count = {batch_groups}, feature_group_count = {feature_groups}}}"
    )
    shape = tuple(sizes[name] for name in order)
    return b.op("convolution", image, kernel, syntax=syntax, shape=shape)


@structured.add(ranked, small, lambda x: x.element in COMPLEX or _lapack(x))
def fft(b: Builder, x: Value) -> Value:
    lengths = list(x.shape[-b.choose.pick((1, 1, 2)) :])
    if x.kind == "complex":
        syntax = f"{{}}, type = {b.choose.pick(('FFT', 'IFFT'))}, length = {lengths}"
        return b.op("fft", x, syntax=syntax)
    shape, element = (*x.shape[:-1], x.shape[-1] // 2 + 1), f"complex<{x.element}>"
    y = b.op(
        "fft", x, syntax=f"{{}}, type = RFFT, length = {lengths}", shape=shape, element=element
    )
    if b.choose.one_in(2):
        syntax = f"{{}}, type = IRFFT, length = {lengths}"
        return b.op("fft", y, syntax=syntax, shape=x.shape, element=x.element)
    return y


@structured.add(small, _lapack)
def cholesky(b: Builder, x: Value) -> Value:
    matrix, lower = _dominant(b, x), b.choose.pick(("true", "false"))
    result = b.fresh(matrix.shape, x.element, rounded=True)
    b.generic("cholesky", [matrix], [result], f"lower = {lower}")
    # What the other triangle holds is the backend's choice.
    kept = _triangle(b, matrix, "GE" if lower == "true" else "LE")
    return b.select(kept, result, b.full(0, result))


@structured.add(small, _lapack)
def triangular_solve(b: Builder, x: Value) -> Value:
    left, lower, unit = (b.choose.pick(("true", "false")) for _ in range(3))
    matrix = _dominant(b, x if b.choose.one_in(2) else b.operand(x.shape, x.element))
    *batch, size, _ = matrix.shape
    known = b.fit(x, (*batch, size, 1) if left == "true" else (*batch, 1, size))
    transpose = b.choose.pick(("NO_TRANSPOSE", "TRANSPOSE"))
    attributes = f"left_side = {left}, lower = {lower}, unit_diagonal = {unit}, "
    attributes += f"transpose_a = #stablehlo<transpose {transpose}>"
    result = b.fresh(known.shape, x.element, rounded=True)
    return b.generic("triangular_solve", [matrix, known], [result], attributes)


def _dominant(b: Builder, x: Value) -> Value:
    """Symmetric, positive definite matrices, one for each vector in `x`."""
    x = b.op("tanh", b.reshape(x, x.shape if x.rank and x.shape[-1] <= 4 else (x.size, 1)))
    shape, axes = (*x.shape, x.shape[-1]), list(range(x.rank))
    rows, columns = b.broadcast(x, shape, axes), b.broadcast(x, shape, [*axes[:-1], x.rank])
    outer = b.op("multiply", rows, columns)
    return b.select(_triangle(b, outer, "EQ"), b.with_number("add", outer, 4), outer)


def _triangle(b: Builder, matrix: Value, direction: str) -> Value:
    row, column = (b.iota(matrix.shape, "i32", matrix.rank - back) for back in (2, 1))
    return b.compare(direction, row, column)
