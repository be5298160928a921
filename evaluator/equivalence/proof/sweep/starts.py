"""Computes the start of a scatter's window in 64 bits, where wrapping cannot matter.

If `i + c` wraps, the window is out of range both before and after, and is dropped either way.
Fingerprints know only that the sum may wrap, so they cannot tell `i - 1 == k` from `i == k + 1`.
"""

from hloeval.common.dtypes import integer_limits
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op, in_order, splat_of, walk
from hloeval.evaluator.equivalence.proof.locality import Goal


def with_wide_starts(g: Graph, goal: Goal) -> Goal:
    new: dict[Node, Node] = {}
    for node in in_order(walk(goal[:2])):
        operands = [new[each] for each in node.operands]
        if node.op is Op.WRITE:
            pairs = zip(operands[2:], node.shape, strict=True)
            operands[2:] = [_widened(g, start, length) for start, length in pairs]
        new[node] = g.node(node.op, node.shape, node.dtype, operands, *node.attributes)
    return Goal(new[goal.a], new[goal.b], goal.is_strict)


def _widened(g: Graph, start: Node, length: int) -> Node:
    if start.op in (Op.RESHAPE, Op.VIEW):
        inner = _widened(g, start.operands[0], length)
        return g.node(start.op, start.shape, start.dtype, [inner], *start.attributes)
    total = start.operands[0] if start.function == "convert" else start
    while total.op is Op.RESHAPE:
        (total,) = total.operands
    if total is start or total.function != "add" or total.dtype.kind != "i":
        return start
    x, step = total.operands[0], splat_of(total.operands[1])
    if step is None or abs(int(step)) + length > integer_limits(total.dtype)[1]:
        return start
    wide = g.convert(g.reshape(x, start.shape), start.dtype)
    return g.map("add", wide, g.like(wide, int(step)))
