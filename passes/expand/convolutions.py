"""Convolutions with small windows, or of one channel, as a sum of shifted slices or a dot."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import TypeVar

from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.builders import build, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.barriers import stored
from hloeval.passes.batching.plus_zero import from_plus_zero
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import combined, expand, is_expandable
from hloeval.passes.expand.windows import padded, taps_of

T = TypeVar("T")

_MOST_TAPS, _MOST_TAPS_OF_ONE_CHANNEL = 27, 256
_TAPS_A_KERNEL = 16
"""LLVM does not vectorize a kernel that reads many more slices."""


@matches(traits.CONVOLUTION, reassociates=True)
def expand_convolution(op: Op, rewriter: Rewriter) -> None:
    """convolve(x, w) -> x[0:-2] * w[0] + x[1:-1] * w[1] + x[2:] * w[2]"""
    (image, kernel), dims, groups = op.operands, op["dimension_numbers"], op["feature_group_count"]
    features = op.result.shape[dims.output_feature_dimension]
    is_one_channel = kernel.shape[dims.kernel_input_feature_dimension] == 1
    most = _MOST_TAPS_OF_ONE_CHANNEL if is_one_channel else _MOST_TAPS
    if not is_expandable(op, rewriter) or not 2 <= kernel.size // features <= most:
        return
    is_depthwise = groups == features == image.shape[dims.input_feature_dimension]
    is_plain = op["batch_group_count"] == 1 and not any(op.get("window_reversal", ()))
    if not is_plain or max(op.get("lhs_dilation") or [1]) > 1 or not (groups == 1 or is_depthwise):
        return
    places = {"features last": image.rank - 1} | ({"features first": 1} if features > 1 else {})
    expand(op, rewriter, {name: partial(_draft, op, rewriter, at) for name, at in places.items()})


@matches(traits.CONVOLUTION, reassociates=True)
def expand_pointwise(op: Op, rewriter: Rewriter) -> None:
    """a convolution with a window of one element -> x @ w"""
    (image, kernel), dims = op.operands, op["dimension_numbers"]
    if any(kernel.shape[dim] > 1 for dim in dims.kernel_spatial_dimensions):
        return
    is_grouped = op["feature_group_count"] > 1 or op["batch_group_count"] > 1
    is_spread = any(map(any, op.get("padding", ()))) or max(op.get("lhs_dilation") or [1]) > 1
    if is_grouped or is_spread or not is_expandable(op, rewriter):
        return

    def draft() -> Value:
        box = list(slices.whole(image.shape))
        for dim, step in zip(
            dims.input_spatial_dimensions, op.get("window_strides") or (), strict=False
        ):
            box[dim] = box[dim][::step]
        order = (dims.input_batch_dimension, *dims.input_spatial_dimensions)
        rows = views.transpose(slices.cut(image, box), [*order, dims.input_feature_dimension])
        order = (dims.kernel_input_feature_dimension, dims.kernel_output_feature_dimension)
        weights = views.arrange(kernel, order, [kernel.shape[dim] for dim in order])
        summed = DotDims((), (), (rows.rank - 1,), (0,))
        product = ops.dot_general(rows, weights, summed, op.get("precision_config"))
        if weights.shape[0] == 1:  # XLA makes that a multiplication
            product = from_plus_zero(op, rewriter, product)
        order = (dims.output_batch_dimension, *dims.output_spatial_dimensions)
        return views.broadcast(product, op.result.shape, [*order, dims.output_feature_dimension])

    rewriter.replace(op, *rewriter.choose(op, {"dot": draft}, replaces=[op]))


def _draft(op: Op, rewriter: Rewriter, at: int) -> Value:
    """It works in the layout [batch, *places], with the features put in as the dimension `at`."""
    (image, kernel), dims = op.operands, op["dimension_numbers"]

    def laid_out(batch: T, places: Sequence[T], features: T) -> list[T]:
        return [batch, *places[: at - 1], features, *places[at - 1 :]]

    image = views.transpose(
        image,
        laid_out(
            dims.input_batch_dimension, dims.input_spatial_dimensions, dims.input_feature_dimension
        ),
    )
    order = laid_out(
        dims.kernel_output_feature_dimension,
        dims.kernel_spatial_dimensions,
        dims.kernel_input_feature_dimension,
    )
    kernel = views.transpose(kernel, order)
    order = laid_out(
        dims.output_batch_dimension, dims.output_spatial_dimensions, dims.output_feature_dimension
    )
    shape, ones = [op.result.shape[dim] for dim in order], [1] * (image.rank - 2)
    zero, padding = build.full((), 0, image.dtype), op.get("padding") or [(0, 0)] * len(ones)
    taps = taps_of(
        stored(padded(image, zero, laid_out((0, 0), padding, (0, 0)))),
        (1, *kernel.shape[1:]),
        (*shape[:at], op["feature_group_count"], *shape[at + 1 :]),
        laid_out(1, op.get("window_strides") or ones, 1),
        laid_out(1, op.get("rhs_dilation") or ones, 1),
    )
    weights = views.reshape(kernel, (shape[at], kernel.size // shape[at]))
    weights = stored(views.transpose(weights, (1, 0)))
    terms = [
        ops.multiply(
            views.broadcast(tap, shape),
            views.broadcast(slices.element_at(weights, 0, k), shape, [at]),
        )
        for k, tap in enumerate(taps)
    ]
    while len(terms) > _MOST_TAPS:
        terms[: _TAPS_A_KERNEL + 1] = [stored(reduce(ops.add, terms[: _TAPS_A_KERNEL + 1]))]
    total = combined(op, rewriter, traits.ADD, terms, zero)
    return views.broadcast(stored(total), op.result.shape, order)
