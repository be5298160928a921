"""The value of a constant op as a NumPy array. A splat is an array whose strides are all zero."""

import re
from math import prod

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType, kind_of

_LITERAL = re.compile(r"dense<([^>]*)>")
_NUMBER = re.compile(r"[-+.\w]+")


def read_constant(op: ir.Operation, shape: tuple[int, ...], dtype: DType) -> Array | None:
    """None if the module does not hold the value, as with `dense_resource`."""
    if prod(shape) == 0:
        return np.zeros(shape, dtype)
    if dtype.type.__module__ == "numpy" and kind_of(dtype) != "complex":
        attribute = op.attributes["value"]
        if not isinstance(attribute, ir.DenseElementsAttr):
            return None
        return np.asarray(attribute).view(dtype).reshape(shape)
    if (found := _LITERAL.search(printed_value(op))) is None:
        return None
    values = _parse(found[1], dtype)
    return np.broadcast_to(values[0], shape) if len(values) == 1 else values.reshape(shape)


def printed_value(op: ir.Operation) -> str:
    """The op's text with no attribute but `value`.

    The bindings give no buffer for the types that NumPy lacks, and cannot even return a complex
    attribute. A copy is printed, because printing an op in place would walk its whole module.
    """
    copy = op.clone(ip=False)
    for name in set(copy.attributes) - {"value"}:
        del copy.attributes[name]
    return str(copy.get_asm())


def _parse(literal: str, dtype: DType) -> Array:
    if literal.startswith('"0x'):
        return np.frombuffer(bytes.fromhex(literal[3:-1]), dtype)
    part = np.finfo(dtype).dtype if kind_of(dtype) == "complex" else dtype
    return np.array([_number(word, part) for word in _NUMBER.findall(literal)], part).view(dtype)


def _number(word: str, dtype: DType) -> Array:
    if word.startswith("0x"):  # MLIR prints infinities and NaNs as their bits
        return np.array(int(word, 16), f"u{dtype.itemsize}").view(dtype)
    return np.array(float(word) if kind_of(dtype) == "float" else int(word)).astype(dtype)
