"""States a region for one element, so that its proof costs the same for tensors of any size.

That works where every element is the same formula of its leaves: for elementwise ops, and for
short reductions and dots. Two leaves are one symbol if they are the same element of the same node.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np

from hloeval.evaluator.equivalence.proof.evaluation.moves import places_of
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op, Shape, splat_of
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.sweep.cuts import symbol
from hloeval.evaluator.equivalence.proof.sweep.views import Axis, View, composed, strided, whole

_MOST_NODES = 800
_MOST_TERMS = 64
_LEAST_SUMS = 256
"""Fewer are quicker to prove all at once."""


class _Place(NamedTuple):
    """For each element of the goal, an element of `view.base`."""

    view: View
    outer: tuple[Hashable, ...] = ()
    """The views that lead to this one, if one cannot express them all."""

    def at(self, node: Node) -> "_Place":
        return self._replace(view=self.view._replace(base=node))

    def through(self, node: Node, offset: int, axes: Iterable[Axis]) -> "_Place":
        inner = strided(node, offset, axes)
        if view := composed(self.view, inner):
            return _Place(view, self.outer)
        return _Place(inner, (*self.outer, self.view[1:]))


class _NotUniform(Exception):
    pass


def of_one_element(g: Graph, goal: Goal, is_cut: Callable[[Node], bool]) -> Goal | None:
    """None if the elements of the region are not all alike."""
    element = _Element(g, is_cut)
    try:
        a = element.of(_Place(whole(goal.a)))
        element.is_in_candidate = True
        return Goal(a, element.of(_Place(whole(goal.b))), goal.is_strict)
    except (_NotUniform, RecursionError):
        return None


class _Element:
    def __init__(self, graph: Graph, is_cut: Callable[[Node], bool]) -> None:
        self._g, self._is_cut = graph, is_cut
        self._scalars: dict[_Place, Node] = {}
        self._joins: set[Node] = set()
        self._symbols = 0
        self.is_in_candidate = False
        """What the candidate alone computes might make promises, so none of it may be skipped."""

    def of(self, place: _Place) -> Node:
        if place not in self._scalars:
            if len(self._scalars) > _MOST_NODES:
                raise _NotUniform
            self._scalars[place] = self._opened(place) or self._leaf(place.view.base)
        return self._scalars[place]

    def _leaf(self, node: Node) -> Node:
        if self.is_in_candidate:
            raise _NotUniform
        self._symbols += 1
        return symbol(self._g, node, (), self._symbols - 1)

    def _opened(self, place: _Place) -> Node | None:
        g, node = self._g, place.view.base
        if node.op is Op.CONSTANT:
            return self._constant(place.view)
        if self._is_cut(node) or not node.operands:
            return None
        x = node.operands[0]
        match node.op:
            case Op.RESHAPE:
                return self.of(place.at(x))
            case Op.VIEW:
                offset, strides = node.attributes
                return self.of(place.through(x, offset, zip(node.shape, strides, strict=True)))
            case Op.WINDOWS:
                return self.of(place.through(x, 0, _window_axes(node)))
            case Op.MAP | Op.PRECISION:
                operands = [self.of(place.at(each)) for each in node.operands]
                return g.node(node.op, (), node.dtype, operands, *node.attributes)
            case Op.CONCATENATE | Op.PAD if node in self._joins or not self.is_in_candidate:
                self._joins.add(node)
                return self._part(place)
            case Op.REDUCE if _is_short(node, length := x.shape[0]):
                terms = [place.through(x, k * node.size, [(node.size, 1)]) for k in range(length)]
                operands = [self._joined(terms, (length,)), self.of(place.at(node.operands[1]))]
                return g.node(Op.REDUCE, (), node.dtype, operands, *node.attributes)
            case Op.DOT if _is_short(node, x.shape[2]):
                return self._dot(place)
        return None

    def _constant(self, view: View) -> Node | None:
        node, moving = view.base, [axis for axis in view.axes if axis[1]]
        if (number := splat_of(node)) is not None:
            return self._g.full((), number, node.dtype)
        places = places_of(view.offset, tuple(n for n, _ in moving), tuple(s for _, s in moving))
        values = np.asarray(np.broadcast_to(node.attributes[0].array, node.shape).flat[places])
        first = np.asarray(values.flat[0])
        is_uniform = values.tobytes() == first.tobytes() * values.size
        return self._g.full((), first, node.dtype) if is_uniform else None

    def _part(self, place: _Place) -> Node | None:
        """Of a concatenation or a padding, if all the elements lie in one operand."""
        node, x = place.view.base, place.view.base.operands[0]
        if node.op is Op.PAD:
            edges, interiors = zip(*node.attributes, strict=True)
            return None if any(interiors) else self._within(place, x, edges)
        lows = [0] * len(node.shape)
        for x in node.operands:
            if found := self._within(place, x, lows):
                return found
            lows[node.attributes[0]] += x.shape[node.attributes[0]]
        return None

    def _within(self, place: _Place, x: Node, lows: Sequence[int]) -> Node | None:
        """If `x` lies in the node from these indices on, and holds all the elements."""
        shape, units = place.view.base.shape, _units(x.shape)
        for axis, (low, size) in enumerate(zip(lows, x.shape, strict=True)):
            axes = [(length, int(each == axis)) for each, length in enumerate(shape)]
            if (low, size) != (0, shape[axis]):
                indices = composed(place.view, strided(x, -low, axes))
                if indices is None or indices.extremes[0] < 0 or indices.extremes[1] >= size:
                    return None
        inner = strided(x, -sum(map(mul, lows, units)), zip(shape, units, strict=True))
        view = composed(place.view, inner)
        return view and self.of(_Place(view, place.outer))

    def _dot(self, place: _Place) -> Node:
        node = place.view.base
        (a, b), (batch, rows, columns) = node.operands, node.shape
        length = a.shape[2]
        left = [(batch, rows * length), (rows, length), (columns, 0)]
        right = [(batch, length * columns), (rows, 0), (columns, 1)]
        operands = [
            self._joined([place.through(a, k, left) for k in range(length)], (1, 1, length)),
            self._joined(
                [place.through(b, k * columns, right) for k in range(length)], (1, length, 1)
            ),
        ]
        return self._g.reshape(self._g.node(Op.DOT, (1, 1, 1), node.dtype, operands), ())

    def _joined(self, places: Sequence[_Place], shape: Shape) -> Node:
        g = self._g
        terms = [g.reshape(self.of(place), (1,)) for place in places]
        return g.reshape(g.node(Op.CONCATENATE, (len(terms),), terms[0].dtype, terms, 0), shape)


def _is_short(node: Node, length: int) -> bool:
    return 0 < length <= _MOST_TERMS and node.size >= _LEAST_SUMS


def _units(shape: Shape) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _window_axes(node: Node) -> list[Axis]:
    pairs = list(zip(_units(node.operands[0].shape), node.attributes, strict=True))
    strides = [unit * each[1] for unit, each in pairs] + [unit * each[2] for unit, each in pairs]
    return list(zip(node.shape, strides, strict=True))
