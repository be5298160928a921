"""A module whose convolutions read their padding from memory.

In StableHLO a padded zero times an infinite weight is NaN. XLA multiplies the padding for some
shapes and skips it for others, whatever its options.
"""

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.evaluator.check.modules import (
    converted,
    dtype_of,
    flattened,
    make,
    splat,
    statements,
    tensor,
    text_of,
)


def with_explicit_padding(text: str) -> str:
    with flattened(text) as main:
        convolutions = [op for op in statements(main) if op.name == "stablehlo.convolution"]
        for op in convolutions:
            _pad_first(op)
        return (text_of(main) if convolutions else None) or text


def _pad_first(op: ir.Operation) -> None:
    images, attributes = op.operands[0], op.attributes
    if (dtype := dtype_of(images)) is None:
        return
    spatial = stablehlo.ConvDimensionNumbers(attributes["dimension_numbers"])
    dims, rank = spatial.input_spatial_dimensions, images.type.rank
    edges, gaps = np.zeros((rank, 2), np.int64), np.zeros(rank, np.int64)
    if dims and "padding" in attributes:
        edges[dims] = np.array(attributes["padding"])
        del attributes["padding"]
    if dims and "lhs_dilation" in attributes:
        gaps[dims] = np.array(list(attributes["lhs_dilation"])) - 1
        del attributes["lhs_dilation"]
    shape = np.array(images.type.shape)
    shape += np.maximum(shape - 1, 0) * gaps + edges.sum(1)
    with ir.InsertionPoint(op):
        zero = converted(splat(0, tensor((), np.dtype(np.int8))), dtype)
        op.operands[0] = make(
            "pad",
            tensor(shape.tolist(), dtype),
            images,
            zero,
            edge_padding_low=ir.DenseI64ArrayAttr.get(edges[:, 0].tolist()),
            edge_padding_high=ir.DenseI64ArrayAttr.get(edges[:, 1].tolist()),
            interior_padding=ir.DenseI64ArrayAttr.get(gaps.tolist()),
        )
