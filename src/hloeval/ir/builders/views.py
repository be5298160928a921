"""Reshapes, transposes and broadcasts, drafted in their shortest form."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from hloeval.ir import ops
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import build
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.ir.traits import BROADCAST, RESHAPE, TRANSPOSE
from hloeval.ir.types import Shape

_DIMS = {TRANSPOSE: "permutation", BROADCAST: "broadcast_dimensions"}
FOLD_LIMIT = 4096
"""Constants with more elements than this are not copied."""


class View(NamedTuple):
    """A tensor whose dimension `d` runs along `dims[d]` of `source`, or repeats it if None.

    Dimensions of size 1 are always None, and every longer one of the source appears once.
    """

    source: Value
    dims: tuple[int | None, ...]
    shape: Shape


def view_of(value: Value) -> View:
    """Looks through every op that only moves or repeats whole dimensions."""
    source, dims = value, _own_dims(value.shape)
    while (op := source.made_by(RESHAPE, TRANSPOSE, BROADCAST)) and source.size:
        if (step := operand_dims(op)) is None:
            break
        source, dims = op.operands[0], tuple([None if d is None else step.get(d) for d in dims])
    return View(source, dims, value.shape)


@lru_cache(maxsize=4096)
def _own_dims(shape: Shape) -> tuple[int | None, ...]:
    return tuple(None if size == 1 else dim for dim, size in enumerate(shape))


def operand_dims(op: Op) -> Mapping[int, int] | None:
    """For each dimension of a view's result that is not a repeat, the one of its operand."""
    dims = () if op.name == RESHAPE else op[_DIMS[op.name]]
    return _operand_dims(op.name, dims, op.operands[0].shape, op.results[0].shape)


@lru_cache(maxsize=4096)
def _operand_dims(name: str, dims: Dims, before: Shape, after: Shape) -> Mapping[int, int] | None:
    if name == TRANSPOSE:
        pairs = list(enumerate(dims))
    elif name == BROADCAST:
        pairs = [(to, origin) for origin, to in enumerate(dims)]
    elif squeezed(before) == squeezed(after):
        pairs = list(zip(long_dims(after), long_dims(before), strict=True))
    else:
        return None
    return {to: origin for to, origin in pairs if before[origin] != 1}


def long_dims(shape: Shape) -> list[int]:
    return [dim for dim, size in enumerate(shape) if size != 1]


@lru_cache(maxsize=4096)
def squeezed(shape: Shape) -> Shape:
    return tuple([size for size in shape if size != 1])


def arrange(value: Value, dims: Sequence[int | None], shape: Sequence[int]) -> Value:
    """Dimension `d` of the result runs along `dims[d]` of `value`; None and size 1 repeat."""
    shape = tuple(shape)
    if not prod(shape):
        return build.full(shape, 0, value.dtype)
    source, inner, _ = view_of(value)
    dims = [None if d is None else inner[d] for d in dims]
    if (element := source.splat) is not None:
        return source if source.shape == shape else build.full(shape, element, source.dtype)
    used = [d for d in dims if d is not None]
    if prod(shape) == source.size and used == sorted(used):
        return _reshape(source, shape)
    if op := source.made_by("stablehlo.iota"):
        if op["iota_dimension"] not in dims:
            return build.full(shape, 0, source.dtype)
        return build.iota(shape, dims.index(op["iota_dimension"]), source.dtype)
    spare = [d for d, origin in enumerate(dims) if origin is None]
    if source.rank - len(used) > len(spare):
        order = long_dims(source.shape)
        dims = [None if d is None else order.index(d) for d in dims]
        source = _reshape(source, squeezed(source.shape))
    spare.sort(key=lambda d: shape[d] == 1)
    targets = [0] * source.rank
    for origin in reversed(range(source.rank)):
        targets[origin] = dims.index(origin) if origin in dims else spare.pop()
    size = prod(shape)
    if len(shape) == source.rank and size == source.size:
        permutation = tuple(targets.index(d) for d in range(source.rank))
        if source.constant is not None and size <= FOLD_LIMIT:
            return ops.constant(source.constant.transpose(permutation))
        return ops.transpose(source, permutation)
    return ops.broadcast_in_dim(source, shape, targets)


def reshape(value: Value, shape: Sequence[int]) -> Value:
    shape = tuple(shape)
    if squeezed(shape) == squeezed(value.shape):
        origins = dict(zip(long_dims(shape), long_dims(value.shape), strict=True))
        return arrange(value, [origins.get(d) for d in range(len(shape))], shape)
    view = view_of(value)
    if view.source.size == 1 or not prod(shape):
        return arrange(view.source, [None] * len(shape), shape)
    return _reshape(arrange(value, range(value.rank), value.shape), shape)


def _reshape(value: Value, shape: Shape) -> Value:
    if op := value.made_by(RESHAPE):
        return value if value.shape == shape else reshape(op.operands[0], shape)
    if value.shape == shape:
        return value
    if (element := value.splat) is not None:
        return build.full(shape, element, value.dtype)
    if value.constant is not None and value.size <= FOLD_LIMIT:
        return ops.constant(np.reshape(value.constant, shape))
    return ops.reshape(value, shape)


def transpose(value: Value, permutation: Sequence[int]) -> Value:
    return arrange(value, permutation, [value.shape[d] for d in permutation])


def move_dim(value: Value, origin: int, to: int) -> Value:
    if origin == to:
        return value
    order = [d for d in range(value.rank) if d != origin]
    return transpose(value, [*order[:to], origin, *order[to:]])


def broadcast(value: Value, shape: Sequence[int], targets: Sequence[int] | None = None) -> Value:
    """`targets` says where each dimension of `value` goes; by default, to the front."""
    origins = {to: d for d, to in enumerate(range(value.rank) if targets is None else targets)}
    return arrange(value, [origins.get(d) for d in range(len(shape))], shape)


def insert_dim(value: Value, dim: int, size: int = 1) -> Value:
    shape = (*value.shape[:dim], size, *value.shape[dim:])
    return broadcast(value, shape, [d for d in range(len(shape)) if d != dim])


def drop_dims(value: Value, dims: Sequence[int]) -> Value:
    """Remove dimensions that have size 1 or only repeat."""
    kept = free_dims(value.rank, dims)
    return arrange(value, kept, [value.shape[d] for d in kept])


def repeats_along(value: Value, dim: int) -> bool:
    view = view_of(value)
    return view.dims[dim] is None or view.source.splat is not None
