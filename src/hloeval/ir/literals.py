"""The values of constants as NumPy arrays. A splat is an array whose strides are all zero."""

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType
from hloeval.ir.constants import read_constant
from hloeval.ir.types import Shape, Type, element_type, tensor_type


def is_splat(array: Array) -> bool:
    """Whether there are elements, and all have the same bits."""
    if array.size == 0:
        return False
    if array.size == 1 or not any(array.strides):
        return True
    return bool(array.tobytes() == array.flat[0].tobytes() * array.size)


def splat_array(element: np.generic, dtype: DType, shape: Shape) -> Array:
    """As `np.broadcast_to`, in a tenth of the time."""
    return np.ndarray(shape, dtype, element.tobytes(), 0, (0,) * len(shape))


def read_literal(constant: ir.Operation, type_: Type) -> Array | None:
    """None where the module does not hold the value."""
    return None if type_.opaque is not None else read_constant(constant, type_.shape, type_.dtype)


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
