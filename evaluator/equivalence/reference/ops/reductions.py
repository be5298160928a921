"""Ops that combine the elements of whole dimensions or of windows."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference.formats import storage
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.ops.combining import (
    accumulated,
    folded,
    on_arrays,
    promoted,
    rounds,
    selected,
    terms_of,
    ufunc_of,
)
from hloeval.evaluator.equivalence.reference.ops.movement import padded
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine, implements


def _reducer(
    node: Node, machine: Machine
) -> Callable[[Sequence[Array], Sequence[Array], int], Any]:
    """From the init values and the terms to the op's results, along so many last axes."""
    ufunc, state = ufunc_of(node.regions[0]), machine.state
    if ufunc is not None and rounds(ufunc, node):
        return lambda inits, terms, axes: accumulated(
            ufunc, state.arithmetic_of(node), node.dtype, inits[0], terms[0], axes
        )
    if ufunc is not None:
        return lambda inits, terms, axes: selected(
            ufunc, node, promoted(inits[0], node.dtype), terms[0], axes
        )
    combine = on_arrays(node.regions[0], machine)
    dtypes: list[Any] = [type_.dtype for type_ in node.types]

    def reduce(inits: Sequence[Array], terms: Sequence[Array], axes: int) -> Any:
        shape = terms[0].shape
        flat = [
            x.reshape(*shape[: len(shape) - axes], prod(shape[len(shape) - axes :])) for x in terms
        ]
        inits, flat = (list(map(promoted, each, dtypes)) for each in (inits, flat))
        totals = folded(combine, inits, flat)
        return totals if len(totals) > 1 else totals[0]

    return reduce


@implements("reduce")
def _reduce(node: Node, machine: Machine) -> Kernel:
    axes, count = sorted(node.integers("dimensions")), len(node.results)
    order = [axis for axis in range(len(node.operand_types[0].shape)) if axis not in axes] + axes
    reducer = _reducer(node, machine)
    return lambda *x: reducer(x[count:], [each.transpose(order) for each in x[:count]], len(axes))


def padding_of(node: Node, rank: int) -> tuple[list[int], list[int]]:
    """The amounts before and after each dimension."""
    amounts = node.integers("padding", (0,) * 2 * rank)
    return list(amounts[::2]), list(amounts[1::2])


def windows(
    x: Array,
    counts: Sequence[int],
    sizes: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Array:
    """A view whose first axes choose a window, and whose last ones an element of it."""
    steps = [
        a * b for factors in (strides, dilations) for a, b in zip(x.strides, factors, strict=True)
    ]
    return as_strided(x, (*counts, *sizes), steps, writeable=False)


@implements("reduce_window")
def _reduce_window(node: Node, machine: Machine) -> Kernel:
    rank, count, sizes = len(node.shape), len(node.results), node.integers("window_dimensions")
    strides, spreads, dilations = (
        node.integers(name, (1,) * rank)
        for name in ("window_strides", "base_dilations", "window_dilations")
    )
    low, high = padding_of(node, rank)
    gaps, reducer = [spread - 1 for spread in spreads], _reducer(node, machine)

    def kernel(*operands: Array) -> Any:
        inits = operands[count:]
        whole = [padded(x, init, low, high, gaps) for x, init in zip(operands, inits, strict=False)]
        counts = [
            max(0, (length - (size - 1) * dilation - 1) // stride + 1)
            for length, size, stride, dilation in zip(
                whole[0].shape, sizes, strides, dilations, strict=True
            )
        ]
        terms = [windows(np.asarray(x), counts, sizes, strides, dilations) for x in whole]
        return reducer(inits, terms, rank)

    long = [axis for axis in range(rank) if sizes[axis] > 1]
    if len(long) != 1 or {*strides, *spreads, *dilations} != {1}:
        return kernel
    axis, length = long[0], node.operand_types[0].shape[long[0]]
    is_prefix = sizes[axis] == length and sorted((low[axis], high[axis])) == [0, length - 1]
    if not is_prefix or sum(map(abs, low + high)) != length - 1:
        return kernel
    return _cumulative(node, machine, axis, high[axis] > 0, kernel)


def _cumulative(node: Node, machine: Machine, axis: int, is_reverse: bool, plain: Kernel) -> Kernel:
    """A cumulative sum is written as windows of the whole length, which take quadratic time."""
    if (ufunc := ufunc_of(node.regions[0])) is None or node.dtype.kind == "V":
        return plain
    index = (*[slice(None)] * axis, slice(None, None, -1 if is_reverse else 1))

    def kernel(x: Array, init: Array) -> Any:
        if ufunc(init, init) != init:  # then it matters how often the padding repeats it
            return plain(x, init)
        if rounds(ufunc, node):
            arithmetic = machine.state.arithmetic_of(node)
            terms = terms_of(arithmetic, x, node.dtype).astype(arithmetic.accumulator(node.dtype))
            totals = ufunc(init, ufunc.accumulate(terms[index], axis)[index])
            return arithmetic.rounded(totals, node.dtype)
        x = promoted(x, node.dtype)
        totals = ufunc(init, ufunc.accumulate(x[index], axis, x.dtype)[index])
        has_zeros = x.dtype.kind == "f" and (totals == 0).any()
        return plain(x, init) if has_zeros and np.signbit(x[x == 0]).any() else totals

    return kernel


@implements("select_and_scatter")
def _select_and_scatter(node: Node, machine: Machine) -> Kernel:
    shape, rank, sizes = node.shape, len(node.shape), node.integers("window_dimensions")
    ones, counts = (1,) * rank, node.operand_types[1].shape
    sizes, strides = sizes or ones, node.integers("window_strides", ones)
    low, high = padding_of(node, rank)
    prefers, combine = (on_arrays(region, machine) for region in node.regions)

    def kernel(x: Array, source: Array, init: Array) -> Array:
        places = padded(np.arange(x.size).reshape(shape), np.array(-1), low, high, [0] * rank)
        view, flat = windows(places, counts, sizes, strides, ones), x.reshape(-1)
        best = np.full(counts, -1)
        for offset in product(*map(range, sizes)) if x.size else ():
            other = view[(slice(None),) * rank + offset]
            stays = prefers(flat[best], flat[other])[0]
            best = np.where((other < 0) | ((best >= 0) & stays), best, other)
        result = np.full(x.size, init, np.result_type(source, init, storage(node.dtype)))
        return combined_at(combine, [result], best[best >= 0], [source[best >= 0]])[0].reshape(
            shape
        )

    return kernel


def combined_at(
    combine: Callable[..., list[Array]],
    targets: list[Array],
    places: Array,
    updates: Sequence[Array],
) -> list[Array]:
    """Combines each update into its place of the flat targets, in order. Changes the targets."""
    order = np.argsort(places, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    by_rank = np.argsort(ranks, kind="stable")
    # Each round takes the next update of every place, so no place comes twice in a round.
    for chosen in np.split(order[by_rank], np.flatnonzero(np.diff(ranks[by_rank])) + 1):
        at = places[chosen]
        results = combine(*(x[at] for x in targets), *(x[chosen] for x in updates))
        for number, result in enumerate(results):
            targets[number] = targets[number].astype(
                np.result_type(targets[number], result), copy=False
            )
            targets[number][at] = result
    return targets


@implements("map")
def _map(node: Node, machine: Machine) -> Kernel:
    function = on_arrays(node.regions[0], machine)
    if not node.types[0].size:
        return lambda *_: np.zeros(node.shape, storage(node.dtype))
    return lambda *operands: function(*operands)[0]


@implements("batch_norm_inference batch_norm_training batch_norm_grad")
def _batch_norm(node: Node, machine: Machine) -> Kernel:
    feature, epsilon = node.scalar("feature_index"), node.scalar("epsilon")
    axes = tuple(axis for axis in range(len(node.shape)) if axis != feature)

    def mean(x: Array) -> Array:
        return np.asarray(x.sum(axes, keepdims=True) / prod(x.shape[axis] for axis in axes))

    def inference(x: Array, scale: Array, offset: Array, centre: Array, variance: Array) -> Any:
        return [(x - centre) / np.sqrt(variance + epsilon) * scale + offset]

    def training(x: Array, scale: Array, offset: Array) -> Any:
        moments = mean(x), mean((x - mean(x)) ** 2)
        return [*inference(x, scale, offset, *moments), *moments]

    def grad(x: Array, scale: Array, centre: Array, variance: Array, given: Array) -> Any:
        deviation = np.sqrt(variance + epsilon)
        unit = (x - centre) / deviation
        by_x = scale / deviation * (given - mean(given) - unit * mean(given * unit))
        return [by_x, (given * unit).sum(axes), given.sum(axes)]

    formulas: dict[str, Kernel] = {"inference": inference, "training": training, "grad": grad}
    formula = formulas[node.name.removeprefix("batch_norm_")]

    def kernel(*operands: Array) -> Any:
        arithmetic = machine.state.arithmetic_of(node)
        exact = [arithmetic.operand(x, node.dtype) for x in operands]
        if arithmetic.is_random:  # a backend rounds at each step of the formula
            exact = [x.astype(storage(node.dtype)) for x in exact]
        spread = (x if x.ndim == len(node.shape) else np.expand_dims(x, axes) for x in exact)
        results = [
            arithmetic.rounded(x, node.dtype).reshape(type_.shape)
            for x, type_ in zip(formula(*spread), node.types, strict=True)
        ]
        return results if len(results) > 1 else results[0]

    return kernel
