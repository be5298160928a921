"""Splits a goal into goals whose elements are all alike, so that one element proves each."""

from math import prod

from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.sweep.signs import Signs
from hloeval.evaluator.equivalence.proof.sweep.views import View, composed, strided, whole

_MOST_PIECES = 16


def pieces_of(g: Graph, signs: Signs, goal: Goal) -> tuple[Goal, ...]:
    """One for each operand of a concatenation. Of two long reductions, their terms are paired."""
    return tuple(each for part in _parts(g, goal) for each in _terms(g, signs, part))


def _parts(g: Graph, goal: Goal) -> list[Goal]:
    for side in (1, 0):
        view, other = _view_of(goal[:2][side]), goal[:2][1 - side]
        join = view.base
        if join.op is not Op.CONCATENATE or len(join.operands) > _MOST_PIECES:
            continue
        if (placed := _in_order_of_base(view, other)) is None:
            continue
        rows, start, parts = prod(join.shape[: join.attributes[0]]), 0, []
        for x in join.operands:
            width = x.size // rows
            places = strided(join, start, [(rows, join.size // rows), (width, 1)])
            if (part := composed(places, placed)) is None:
                return [goal]
            own = _node(g, part)
            a, b = (own, g.reshape(x, own.shape))[:: 1 if side else -1]
            parts.append(Goal(a, b, goal.is_strict))
            start += width
        return parts
    return [goal]


def _in_order_of_base(view: View, other: Node) -> View | None:
    """If the view only transposes its base: `other`, which lies as the view does, turned back."""
    sizes = [size for size, _ in view.axes]
    order = sorted(range(len(sizes)), key=lambda n: -view.axes[n][1])
    if strided(view.base, view.offset, (view.axes[n] for n in order)) != whole(view.base):
        return None
    return strided(other, 0, ((sizes[n], prod(sizes[n + 1 :])) for n in order))


def _terms(g: Graph, signs: Signs, goal: Goal) -> list[Goal]:
    a, b = map(_view_of, goal[:2])
    if not (a.base.op is b.base.op is Op.REDUCE) or a.base.attributes != b.base.attributes:
        return [goal]
    length = a.base.operands[0].shape[0]
    if length != b.base.operands[0].shape[0] or b != whole(b.base):
        return [goal]
    terms = strided(a.base.operands[0], a.offset, [(length, a.base.size), *a.axes])
    ours = _node(g, terms), _node(g, a._replace(base=a.base.operands[1]))
    theirs = (g.reshape(y, x.shape) for x, y in zip(ours, b.base.operands, strict=True))
    return list(map(Goal, ours, theirs, signs.of_pair(a.base, b.base, goal.is_strict)))


def _view_of(node: Node) -> View:
    """Of the node beneath as many reshapes and views as one view can express."""
    if node.op not in (Op.RESHAPE, Op.VIEW):
        return whole(node)
    inner = _view_of(node.operands[0])
    if node.op is Op.RESHAPE:
        return inner
    offset, strides = node.attributes
    own = strided(node.operands[0], offset, zip(node.shape, strides, strict=True))
    return composed(own, inner) or own


def _node(g: Graph, view: View) -> Node:
    sizes, strides = (tuple(axis[n] for axis in view.axes) for n in (0, 1))
    return g.node(Op.VIEW, sizes, view.base.dtype, [view.base], view.offset, strides)
