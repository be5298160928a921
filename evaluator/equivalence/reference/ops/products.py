"""Dots and convolutions."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from jaxlib.mlir.dialects import chlo, stablehlo

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.reference.arithmetic import NEAREST, WIDE, Arithmetic, Order
from hloeval.evaluator.equivalence.reference.formats import saturated, storage, wider, wrapped
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.ops.combining import accumulated, terms_of
from hloeval.evaluator.equivalence.reference.ops.movement import padded
from hloeval.evaluator.equivalence.reference.ops.reductions import padding_of, windows
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine, implements

_FEW_PRODUCTS = {Order.WRITTEN: 2**18, Order.SHUFFLED: 2**12, Order.EXACT: 2**12}
"""Up to so many are formed one by one, so that a run can round each and choose their order."""
_CHUNK = 2**22
"""Elements of an operand that are copied or widened at a time."""


def _matmul(node: Node, machine: Machine, x: Array, y: Array) -> Array:
    """Of [batch, m, k] and [batch, k, n], in the type of the node's result."""
    dtype = node.dtype
    if not node.types[0].is_inexact:
        if x.dtype.kind == "f":
            x, y = saturated(x, dtype), saturated(y, dtype)
        return wrapped(np.matmul(wrapped(x, dtype), wrapped(y, dtype)), dtype)
    arithmetic = machine.state.arithmetic_of(node)
    if node.operand_types[0].is_inexact and machine.state.arithmetic is not NEAREST:
        x = terms_of(arithmetic, x, node.operand_dtype(0))
        y = terms_of(arithmetic, y, node.operand_dtype(1))
    step = max(1, _CHUNK // max(1, y.shape[0] * y.shape[1]))
    if y.shape[2] <= step:
        return _float_matmul(arithmetic, dtype, x, y)
    parts = (y[..., start : start + step] for start in range(0, y.shape[2], step))
    return np.concatenate([_float_matmul(arithmetic, dtype, x, part) for part in parts], 2)


def _float_matmul(arithmetic: Arithmetic, dtype: DType, x: Array, y: Array) -> Array:
    zero, is_few = (
        np.zeros((), storage(dtype)),
        x.size * y.shape[2] <= _FEW_PRODUCTS[arithmetic.order],
    )
    if arithmetic.order is not Order.EXACT:
        x, y = x.astype(zero.dtype, copy=False), y.astype(zero.dtype, copy=False)
        if is_few or y.shape[2] == x.shape[1] == 1 or not x.size:
            terms = x[:, :, None] * y.swapaxes(1, 2)[:, None]
            total = accumulated(np.add, arithmetic, zero.dtype, zero, terms, 1)
            return arithmetic.rounded(total, dtype)
        # The library has an order of its own. Cutting the sum at a random place varies it.
        cut = np.arange(x.shape[2])[arithmetic.permutation(x.shape[2])][0]
        total = x[..., :cut] @ y[:, :cut] + x[..., cut:] @ y[:, cut:]
    elif wider(dtype) == np.longdouble and not is_few:
        total = _long_matmul(x.astype(np.longdouble), y.astype(np.longdouble))
    else:
        total = WIDE.operand(x, dtype) @ WIDE.operand(y, dtype)
    return arithmetic.rounded(total + zero, dtype)


def _long_matmul(x: Array, y: Array) -> Array:
    """No library multiplies long doubles quickly. This is Ozaki's splitting into f64 products.

    The leading parts have so few bits that their product is exact. The rest is small, and so
    is its rounding error.
    """
    bits = (52 - x.shape[2].bit_length()) // 2
    parts = []
    for matrix, axis in ((x, 2), (y, 1)):
        whole = matrix.astype(np.float64)
        unit = np.ldexp(1.0, np.frexp(abs(whole).max(axis, keepdims=True))[1] - bits)
        leading = np.rint(whole / unit) * unit
        parts.append((whole, leading, (matrix - leading).astype(np.float64)))
    (_, x_leading, x_rest), (y_whole, y_leading, y_rest) = parts
    total = (x_leading @ y_leading).astype(np.longdouble) + (x_leading @ y_rest + x_rest @ y_whole)
    return np.asarray(total if np.isfinite(total).all() else x @ y)


def _contraction(
    node: Node, machine: Machine, batch: Sequence[Sequence[int]], summed: Sequence[Sequence[int]]
) -> Kernel:
    """Both arguments list the axes of each operand. The result is [batch, m, n]."""
    layouts = []
    for side in (0, 1):
        shape = node.operand_types[side].shape
        free = [axis for axis in range(len(shape)) if axis not in (*batch[side], *summed[side])]
        groups = (batch[side], summed[side], free) if side else (batch[side], free, summed[side])
        sizes = [prod(shape[axis] for axis in group) for group in groups]
        layouts.append(([axis for group in groups for axis in group], sizes))
    (x_order, x_shape), (y_order, y_shape) = layouts
    return lambda x, y: _matmul(
        node, machine, x.transpose(x_order).reshape(x_shape), y.transpose(y_order).reshape(y_shape)
    )


def _axes(numbers: Any) -> tuple[Sequence[Sequence[int]], Sequence[Sequence[int]]]:
    batch = numbers.lhs_batching_dimensions, numbers.rhs_batching_dimensions
    return batch, (numbers.lhs_contracting_dimensions, numbers.rhs_contracting_dimensions)


@implements("dot_general dot")
def _dot(node: Node, machine: Machine) -> Kernel:
    if node.name == "dot":
        kernel = _contraction(
            node, machine, ([], []), ([len(node.operand_types[0].shape) - 1], [0])
        )
    else:
        numbers = stablehlo.DotDimensionNumbers(node.attribute("dot_dimension_numbers"))
        kernel = _contraction(node, machine, *_axes(numbers))
    shape = node.shape
    if node.types[0].is_inexact or not node.operand_types[0].is_inexact:
        return lambda x, y: kernel(x, y).reshape(shape)

    def truncating(x: Array, y: Array) -> Array:
        machine.state.events.add("unspecified")  # a backend may convert the operands or the sum
        return np.reshape(kernel(x, y), shape)

    return truncating


def _summed_by(formula: Any, node: Node, machine: Machine, *operands: Array) -> Array:
    """For the rare ops that `numpy.einsum` computes."""
    if not node.types[0].is_inexact:
        return wrapped(formula(*(wrapped(x, node.dtype) for x in operands)), node.dtype)
    arithmetic = machine.state.arithmetic_of(node)
    working = np.promote_types(arithmetic.accumulator(node.dtype), storage(node.dtype))
    terms = (terms_of(arithmetic, x, node.dtype).astype(working) for x in operands)
    return arithmetic.rounded(formula(*terms), node.dtype)


@implements("einsum unary_einsum")
def _einsum(node: Node, machine: Machine) -> Kernel:
    formula = node.scalar("einsum_config")
    return lambda *x: _summed_by(lambda *terms: np.einsum(formula, *terms), node, machine, *x)


@implements("chlo.ragged_dot")
def _ragged_dot(node: Node, machine: Machine) -> Kernel:
    """Each group is a dot of the rows of the left operand that belong to it."""
    numbers = chlo.RaggedDotDimensionNumbers(node.attribute("ragged_dot_dimension_numbers"))
    (x_batch, y_batch), (x_summed, y_summed) = _axes(numbers)
    (ragged,), groups = numbers.lhs_ragged_dimensions, numbers.rhs_group_dimensions
    x_rank, y_rank = (len(type_.shape) for type_ in node.operand_types[:2])
    x_axes, group = list(range(x_rank)), x_rank + y_rank
    shared = dict(zip([*y_batch, *y_summed], [*x_batch, *x_summed], strict=True))
    y_axes = [group if a in groups else shared.get(a, x_rank + a) for a in range(y_rank)]
    free = [a for a in (*x_axes, *y_axes) if a not in (*x_batch, *x_summed, group)]
    kind = x_summed if ragged in x_summed else [a for a in free if a < x_rank]
    outer = [*x_batch, *kind[: kind.index(ragged)]] if ragged not in x_batch else []

    def kernel(x: Array, y: Array, sizes: Array) -> Array:
        if ragged in x_batch:
            return _summed_by(
                lambda x, y: np.einsum(x, x_axes, y, y_axes, [*x_batch, *free]), node, machine, x, y
            )
        ends = np.cumsum(sizes, -1)[..., None]
        position = np.arange(x.shape[ragged])
        member = (ends - sizes[..., None] <= position) & (position < ends)
        axes = [*outer[: sizes.ndim - 1], group, ragged]
        result = [*([group] if ragged in x_summed else []), *x_batch, *free]
        if any(each.dtype.kind in "fc" and not np.isfinite(each).all() for each in (x, y)):
            machine.state.events.add("unspecified")  # a backend may or may not multiply by the mask
        return _summed_by(
            lambda x, y: np.einsum(x, x_axes, member, axes, y, y_axes, result, optimize=True),
            node,
            machine,
            x,
            y,
        )

    return kernel


@implements("convolution dynamic_conv")
def _convolution(node: Node, machine: Machine) -> Kernel:
    """Each window becomes a row of a matrix."""
    numbers = stablehlo.ConvDimensionNumbers(node.attribute("dimension_numbers"))
    spatial, rank = numbers.input_spatial_dimensions, len(node.shape) - 2
    x_order = [numbers.input_batch_dimension, *spatial, numbers.input_feature_dimension]
    features = numbers.kernel_input_feature_dimension, numbers.kernel_output_feature_dimension
    y_order = [*numbers.kernel_spatial_dimensions, *features]
    out_order = [
        numbers.output_batch_dimension,
        *numbers.output_spatial_dimensions,
        numbers.output_feature_dimension,
    ]
    batch, *counts, outputs = (node.shape[axis] for axis in out_order)
    *sizes, inputs, _ = (node.operand_types[1].shape[axis] for axis in y_order)
    strides, spreads, dilations = (
        node.integers(name, (1,) * rank)
        for name in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    flips = tuple(slice(None, None, -1 if n else 1) for n in node.integers("window_reversal"))
    by_feature, by_batch = node.scalar("feature_group_count"), node.scalar("batch_group_count")
    groups, terms, static = by_feature * by_batch, prod(sizes) * inputs, padding_of(node, rank)
    if not node.types[0].size:
        return lambda *_: np.zeros(node.shape, storage(node.dtype))

    def kernel(x: Array, y: Array, padding: Array | None = None) -> Array:
        low, high = static if padding is None else padding.T.tolist()
        gaps = [0, *(spread - 1 for spread in spreads), 0]
        if max(*low, *high, *gaps) > 0 and y.dtype.kind in "fc" and not np.isfinite(y).all():
            machine.state.events.add("unspecified")  # a backend may skip the zeros of the padding
        x = padded(x.transpose(x_order), np.zeros((), x.dtype), [0, *low, 0], [0, *high, 0], gaps)
        x = x.reshape(by_batch, batch, *x.shape[1:-1], by_feature, inputs)
        x = np.moveaxis(x, -2, 0).reshape(groups, batch, *x.shape[2:-2], inputs)
        view = windows(
            x,
            (groups, batch, *counts, 1),
            (1, 1, *sizes, inputs),
            (1, 1, *strides, 1),
            (1, 1, *dilations, 1),
        )
        y = y.transpose(y_order)[flips].reshape(terms, groups, outputs // groups).swapaxes(0, 1)
        step = max(1, _CHUNK // max(1, view[:, :1].size))
        parts = (view[:, start : start + step] for start in range(0, batch, step))
        rows = (part.reshape(groups, part.shape[1] * prod(counts), terms) for part in parts)
        result = np.concatenate([_matmul(node, machine, each, y) for each in rows], 1)
        return (
            result.swapaxes(0, 1).reshape(batch, *counts, outputs).transpose(np.argsort(out_order))
        )

    return kernel
