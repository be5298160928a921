"""Drafts of constants and index arithmetic."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.ir import ops
from hloeval.ir.drafts import new_block
from hloeval.ir.graph import Value
from hloeval.ir.traits import WHILE
from hloeval.ir.types import I32, Shape, is_inexact


def full(shape: Shape, number: complex | np.generic | Array, dtype: DType) -> Value:
    """An integer wraps around to fit its type."""
    return ops.constant(number, dtype, shape)


def like(value: Value, number: complex | np.generic | Array) -> Value:
    return ops.constant(number, value.dtype, value.shape)


def integer_of(value: Value) -> int | None:
    element = None if is_inexact(value.dtype) else value.splat
    return None if element is None else int(element)


def iota(shape: Shape, dim: int, dtype: DType = I32) -> Value:
    return full(shape, 0, dtype) if shape[dim] == 1 else ops.iota(shape, dim, dtype)


def add(a: Value, b: Value) -> Value:
    return a if integer_of(b) == 0 else b if integer_of(a) == 0 else ops.add(a, b)


def subtract(a: Value, b: Value) -> Value:
    return a if integer_of(b) == 0 else ops.subtract(a, b)


def multiply(a: Value, b: Value) -> Value:
    return a if integer_of(b) == 1 else b if integer_of(a) == 1 else ops.multiply(a, b)


def convert(value: Value, dtype: DType) -> Value:
    return value if value.dtype == dtype else ops.convert(value, dtype)


def counted_loop(
    trips: int,
    initial: Sequence[Value],
    step: Callable[..., Sequence[Value]],
    attributes: Mapping[str, object] | None = None,
) -> tuple[Value, ...]:
    """The carried values after `carried = step(trip, *carried)` for each trip.

    Unlike `ops.while_`, it leaves the work that is invariant in front of the loop.
    """
    operands = [full((), 0, I32), *initial]
    types = [value.type for value in operands]
    condition = new_block(types, lambda trip, *_: [ops.compare("LT", trip, trips)])
    body = new_block(types, lambda trip, *rest: [ops.add(trip, 1), *step(trip, *rest)])
    return ops.create(WHILE, operands, types, [condition, body], **attributes or {}).results[1:]
