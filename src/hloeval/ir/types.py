"""Types of values."""

from collections.abc import Iterable
from functools import cache
from math import prod
from typing import NamedTuple, TypeAlias

import ml_dtypes
import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DTYPES, MLIR_NAMES, DType, kind_of

Shape: TypeAlias = tuple[int, ...]

BOOL = np.dtype(np.bool_)
I32 = np.dtype(np.int32)
I64 = np.dtype(np.int64)


class Type(NamedTuple):
    shape: Shape
    dtype: DType
    opaque: ir.Type | None = None
    """Set for all but static tensors of numbers, such as tokens. The other fields are then void."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def bytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


class TypeTable:
    """Translates the types of one MLIR context."""

    def __init__(self) -> None:
        self._read: dict[ir.Type, Type] = {}
        self._written: dict[Type, ir.Type] = {}

    def read(self, raw: ir.Type) -> Type:
        if (found := self._read.get(raw)) is None:
            found = self._read[raw] = _read(raw)
        return found

    def write(self, type_: Type) -> ir.Type:
        if (found := self._written.get(type_)) is None:
            found = self._written[type_] = type_.opaque or tensor_type(type_.shape, type_.dtype)
        return found


@cache
def is_inexact(dtype: DType) -> bool:
    return kind_of(dtype) in ("float", "complex")


def bits_of(dtype: DType) -> int:
    kind = kind_of(dtype)
    if kind in ("bool", "complex"):
        return 1 if kind == "bool" else 8 * dtype.itemsize
    return int((ml_dtypes.finfo if kind == "float" else ml_dtypes.iinfo)(dtype).bits)


def element_type(dtype: DType) -> ir.Type:
    return ir.Type.parse(MLIR_NAMES[dtype])


def tensor_type(shape: Shape, dtype: DType) -> ir.Type:
    return ir.RankedTensorType.get(list(shape), element_type(dtype))


def tuple_type(elements: Iterable[Type]) -> Type:
    raw = [each.opaque or tensor_type(each.shape, each.dtype) for each in elements]
    return _read(ir.TupleType.get_tuple(raw))


def _read(raw: ir.Type) -> Type:
    if isinstance(raw, ir.RankedTensorType) and raw.has_static_shape and raw.encoding is None:
        dtype = DTYPES.get(str(raw.element_type))
        if dtype is not None:
            return Type(tuple(raw.shape), dtype)
    return Type((), BOOL, raw)
