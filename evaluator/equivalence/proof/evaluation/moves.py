"""Data movement whose pattern is fixed."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op, Shape


def move(algebra: Algebra, node: Node, operands: Sequence[Tensor]) -> Tensor:
    x, attributes = operands[0], node.attributes
    is_view = node.op in (Op.TRANSPOSE, Op.BROADCAST, Op.SLICE, Op.WINDOWS)
    is_view |= node.op is Op.RESHAPE and _long(x.shape) == _long(node.shape)
    copies = 0 if is_view else node.size * max(prod(each.lanes) for each in operands)
    algebra.budget.spend(copies // 2)
    match node.op:
        case Op.RESHAPE:
            return x.reshape(node.shape)
        case Op.TRANSPOSE:
            return x.transpose(attributes[0])
        case Op.BROADCAST:
            return x.broadcast(node.shape)
        case Op.SLICE:
            return x[
                tuple(
                    slice(r.start, r.stop if r.stop >= 0 else None, r.step) for r in attributes[0]
                )
            ]
        case Op.VIEW:
            return x.take(places_of(attributes[0], node.shape, attributes[1]), node.shape)
        case Op.CONCATENATE:
            return algebra.concatenate(operands, attributes[0])
        case Op.PAD:
            return _pad(algebra, x, operands[1], node.shape, attributes)
    return _windows(x, node.shape, attributes)


def places_of(offset: int, sizes: Shape, strides: Sequence[int]) -> Array:
    """Of a strided view's elements. A dimension whose stride is 0 has length 1."""
    grids = np.indices(
        [size if stride else 1 for size, stride in zip(sizes, strides, strict=True)], sparse=True
    )
    return np.asarray(
        sum((grid * stride for grid, stride in zip(grids, strides, strict=True)), offset)
    )


def _long(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def _pad(
    algebra: Algebra, x: Tensor, value: Tensor, shape: Shape, paddings: Sequence[tuple[int, int]]
) -> Tensor:
    for axis, (length, (low, interior)) in enumerate(zip(shape, paddings, strict=True)):
        if (length, low, interior) != (x.shape[axis], 0, 0):
            source, gap = np.divmod(np.arange(length) - low, interior + 1)
            places = np.where((gap == 0) & (source >= 0) & (source < x.shape[axis]), source, -1)
            before, after = x.shape[:axis], x.shape[axis + 1 :]
            x = algebra.concatenate([x, value.broadcast((*before, 1, *after))], axis)
            x = x.along(axis, places)
    return x


def _windows(x: Tensor, shape: Shape, geometry: Sequence[tuple[int, int, int]]) -> Tensor:
    spans = [(size - 1) * dilation + 1 for size, _, dilation in geometry]
    steps = [stride for _, stride, _ in geometry] + [dilation for *_, dilation in geometry]

    def windows(part: Array, lanes: int) -> Array:
        view = sliding_window_view(part, spans, tuple(range(lanes, part.ndim)))
        return np.asarray(view[tuple(slice(None, None, step) for step in [1] * lanes + steps)])

    return x.moved(shape, windows)
