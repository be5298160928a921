"""MLIR attributes as plain Python values, and back."""

from dataclasses import astuple, dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

Dims: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class DotDims:
    lhs_batching_dimensions: Dims
    rhs_batching_dimensions: Dims
    lhs_contracting_dimensions: Dims
    rhs_contracting_dimensions: Dims


@dataclass(frozen=True)
class GatherDims:
    offset_dims: Dims
    collapsed_slice_dims: Dims
    operand_batching_dims: Dims
    start_indices_batching_dims: Dims
    start_index_map: Dims
    index_vector_dim: int


@dataclass(frozen=True)
class ScatterDims:
    update_window_dims: Dims
    inserted_window_dims: Dims
    input_batching_dims: Dims
    scatter_indices_batching_dims: Dims
    scattered_dims_to_operand_dims: Dims
    index_vector_dim: int


@dataclass(frozen=True)
class ConvDims:
    input_batch_dimension: int
    input_feature_dimension: int
    input_spatial_dimensions: Dims
    kernel_input_feature_dimension: int
    kernel_output_feature_dimension: int
    kernel_spatial_dimensions: Dims
    output_batch_dimension: int
    output_feature_dimension: int
    output_spatial_dimensions: Dims


_STRUCTS: dict[type, Any] = {
    DotDims: stablehlo.DotDimensionNumbers,
    GatherDims: stablehlo.GatherDimensionNumbers,
    ScatterDims: stablehlo.ScatterDimensionNumbers,
    ConvDims: stablehlo.ConvDimensionNumbers,
}
_ENUMS = {
    "comparison_direction": stablehlo.ComparisonDirectionAttr,
    "compare_type": stablehlo.ComparisonTypeAttr,
}


def decode(name: str, raw: ir.Attribute) -> Any:
    """An attribute that has no plain form is returned as it is."""
    if isinstance(raw, ir.DenseI64ArrayAttr):
        return tuple(raw)
    if isinstance(raw, ir.BoolAttr | ir.IntegerAttr | ir.StringAttr | ir.FlatSymbolRefAttr):
        return raw.value
    if name == "padding" and isinstance(raw, ir.DenseElementsAttr):
        return tuple(map(tuple, np.asarray(raw).tolist())) if len(raw) else ()
    if name == "precision_config":
        return tuple(stablehlo.PrecisionAttr(item).value for item in raw)
    if name in _ENUMS and _ENUMS[name].isinstance(raw):
        return _ENUMS[name](raw).value
    for struct, binding in _STRUCTS.items():
        if binding.isinstance(raw):
            parts = (getattr(binding(raw), field.name) for field in fields(struct))
            return struct(*(part if isinstance(part, int) else tuple(part) for part in parts))
    return raw


def encode(name: str, value: Any) -> ir.Attribute:
    if isinstance(value, ir.Attribute):
        return value
    if name == "padding":
        return ir.DenseElementsAttr.get(np.array(value, np.int64).reshape(-1, 2))
    if name == "precision_config":
        return ir.ArrayAttr.get([stablehlo.PrecisionAttr.get(item) for item in value])
    if isinstance(value, tuple | list):
        return ir.DenseI64ArrayAttr.get([int(item) for item in value])
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, int | np.integer):
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), int(value))
    if isinstance(value, str):
        return _ENUMS.get(name, ir.StringAttr).get(value)
    if type(value) not in _STRUCTS:
        raise TypeError(f"the attribute {name} cannot be a {type(value).__name__}")
    parts = (part if isinstance(part, int) else list(part) for part in astuple(value))
    return _STRUCTS[type(value)].get(*parts)
