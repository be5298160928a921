"""A normal form in which layout leaves no trace.

A value is a view of a node that computes something. That node computes each distinct element once,
in the order in which its operands lie in memory. So `exp(x.T)` and `exp(x).T` are one view, and so
are `a @ b` and `(b.T @ a.T).T`.
"""

from collections.abc import Hashable, Iterable, Sequence
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.moves import places_of
from hloeval.evaluator.equivalence.proof.graph.builder import identity
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    ASSOCIATIVE,
    Node,
    Op,
    Shape,
    splat_of,
)
from hloeval.evaluator.equivalence.proof.sweep.views import (
    Axis,
    JointAxis,
    View,
    in_memory_order,
    joint,
    merged,
    sliced,
    split,
    strided,
    whole,
)

_LARGEST_FOLDED = 2**20


class _Padding(NamedTuple):
    """Of one dimension, with its length before and after."""

    old: int
    new: int
    low: int
    interior: int

    @property
    def is_idle(self) -> bool:
        return self == (self.new, self.new, 0, 0)


class NormalForm:
    def __init__(self, machine: Machine) -> None:
        """The machine folds constants, and must not round their sums and products."""
        self._g, self._machine = machine.graph, machine
        self._applied: dict[Hashable, View] = {}
        self._computations: dict[Node, View] = {}
        self._nodes: dict[tuple[View, Shape], Node] = {}

    def apply(self, node: Node, operands: Sequence[View]) -> View:
        """The node's op on other operands."""
        if node.op is Op.RESHAPE:
            return operands[0]
        if (found := self._applied.get(key := (node, *operands))) is None:
            found = self._applied[key] = self._apply(node, operands)
        return found

    def node(self, view: View, shape: Shape | None = None) -> Node:
        """The view as a node, by default with a dimension for each axis."""
        shape = tuple(size for size, _ in view.axes) if shape is None else shape
        if (found := self._nodes.get((view, shape))) is None:
            found = self._nodes[view, shape] = self._materialized(view, shape)
        return found

    def transposed(self, view: View, shape: Shape, order: Sequence[int]) -> View:
        view, groups = self._split(view, shape)
        return strided(view.base, view.offset, (axis for dim in order for axis in groups[dim]))

    def _materialized(self, view: View, shape: Shape) -> Node:
        g, base = self._g, view.base
        if (number := splat_of(base)) is not None or 0 in shape:
            return g.full(shape, 0 if number is None else number, base.dtype)
        if view == whole(base) and base.op is not Op.CONSTANT:
            return g.reshape(base, shape)
        axes = [axis for group in split(view.axes, shape) or [[*view.axes]] for axis in group]
        sizes, strides = tuple(size for size, _ in axes), tuple(stride for _, stride in axes)
        if base.op is Op.CONSTANT:
            values = base.attributes[0].array[places_of(view.offset, sizes, strides)]
            return g.constant(np.broadcast_to(values, sizes).reshape(shape))
        return g.reshape(g.node(Op.VIEW, sizes, base.dtype, [base], view.offset, strides), shape)

    def _apply(self, node: Node, operands: Sequence[View]) -> View:
        match node.op:
            case Op.CONSTANT:
                return self._constant(node.attributes[0].array, node.shape)
            case Op.TRANSPOSE | Op.BROADCAST | Op.SLICE:
                return self._moved(node, operands[0])
            case Op.MAP | Op.PRECISION:
                return self._elementwise(node, operands)
            case Op.REDUCE:
                return self._reduce(node, *operands)
            case Op.DOT:
                return self._dot(node, *operands)
            case Op.PAD:
                return self._pad(node, *operands)
            case Op.CONCATENATE:
                return self._concatenate(node, operands)
            case Op.READ if node.size:
                return self._read(node, *operands)
            case Op.WRITE if node.size:
                return self._write(node, *operands)
        return self._as_it_is(node, operands)

    def _as_it_is(self, node: Node, operands: Sequence[View]) -> View:
        nodes = [self.node(view, x.shape) for view, x in zip(operands, node.operands, strict=True)]
        return self._computed(node, node.shape, nodes)

    def _constant(self, values: Array, shape: Shape) -> View:
        """Without the dimensions along which it is uniform."""
        if 0 in shape:
            return whole(self._g.full([0], 0, values.dtype))
        values = values.reshape((1,) * (len(shape) - values.ndim) + values.shape)
        for axis, length in enumerate(values.shape):
            bits = values.view(f"V{values.itemsize}") if length > 1 else None
            if bits is not None and (bits == bits.take([0], axis)).all():
                values = values.take([0], axis)
        strides = (prod(values.shape[n + 1 :]) * (values.shape[n] > 1) for n in range(len(shape)))
        return strided(self._g.constant(values.reshape(-1)), 0, zip(shape, strides, strict=True))

    def _computed(
        self, like: Node, shape: Sequence[int], operands: Sequence[Node], *attributes: Hashable
    ) -> View:
        node = self._g.node(like.op, shape, like.dtype, operands, *(attributes or like.attributes))
        if node not in self._computations:  # the machine would record a promise only once
            self._computations[node] = self._folded(node) or whole(node)
        return self._computations[node]

    def _folded(self, node: Node) -> View | None:
        is_constant = {each.op for each in node.operands} == {Op.CONSTANT}
        if not is_constant or node.op is Op.LOOP or node.size > _LARGEST_FOLDED:
            return None
        with self._machine.obligations.discarded() as ledger:
            (tensor,) = self._machine.evaluate([node], {})
        is_folded = tensor.is_known and ledger.is_empty
        return self._constant(np.asarray(tensor.values), node.shape) if is_folded else None

    def _dense(self, view: View) -> View:
        """A copy, whose one axis can be split in any way."""
        node = self.node(view, (view.size,))
        return whole(node.operands[0] if node.op is Op.RESHAPE else node)

    def _split(self, view: View, shape: Shape) -> tuple[View, list[list[Axis]]]:
        if (groups := split(view.axes, shape)) is None:
            return self._split(self._dense(view), shape)
        return view, groups

    def _moved(self, node: Node, view: View) -> View:
        view, groups = self._split(view, node.operands[0].shape)
        offset = view.offset
        if node.op is Op.TRANSPOSE:
            groups = [groups[each] for each in node.attributes[0]]
        elif node.op is Op.BROADCAST:
            groups = [group or [(size, 0)] for group, size in zip(groups, node.shape, strict=True)]
        else:
            for dimension, taken in enumerate(node.attributes[0]):
                if (part := sliced(groups[dimension], taken)) is None:
                    return self._moved(node, self._dense(view))
                offset, groups[dimension] = offset + part[0], part[1]
        return strided(view.base, offset, (axis for group in groups for axis in group))

    def _elementwise(self, node: Node, operands: Sequence[View]) -> View:
        if node.function in ASSOCIATIVE or node.function == "eq":
            operands = sorted(operands, key=_rank)
            if node.function != "eq" and (number := splat_of(operands[1].base)) is not None:
                neutral = identity(str(node.function), node.dtype)
                if neutral is not None and neutral.tobytes() == number.tobytes():
                    return operands[0]
                if node.function == "add" and _is_zero(number) and _adds_zero(operands[0].base):
                    return operands[0]
        if node.function == "divide" and kind_of(node.dtype) != "complex":
            if splat_of(operands[1].base) == 1:
                return operands[0]
        if (axes := joint([each.axes for each in operands])) is None:
            return self._elementwise(node, list(map(self._dense, operands)))
        order = _distinct(axes, operands)
        inner = merged(axes[n] for n in order)
        shape = tuple(size for size, _ in inner)
        nodes = [self.node(_along(x, inner, n), shape) for n, x in enumerate(operands)]
        return self._arranged(self._computed(node, shape, nodes), axes, order)

    def _concatenate(self, node: Node, operands: Sequence[View]) -> View:
        """Evenly spaced parts of one node are a view of it."""
        rows, first = max(1, prod(node.shape[: node.attributes[0]])), operands[0]
        step = operands[-1].offset - operands[-2].offset if len(operands) > 1 else 0
        if all(x == first._replace(offset=first.offset + n * step) for n, x in enumerate(operands)):
            if first.size and (groups := split(first.axes, (rows, first.size // rows))):
                axes = [*groups[0], (len(operands), step), *groups[1]]
                return strided(first.base, first.offset, axes)
        return self._joined(node, [x for x in operands if x.size], rows)

    def _joined(self, node: Node, pieces: Sequence[View], rows: int) -> View:
        """The pieces lie one after the other, each in the order of their memory."""
        if not pieces:
            return whole(self._g.full([0], 0, node.dtype))
        unit = gcd(*(x.size // rows for x in pieces))
        parts = [self._split(x, (rows, x.size // rows // unit, unit)) for x in pieces]
        pieces = [x for x, _ in parts]
        outer, inner = (joint([groups[n] for _, groups in parts]) for n in (0, 2))
        if outer is None or inner is None:
            return self._joined(node, list(map(self._dense, pieces)), rows)
        shared = [*outer, *inner]
        order = _distinct(shared, pieces)
        nodes = []
        for n, (x, (_, own, _)) in enumerate(parts):
            piece = strided(
                x.base, x.offset, [*own, *((shared[k][0], shared[k][1][n]) for k in order)]
            )
            nodes.append(self.node(piece, (1, piece.size)))
        joined = self._computed(node, (1, sum(x.size for x in nodes)), nodes, 1)
        axes = [*outer, (node.size // rows // unit, ()), *inner]
        return self._arranged(joined, axes, [len(outer), *(k + (k >= len(outer)) for k in order)])

    def _read(self, node: Node, x: View, *starts: View) -> View:
        """The windows come in the order of the starts' memory."""
        if not starts or (grid := joint([each.axes for each in starts])) is None:
            return self._as_it_is(node, [x, *starts])
        shape, sizes = node.operands[0].shape, node.shape[1:]
        order, dims = _distinct(grid, starts), self._window_order(sizes, [(x, shape)])
        count = prod(grid[n][0] for n in order)
        nodes = [self.node(self.transposed(x, shape, dims), tuple(shape[d] for d in dims))]
        nodes += [self.node(_along(starts[d], [grid[n] for n in order], d), (count,)) for d in dims]
        windows = self._computed(node, (count, *(sizes[d] for d in dims)), nodes)
        axes = [*grid, *((size, ()) for size in sizes)]
        return self._arranged(windows, axes, [*order, *(len(grid) + d for d in dims)])

    def _write(self, node: Node, x: View, updates: View, *starts: View) -> View:
        """The windows keep their order, on which the result may depend."""
        shape, (count, *sizes) = node.shape, node.operands[1].shape
        dims = self._window_order(sizes, [(x, shape), (updates, (count, *sizes))])
        x = self.transposed(x, shape, dims)
        updates = self.transposed(updates, (count, *sizes), [0, *(1 + d for d in dims)])
        nodes = [
            self.node(x, tuple(shape[d] for d in dims)),
            self.node(updates, (count, *(sizes[d] for d in dims))),
            *(self.node(starts[d], (count,)) for d in dims),
        ]
        written = self._computed(node, nodes[0].shape, nodes)
        return self._arranged(written, [(size, ()) for size in shape], dims)

    def _window_order(
        self, sizes: Sequence[int], operands: Sequence[tuple[View, Shape]]
    ) -> list[int]:
        """First the dimensions in which a window has one element, then the others as they lie."""
        groups = [self._split(x, shape)[1][len(shape) - len(sizes) :] for x, shape in operands]
        wide = [dim for dim, size in enumerate(sizes) if size > 1]
        strides = ((0, tuple(each[dim][0][1] for each in groups)) for dim in wide)
        narrow = [dim for dim in range(len(sizes)) if dim not in wide]
        return [*narrow, *(wide[n] for n in in_memory_order(strides))]

    def _pad(self, node: Node, x: View, value: View) -> View:
        """In the order of the operand's memory."""
        x, groups = self._split(x, node.operands[0].shape)
        parts: list[tuple[list[Axis], _Padding]] = []
        for group, new, (low, interior) in zip(groups, node.shape, node.attributes, strict=True):
            if (padding := _Padding(prod(n for n, _ in group), new, low, interior)).is_idle:
                parts += [([axis], _Padding(axis[0], axis[0], 0, 0)) for axis in group]
            else:
                parts.append((group, padding))
        order = in_memory_order((0, tuple(s for _, s in group[:1])) for group, _ in parts)
        if not (paddings := _merged_paddings(parts[n][1] for n in order)):
            return x
        olds, news, lows, interiors = zip(*paddings, strict=True)
        x = strided(x.base, x.offset, (axis for n in order for axis in parts[n][0]))
        operands = [self.node(x, olds), self.node(value, ())]
        padded = self._computed(node, news, operands, *zip(lows, interiors, strict=True))
        return self._arranged(padded, [(padding.new, ()) for _, padding in parts], order)

    def _reduce(self, node: Node, x: View, init: View) -> View:
        length = node.operands[0].shape[0]
        x, (reduced, kept) = self._split(x, (length, node.size))
        if (axes := joint([kept, init.axes])) is None:
            return self._reduce(node, self._dense(x), self._dense(init))
        order = _distinct(axes, [x, init])
        inner, count = [axes[n] for n in order], prod(axes[n][0] for n in order)
        reduced.sort(key=lambda axis: -abs(axis[1]))
        rows = strided(x.base, x.offset, [*reduced, *_along(x, inner, 0).axes])
        nodes = [self.node(rows, (length, count)), self.node(_along(init, inner, 1), (count,))]
        return self._arranged(self._computed(node, [count], nodes), axes, order)

    def _dot(self, node: Node, a: View, b: View) -> View:
        a, (a_batch, rows, a_summed) = self._split(a, node.operands[0].shape)
        b, (b_batch, b_summed, columns) = self._split(b, node.operands[1].shape)
        batch, summed = joint([a_batch, b_batch]), joint([a_summed, b_summed])
        if batch is None or summed is None:
            return self._dot(node, self._dense(a), self._dense(b))
        axes = [*batch, *((n, (s, 0)) for n, s in rows), *((n, (0, s)) for n, s in columns)]
        if _rank(b) < _rank(a):
            a, b = b, a
            axes, summed = ([(n, strides[::-1]) for n, strides in each] for each in (axes, summed))
        summed, order = [summed[n] for n in in_memory_order(summed)], _distinct(axes, [a, b])
        groups = [
            [n for n in order if tuple(map(bool, axes[n][1])) == moves]
            for moves in ((True, True), (True, False), (False, True))
        ]
        both, left, right = ([axes[n] for n in group] for group in groups)
        nodes = [
            self.node(_along(x, [axis for part in parts for axis in part], n), _sizes(parts))
            for n, (x, parts) in enumerate([(a, (both, left, summed)), (b, (both, summed, right))])
        ]
        product = self._computed(node, _sizes((both, left, right)), nodes)
        return self._arranged(product, axes, [n for group in groups for n in group])

    def _arranged(self, result: View, axes: Sequence[JointAxis], order: Sequence[int]) -> View:
        """`result` runs over the axes in `order`. This runs over all, as they are listed."""
        result, groups = self._split(result, tuple(axes[n][0] for n in order))
        found = dict(zip(order, groups, strict=True))
        listed = (axis for n, (size, _) in enumerate(axes) for axis in found.get(n, [(size, 0)]))
        return strided(result.base, result.offset, listed)


def _merged_paddings(paddings: Iterable[_Padding]) -> list[_Padding]:
    """A dimension without padding merges into the one before it."""
    kept: list[_Padding] = []
    for each in paddings:
        if kept and each.is_idle and not kept[-1].interior:
            kept[-1] = _Padding(*(number * each.old for number in kept[-1]))
        else:
            kept.append(each)
    return kept


def _is_zero(number: Array | None) -> bool:
    """Whether it is 0.0, and not -0.0."""
    return number is not None and number.dtype.kind == "f" and not any(number.tobytes())


def _adds_zero(node: Node) -> bool:
    """Whether it is a sum with the term 0.0. That is never -0.0, so another 0.0 changes nothing."""
    is_sum = node.op in (Op.MAP, Op.REDUCE) and node.attributes[0] == "add"
    return node.op is Op.DOT or (is_sum and _is_zero(splat_of(node.operands[1])))


def _rank(view: View) -> tuple[bool, int, int]:
    """Constants come last, since a folded one no longer shows how it was laid out."""
    return view.base.op is Op.CONSTANT, view.base.number, view.offset


def _distinct(axes: Sequence[JointAxis], operands: Sequence[View]) -> list[int]:
    """The axes along which any operand changes, in the order of the operands' memory."""
    ranked = sorted(range(len(operands)), key=lambda n: operands[n].base.op is Op.CONSTANT)
    order = in_memory_order((size, tuple(strides[n] for n in ranked)) for size, strides in axes)
    return [n for n in order if any(axes[n][1])]


def _along(view: View, axes: Sequence[JointAxis], position: int) -> View:
    return strided(view.base, view.offset, ((size, strides[position]) for size, strides in axes))


def _sizes(groups: Sequence[Sequence[JointAxis]]) -> Shape:
    return tuple(prod(size for size, _ in group) for group in groups)
