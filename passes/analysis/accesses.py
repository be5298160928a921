"""Slices, gathers, updates and scatters in one form: windows of a buffer at computed starts."""

from dataclasses import dataclass

from hloeval.ir import traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.types import I32, I64, Shape

READS = frozenset({traits.DYNAMIC_SLICE, traits.GATHER, traits.SLICE})
WRITES = frozenset({traits.UPDATE_SLICE, traits.SCATTER})


@dataclass(frozen=True)
class Windows:
    """One window for each point of `grid`. Their contents have the shape `grid + sizes`."""

    extents: Shape
    """The buffer's shape."""
    grid: Shape
    starts: tuple[Value, ...]
    """For each dimension of the buffer, integers of the shape `grid`."""
    sizes: Shape
    clamps: bool = True
    """A window that sticks out is moved inside. Otherwise it is dropped, whole, as XLA does."""

    @property
    def shape(self) -> Shape:
        return self.grid + self.sizes

    def room(self, dim: int) -> int:
        """The last start at which a window fits."""
        return self.extents[dim] - self.sizes[dim]


@dataclass(frozen=True)
class Write:
    windows: Windows
    update: Value
    """Of the windows' shape."""
    combiner: str | None = None
    """The op that joins the update to what is there; None replaces it."""
    guard: Value | None = None
    """A scalar, or one for each window: the write happens only where it is true."""


def read_windows(op: Op) -> Windows:
    buffer = op.operands[0]
    if op.name == traits.DYNAMIC_SLICE:
        return Windows(buffer.shape, (), op.operands[1:], op.result.shape)
    if op.name == traits.SLICE:  # with what a stride skips
        box = slices.box_of(op)
        starts = tuple(build.full((), part.start, I64) for part in box)
        return Windows(buffer.shape, (), starts, tuple(part.stop - part.start for part in box))
    if 0 in op["slice_sizes"]:  # if the dimension is collapsed, the result still has elements
        raise Declined("a gather reads windows of no elements")
    dims = op["dimension_numbers"]
    shared = dict(zip(dims.operand_batching_dims, dims.start_indices_batching_dims, strict=True))
    grid, starts = _starts(
        buffer, op.operands[1], dims.index_vector_dim, dims.start_index_map, shared
    )
    return Windows(buffer.shape, grid, starts, op["slice_sizes"])


def gathered_dims(op: Op) -> list[int]:
    """For each dimension of a gather's result, the one of its windows' shape."""
    dims = op["dimension_numbers"]
    hidden = dims.collapsed_slice_dims + dims.operand_batching_dims
    return _window_order(op.result.rank, dims.offset_dims, op.operands[0].rank, hidden)


def as_write(op: Op) -> Write | None:
    """None for a scatter with several buffers, or with a combiner that is not a single op."""
    buffer = op.operands[0]
    if not op.plain or not all(value.size for value in op.operands):
        return None
    if op.name == traits.UPDATE_SLICE:
        update = op.operands[1]
        return Write(Windows(buffer.shape, (), op.operands[2:], update.shape), update)
    (block,) = op.blocks
    combiner = reductions.combiner_of(block)
    if len(op.results) != 1 or block.arguments[0].dtype != buffer.dtype:
        return None
    if combiner is None and block.returns[0] is not block.arguments[1]:
        return None
    dims, (_, indices, update) = op["scatter_dimension_numbers"], op.operands
    shared = dict(zip(dims.input_batching_dims, dims.scatter_indices_batching_dims, strict=True))
    mapped = dims.scatter_dims_to_operand_dims
    grid, starts = _starts(buffer, indices, dims.index_vector_dim, mapped, shared)
    hidden = dims.inserted_window_dims + dims.input_batching_dims
    order = _window_order(update.rank, dims.update_window_dims, buffer.rank, hidden)
    shape = [
        update.shape[order.index(d)] if d in order else 1 for d in range(len(grid) + buffer.rank)
    ]
    windows = Windows(buffer.shape, grid, starts, tuple(shape[len(grid) :]), clamps=False)
    return Write(windows, views.broadcast(update, shape, order), combiner)


def _window_order(rank: int, window_dims: Dims, buffer_rank: int, hidden: Dims) -> list[int]:
    grid_rank = rank - len(window_dims)
    grid, window = iter(range(grid_rank)), iter(free_dims(buffer_rank, hidden))
    return [grid_rank + next(window) if d in window_dims else next(grid) for d in range(rank)]


def _starts(
    buffer: Value, indices: Value, vector_dim: int, mapped: Dims, shared: dict[int, int]
) -> tuple[Shape, tuple[Value, ...]]:
    if vector_dim == indices.rank:
        indices = views.insert_dim(indices, vector_dim)
    grid = (*indices.shape[:vector_dim], *indices.shape[vector_dim + 1 :])

    def start(dim: int) -> Value:
        if dim in mapped:
            return slices.element_at(indices, vector_dim, mapped.index(dim))
        if dim in shared:
            return build.iota(grid, shared[dim] - (shared[dim] > vector_dim))
        return build.full(grid, 0, I32)

    return grid, tuple(map(start, range(buffer.rank)))
