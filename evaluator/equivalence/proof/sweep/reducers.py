"""Gives the candidate's sorts, reductions and scatters an equal region of the baseline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hloeval.common.dtypes import integer_limits
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, Node, Op, Region, in_order, walk
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.sweep.lemmas import Lemmas


class Reducers:
    """A region is part of its op's name, so an edit to it would make that another function."""

    def __init__(self, lemmas: Lemmas) -> None:
        self._lemmas, self._g = lemmas, lemmas.graph
        self._known: dict[Region, None] = {}
        self._answers: dict[tuple[Region, Region], bool] = {}

    def note(self, node: Node) -> None:
        """A node of the baseline."""
        self._known.update(dict.fromkeys(_regions(node.attributes)))

    def renamed(self, node: Node) -> Node:
        """A node of the candidate."""
        changes: dict[Region | Node, Region | Node] = {}
        for region in (each for each in _regions(node.attributes) if each not in self._known):
            if twin := next((each for each in self._known if self._equal(each, region)), None):
                changes |= dict(zip((region, *region.results), (twin, *twin.results), strict=True))
        attributes = _replaced(node.attributes, changes)
        return self._g.node(node.op, node.shape, node.dtype, node.operands, *attributes)

    def _equal(self, a: Region, b: Region) -> bool:
        """Exactly, since a comparator that rounds otherwise sorts otherwise."""
        if (a, b) not in self._answers:
            ours, theirs = ([(x.shape, x.dtype) for x in each.results] for each in (a, b))
            goals = (
                Goal(x, y, True) for x, y in zip(self._opened(a), self._opened(b), strict=True)
            )
            proofs = (self._lemmas.prove(goal, (), True) for goal in goals if goal.a is not goal.b)
            self._answers[a, b] = ours == theirs and all(
                proof and proof.grade == "exact" and not proof.is_conditional for proof in proofs
            )
        return self._answers[a, b]

    def _opened(self, region: Region) -> list[Node]:
        """With symbols for parameters, and a total order as the comparison of integers it is."""
        g, new = self._g, dict[Node, Node]()
        for node in in_order(walk(region.results)):
            op, operands = node.op, [new[each] for each in node.operands]
            op = Op.PLACEHOLDER if op is Op.PARAMETER else op
            attributes = ("parameter",) * (op is Op.PLACEHOLDER) + node.attributes
            new[node] = g.node(op, node.shape, node.dtype, operands, *attributes)
            if node.function in ("total_lt", "total_eq") and operands[0].dtype.itemsize > 1:
                name = str(node.function).removeprefix("total_")
                new[node] = g.map(name, *(_in_total_order(g, x) for x in operands), dtype=BOOL)
        return [new[result] for result in region.results]


def _in_total_order(g: Graph, x: Node) -> Node:
    bits = g.map("bitcast", x, dtype=np.dtype(f"i{x.dtype.itemsize}"))
    mirrored = g.map("xor", g.like(bits, integer_limits(bits.dtype)[1]), bits)
    return g.select(g.compare("LT", bits, g.like(bits, 0)), mirrored, bits)


def _regions(key: Any) -> Iterator[Region]:
    if isinstance(key, Region):
        yield key
    for each in key if type(key) is tuple else ():
        yield from _regions(each)


def _replaced(key: Any, changes: dict[Region | Node, Region | Node]) -> Any:
    if type(key) is tuple:
        return tuple(_replaced(each, changes) for each in key)
    return changes.get(key, key) if isinstance(key, Region | Node) else key
