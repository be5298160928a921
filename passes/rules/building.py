"""Drafts the ops of a rule from their evaluated arguments, and refuses those that are invalid."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np

from hloeval.common.dtypes import DType, integer_limits, kind_of
from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import BUILDERS
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, I32
from hloeval.passes.rules.attributes import NumberError, Start, axis_set, per_axis, wide

ORDERING = ("maximum", "minimum", "clamp")
"""No rule takes these on complex numbers, of which a tie gives whichever operand comes first."""


def built(head: str, arguments: Sequence[Any], dot_attributes: dict[str, Any]) -> Value:
    """Raises OperandError."""
    if (arguments[3] if head == "reduce" else head) in ORDERING:
        if any(isinstance(each, Value) and each.dtype.kind == "c" for each in arguments):
            raise NumberError("complex numbers have no order")
    try:
        if head in ("matmul", "dot_general"):
            return _dot(*arguments, **dot_attributes)
        if head in _CHECKED:
            return _CHECKED[head](*arguments)
        if f"stablehlo.{head}" in traits.ELEMENTWISE and head not in _TAKE_ATTRIBUTES:
            dtype = [each for each in arguments if isinstance(each, Value)][-1].dtype
            arguments = [
                x if isinstance(x, Value | str | None) else number_as(x, dtype) for x in arguments
            ]
        return cast(Value, BUILDERS[head](*arguments))
    except OperandError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise OperandError(f"{head}: {error}") from None


def number_as(number: Any, dtype: DType) -> np.generic:
    """Only f32 and wider round a number. For another type to stand for it, it must hold it."""
    if isinstance(number, tuple | Start):
        raise OperandError(f"an operand is a tensor or one number, not {number}")
    return _number_as(number, repr(number), dtype)


@cache
def _number_as(number: Any, _spelling: str, dtype: DType) -> np.generic:
    """The spelling keeps 0.0 and -0.0 apart in the cache."""
    kind = kind_of(dtype)
    if isinstance(number, complex) and kind != "complex":
        raise NumberError(f"{dtype} cannot hold {number}")
    if kind in ("float", "complex"):
        with np.errstate(all="ignore"):
            element = np.array(number).astype(dtype)
        is_rounded = dtype.itemsize >= 4 and np.isfinite(element) and element != 0
        fits = is_rounded or element.item() == number or (number != number and np.isnan(element))
    else:
        low, high = integer_limits(dtype)
        fits = low <= number <= high and number == int(number)
        element = np.array(int(number) if fits else 0, dtype)
    if not fits:
        raise NumberError(f"{dtype} cannot hold {number}")
    return cast(np.generic, element[()])


def matmul_dims(lhs: int, rhs: int) -> DotDims | None:
    """Those of NumPy's `@` on operands of these ranks, unless it would broadcast one."""
    if lhs and 1 <= rhs <= 2:
        return DotDims((), (), (lhs - 1,), (0,))
    batch = tuple(range(lhs - 2))
    return DotDims(batch, batch, (lhs - 1,), (rhs - 2,)) if lhs == rhs > 2 else None


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise OperandError(problem)


def _integers(given: Any, rank: int) -> tuple[int, ...]:
    numbers = per_axis(given, rank)
    _require(all(isinstance(n, int | np.integer) for n in numbers), f"{given} are no integers")
    return numbers


def _shape(given: Any) -> tuple[int, ...]:
    _require(isinstance(given, tuple), f"{given} is no shape")
    _require(min(_integers(given, len(given)), default=0) >= 0, f"the shape {given} is negative")
    return cast(tuple[int, ...], given)


def _scalar(given: Any, like: Value) -> Value:
    value = given if isinstance(given, Value) else ops.constant(number_as(given, like.dtype))
    _require(value.rank == 0 and value.dtype == like.dtype, f"{value} is no scalar for {like}")
    return value


def _dot(lhs: Value, rhs: Value, dims: DotDims | None = None, **attributes: Any) -> Value:
    dims = dims or matmul_dims(lhs.rank, rhs.rank)
    if dims is None or lhs.dtype != rhs.dtype:
        raise OperandError(f"{lhs} and {rhs} have no such product")
    batches = dims.lhs_batching_dimensions, dims.rhs_batching_dimensions
    _require(len(batches[0]) == len(batches[1]), f"dot_general: the batches {batches} differ")
    return ops.dot_general(lhs, rhs, dims, **attributes)


def _pad(x: Value, value: Any, *edges: Any) -> Value:
    low, high, interior = (_integers(each, x.rank) for each in edges)
    _require(min(interior, default=0) >= 0, f"pad: the interior padding {interior} is negative")
    padded = ops.pad(x, _scalar(value, x), low, high, interior)
    _require(min(padded.shape, default=0) >= 0, f"pad: {low} and {high} crop more than {x} has")
    return padded


def _starts(given: Any, rank: int) -> Sequence[Value | int]:
    """In one type: their own, if that holds them all."""
    starts = per_axis(given, rank)
    dtypes = {each.value.dtype for each in starts if isinstance(each, Start)} or {I32}
    low, high = integer_limits(next(iter(dtypes)))
    if len(dtypes) == 1 and all(isinstance(x, Start) or low <= x <= high for x in starts):
        return [each.value if isinstance(each, Start) else each for each in starts]
    return list(map(wide, starts))


def _window(name: str, sizes: Sequence[int], x: Value) -> None:
    fits = all(0 <= size <= most for size, most in zip(sizes, x.shape, strict=True))
    _require(fits, f"{name}: a window of {sizes} does not fit into {x}")


def _dynamic_slice(x: Value, starts: Any, sizes: Any) -> Value:
    _window("dynamic_slice", sizes := _integers(sizes, x.rank), x)
    # StableHLO prints one of a scalar in a form that it cannot read.
    return ops.dynamic_slice(x, _starts(starts, x.rank), sizes) if x.rank else x


def _dynamic_update_slice(x: Value, update: Value, starts: Any) -> Value:
    _window("dynamic_update_slice", _integers(update.shape, x.rank), x)
    updated = ops.dynamic_update_slice(x, update, _starts(starts, x.rank))
    return updated if x.rank else update


def _reduce(x: Value, init: Any, axes: Any, combiner: str) -> Value:
    init, combine = _scalar(init, x), BUILDERS[combiner]
    if not axis_set(axes):  # XLA would drop the init value
        return cast(Value, combine(ops.broadcast_in_dim(init, x.shape), x))
    return ops.reduce(x, init, axis_set(axes), combine)


def _iota(shape: Any, axis: int, dtype: Any) -> Value:
    _require(np.dtype(dtype) != BOOL, "iota does not take bool")
    return ops.iota(_shape(shape), axis, dtype)


_TAKE_ATTRIBUTES = ("convert", "reduce_precision")
_CHECKED: dict[str, Callable[..., Value]] = {
    "T": lambda x: ops.transpose(x, range(x.rank)[::-1]),
    "reverse": lambda x, axes: ops.reverse(x, axis_set(axes)),
    "reshape": lambda x, shape: ops.reshape(x, _shape(shape)),
    "broadcast_in_dim": lambda x, shape, dims: ops.broadcast_in_dim(
        x, _shape(shape), _integers(dims, x.rank)
    ),
    "slice": lambda x, *bounds: ops.slice(x, *(_integers(each, x.rank) for each in bounds)),
    "pad": _pad,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "reduce": _reduce,
    "iota": _iota,
}
