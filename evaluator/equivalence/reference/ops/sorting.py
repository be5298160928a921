"""Sorting, with any comparator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.ops.combining import on_arrays
from hloeval.evaluator.equivalence.reference.ops.elementwise import total_rank
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine, implements


@implements("sort")
def _sort(node: Node, machine: Machine) -> Kernel:
    axis, is_stable = node.scalar("dimension", -1), node.scalar("is_stable", False)
    comparator, state = on_arrays(node.regions[0], machine), machine.state
    is_total = any(each.keyword("compare_type") == "TOTALORDER" for each in node.regions[0].nodes)

    def kernel(*operands: Array) -> Any:
        moved = [np.moveaxis(x, axis, -1) for x in operands]
        if state.reverses_ties and not is_stable:
            moved = [x[..., ::-1] for x in moved]
        flat = [x.reshape(-1) for x in moved]

        def precedes(first: Array, second: Array) -> Array:
            return comparator(*(x[at] for x in flat for at in (first, second)))[0]

        order = np.arange(flat[0].size).reshape(-1, max(1, moved[0].shape[-1]))
        if order.size:
            order = _merge_sorted(order, precedes)
        if not is_stable and order.shape[1] > 1 and not precedes(order[:, :-1], order[:, 1:]).all():
            state.events.add("unspecified")
        if not is_total and any(x.dtype.kind in "fc" and np.isnan(x).any() for x in flat):
            state.events.add("unspecified")
        results = [np.moveaxis(x[order].reshape(moved[0].shape), -1, axis) for x in flat]
        return results if len(results) > 1 else results[0]

    return kernel


def _merge_sorted(order: Array, precedes: Callable[[Array, Array], Array]) -> Array:
    """A stable merge sort of each row, in which all elements take each step together.

    To merge two runs, each element finds by bisection how many of the other run go before it.
    """
    length, width = order.shape[1], 1
    position = np.arange(length)
    while width < length:
        own = position // width * width
        other = own ^ width
        is_left = own < other
        low = np.broadcast_to(np.minimum(other, length), order.shape)
        high = np.broadcast_to(np.minimum(other + width, length), order.shape)
        for _ in range(width.bit_length()):
            middle = (low + high) // 2
            rival = np.take_along_axis(order, np.minimum(middle, length - 1), 1)
            # An element of the right run goes first only if it strictly precedes.
            right, left = np.where(is_left, rival, order), np.where(is_left, order, rival)
            is_behind, is_open = precedes(right, left) == is_left, low < high
            low = np.where(is_open & is_behind, middle + 1, low)
            high = np.where(is_open & ~is_behind, middle, high)
        places = np.minimum(own, other) + (position - own) + (low - np.minimum(other, length))
        order = np.take_along_axis(order, np.argsort(places, 1, kind="stable"), 1)
        width *= 2
    return order


@implements("chlo.top_k")
def _top_k(node: Node, machine: Machine) -> Kernel:
    """In the total order. Of equal elements the first comes first."""
    count = node.scalar("k")

    def kernel(x: Array) -> list[Array]:
        keys: Sequence[Array] = [~x] if x.dtype.kind != "f" else _falling_keys(x)
        order = np.lexsort(keys, -1)[..., :count]
        return [np.take_along_axis(x, order, -1), order.astype(np.int32)]

    return kernel


def _falling_keys(x: Array) -> list[Array]:
    return [-total_rank(x), -np.where(np.isnan(x), np.copysign(np.inf, x), x)]
