"""Cuts the region in which two nodes differ out of their graph.

A node at which it is cut becomes a symbol that stands for any value, so what holds of the region
holds of the nodes. Symbols are numbered as they occur, so equal edits give equal regions.
"""

from collections.abc import Callable, Hashable, Iterable

from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    Node,
    Op,
    Shape,
    in_order,
    splat_of,
    walk,
)
from hloeval.evaluator.equivalence.proof.locality import Goal

_MOST_SCALAR_NODES = 200


class Cones:
    """All that each node depends on, as the bits of an integer."""

    def __init__(self) -> None:
        self._cones: dict[Node, int] = {}

    def of(self, root: Node) -> int:
        """Its highest bit is the root's own, unless that is a constant."""
        cones = self._cones
        if root not in cones:
            for node in in_order(x for x in walk([root], cones.__contains__) if x not in cones):
                cone = 1 << len(cones) if node.level else 0
                for operand in node.operands:
                    cone |= cones[operand]
                cones[node] = cone
        return cones[root]

    def holds(self, cone: int, node: Node) -> bool:
        own = self.of(node).bit_length()
        return bool(own and cone >> own - 1 & 1)

    def distance(self, a: Node, b: Node) -> int:
        """How many nodes only one of them depends on."""
        return (self.of(a) ^ self.of(b)).bit_count()


def leaves_of(roots: Iterable[Node], is_cut: Callable[[Node], bool]) -> list[Node]:
    return [x for x in walk(roots, is_cut) if x.level and (is_cut(x) or not x.operands)]


def _symbol(g: Graph, like: Node, shape: Shape, number: int) -> Node:
    """An argument stays one, since assumptions speak of those."""
    if like.op is Op.ARGUMENT:
        return g.node(Op.ARGUMENT, shape, like.dtype, (), number)
    return g.node(Op.PLACEHOLDER, shape, like.dtype, (), "cut", number)


def of_tensors(g: Graph, goal: Goal, is_cut: Callable[[Node], bool]) -> Goal:
    leaves = leaves_of(goal[:2], is_cut)
    symbols = {leaf: _symbol(g, leaf, leaf.shape, n) for n, leaf in enumerate(leaves)}
    a, b = g.substitute(goal[:2], symbols, symbols.__contains__)
    return Goal(a, b, goal.is_strict)


def of_one_element(g: Graph, goal: Goal, is_cut: Callable[[Node], bool]) -> Goal | None:
    """An elementwise region on scalars, whatever the size of its tensors. None for any other.

    Two leaves are one symbol if the same views lead to them, for then they are the same element.
    """
    symbols: dict[Hashable, Node] = {}
    scalars: dict[Hashable, Node | None] = {}

    def scalar(node: Node, views: tuple[Hashable, ...], may_add: bool) -> Node | None:
        if (key := (node, views)) in scalars or len(scalars) > _MOST_SCALAR_NODES:
            return scalars.get(key)
        scalars[key] = None
        if (number := splat_of(node)) is not None:
            scalars[key] = g.full((), number, node.dtype)
        elif node.op in (Op.RESHAPE, Op.VIEW) and not is_cut(node):
            own = [(node.shape, node.attributes)] if node.op is Op.VIEW else []
            scalars[key] = scalar(node.operands[0], (*views, *own), may_add)
        elif node.op is Op.MAP and not is_cut(node):
            operands = [x for each in node.operands if (x := scalar(each, views, may_add))]
            if len(operands) == len(node.operands):
                scalars[key] = g.node(Op.MAP, (), node.dtype, operands, *node.attributes)
        elif may_add:
            scalars[key] = symbols[key] = _symbol(g, node, (), len(symbols))
        return scalars[key]

    # A leaf of the candidate's own might make promises, and would be equal to nothing anyway.
    a, b = scalar(goal.a, (), True), scalar(goal.b, (), False)
    return Goal(a, b, goal.is_strict) if a and b else None
