"""Gathers the constants of a sum or product into one, as optimizers do.

`x / 3` becomes `x * 0.333`, and `(x * 3) * 5` becomes `x * 15`. That is a reordering followed by
folding. Fingerprints know each of the two, but not one after the other.
"""

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.algebra.folding import fold
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op, in_order, walk
from hloeval.evaluator.equivalence.proof.locality import Goal


def with_constants_gathered(g: Graph, goal: Goal, is_real: bool) -> Goal:
    """If `is_real`, the square of a root goes too, which no fingerprint can see through."""
    new: dict[Node, Node] = {}
    for node in in_order(walk(goal[:2])):
        operands = [new[each] for each in node.operands]
        new[node] = g.node(node.op, node.shape, node.dtype, operands, *node.attributes)
        if (
            is_real
            and node.function == "multiply"
            and {x.function for x in operands} == {"sqrt"}
            and operands[0] is operands[1]
        ):
            new[node] = operands[0].operands[0]
        elif node.function in ("add", "multiply", "divide") and node.dtype.kind == "f":
            new[node] = _gathered(g, new[node]) or new[node]
    return Goal(new[goal.a], new[goal.b], goal.is_strict)


def _gathered(g: Graph, node: Node) -> Node | None:
    name, (a, b) = str(node.function), node.operands
    if node.dtype.itemsize < 2:
        return None
    if a.op is b.op is Op.CONSTANT:
        return _folded(g, name, a, b)
    if name == "divide":
        inverse = _folded(g, name, g.like(b, 1), b) if b.op is Op.CONSTANT else None
        if inverse is None:
            return None
        name, b = "multiply", inverse
    terms = [each for x in (a, b) for each in (x.operands if _ends_in_constant(x, name) else [x])]
    constants = [each for each in terms if each.op is Op.CONSTANT]
    others = [each for each in terms if each.op is not Op.CONSTANT]
    if not constants:
        return None
    total = constants[0] if len(constants) == 1 else _folded(g, name, *constants)
    rest = others[0] if len(others) == 1 else g.node(Op.MAP, node.shape, node.dtype, others, name)
    return total and g.node(Op.MAP, node.shape, node.dtype, [rest, total], name)


def _ends_in_constant(node: Node, name: str) -> bool:
    return node.function == name and [x.op is Op.CONSTANT for x in node.operands] == [False, True]


def _folded(g: Graph, name: str, *constants: Node) -> Node | None:
    """None if it leaves the normal range, where folding costs more than the last bit."""
    dtype = constants[0].dtype
    values: Array = np.asarray(fold((name,), [x.attributes[0].array for x in constants], dtype))
    is_normal = np.isfinite(values) & ((abs(values) >= np.finfo(dtype).tiny) | (name == "add"))
    return g.constant(np.broadcast_to(values, constants[0].shape)) if is_normal.all() else None
