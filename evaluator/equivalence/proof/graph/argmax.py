"""Writes an argmax or argmin out as two plain reductions, for a candidate that has done so."""

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.proof.graph.builder import Graph, identity
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op, Region, splat_of
from hloeval.evaluator.equivalence.proof.graph.source import Source

_LONGEST = 2**24
"""Up to here every place is exact in f32."""


def written_out(g: Graph, op: Source) -> Node | None:
    """The index that a `reduce` of pairs gives: that of the first NaN, else of the first extreme.

    Each element gets a rank, and the least one wins. That of a NaN is its place minus the length,
    that of an extreme its place, and that of any other the length.
    """
    x, places, worst, first = op.operands
    if len(dimensions := op.numbers("dimensions")) != 1 or x.dtype not in (np.float32, np.float64):
        return None
    if [each.dtype for each in op.types] != [x.dtype, places.dtype] or splat_of(first) != 0:
        return None
    (axis,), (region,) = dimensions, op.regions
    length, shape = x.shape[axis], op.shape
    if not x.size or length > _LONGEST or not _counts_along(places, axis):
        return None
    names = (n for n in ("maximum", "minimum") if region == _reducer(g, n, x.dtype, places.dtype))
    if (name := next(names, None)) is None or splat_of(worst) != identity(name, x.dtype):
        return None

    def reduced(function: str, terms: Node) -> Node:
        init = g.full(shape, identity(function, x.dtype), x.dtype)
        return g.node(Op.REDUCE, shape, x.dtype, [terms, init], function)

    x = g.transpose(x, [axis, *(each for each in range(len(x.shape)) if each != axis)])
    place = g.iota(x.shape, 0, x.dtype)
    rank = g.select(
        g.compare("EQ", x, g.spread(reduced(name, x), x.shape)), place, g.like(x, length)
    )
    rank = g.select(g.compare("NE", x, x), g.map("add", place, g.like(x, -length)), rank)
    least = reduced("minimum", rank)
    of_nan = g.map("add", least, g.like(least, length))
    return g.convert(
        g.select(g.compare("LT", least, g.like(least, 0)), of_nan, least), places.dtype
    )


def _reducer(g: Graph, name: str, dtype: DType, index: DType) -> Region:
    a, i, b, j = (g.parameter(n, (), each) for n, each in enumerate([dtype, index] * 2))
    is_better = g.compare("GT" if name == "maximum" else "LT", a, b)
    wins = g.map("or", is_better, g.compare("NE", a, a))
    is_earlier = g.map("and", g.compare("EQ", a, b), g.compare("LT", i, j))
    return Region((g.select(wins, a, b), g.select(g.map("or", wins, is_earlier), i, j)))


def _counts_along(places: Node, axis: int) -> bool:
    if places.dtype not in (np.int32, np.int64) or (values := _values(places)) is None:
        return False
    return bool((np.moveaxis(values, axis, -1) == np.arange(places.shape[axis])).all())


def _values(node: Node) -> Array | None:
    """Of a constant that has only been rearranged."""
    if node.op is Op.CONSTANT:
        return np.broadcast_to(node.attributes[0].array, node.shape)
    if node.op not in (Op.RESHAPE, Op.BROADCAST, Op.TRANSPOSE):
        return None
    if (values := _values(node.operands[0])) is None:
        return None
    if node.op is Op.TRANSPOSE:
        return values.transpose(node.attributes[0])
    return (
        values.reshape(node.shape) if node.op is Op.RESHAPE else np.broadcast_to(values, node.shape)
    )
