"""Many static slices of one tensor as one read."""

from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import ops
from hloeval.ir.builders import build, views
from hloeval.ir.graph import Value
from hloeval.ir.types import I32, I64, Shape
from hloeval.passes.analysis.accesses import Windows
from hloeval.passes.analysis.indices import fit
from hloeval.passes.batching import reads


def read_boxes(source: Value, corners: Array, shape: Shape, strides: Shape) -> Value:
    """A slice of this shape at each row of `corners`, after one or more leading dimensions."""
    lead = _grid_of(corners)
    strided = [dim for dim, size in enumerate(shape) if size > 1 and strides[dim] > 1]
    grid = (*lead, *(shape[dim] for dim in strided))
    dtype = I32 if max(source.shape, default=0) < 2**31 else I64
    starts = []
    for dim, column in enumerate(corners.T):
        start = views.broadcast(ops.constant(column.reshape(lead).astype(dtype)), grid)
        if dim in strided:
            steps = build.iota(grid, len(lead) + strided.index(dim), dtype)
            start = build.add(start, build.multiply(steps, build.like(steps, strides[dim])))
        starts.append(start)
    sizes = tuple(1 if dim in strided else size for dim, size in enumerate(shape))
    contents = reads.read(source, Windows(source.shape, grid, tuple(starts), sizes))
    own = [
        len(lead) + strided.index(d) if d in strided else len(grid) + d for d in range(len(shape))
    ]
    return views.arrange(contents, [*range(len(lead)), *own], lead + shape)


def _grid_of(corners: Array) -> Shape:
    """A shape in which the corners advance evenly along each dimension, or else a flat one."""
    grid: list[int] = []
    rest = corners
    while len(rest) > 1:
        steps = np.diff(rest, axis=0)
        bends = np.flatnonzero((steps != steps[0]).any(axis=1))
        run = int(bends[0]) + 1 if len(bends) else len(rest)
        grid.insert(0, run)
        rest = rest[::run]
    is_even = prod(grid) == len(corners) and all(fit(c.reshape(grid)) for c in corners.T)
    return tuple(grid) if grid and is_even else (len(corners),)


def is_stencil(corners: Array, shape: Shape, strides: Shape) -> bool:
    """Whether two neighbouring slices overlap in part, so that stacking them would copy."""
    gaps = np.abs(np.diff(np.unique(corners, axis=0), axis=0))
    meet = (gaps % strides == 0) & (gaps // strides < shape)
    return bool(meet.all(axis=1).any())
