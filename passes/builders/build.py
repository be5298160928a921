"""Drafts of constants and arithmetic."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.passes.core.attributes import DotDims
from hloeval.passes.core.drafts import make, new_block
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.literals import is_splat
from hloeval.passes.core.traits import ADD, BROADCAST, DOT, MULTIPLY, RESHAPE, SUBTRACT, WHILE
from hloeval.passes.core.types import BOOL, I32, Shape, Type


def constant(array: Array) -> Value:
    if array.size > 1 and is_splat(array):
        array = np.broadcast_to(array.flat[0], array.shape)
    return make("constant", [], Type(array.shape, array.dtype), value=array)


def full(shape: Shape, number: complex | np.generic | Array, dtype: DType) -> Value:
    """An integer wraps around to fit its type."""
    if isinstance(number, int) and kind_of(dtype) in ("signed", "unsigned"):
        number = np.array(number % 2**64, np.uint64).astype(dtype)
    return constant(np.broadcast_to(np.array(number, dtype), shape))


def like(value: Value, number: complex | np.generic | Array) -> Value:
    return full(value.shape, number, value.dtype)


def splat_of(value: Value) -> Array | None:
    """The one element of a constant whose elements are all the same."""
    while op := value.made_by(BROADCAST, RESHAPE):
        value = op.operands[0]
    array = value.constant
    if array is None or not array.size or (array.size > 4096 and any(array.strides)):
        return None
    return np.asarray(array.flat[0]) if is_splat(array) else None


def integer_of(value: Value) -> int | None:
    if kind_of(value.dtype) in ("float", "complex"):
        return None
    element = splat_of(value)
    return None if element is None else int(element)


def iota(shape: Shape, dim: int, dtype: DType = I32) -> Value:
    if shape[dim] == 1:
        return full(shape, 0, dtype)
    return make("iota", [], Type(shape, dtype), iota_dimension=dim)


def apply(name: str, *operands: Value) -> Value:
    """An elementwise op whose result has the type of its last operand."""
    return Op(name, operands, [operands[-1].type]).result


def add(a: Value, b: Value) -> Value:
    return a if integer_of(b) == 0 else b if integer_of(a) == 0 else apply(ADD, a, b)


def subtract(a: Value, b: Value) -> Value:
    return a if integer_of(b) == 0 else apply(SUBTRACT, a, b)


def multiply(a: Value, b: Value) -> Value:
    return a if integer_of(b) == 1 else b if integer_of(a) == 1 else apply(MULTIPLY, a, b)


def negate(value: Value) -> Value:
    return apply("stablehlo.negate", value)


def invert(value: Value) -> Value:
    return apply("stablehlo.not", value)


def compare(direction: str, a: Value, b: Value) -> Value:
    return make("compare", [a, b], Type(a.shape, BOOL), comparison_direction=direction)


def select(predicate: Value, on_true: Value, on_false: Value) -> Value:
    return make("select", [predicate, on_true, on_false], on_true.type)


def clamp(low: int, value: Value, high: int) -> Value:
    bounds = [full((), bound, value.dtype) for bound in (low, high)]
    return make("clamp", [bounds[0], value, bounds[1]], value.type)


def convert(value: Value, dtype: DType) -> Value:
    return value if value.dtype == dtype else make("convert", [value], Type(value.shape, dtype))


def free_dims(rank: int, *taken: Sequence[int]) -> tuple[int, ...]:
    return tuple(dim for dim in range(rank) if not any(dim in dims for dims in taken))


def dot_shape(lhs: Shape, rhs: Shape, dims: DotDims) -> Shape:
    left = free_dims(len(lhs), dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions)
    right = free_dims(len(rhs), dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions)
    return (*(lhs[d] for d in dims.lhs_batching_dimensions + left), *(rhs[d] for d in right))


def dot(lhs: Value, rhs: Value, dims: DotDims) -> Value:
    """At the operands' full precision, which accelerators do not use by default."""
    type_ = Type(dot_shape(lhs.shape, rhs.shape, dims), lhs.dtype)
    attributes = {"dot_dimension_numbers": dims, "precision_config": ("HIGHEST", "HIGHEST")}
    return Op(DOT, [lhs, rhs], [type_], attributes).result


def counted_loop(
    trips: int,
    initial: Sequence[Value],
    step: Callable[..., Sequence[Value]],
    attributes: Mapping[str, object] | None = None,
) -> tuple[Value, ...]:
    """The carried values after `carried = step(trip, *carried)` for each trip."""
    start = [full((), 0, I32), *initial]
    types = [value.type for value in start]
    condition = new_block(types, lambda trip, *_: [compare("LT", trip, like(trip, trips))])
    body = new_block(types, lambda trip, *rest: [add(trip, like(trip, 1)), *step(trip, *rest)])
    return Op(WHILE, start, types, attributes, [condition, body]).results[1:]
