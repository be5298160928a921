"""Gather and scatter, whose dimension numbers mean the same under other names."""

from typing import NamedTuple

from hloeval.evaluator.fuzz.elements import INDEX_TYPES
from hloeval.evaluator.fuzz.rules.movement import window_sizes
from hloeval.evaluator.fuzz.rules.regions import combining
from hloeval.evaluator.fuzz.rules.repair import Fit, Rules
from hloeval.ir.shapes import inserted, interleaved, without
from hloeval.ir.table import INTEGER
from hloeval.ir.types import Shape, Type

RULES = Rules()


class _Names(NamedTuple):
    mapped: str
    collapsed: str
    batched: str
    index_batched: str
    offsets: str


_GATHER = _Names(
    "start_index_map",
    "collapsed_slice_dims",
    "operand_batching_dims",
    "start_indices_batching_dims",
    "offset_dims",
)
_SCATTER = _Names(
    "scatter_dims_to_operand_dims",
    "inserted_window_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
    "update_window_dims",
)


def _indices(f: Fit, names: _Names, x: Type, position: int) -> tuple[Shape, list[int]]:
    """Fit the indices. Returns the shape of their batch, and the axes of `x` without a window."""
    shape, dtype = list(f[position].shape), f[position].dtype
    if f.is_new and f.lead != position:
        batch = f.choose.pick(((2,), (), (3,), (1,), (2, 2), (4,)))
        f.attributes["index_vector_dim"] = place = len(batch) - f.choose.below(len(batch) + 1)
        is_implicit = place == len(batch) and f.choose.one_in(3)
        shape = list(batch if is_implicit else inserted(batch, place, 1))
        dtype = f.choose.pick(INDEX_TYPES)
    rank = len(shape)
    vector = f.one("index_vector_dim", range(rank + 1), [rank - (shape[-1:] == [1])])
    index_axes = [axis for axis in range(rank) if axis != vector]
    count = min(len(f.axes(names.batched, range(x.rank), usual=())), x.rank - 1, len(index_axes))
    batched = f.axes(names.batched, range(x.rank), count, ordered=True)
    for own, theirs in zip(batched, f.axes(names.index_batched, index_axes, count), strict=True):
        shape[theirs] = x.shape[own]
    rest = [axis for axis in range(x.rank) if axis not in batched]
    usual = f.choose.shuffled(rest)[: f.choose.pick((1, 1, 2))]
    length = len(f.axes(names.mapped, rest, usual=usual))
    if f.lead == position:
        length = shape[vector] if vector < rank else 1
    mapped = f.axes(names.mapped, rest, min(max(length, 1), len(rest)))
    if vector < rank or len(mapped) > 1:
        shape[vector : vector + 1] = [len(mapped)]
    f.want(position, shape, f.dtype(dtype, INTEGER))
    collapsed = f.axes(names.collapsed, rest, usual=mapped, ordered=True)
    return without(tuple(shape), [vector]), [*batched, *collapsed]


def _interleaved(f: Fit, names: _Names, batch: Shape, window: Shape) -> Shape:
    axes = range(len(batch) + len(window))
    offsets = f.axes(names.offsets, axes, len(window), axes[len(batch) :], ordered=True)
    return interleaved(batch, window, offsets)


@RULES.forward("gather", operands=2)
def gather(f: Fit) -> Type:
    x = f.take(0, least_rank=1)
    batch, dropped = _indices(f, _GATHER, x, 1)
    f.follow("slice_sizes")
    options = window_sizes(x.shape)
    for axis in dropped:
        size = min(x.shape[axis], 1)
        options[axis] = range(size, size + 1), [size]
    window = without(f.each("slice_sizes", options), dropped)
    return Type(_interleaved(f, _GATHER, batch, window), x.dtype)


@RULES.forward("scatter", operands=3)
def scatter(f: Fit) -> list[Type]:
    count = len(f) // 2
    shape = f.take(f.lead if f.lead < count else 0, least_rank=1).shape
    dtypes = [f[f.lead if f.lead == count + 1 + i else i].dtype for i in range(count)]
    types = [f.want(position, shape, dtype) for position, dtype in enumerate(dtypes)]
    updates = f[max(f.lead, count + 1)].shape
    axes = f.attributes.get(_SCATTER.offsets, ())
    old = [updates[axis] for axis in axes if axis in range(len(updates))]
    batch, dropped = _indices(f, _SCATTER, types[0], count)
    whole = without(shape, dropped)
    if f.is_new:
        old = [f.choose.pick(drawn) for _, drawn in window_sizes(whole)]
    window = (*map(min, whole, old), *whole[len(old) :])
    updates = _interleaved(f, _SCATTER, batch, window)
    for position, dtype in enumerate(dtypes):
        f.want(count + 1 + position, updates, dtype)
    # Which of two writes to one element wins is not defined, so only one window may overwrite.
    combining(f, dtypes, may_overwrite=set(batch) <= {1})
    return types


@RULES.backward("scatter")
def unscatter(f: Fit, wanted: Type) -> None:
    f.want_type(0, wanted)
