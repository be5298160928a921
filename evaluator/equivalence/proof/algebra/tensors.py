"""Tensors of values or of fingerprints. Moving data is the same NumPy indexing for both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from hloeval.common.dtypes import Array, DType

Shape: TypeAlias = tuple[int, ...]
Parts: TypeAlias = tuple[Any, ...]
"""Arrays, or NumPy's scalars."""


@dataclass(eq=False, slots=True)
class Tensor:
    """Each part broadcasts to `(*lanes, *shape)`, so what is uniform takes no room.

    A lane is one trip of an enclosing loop whose trips are computed all at once. The innermost
    loop has the first axis, so values from outside it broadcast as they are.
    """

    shape: Shape
    dtype: DType
    parts: Parts
    is_known: bool = False
    """It depends on no argument, and its one part holds the values themselves."""
    fingerprinted: "Tensor | None" = None
    """Of a known tensor, once that has been needed."""

    @classmethod
    def known(cls, values: Array, shape: Shape) -> "Tensor":
        return cls(shape, values.dtype, (values,), is_known=True)

    @property
    def values(self) -> Array:
        values: Array = self.parts[0]
        return values

    @property
    def lanes(self) -> Shape:
        extent = extent_of(self.parts)
        return extent[: max(0, len(extent) - len(self.shape))]

    def with_parts(self, parts: Sequence[Array], shape: Shape | None = None) -> "Tensor":
        shape = self.shape if shape is None else shape
        return Tensor(shape, self.dtype, tuple(parts), self.is_known)

    def spread(self, part: Array) -> Array:
        """A part with all of the tensor's own dimensions at full length."""
        part, rank = np.asarray(part), len(self.shape)
        if part.ndim >= rank and part.shape[part.ndim - rank :] == self.shape:
            return part
        return np.broadcast_to(part, (*part.shape[: max(0, part.ndim - rank)], *self.shape))

    def moved(self, shape: Shape, move: Callable[[Array, int], Array]) -> "Tensor":
        """`move` gets a part and the number of its lane axes."""

        def one(part: Array) -> Array:
            if part.size == 1:
                return part.reshape(())
            part = self.spread(part)
            return compact(move(part, part.ndim - len(self.shape)))

        return self.with_parts([one(part) for part in self.parts], shape)

    def reshape(self, shape: Shape) -> "Tensor":
        return self.moved(shape, lambda part, lanes: part.reshape(part.shape[:lanes] + shape))

    def transpose(self, order: Sequence[int]) -> "Tensor":
        shape = tuple(self.shape[each] for each in order)
        return self.moved(shape, lambda x, n: x.transpose(*range(n), *(n + d for d in order)))

    def broadcast(self, shape: Shape) -> "Tensor":
        """As NumPy does."""
        ones = (1,) * (len(shape) - len(self.shape))
        padded = self.reshape(ones + self.shape) if ones else self
        return self.with_parts(padded.parts, shape)

    def __getitem__(self, index: int | slice | tuple[int | slice, ...]) -> "Tensor":
        given = index if isinstance(index, tuple) else (index,)
        whole = (*given, *[slice(None)] * (len(self.shape) - len(given)))
        pairs = zip(whole, self.shape, strict=True)
        shape = tuple(len(range(size)[each]) for each, size in pairs if isinstance(each, slice))
        return self.moved(shape, lambda part, _: part[(..., *whole)])

    def along(self, axis: int, places: Array) -> "Tensor":
        """The slices at these places of one dimension."""
        shape = (*self.shape[:axis], len(places), *self.shape[axis + 1 :])
        axis -= len(self.shape)
        is_uniform = [part.ndim < -axis or part.shape[axis] == 1 for part in self.parts]
        pairs = zip(self.parts, is_uniform, strict=True)
        return self.with_parts([x if skip else x.take(places, axis) for x, skip in pairs], shape)

    def take(self, places: Array, shape: Shape) -> "Tensor":
        """The elements at these flat places, which broadcast to `(*lanes, *shape)`."""

        def move(part: Array, lanes: int) -> Array:
            if not lanes:
                return np.asarray(part.reshape(-1)[places])
            rows = np.arange(prod(part.shape[:lanes])) * prod(self.shape)
            return part.reshape(-1)[places + rows.reshape(part.shape[:lanes] + (1,) * len(shape))]

        return self.moved(shape, move)

    def at_lane(self, lane: int, depth: int) -> "Tensor":
        """One trip of the innermost loop, which is the `depth`th."""
        rank = depth + len(self.shape)
        return self.with_parts(
            [part[min(lane, len(part) - 1)] if part.ndim == rank else part for part in self.parts]
        )

    def lane_as_dimension(self, trips: int, depth: int) -> "Tensor":
        """With the trips of the innermost loop, which is the `depth`th, along dimension 0."""
        rank = depth + len(self.shape)
        parts = [np.moveaxis(_with_rank(part, rank), 0, depth - 1) for part in self.parts]
        return self.with_parts(parts, (trips, *self.shape))

    def dimension_as_lane(self, depth: int) -> "Tensor":
        rank = depth - 1 + len(self.shape)
        parts = [np.moveaxis(_with_rank(part, rank), depth - 1, 0) for part in self.parts]
        return self.with_parts(parts, self.shape[1:])

    def flat(self, lanes: Shape) -> "Tensor":
        """Every element of these lanes, in one dimension."""
        extent = (*lanes, *self.shape)
        return self.with_parts(self.parts, extent).reshape((prod(extent),))


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """Of tensors that are all known, or all fingerprints."""
    first = tensors[0]
    rank, length = len(first.shape), sum(each.shape[axis] for each in tensors)

    def joined(parts: Parts) -> Array:
        if all(part.size == 1 and part.tobytes() == parts[0].tobytes() for part in parts):
            return np.asarray(parts[0]).reshape(())
        extents = [list(_with_rank(part, max(rank, part.ndim)).shape) for part in parts]
        for extent in extents:
            extent[axis - rank] = 1
        extent, full = list(np.broadcast_shapes(*set(map(tuple, extents)))), []
        for part, tensor in zip(parts, tensors, strict=True):
            extent[axis - rank] = tensor.shape[axis]
            full.append(np.broadcast_to(part, extent))
        return np.concatenate(full, axis - rank)

    parts = [joined(parts) for parts in zip(*(each.parts for each in tensors), strict=True)]
    return first.with_parts(parts, (*first.shape[:axis], length, *first.shape[axis + 1 :]))


def where(mask: Any, a: Parts, b: Parts) -> Parts:
    if not mask.any():
        return b
    if mask.all():
        return a
    return tuple(np.where(mask, x, y) for x, y in zip(a, b, strict=True))


def extent_of(arrays: Sequence[Array]) -> Shape:
    """The shape to which they broadcast."""
    shapes = {array.shape for array in arrays}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def compact(array: Array) -> Array:
    """Without the copies that broadcasting stands for."""
    if 0 not in array.strides or array.size == 0:
        return array
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


def _with_rank(part: Array, rank: int) -> Array:
    return np.asarray(part).reshape((1,) * (rank - part.ndim) + part.shape)
