"""Ops that read or write where their operands say."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference.formats import storage, wrapped
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.ops.combining import (
    on_arrays,
    promoted,
    rounds,
    terms_of,
    ufunc_of,
)
from hloeval.evaluator.equivalence.reference.ops.reductions import combined_at, windows
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine, State, implements


def _window(
    state: State, starts: Sequence[Array], sizes: Sequence[int], shape: Sequence[int]
) -> tuple[slice, ...]:
    index = []
    for each, size, length in zip(starts, sizes, shape, strict=True):
        start = int(each)
        if not 0 <= start <= length - size:
            state.events.add("in-bounds")
            start = 0 if start < 0 else length - size
        index.append(slice(start, start + size))
    return tuple(index)


@implements("dynamic_slice")
def _dynamic_slice(node: Node, machine: Machine) -> Kernel:
    """It copies, since a loop may go on to update the operand in place."""
    sizes, state = node.shape, machine.state
    return lambda x, *starts: x[_window(state, starts, sizes, x.shape)].copy()


@implements("dynamic_update_slice")
def _dynamic_update_slice(node: Node, machine: Machine) -> Kernel:
    state, copies = machine.state, node not in machine.in_place

    def kernel(x: Array, update: Array, *starts: Array) -> Array:
        if copies or x.dtype != update.dtype:
            x = np.array(x, np.promote_types(x.dtype, update.dtype), copy=copies or None)
        x[_window(state, starts, update.shape, x.shape)] = update
        return x

    return kernel


class _Starts:
    """Where the windows of a gather or a scatter begin."""

    def __init__(
        self,
        node: Node,
        state: State,
        vector_axis: int,
        targets: Sequence[int],
        batching: Sequence[tuple[int, int]],
    ) -> None:
        """`batching` pairs axes of the operand with axes of the indices."""
        shape = node.operand_types[len(node.results)].shape
        self.batch = tuple(size for axis, size in enumerate(shape) if axis != vector_axis)
        self._order = sorted(range(len(shape)), key=lambda axis: axis == vector_axis)
        self._state, self._targets = state, targets
        self._lanes = {own: axis - (axis > vector_axis) for own, axis in batching}
        self._is_sorted = node.scalar("indices_are_sorted", False) and prod(self.batch) > 1
        self._rank = len(node.operand_types[0].shape)

    def __call__(self, indices: Array) -> list[Any]:
        """For each axis of the operand, the starts: an array over the batch, or 0."""
        if indices.dtype == np.uint64:
            indices = np.minimum(indices, 2**62)
        vectors = indices.astype(np.int64).transpose(self._order)
        vectors = vectors.reshape(*self.batch, len(self._targets))
        if self._is_sorted and self._is_out_of_order(vectors):
            self._state.events.add("promise")
        starts: list[Any] = [0] * self._rank
        for component, axis in enumerate(self._targets):
            starts[axis] = vectors[..., component]
        for axis, lane in self._lanes.items():
            starts[axis] = np.arange(self.batch[lane]).reshape(
                -1, *[1] * (len(self.batch) - lane - 1)
            )
        return starts

    def _is_out_of_order(self, vectors: Array) -> bool:
        lanes = sorted(self._lanes.values())
        count = prod(self.batch[lane] for lane in lanes)
        rows = np.moveaxis(vectors, lanes, range(len(lanes)))
        rows = rows.reshape(count, prod(self.batch) // count, len(self._targets))
        is_above = np.zeros((), np.bool_)
        for component in reversed(range(len(self._targets))):
            this, following = rows[:, :-1, component], rows[:, 1:, component]
            is_above = np.where(this == following, is_above, this > following)
        return bool(is_above.any())


@implements("gather dynamic_gather")
def _gather(node: Node, machine: Machine) -> Kernel:
    numbers = stablehlo.GatherDimensionNumbers(node.attribute("dimension_numbers"))
    state, shape, targets = machine.state, node.operand_types[0].shape, numbers.start_index_map
    batching = zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True)
    starts_of = _Starts(node, state, numbers.index_vector_dim, targets, list(batching))
    single, offsets = (
        {*numbers.collapsed_slice_dims, *numbers.operand_batching_dims},
        numbers.offset_dims,
    )
    kept = [node.shape[axis] for axis in offsets]
    remaining = iter(kept)
    sizes = [1 if axis in single else next(remaining) for axis in range(len(shape))]
    counts, ones = [n - size + 1 for n, size in zip(shape, sizes, strict=True)], [1] * len(shape)
    order = np.argsort(
        [*(a for a in range(len(node.shape)) if a not in offsets), *offsets]
    ).tolist()
    if not node.types[0].size or not prod(shape):
        return lambda *_: np.zeros(node.shape, storage(node.dtype))

    # A window may be empty along an axis that is collapsed, and yet give an element.
    is_unspecified = node.name == "gather" and 0 in list(node.attribute("slice_sizes"))

    def kernel(x: Array, indices: Array, *_: Array) -> Array:
        if is_unspecified:
            state.events.add("unspecified")
        starts = starts_of(indices)
        for axis in targets:
            if starts[axis].min() < 0 or starts[axis].max() >= counts[axis]:
                state.events.add("in-bounds")
                starts[axis] = np.clip(starts[axis], 0, counts[axis] - 1)
        found: Array = windows(np.asarray(x), counts, sizes, ones, ones)[tuple(starts)]
        if not targets:
            found = np.broadcast_to(found, (*starts_of.batch, *sizes))
        return found.reshape((*starts_of.batch, *kept)).transpose(order)

    return kernel


@implements("torch_index_select")
def _torch_index_select(node: Node, machine: Machine) -> Kernel:
    axis, batch = node.scalar("dim"), node.scalar("batch_dims")

    def kernel(x: Array, indices: Array) -> Array:
        parts = [
            x[lane].take(indices[lane], axis - batch, mode="clip")
            for lane in np.ndindex(x.shape[:batch])
        ]
        return np.array(parts, x.dtype).reshape(node.shape)

    return kernel


@implements("scatter")
def _scatter(node: Node, machine: Machine) -> Kernel:
    """A window that lies partly outside is dropped whole, and the last write wins, as in XLA."""
    numbers = stablehlo.ScatterDimensionNumbers(node.attribute("scatter_dimension_numbers"))
    state, shape, count = machine.state, node.shape, len(node.results)
    targets, window_axes = numbers.scattered_dims_to_operand_dims, numbers.update_window_dims
    batching = zip(numbers.input_batching_dims, numbers.scatter_indices_batching_dims, strict=True)
    starts_of = _Starts(node, state, numbers.index_vector_dim, targets, list(batching))
    updates_shape = node.operand_types[-1].shape
    single = {*numbers.inserted_window_dims, *numbers.input_batching_dims}
    remaining = (updates_shape[axis] for axis in window_axes)
    sizes = [1 if axis in single else next(remaining) for axis in range(len(shape))]
    order = sorted(range(len(updates_shape)), key=lambda axis: axis in window_axes)
    strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    offsets = np.zeros(1, np.int64)
    for size, stride in zip(sizes, strides, strict=True):
        offsets = (offsets[:, None] + np.arange(size) * stride).reshape(-1)
    is_unique = node.scalar("unique_indices", False) and prod(starts_of.batch) > 1
    write, copies = _writer(node, machine), node not in machine.in_place

    def kernel(*operands: Array) -> Any:
        starts = starts_of(operands[count])
        first, is_inside = np.zeros(starts_of.batch, np.int64), np.ones(starts_of.batch, np.bool_)
        for axis, start in enumerate(starts):
            first = first + start * strides[axis]
            if axis in targets:
                is_inside = is_inside & (start >= 0) & (start <= shape[axis] - sizes[axis])
        rows = first.size, offsets.size
        first, updates = (
            first.reshape(-1),
            [x.transpose(order).reshape(rows) for x in operands[count + 1 :]],
        )
        if not is_inside.all():
            state.events.add("in-bounds")
            inside = is_inside.reshape(-1)
            first, updates = first[inside], [x[inside] for x in updates]
        places = (first[:, None] + offsets).reshape(-1)
        if is_unique and (np.diff(np.sort(places)) == 0).any():
            state.events.add("promise")
        flat = [
            np.array(x, np.result_type(x, new), order="C", copy=copies or None).reshape(-1)
            for x, new in zip(operands, updates, strict=False)
        ]
        results = [x.reshape(shape) for x in write(flat, places, [x.reshape(-1) for x in updates])]
        return results if count > 1 else results[0]

    return kernel


def _writer(node: Node, machine: Machine) -> Kernel:
    """Combines flat updates into their places of flat targets, which it may change."""
    region, dtype = node.regions[0], node.dtype
    ufunc = ufunc_of(region)

    def replace(targets: list[Array], places: Array, updates: list[Array]) -> list[Array]:
        for target, update in zip(targets, updates, strict=True):
            target[places] = update
        return targets

    def accumulate(targets: list[Array], places: Array, updates: list[Array]) -> list[Array]:
        assert ufunc is not None
        arithmetic, (target,) = machine.state.arithmetic_of(node), targets
        order, working = arithmetic.permutation(len(places)), arithmetic.accumulator(dtype)
        if len(places) * 8 < len(target):
            touched, places = np.unique(places, return_inverse=True)
        else:
            touched = np.arange(len(target))
        totals = terms_of(arithmetic, target[touched], dtype).astype(working)
        ufunc.at(
            totals, places[order], terms_of(arithmetic, updates[0], dtype).astype(working)[order]
        )
        totals = arithmetic.rounded(promoted(totals, dtype), dtype)
        target = target.astype(np.result_type(target, totals), copy=False)
        target[touched] = totals
        return [target]

    def combine_integers(targets: list[Array], places: Array, updates: list[Array]) -> list[Array]:
        assert ufunc is not None
        ufunc.at(target := promoted(targets[0], dtype), places, updates[0])
        return [wrapped(target, dtype)]

    if region.results == region.arguments[len(node.results) :]:
        return replace
    if ufunc is not None and rounds(ufunc, node):
        return accumulate
    if ufunc is not None and not node.types[0].is_inexact:
        return combine_integers
    combine = on_arrays(region, machine)
    return lambda *arguments: combined_at(combine, *arguments)
