"""Ops that move elements by their attributes alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference.formats import nearest, storage, wrapped
from hloeval.evaluator.equivalence.reference.graph import Node, Unsupported
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine, Misfit, implements

TOKEN = np.zeros(0, np.bool_)


@implements("reshape dynamic_reshape")
def _reshape(node: Node, machine: Machine) -> Kernel:
    shape = node.shape
    if not shape:
        return lambda x, *_: x.flat[0]
    return lambda x, *_: x.reshape(shape)


def on_bounded_dimension(node: Node, *operands: Array) -> Array:
    """Only a reshape that leaves one size open has a meaning of its own."""
    if node.name != "reshape" or node.shape.count(-1) != 1:
        raise Unsupported(f"it cannot run {node.op.name} on a bounded dimension")
    try:
        return operands[0].reshape(node.shape)
    except ValueError:
        raise Misfit from None


@implements("broadcast broadcast_in_dim dynamic_broadcast_in_dim")
def _broadcast(node: Node, machine: Machine) -> Kernel:
    shape, old = node.shape, node.operand_types[0].shape
    last = tuple(range(len(shape) - len(old), len(shape)))
    dimensions = node.integers("broadcast_dimensions", last)
    order = sorted(range(len(old)), key=dimensions.__getitem__)
    sizes = dict(zip(dimensions, old, strict=True))
    thin = tuple([sizes.get(axis, 1) for axis in range(len(shape))])
    if thin == shape:
        return lambda x, *_: x.transpose(order).reshape(shape)
    if node.types[0].size > 1024:
        return lambda x, *_: np.broadcast_to(x.transpose(order).reshape(thin), shape)

    def copied(x: Array, *_: Array) -> Array:  # quicker than making a view
        result = np.empty(shape, x.dtype)
        result[...] = x.transpose(order).reshape(thin) if old else x
        return result

    return copied


@implements("transpose")
def _transpose(node: Node, machine: Machine) -> Kernel:
    permutation = node.integers("permutation")
    return lambda x: x.transpose(permutation)


@implements("reverse")
def _reverse(node: Node, machine: Machine) -> Kernel:
    axes = node.integers("dimensions")
    index = tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(len(node.shape)))
    return lambda x: x[index]


@implements("slice")
def _slice(node: Node, machine: Machine) -> Kernel:
    index = tuple(map(slice, *map(node.integers, ("start_indices", "limit_indices", "strides"))))
    return lambda x: x[index]


@implements("real_dynamic_slice")
def _real_dynamic_slice(node: Node, machine: Machine) -> Kernel:
    return lambda x, *bounds: x[tuple(map(slice, *bounds))]


@implements("concatenate")
def _concatenate(node: Node, machine: Machine) -> Kernel:
    axis = node.scalar("dimension")
    return lambda *parts: np.concatenate(parts, axis)


@implements("pad")
def _pad(node: Node, machine: Machine) -> Kernel:
    names = "edge_padding_low", "edge_padding_high", "interior_padding"
    low, high, interior = map(node.integers, names)
    return lambda x, value: padded(x, value, low, high, interior)


@implements("dynamic_pad")
def _dynamic_pad(node: Node, machine: Machine) -> Kernel:
    return lambda x, value, *amounts: padded(x, value, *(each.tolist() for each in amounts))


def padded(
    x: Array, value: Array, low: Sequence[int], high: Sequence[int], interior: Sequence[int]
) -> Array:
    """Negative amounts crop."""
    if not any((*low, *high, *interior)):
        return x
    shape, sources, targets = [], [], []
    for size, before, after, between in zip(x.shape, low, high, interior, strict=True):
        step = between + 1
        shape.append(length := before + after + size + max(size - 1, 0) * between)
        first = max(0, -(before // step))
        count = max(0, min(size, -((before - length) // step)) - first)
        start = before + first * step
        sources.append(slice(first, first + count))
        targets.append(slice(start, start + count * step, step))
    result = np.full(shape, value, np.result_type(x, value))
    result[tuple(targets)] = x[tuple(sources)]
    return result


@implements("iota dynamic_iota")
def _iota(node: Node, machine: Machine) -> Kernel:
    axis, shape = node.scalar("iota_dimension"), node.shape
    cast = nearest if node.types[0].is_inexact else wrapped
    line = cast(np.arange(shape[axis]), node.dtype).reshape(-1, *[1] * (len(shape) - axis - 1))
    value = np.broadcast_to(line, shape)
    return lambda *_: value


@implements("get_dimension_size")
def _get_dimension_size(node: Node, machine: Machine) -> Kernel:
    return lambda x: np.int32(x.shape[node.scalar("dimension")])


@implements("set_dimension_size")
def _set_dimension_size(node: Node, machine: Machine) -> Kernel:
    axis, rank = node.scalar("dimension"), len(node.shape)

    def kernel(x: Array, size: Array) -> Array:
        if not 0 <= int(size) <= x.shape[axis]:
            machine.state.events.add("unspecified")
        most = max(x.shape[axis], node.shape[axis])
        high = [
            min(max(int(size), 0), most) - x.shape[axis] if n == axis else 0 for n in range(rank)
        ]
        return padded(x, np.zeros((), x.dtype), [0] * rank, high, [0] * rank)

    return kernel


@implements("replica_id partition_id")
def _own_number(node: Node, machine: Machine) -> Kernel:
    return lambda: storage(node.dtype).type(0)


@implements(
    "optimization_barrier all_gather all_reduce all_to_all reduce_scatter "
    "collective_broadcast cross-replica-sum"
)
def _identity(node: Node, machine: Machine) -> Kernel:
    """A collective has only this one device to work with."""
    if len(node.results) == 1:
        return lambda x, *_: x
    return lambda *operands: list(operands)


@implements("collective_permute")
def _collective_permute(node: Node, machine: Machine) -> Kernel:
    return (lambda x: x) if len(node.attribute("source_target_pairs")) else np.zeros_like


@implements("tuple")
def _tuple(node: Node, machine: Machine) -> Kernel:
    return lambda *elements: elements


@implements("get_tuple_element")
def _get_tuple_element(node: Node, machine: Machine) -> Kernel:
    index = node.scalar("index")

    def kernel(elements: tuple[Any, ...]) -> Any:
        return elements[index]

    return kernel


@implements("create_token after_all")
def _token(node: Node, machine: Machine) -> Kernel:
    return lambda *_: TOKEN
