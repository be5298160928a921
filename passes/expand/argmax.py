"""An argmax or argmin as two plain reduces. XLA reduces pairs an element at a time."""

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.types import F32, F64
from hloeval.passes.analysis.arithmetic import direction_of, is_integer
from hloeval.passes.barriers import pinned
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.targets.fusion import TREE_WIDTH

_COMBINERS = {"GT": traits.MAXIMUM, "LT": traits.MINIMUM}


@matches(traits.REDUCE)
def expand_argmax(op: Op, rewriter: Rewriter) -> None:
    """argmax(x) -> min(where(x == max(x), iota, n)), with the first NaN before all"""
    if len(op.results) != 2 or op.results[0].user_count or len(op["dimensions"]) != 1:
        return
    (value, places, worst, first), (dim,) = op.operands, op["dimensions"]
    iota, length = places.made_by("stablehlo.iota"), value.shape[dim]
    if iota is None or iota["iota_dimension"] != dim or build.integer_of(first) != 0:
        return
    if value.dtype not in (F32, F64) or not value.size or length > 2**24 or rewriter.is_partitioned:
        return
    if length <= TREE_WIDTH and not rewriter.force:  # LLVM unrolls so short a reduce
        return
    if not is_integer(places.dtype) or places.dtype.itemsize < 4:
        return
    if [result.dtype for result in op.results] != [value.dtype, places.dtype]:
        return
    combiner = _combiner_of(op.blocks[0])
    if combiner is None or not reductions.is_identity(combiner, worst):
        return

    def draft() -> Value:
        """The places are floats, whose reduce is the quicker. With a NaN `best` does not matter."""
        x = pinned(value)
        best = views.insert_dim(reductions.reduce(combiner, x, [dim]), dim, length)
        place = build.iota(value.shape, dim, value.dtype)
        rank = ops.select(ops.compare("EQ", x, best), place, length)
        rank = ops.select(ops.compare("NE", x, x), ops.subtract(place, length), rank)
        least = reductions.reduce(traits.MINIMUM, rank, [dim])
        found = ops.select(ops.compare("LT", least, 0), ops.add(least, length), least)
        return ops.convert(found, places.dtype)

    (found,) = rewriter.choose(op, {"two reduces": draft}, replaces=[op])
    rewriter.replace_uses({op.results[1]: found}, before=op)
    rewriter.erase(op)


def _combiner_of(block: Block) -> str | None:
    """For a region that keeps the better value or a NaN, and of equal values the first."""
    a, i, b, j = block.arguments
    values, places = (each.made_by(traits.SELECT) for each in block.returns)
    if not values or not places or (*values.operands[1:], *places.operands[1:]) != (a, b, i, j):
        return None
    wins = values.operands[0]
    for direction, combiner in _COMBINERS.items():
        better = (traits.OR, (direction, a, b), ("NE", a, a))
        earlier = (traits.OR, wins, (traits.AND, ("EQ", a, b), ("LT", i, j)))
        if _is(wins, better) and _is(places.operands[0], earlier):
            return combiner
    return None


def _is(value: Value, form: object) -> bool:
    """A form is a value, or an op's name or a comparison's direction with its operands' forms."""
    if not isinstance(form, tuple) or (op := value.op) is None:
        return value is form
    name = direction_of(op) if op.name == traits.COMPARE else op.name
    return name == form[0] and all(map(_is, op.operands, form[1:]))
