"""Ops that move data."""

from collections.abc import Sequence
from math import prod

from hloeval.ir import shapes
from hloeval.ir.attributes import GatherDims
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import symbolic
from hloeval.ir.graph import Value
from hloeval.ir.ops.arithmetic import Operand
from hloeval.ir.ops.basic import check_dims, constant, create, single
from hloeval.ir.types import I32, Type


def _per_dim(name: str, operand: Value, numbers: Sequence[int]) -> tuple[int, ...]:
    if len(numbers) != len(operand.shape):
        raise OperandError(f"{name} needs a number for each dimension of {operand}, not {numbers}")
    return tuple(map(int, numbers))


@symbolic("reshape")
def reshape(operand: Value, shape: Sequence[int]) -> Value:
    shape = tuple(map(int, shape))
    if prod(shape) != prod(operand.shape) or (shape and min(shape) < 0):
        raise OperandError(f"reshape: {operand} does not have the size of {shape}")
    return single("reshape", (operand,), Type(shape, operand.dtype))


@symbolic("transpose")
def transpose(operand: Value, permutation: Sequence[int]) -> Value:
    order = check_dims("transpose", _per_dim("transpose", operand, permutation), operand.rank)
    shape = shapes.transpose_shape(operand.shape, order)
    return single("transpose", (operand,), Type(shape, operand.dtype), permutation=order)


@symbolic("broadcast_in_dim")
def broadcast_in_dim(operand: Value, shape: Sequence[int], dims: Sequence[int] = ()) -> Value:
    """Dimension `d` of the operand becomes `dims[d]` of the result."""
    shape, name = tuple(map(int, shape)), "broadcast_in_dim"
    dims = check_dims(name, _per_dim(name, operand, dims), len(shape))
    for size, dim in zip(operand.shape, dims, strict=True):
        if size != 1 and size != shape[dim]:
            raise OperandError(f"{name}: {operand} does not fit {shape} along {dims}")
    return single(name, (operand,), Type(shape, operand.dtype), broadcast_dimensions=dims)


@symbolic("reverse")
def reverse(operand: Value, dimensions: Sequence[int]) -> Value:
    dims = check_dims("reverse", dimensions, operand.rank)
    return single("reverse", (operand,), operand.type, dimensions=dims)


@symbolic("slice")
def slice(
    operand: Value,
    start_indices: Sequence[int],
    limit_indices: Sequence[int],
    strides: Sequence[int] | None = None,
) -> Value:
    starts = _per_dim("slice", operand, start_indices)
    limits = _per_dim("slice", operand, limit_indices)
    steps = (1,) * operand.rank if strides is None else _per_dim("slice", operand, strides)
    for start, limit, step, size in zip(starts, limits, steps, operand.shape, strict=True):
        if not 0 <= start <= limit <= size or step < 1:
            raise OperandError(f"slice: {start}:{limit}:{step} does not lie within {operand}")
    type_ = Type(shapes.slice_shape(starts, limits, steps), operand.dtype)
    return single(
        "slice", (operand,), type_, start_indices=starts, limit_indices=limits, strides=steps
    )


@symbolic("concatenate")
def concatenate(operands: Sequence[Value], dimension: int) -> Value:
    first = operands[0]
    (dim,) = check_dims("concatenate", [dimension], first.rank)
    before, after = first.shape[:dim], first.shape[dim + 1 :]
    for value in operands:
        if value.type != Type((*before, *value.shape[dim : dim + 1], *after), first.dtype):
            raise OperandError(f"concatenate: {first} and {value} do not join along {dim}")
    shape = shapes.concatenate_shape([value.shape for value in operands], dim)
    return single("concatenate", operands, Type(shape, first.dtype), dimension=dim)


@symbolic("pad")
def pad(
    operand: Value,
    padding_value: Operand,
    low: Sequence[int],
    high: Sequence[int],
    interior: Sequence[int] | None = None,
) -> Value:
    if not isinstance(padding_value, Value):
        padding_value = constant(padding_value, operand.dtype)
    interior = (0,) * operand.rank if interior is None else interior
    low, high, interior = (_per_dim("pad", operand, each) for each in (low, high, interior))
    return single(
        "pad",
        (operand, padding_value),
        Type(shapes.pad_shape(operand.shape, low, high, interior), operand.dtype),
        edge_padding_low=low,
        edge_padding_high=high,
        interior_padding=interior,
    )


def _indices(name: str, operand: Value, starts: Sequence[Value | int]) -> list[Value]:
    """Python integers take the type of the other indices."""
    dtype = next((start.dtype for start in starts if isinstance(start, Value)), I32)
    values = [start if isinstance(start, Value) else constant(start, dtype) for start in starts]
    if len(values) != operand.rank or any(value.type != Type((), dtype) for value in values):
        raise OperandError(f"{name} needs a scalar of one type for each dimension of {operand}")
    return values


@symbolic("dynamic_slice")
def dynamic_slice(
    operand: Value, start_indices: Sequence[Value | int], sizes: Sequence[int]
) -> Value:
    starts = _indices("dynamic_slice", operand, start_indices)
    sizes = _per_dim("dynamic_slice", operand, sizes)
    return single(
        "dynamic_slice", [operand, *starts], Type(sizes, operand.dtype), slice_sizes=sizes
    )


@symbolic("dynamic_update_slice")
def dynamic_update_slice(
    operand: Value, update: Value, start_indices: Sequence[Value | int]
) -> Value:
    name = "dynamic_update_slice"
    if update.rank != operand.rank or update.dtype != operand.dtype:
        raise OperandError(f"{name}: {update} is no window of {operand}")
    return single(name, [operand, update, *_indices(name, operand, start_indices)], operand.type)


def gather(
    operand: Value,
    start_indices: Value,
    dimension_numbers: GatherDims,
    slice_sizes: Sequence[int],
    indices_are_sorted: bool | None = None,
) -> Value:
    dims, sizes = dimension_numbers, _per_dim("gather", operand, slice_sizes)
    kept = shapes.free_dims(operand.rank, dims.collapsed_slice_dims, dims.operand_batching_dims)
    if len(kept) != len(dims.offset_dims):
        raise OperandError(f"gather: windows of {len(kept)} dimensions need as many offset_dims")
    return create(
        "stablehlo.gather",
        [operand, start_indices],
        [Type(shapes.gather_shape(start_indices.shape, dims, sizes), operand.dtype)],
        dimension_numbers=dims,
        slice_sizes=sizes,
        indices_are_sorted=indices_are_sorted,
    ).result


def get_dimension_size(operand: Value, dimension: int) -> Value:
    (dim,) = check_dims("get_dimension_size", [dimension], operand.rank)
    return single("get_dimension_size", [operand], Type((), I32), dimension=dim)


def optimization_barrier(operands: Sequence[Value]) -> tuple[Value, ...]:
    types = [value.type for value in operands]
    return create("stablehlo.optimization_barrier", operands, types).results
