"""The pass `workarounds`: forms that XLA miscompiles become forms that it does not.

It runs last, after any pipeline of shipped passes that has changed the module. So the other passes
need not avoid these forms. These rewrites cost nothing at run time, so they are made for every
backend and version. `targets/bugs.py` names the bugs.
"""

from hloeval.common.dtypes import integer_limits, kind_of
from hloeval.passes.analysis.indices import known
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.builders import reductions, slices
from hloeval.passes.core import ops, traits
from hloeval.passes.core.drafts import producers
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.types import I64

_INDEXED = (traits.DYNAMIC_SLICE, traits.UPDATE_SLICE, traits.GATHER, traits.SCATTER)


def _index_positions(op: Op) -> slice:
    first = 2 if op.name == traits.UPDATE_SLICE else len(op.results)
    return slice(first, first + 1 if op.name == traits.SCATTER else None)


@matches(*_INDEXED)
def signed_start(op: Op, rewriter: Rewriter) -> None:
    """a constant unsigned start index with its top bit set -> a signed one"""
    operands, positions = list(op.operands), _index_positions(op)
    if any(start.dtype.kind == "u" and _holds_top_bit(start) for start in operands[positions]):
        operands[positions] = slices.start_indices(operands[positions])
        rewriter.replace(op, *ops.clone(op, operands).results)


@matches(traits.UPDATE_SLICE, traits.SCATTER)
def wide_start(op: Op, rewriter: Rewriter) -> None:
    """a write at an index whose type cannot hold the tensor's length -> at a wider index"""
    operands, positions = list(op.operands), _index_positions(op)
    length = max(operands[0].shape, default=0)
    if any(length > integer_limits(start.dtype)[1] for start in operands[positions]):
        operands[positions] = [slices.widen(start, I64) for start in operands[positions]]
        rewriter.replace(op, *ops.clone(op, operands).results)


def _holds_top_bit(indices: Value) -> bool:
    """Whether some element is known to. XLA finds a constant within a vector of indices too."""
    pending, seen = [indices], {indices}
    for piece in pending:
        if (numbers := known(piece)) is not None:
            if numbers.size and int(numbers.max()) >> (8 * indices.dtype.itemsize - 1):
                return True
        elif (op := piece.made_by(traits.CONCATENATE, *traits.VIEWS)) is not None:
            pending += set(op.operands) - seen
            seen.update(op.operands)
    return False


@matches(*_INDEXED)
def index_without_abs(op: Op, rewriter: Rewriter) -> None:
    """x[abs(i)] -> x[max(i, -i)], if i may be the least integer"""
    for source in producers(op.operands[_index_positions(op)], _is_index_arithmetic):
        if source.name == "stablehlo.abs":
            (index,) = source.operands
            if rewriter.analysis(Ranges).of(index)[0] == integer_limits(index.dtype)[0]:
                rewriter.replace(source, ops.maximum(index, ops.negate(index)))


def _is_index_arithmetic(value: Value) -> bool:
    op = value.op
    is_local = op is not None and op.plain and not op.blocks
    return is_local and kind_of(value.dtype) in ("signed", "unsigned")


@matches(traits.REDUCE)
def start_outside(op: Op, rewriter: Rewriter) -> None:
    """reduce(x, init, maximum) -> maximum(init, reduce(x)), and so for minimum, and, or"""
    found = reductions.as_reduce(op.results[0])
    if found is None:
        return
    value, init = op.operands
    if value.size and reductions.needs_init(found[1], init):
        rewriter.replace(op, reductions.reduce(found[1], value, op["dimensions"], init))


@matches("stablehlo.add")
def boolean_sum(op: Op, rewriter: Rewriter) -> None:
    """a + b -> a | b, for booleans"""
    if kind_of(op.results[0].dtype) == "bool":
        rewriter.replace(op, ops.or_(*op.operands))


PASS = Pass(
    "workarounds",
    "Avoid the forms that XLA is known to miscompile.",
    (signed_start, wide_start, index_without_abs, start_outside, boolean_sum),
)
