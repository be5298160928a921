"""Lowers batch normalization to the sums and products that define it."""

from collections.abc import Callable

from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op
from hloeval.evaluator.equivalence.proof.graph.source import Source, lowers


@lowers("batch_norm_inference batch_norm_training")
def _batch_norm(g: Graph, op: Source) -> list[Node] | None:
    x, scale, offset, *statistics = op.operands
    if x.size == 0:
        return None
    axis = op["feature_index"].value

    def spread(features: Node) -> Node:
        return g.broadcast(features, x.shape, [axis])

    def centered(mean: Node) -> Node:
        return g.map("add", x, g.map("negate", spread(mean)))

    mean, variance = statistics or _moments(g, x, axis, centered)
    deviation = g.map("sqrt", g.map("add", variance, g.like(variance, op["epsilon"].value)))
    normal = g.map("divide", centered(mean), spread(deviation))
    result = g.map("add", g.map("multiply", spread(scale), normal), spread(offset))
    return [result] if statistics else [result, mean, variance]


def _moments(g: Graph, x: Node, axis: int, centered: Callable[[Node], Node]) -> tuple[Node, Node]:
    def mean_of(values: Node) -> Node:
        rows = g.grouped(values, [each for each in range(len(x.shape)) if each != axis], [axis])
        zeros = g.full(rows.shape[1:], 0, x.dtype)
        total = g.node(Op.REDUCE, zeros.shape, x.dtype, [rows, zeros], "add")
        return g.map("divide", total, g.like(total, rows.shape[0]))

    mean = mean_of(x)
    return mean, mean_of(g.map("multiply", centered(mean), centered(mean)))
