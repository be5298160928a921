"""The values of constants as NumPy arrays. A splat is an array whose strides are all zero."""

import re

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.passes.ir.types import Type, element_type, tensor_type

_COMPLEX_SPLAT = re.compile(r"dense<\(([-+.\deE]+),\s*([-+.\deE]+)\)>")


def is_splat(array: Array) -> bool:
    """Whether there are elements, and all have the same bits."""
    if array.size == 0:
        return False
    if array.size == 1 or not any(array.strides):
        return True
    return bool(array.tobytes() == array.flat[0].tobytes() * array.size)


def read_literal(constant: ir.Operation, type_: Type) -> Array | None:
    """None where the bindings do not give the value."""
    if type_.opaque is not None:
        return None
    if type_.size == 0:
        return np.zeros(type_.shape, type_.dtype)
    if kind_of(type_.dtype) == "complex":
        return _read_complex_splat(constant, type_)
    attribute = constant.attributes["value"]
    if not isinstance(attribute, ir.DenseElementsAttr):
        return None
    if _is_native(type_.dtype):
        return np.asarray(attribute).view(type_.dtype).reshape(type_.shape)
    if not attribute.is_splat:
        return None
    number = attribute.get_splat_value().value
    if number != number:  # a NaN's payload is lost on the way
        return None
    return np.broadcast_to(np.array(number).astype(type_.dtype), type_.shape)


def write_literal(array: Array) -> ir.Attribute:
    shape = array.shape
    if array.size > 1 and is_splat(array):
        array = array[(slice(1),) * array.ndim]
    data = np.ascontiguousarray(array)
    if array.dtype == np.bool_:
        if data.size == 1:
            splat = ir.BoolAttr.get(bool(data.flat[0]))
            return ir.DenseElementsAttr.get_splat(tensor_type(shape, array.dtype), splat)
        return ir.DenseElementsAttr.get(data)
    if not _is_native(array.dtype):
        data = data.view(f"u{array.itemsize}")
    return ir.DenseElementsAttr.get(data, type=element_type(array.dtype), shape=list(shape))


def _is_native(dtype: DType) -> bool:
    return dtype.type.__module__ == "numpy"


def _read_complex_splat(constant: ir.Operation, type_: Type) -> Array | None:
    # The attribute cannot be reached from Python, and printing an op in place walks its module.
    copy = constant.clone(ip=False)
    found = _COMPLEX_SPLAT.search(copy.get_asm(large_elements_limit=1))
    if found is None:
        return None
    number = complex(float(found[1]), float(found[2]))
    return np.broadcast_to(np.array(number, type_.dtype), type_.shape)
