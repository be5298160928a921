"""Indices that XLA gets wrong. Some let it leave the tensor, which can crash the process."""

from hloeval.common.dtypes import integer_limits, kind_of
from hloeval.ir import ops, traits
from hloeval.ir.builders import slices
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import I64
from hloeval.passes.analysis.indices import known
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

ABS_ASSUMED_NONNEGATIVE = Bug(
    "abs_assumed_nonnegative",
    "A gather at the `abs` of the least integer reads the wrong place",
    after=(0, 10, 2),
)
ABS_START_NOT_CLAMPED = Bug(
    "abs_start_not_clamped",
    "A dynamic slice at the `abs` of the least integer reads the wrong place, or crashes",
)
UNSIGNED_START_MISREAD = Bug(
    "unsigned_start_misread",
    "A constant unsigned start index with its top bit set is read as negative",
    fixed_in=(0, 12, 2),
)
NARROW_START_WRAPS = Bug(
    "narrow_start_wraps",
    "An update or scatter whose index type cannot hold the tensor's length writes elsewhere, even "
    "outside the tensor",
    fixed_in=(0, 12, 2),
)

INDEXED = (traits.DYNAMIC_SLICE, traits.UPDATE_SLICE, traits.GATHER, traits.SCATTER)


def _index_positions(op: Op) -> slice:
    first = 2 if op.name == traits.UPDATE_SLICE else len(op.results)
    return slice(first, first + 1 if op.name == traits.SCATTER else None)


@matches(*INDEXED)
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


class _Indexing:
    """Searches the module once in a run of the pass."""

    _is_used: bool | None = None

    def is_used(self, rewriter: Rewriter) -> bool:
        if self._is_used is None:
            everything = (op for function in rewriter.functions.values() for op in function.walk())
            self._is_used = any(op.name in INDEXED for op in everything)
        return self._is_used


@matches("stablehlo.abs")
def index_without_abs(op: Op, rewriter: Rewriter) -> None:
    """x[abs(i)] -> x[max(i, -i)], if i may be the least integer"""
    # Any `abs` may reach an index, through the calls and loops that XLA removes.
    (index,) = op.operands
    if kind_of(index.dtype) == "signed" and rewriter.analysis(_Indexing).is_used(rewriter):
        if rewriter.analysis(Ranges).of(index)[0] == integer_limits(index.dtype)[0]:
            rewriter.replace(op, ops.maximum(index, ops.negate(index)))
