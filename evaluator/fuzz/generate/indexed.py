"""Steps that gather and scatter, with every kind of dimension numbers."""

from collections.abc import Sequence

from hloeval.evaluator.fuzz.elements import combiners
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.movement import index_dtype, window
from hloeval.evaluator.fuzz.generate.steps import StepTable, integer, ranked, small
from hloeval.ir import ops
from hloeval.ir.attributes import GatherDims, ScatterDims
from hloeval.ir.graph import Value
from hloeval.ir.shapes import inserted, interleaved, without
from hloeval.ir.types import Shape

indexed = StepTable()


def scatter(
    b: Builder, operands: Sequence[Value], dims: ScatterDims, combiner: str | None, unique: bool
) -> Value:
    x, indices, updates = operands
    region, promise = b.combining(combiner, x.dtype), unique or None
    return b.put(ops.scatter(x, indices, updates, dims, region, promise, promise))


def look_up(b: Builder, table: Value, indices: Value, size: int = 1) -> Value:
    """`table[indices]`, for a vector."""
    dims = GatherDims((), (0,), start_index_map=(0,), index_vector_dim=indices.rank)
    return b.put(ops.gather(table, indices, dims, (size,)))


@indexed.add(ranked, small, weight=2)
def gather_slices(b: Builder, x: Value) -> Value:
    mapped, batched, indices, vector_axis = _indices(b, x)
    collapsed = sorted(b.choose.subset(mapped))
    sizes = tuple(1 if a in collapsed + batched else n for a, n in enumerate(window(b, x.shape)))
    batch = without(indices.shape, [vector_axis])
    _, offsets = _interleaved(b, batch, without(sizes, collapsed + batched))
    paired = [int(vector_axis == 0)] * len(batched)
    dims = GatherDims(
        tuple(offsets), tuple(collapsed), tuple(batched), tuple(paired), tuple(mapped), vector_axis
    )
    return b.put(ops.gather(x, indices, dims, sizes))


@indexed.add(integer, small)
def use_as_indices(b: Builder, x: Value) -> Value:
    return look_up(b, b.operand((5,), b.any_dtype()), x)


@indexed.add(ranked, small, weight=2)
def scatter_slices(b: Builder, x: Value) -> Value:
    """Indices may repeat, so updates are combined: which one would win is not defined."""
    mapped, batched, indices, vector_axis = _indices(b, x)
    batch = without(indices.shape, [vector_axis])
    shape, offsets = _interleaved(b, batch, without(window(b, x.shape), mapped + batched))
    combiner = b.choose.pick(combiners(x.dtype))
    if set(batch) <= {1} and b.choose.one_in(2):
        combiner = ""
    paired = [int(vector_axis == 0)] * len(batched)
    dims = ScatterDims(
        tuple(offsets),
        tuple(sorted(mapped)),
        tuple(batched),
        tuple(paired),
        tuple(mapped),
        vector_axis,
    )
    return scatter(b, (x, indices, b.operand(shape, x.dtype)), dims, combiner or None, False)


def _indices(b: Builder, x: Value) -> tuple[list[int], list[int], Value, int]:
    """The indexed axes of `x`, its batching axes, the indices, and their index vector's axis."""
    axes = b.choose.shuffled(range(x.rank))
    batched = [axes.pop()] if x.rank > 1 and b.choose.one_in(3) else []
    mapped = axes[: b.choose.between(1, len(axes))]
    batch = (*(x.shape[axis] for axis in batched), *b.choose.pick(((2,), (), (3,), (1,), (2, 2))))
    vector_axis = len(batch) - b.choose.below(len(batch) + 1)
    implicit = len(mapped) == 1 and vector_axis == len(batch) and b.choose.one_in(3)
    shape = batch if implicit else inserted(batch, vector_axis, len(mapped))
    return mapped, batched, b.operand(shape, index_dtype(b)), vector_axis


def _interleaved(b: Builder, batch: Shape, offsets: Shape) -> tuple[Shape, list[int]]:
    """A shape that holds both in their order, and where the offsets went."""
    rank = len(batch) + len(offsets)
    axes = sorted(b.choose.shuffled(range(rank)[::-1])[: len(offsets)])
    return interleaved(batch, offsets, axes), axes
