"""Elementwise ops on NumPy arrays, exactly as StableHLO defines them.

Where the result is up to the implementation, or a backend may round otherwise, there is none.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.ir.graph import Op
from hloeval.ir.traits import COMPARE, CONVERT, SELECT

_Table: TypeAlias = dict[str, Callable[..., Array | None]]

DIRECTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}
MIRRORED = {"EQ": "EQ", "NE": "NE", "LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE"}
NEGATED = {"EQ": "NE", "NE": "EQ", "LT": "GE", "LE": "GT", "GT": "LE", "GE": "LT"}


def is_integer(dtype: DType) -> bool:
    """Integers that NumPy computes with: not booleans, and none narrower than a byte."""
    return dtype.kind in "iu"


def is_discrete(dtype: DType) -> bool:
    return dtype.kind in "iub"


def direction_of(op: Op) -> str | None:
    """A comparison's direction, unless it orders its operands otherwise than their type does."""
    natural = {"signed": "SIGNED", "unsigned": "UNSIGNED", "bool": "UNSIGNED"}.get(
        kind_of(op.operands[0].dtype), "FLOAT"
    )
    is_natural = op.get("compare_type", "NOTYPE") in ("NOTYPE", natural)
    return str(op["comparison_direction"]) if is_natural else None


def _is_defined_quotient(a: Array, b: Array) -> bool:
    return bool(b.all()) and not (a.dtype.kind == "i" and (a == np.iinfo(a.dtype).min).any())


def _remainder(a: Array, b: Array) -> Array | None:
    return np.fmod(a, b) if _is_defined_quotient(a, b) else None


def _divide(a: Array, b: Array) -> Array | None:
    return (a - np.fmod(a, b)) // b if _is_defined_quotient(a, b) else None


def _shift(shift: Callable[[Array, Array], Array], kind: str) -> Callable[..., Array | None]:
    def apply(a: Array, b: Array) -> Array | None:
        if ((b < 0) | (b >= 8 * a.itemsize)).any():
            return None
        bits = f"{kind}{a.itemsize}"
        return shift(a.astype(bits), b.astype(bits)).astype(a.dtype)

    return apply


_LOGICAL: _Table = {
    "add": np.add,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "clamp": lambda low, value, high: np.minimum(np.maximum(value, low), high),
}
_SIGNED: _Table = {
    "subtract": np.subtract,
    "negate": np.negative,
    "abs": np.abs,
}
_INTEGER: _Table = {
    **_LOGICAL,
    **_SIGNED,
    "sign": np.sign,
    "divide": _divide,
    "remainder": _remainder,
    "shift_left": _shift(np.left_shift, "u"),
    "shift_right_logical": _shift(np.right_shift, "u"),
    "shift_right_arithmetic": _shift(np.right_shift, "i"),
}
_FLOAT: _Table = {**_SIGNED, "add": np.add, "multiply": np.multiply}
_BY_KIND = {"b": _LOGICAL, "i": _INTEGER, "u": _INTEGER, "f": _FLOAT}


def compute(op: Op, arrays: Sequence[Array]) -> Array | None:
    """The arrays need only broadcast against each other."""
    if op.name == SELECT:
        return np.where(*arrays)
    if not all(map(_is_ordinary, arrays)):
        return None
    with np.errstate(all="ignore"):
        if op.name == COMPARE:
            direction = direction_of(op)
            result = None if direction is None else DIRECTIONS[direction](*arrays)
        elif op.name == CONVERT:
            result = _convert(arrays[0], op.result.dtype)
        else:
            known = _BY_KIND[arrays[0].dtype.kind]
            function = known.get(op.name.removeprefix("stablehlo."))
            result = None if function is None else function(*arrays)
    if result is None or not _is_ordinary(result := np.asarray(result)):
        return None
    return result


def _convert(array: Array, dtype: DType) -> Array | None:
    if is_discrete(array.dtype) and is_discrete(dtype):
        return array.astype(dtype)
    if not _is_ordinary(np.zeros((), dtype)):
        return None
    if is_integer(dtype):
        low, high = integer_limits(dtype)
        if not ((array > low - 1) & (array < high)).all():
            return None
    return array.astype(dtype)


def _is_ordinary(array: Array) -> bool:
    """Backends flush denormals, choose their own NaN, and widen narrow floats."""
    if is_discrete(array.dtype):
        return True
    if array.dtype not in (np.float32, np.float64):
        return False
    return bool(((array == 0) | (np.abs(array) >= np.finfo(array.dtype).tiny)).all())
