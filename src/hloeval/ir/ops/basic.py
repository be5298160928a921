"""Types, constants, and ops by their name."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hloeval.common.dtypes import MLIR_NAMES, kind_of
from hloeval.ir.attributes import SHORT_NAMES, normalized
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import symbolic
from hloeval.ir.graph import CONSTANT, Block, Op, Value
from hloeval.ir.literals import is_splat, splat_array
from hloeval.ir.types import Type


def tensor(shape: Sequence[int], dtype: DTypeLike) -> Type:
    found = np.dtype(dtype)
    if found not in MLIR_NAMES:
        raise OperandError(f"StableHLO has no element type {found}")
    return Type(tuple(map(int, shape)), found)


def create(
    name: str,
    operands: Sequence[Value],
    types: Iterable[Type],
    blocks: Sequence[Block] = (),
    /,
    **attributes: Any,
) -> Op:
    """Any op of any dialect, with the types of its results. An attribute of None is left out."""
    return Op(name, operands, types, given_attributes(name, attributes), blocks)


def given_attributes(op_name: str, attributes: dict[str, Any], keep_none: bool = False) -> Any:
    short = SHORT_NAMES.get(op_name, {})
    return {
        short.get(name, name): normalized(value)
        for name, value in attributes.items()
        if keep_none or value is not None
    }


def constant(
    value: ArrayLike, dtype: DTypeLike | None = None, shape: Sequence[int] | None = None
) -> Value:
    """`value`, broadcast to `shape`. A Python integer wraps around to fit an integer type."""
    if type(value) is int and dtype is not None:
        if kind_of(np.dtype(dtype)) in ("signed", "unsigned"):
            value = np.array(value % 2**64, np.uint64).astype(dtype)
    array = np.asarray(value, dtype)
    if array.dtype not in MLIR_NAMES:
        raise OperandError(f"StableHLO has no element type {array.dtype}")
    shape = array.shape if shape is None else tuple(shape)
    if array.shape != shape and array.ndim:
        array = np.broadcast_to(array, shape)
    array = splat_array(array.flat[0], array.dtype, shape) if is_splat(array) else array.copy()
    return Op(CONSTANT, (), [Type(shape, array.dtype)], {"value": array}).results[0]


@symbolic("iota")
def iota(shape: Sequence[int], dimension: int, dtype: DTypeLike = np.int32) -> Value:
    check_dims("iota", [dimension], len(shape))
    return single("iota", (), tensor(shape, dtype), iota_dimension=dimension)


def single(name: str, operands: Sequence[Value], type_: Type, /, **attributes: Any) -> Value:
    """A StableHLO op with one result, whose attributes are in the form that is read back."""
    return Op(f"stablehlo.{name}", operands, (type_,), attributes).results[0]


def check_dims(name: str, dims: Sequence[int], rank: int) -> tuple[int, ...]:
    found = tuple(map(int, dims))
    if found and not (min(found) >= 0 and max(found) < rank and len(set(found)) == len(found)):
        raise OperandError(f"{name}: {found} are not distinct dimensions of a rank of {rank}")
    return found
