"""Convolutions in forms to which XLA, whatever its options, neither adds a NaN nor drops one."""

from collections.abc import Callable

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import Array
from hloeval.common.modules import (
    converted,
    dtype_of,
    flattened,
    make,
    splat,
    statements,
    tensor,
    text_of,
)

_CONVOLUTION = "stablehlo.convolution"


def with_explicit_padding(text: str) -> str:
    """In StableHLO a padded zero times an infinite weight is NaN. XLA multiplies the padding for
    some shapes and skips it for others, but it does read what a `pad` has written."""
    return _edited(text, lambda op: op.name == _CONVOLUTION, _pad_first)


def with_paired_features(text: str) -> str:
    """XLA makes a depthwise convolution of f64 a full one whose other weights are zero, so an
    infinity in one feature turns all into NaN. Groups of two features are spared that."""
    return _edited(text, is_depthwise, _add_zero_features)


def is_depthwise(op: ir.Operation) -> bool:
    if op.name != _CONVOLUTION:
        return False
    groups = op.attributes["feature_group_count"].value
    return bool(1 < groups == op.operands[0].type.shape[_dims(op).input_feature_dimension])


def _edited(
    text: str, is_meant: Callable[[ir.Operation], bool], edit: Callable[[ir.Operation], None]
) -> str:
    with flattened(text) as main:
        ops = list(filter(is_meant, statements(main)))
        for op in ops:
            edit(op)
        return (text_of(main) if ops else None) or text


def _dims(op: ir.Operation) -> stablehlo.ConvDimensionNumbers:
    return stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"])


def _pad_first(op: ir.Operation) -> None:
    dims, rank = _dims(op).input_spatial_dimensions, op.operands[0].type.rank
    edges, gaps = np.zeros((rank, 2), np.int64), np.zeros(rank, np.int64)
    if dims and "padding" in op.attributes:
        edges[dims] = np.array(op.attributes["padding"])
        del op.attributes["padding"]
    if dims and "lhs_dilation" in op.attributes:
        gaps[dims] = np.array(list(op.attributes["lhs_dilation"])) - 1
        del op.attributes["lhs_dilation"]
    _pad_operand(op, 0, edges[:, 0], edges[:, 1], gaps)


def _add_zero_features(op: ir.Operation) -> None:
    features = _dims(op).input_feature_dimension, _dims(op).kernel_input_feature_dimension
    for position, dim in enumerate(features):
        one = np.eye(op.operands[position].type.rank, dtype=np.int64)[dim]
        _pad_operand(op, position, np.zeros_like(one), one, one)


def _pad_operand(op: ir.Operation, position: int, low: Array, high: Array, gaps: Array) -> None:
    value = op.operands[position]
    if (dtype := dtype_of(value)) is None:
        return
    shape = np.array(value.type.shape)
    shape += np.maximum(shape - 1, 0) * gaps + low + high
    with ir.InsertionPoint(op):
        op.operands[position] = make(
            "pad",
            tensor(shape.tolist(), dtype),
            value,
            converted(splat(0, tensor((), np.dtype(np.int8))), dtype),
            edge_padding_low=ir.DenseI64ArrayAttr.get(low.tolist()),
            edge_padding_high=ir.DenseI64ArrayAttr.get(high.tolist()),
            interior_padding=ir.DenseI64ArrayAttr.get(gaps.tolist()),
        )
