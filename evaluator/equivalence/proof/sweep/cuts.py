"""Cuts the region in which two nodes differ out of their graph.

A node at which it is cut becomes a symbol that stands for any value, so what holds of the region
holds of the nodes. Symbols are numbered as they occur, so equal edits give equal regions.
"""

from collections.abc import Callable, Collection, Iterable

from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    MOVES,
    Node,
    Op,
    Shape,
    in_order,
    walk,
)
from hloeval.evaluator.equivalence.proof.locality import Goal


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


def derived(leaves: Collection[Node]) -> list[Node]:
    """The leaves that one elementwise op makes of the others, as when an index is converted."""
    return [
        leaf
        for leaf in leaves
        if leaf.op is Op.MAP
        and all(x in leaves for x in leaves_of(leaf.operands, lambda x: x.op not in MOVES))
    ]


def symbol(g: Graph, like: Node, shape: Shape, number: int) -> Node:
    """An argument stays one, since assumptions speak of those."""
    if like.op is Op.ARGUMENT:
        return g.node(Op.ARGUMENT, shape, like.dtype, (), number)
    return g.node(Op.PLACEHOLDER, shape, like.dtype, (), "cut", number)


def of_tensors(g: Graph, goal: Goal, is_cut: Callable[[Node], bool]) -> Goal:
    leaves = leaves_of(goal[:2], is_cut)
    symbols = {leaf: symbol(g, leaf, leaf.shape, n) for n, leaf in enumerate(leaves)}
    a, b = g.substitute(goal[:2], symbols, symbols.__contains__)
    return Goal(a, b, goal.is_strict)
