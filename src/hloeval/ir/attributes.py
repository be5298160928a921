"""MLIR attributes as plain Python values, and back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import chlo, stablehlo

Dims: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class DotDims:
    lhs_batching_dimensions: Dims = ()
    rhs_batching_dimensions: Dims = ()
    lhs_contracting_dimensions: Dims = ()
    rhs_contracting_dimensions: Dims = ()


@dataclass(frozen=True)
class GatherDims:
    offset_dims: Dims = ()
    collapsed_slice_dims: Dims = ()
    operand_batching_dims: Dims = ()
    start_indices_batching_dims: Dims = ()
    start_index_map: Dims = ()
    index_vector_dim: int = 0


@dataclass(frozen=True)
class ScatterDims:
    update_window_dims: Dims = ()
    inserted_window_dims: Dims = ()
    input_batching_dims: Dims = ()
    scatter_indices_batching_dims: Dims = ()
    scatter_dims_to_operand_dims: Dims = ()
    index_vector_dim: int = 0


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


class Dictionary(Mapping[str, Any]):
    """A dictionary attribute. Like every attribute, it can be hashed."""

    def __init__(self, entries: Mapping[str, Any], raw: ir.DictAttr | None = None) -> None:
        """`raw` keeps the types of the entries, which Python's numbers lose."""
        self._entries, self.raw = entries, raw

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries))


_STRUCTS: dict[type, Any] = {
    DotDims: stablehlo.DotDimensionNumbers,
    GatherDims: stablehlo.GatherDimensionNumbers,
    ScatterDims: stablehlo.ScatterDimensionNumbers,
    ConvDims: stablehlo.ConvDimensionNumbers,
}
_ENUMS = {
    "comparison_direction": stablehlo.ComparisonDirectionAttr,
    "compare_type": stablehlo.ComparisonTypeAttr,
    "fft_type": stablehlo.FftTypeAttr,
    "precision_config": stablehlo.PrecisionAttr,
    "rng_algorithm": stablehlo.RngAlgorithmAttr,
    "rng_distribution": stablehlo.RngDistributionAttr,
    "transpose_a": stablehlo.TransposeAttr,
}
_CHLO_ENUMS = {
    "comparison_direction": chlo.ComparisonDirectionAttr,
    "compare_type": chlo.ComparisonTypeAttr,
    "precision_config": chlo.PrecisionAttr,
}
_I32 = frozenset({"api_version", "exponent_bits", "index", "mantissa_bits", "version"})

_SHORT_NAMES = {
    "broadcast": {"sizes": "broadcast_sizes"},
    "broadcast_in_dim": {"dims": "broadcast_dimensions"},
    "concatenate": {"dim": "dimension"},
    "dot": {"precision": "precision_config"},
    "dot_general": {"precision": "precision_config"},
    "dynamic_slice": {"sizes": "slice_sizes"},
    "fft": {"type": "fft_type", "length": "fft_length"},
    "get_dimension_size": {"dim": "dimension"},
    "iota": {"dim": "iota_dimension"},
    "pad": {"low": "edge_padding_low", "high": "edge_padding_high", "interior": "interior_padding"},
    "reverse": {"dims": "dimensions"},
    "rng": {"distribution": "rng_distribution"},
    "rng_bit_generator": {"algorithm": "rng_algorithm"},
    "transpose": {"dims": "permutation"},
}
SHORT_NAMES = {f"stablehlo.{op}": names for op, names in _SHORT_NAMES.items()}
"""Attributes that an op's usual syntax prints under another name than its generic syntax."""


def decode(name: str, raw: ir.Attribute) -> Any:
    """An attribute that has no plain form is returned as it is."""
    if isinstance(raw, ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr):
        return tuple([raw[index] for index in range(len(raw))])
    if isinstance(
        raw, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr | ir.FlatSymbolRefAttr
    ):
        return raw.value
    if isinstance(raw, ir.DictAttr):
        return Dictionary({entry.name: decode("", entry.attr) for entry in raw}, raw)
    if name == "padding" and isinstance(raw, ir.DenseElementsAttr):
        return tuple(map(tuple, np.asarray(raw).tolist())) if len(raw) else ()
    if name in _ENUMS and isinstance(raw, ir.ArrayAttr):
        return tuple(decode(name, item) for item in raw)
    for enums in (_ENUMS, _CHLO_ENUMS):
        if name in enums and enums[name].isinstance(raw):
            return enums[name](raw).value
    for struct, binding in _STRUCTS.items():
        if binding.isinstance(raw):
            bound = binding(raw)
            names = (
                field.name.replace("scatter_dims", "scattered_dims") for field in fields(struct)
            )
            parts = (getattr(bound, field) for field in names)
            return struct(*(part if isinstance(part, int) else tuple(part) for part in parts))
    return raw


def normalized(value: Any) -> Any:
    """An attribute as the user gave it, in the form in which it is read back."""
    if isinstance(value, list | tuple | range):
        return tuple([item if type(item) is int else normalized(item) for item in value])
    if isinstance(value, dict):
        return Dictionary({name: normalized(item) for name, item in value.items()})
    return value.item() if isinstance(value, np.generic) else value


def encode(op_name: str, name: str, value: Any) -> ir.Attribute:
    """Python has one kind of int, float and str, so the attribute's name decides its type."""
    if isinstance(value, ir.Attribute):
        return value
    enums = _CHLO_ENUMS if op_name.startswith("chlo.") else _ENUMS
    if name == "padding":
        return ir.DenseElementsAttr.get(np.array(value, np.int64).reshape(-1, 2))
    if isinstance(value, tuple | list):
        if name in enums:
            return ir.ArrayAttr.get([encode(op_name, name, item) for item in value])
        if name == "window_reversal":
            return ir.DenseBoolArrayAttr.get([bool(item) for item in value])
        return ir.DenseI64ArrayAttr.get([int(item) for item in value])
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, int | np.integer):
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(32 if name in _I32 else 64), value)
    if isinstance(value, float):
        return (ir.FloatAttr.get_f32 if name == "epsilon" else ir.FloatAttr.get_f64)(value)
    if isinstance(value, str):
        is_symbol = name in ("callee", "decomposition")
        return enums.get(name, ir.FlatSymbolRefAttr if is_symbol else ir.StringAttr).get(value)
    if isinstance(value, Dictionary) and value.raw is not None:
        return value.raw
    if isinstance(value, Mapping):
        return ir.DictAttr.get({key: encode("", "", item) for key, item in value.items()})
    if type(value) not in _STRUCTS:
        raise TypeError(f"the attribute {name} cannot be a {type(value).__name__}")
    parts = (part if isinstance(part, int) else list(part) for part in vars(value).values())
    return _STRUCTS[type(value)].get(*parts)
