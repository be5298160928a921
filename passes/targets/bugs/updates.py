"""XLA updates a buffer in place even though the update still reads it, if a reshape hides that.

The reshape may come before the write. Or it comes after, and XLA moves it to the front.
"""

from math import prod

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, slices
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import BOOL
from hloeval.passes.analysis.accesses import READS, WRITES, as_write
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

SHIFTED_UPDATE_READS_OUTPUT = Bug(
    "shifted_update_reads_output",
    "Next to a reshape, an update that is made of other parts of its buffer reads what it has "
    "just written",
    fixed_in=(0, 12),
    cpu_only=True,
)

_BARRIER = "stablehlo.optimization_barrier"
_IN_ORDER = traits.ELEMENTWISE | {traits.RESHAPE, _BARRIER, "stablehlo.bitcast_convert"}
_FUSED = _IN_ORDER | traits.MOVES - WRITES | {traits.REDUCE}
_NEVER_RESHAPE = traits.ELEMENTWISE | READS | {_BARRIER, traits.WHILE, "stablehlo.return"}


class _Shifted(set[Op]):
    """The writes that read their own buffer, and those that follow one in a run of writes."""


@matches(*WRITES)
def separate_shifted_update(op: Op, rewriter: Rewriter) -> None:
    """reshape(x.at[1:].set(x[:-1])) -> reshape(barrier(x.at[1:].set(x[:-1])))"""
    write, buffer, shifted = as_write(op), op.operands[0], rewriter.analysis(_Shifted)
    if write is None or prod(write.windows.grid) > 1:
        return
    reads_itself = _reads_elsewhere(op)
    if not reads_itself and buffer.op not in shifted:
        return
    shifted.add(op)
    if not rewriter.must_avoid(SHIFTED_UPDATE_READS_OUTPUT, [op]):
        return
    if reads_itself and _storage(buffer) is not buffer and write.combiner is None:
        rewriter.replace(op, _out_of_place(op))
        return
    for user in op.result.users:
        if user.name not in _NEVER_RESHAPE | WRITES:
            (apart,) = ops.optimization_barrier(op.results)
            for position in [at for at, each in enumerate(user.operands) if each is op.result]:
                rewriter.set_operand(user, position, apart)


def _reads_elsewhere(write: Op) -> bool:
    """Whether the kernel of a write may read an element of the buffer for another place."""
    storage, update = _storage(write.operands[0]), write.operands[_update_position(write)]
    pending = [(update, True)] if update.size > 1 else []
    seen = set(pending)
    for value, is_in_order in pending:
        if value is storage:
            return True
        op = value.made_by(*_FUSED)
        if op is None or (storage.op is not None and op.is_before(storage.op)):
            continue
        if not _is_harmless_read(op, write, is_in_order):
            stays = is_in_order and op.name in _IN_ORDER
            fresh = {(operand, stays) for operand in op.operands if operand.size > 1} - seen
            seen |= fresh
            pending += fresh
    return False


def _is_harmless_read(op: Op, write: Op, is_in_order: bool) -> bool:
    """It reads just the window that is written, in order, or nothing of that window."""
    if write.name != traits.UPDATE_SLICE or op.operands[:1] != write.operands[:1]:
        return False
    buffer, update, *starts = write.operands
    if op.name == traits.DYNAMIC_SLICE:
        return is_in_order and op.operands[1:] == tuple(starts) and op.result.shape == update.shape
    window = slices.window_box(starts, update.shape, buffer.shape)
    if op.name != traits.SLICE or window is None:
        return False
    box = slices.box_of(op)
    is_apart = any(a.stop <= b.start or b.stop <= a.start for a, b in zip(box, window, strict=True))
    return is_apart or (is_in_order and box == window)


def _out_of_place(write: Op) -> Value:
    """The update goes into a blank tensor, and a mask says where."""

    def written(blank: Value, update: Value) -> Value:
        operands = [blank, *write.operands[1:]]
        operands[_update_position(write)] = update
        blocks = [reductions.combining_block(None, blank.dtype) for _ in write.blocks]
        return ops.clone(write, operands, [blank.type], blocks).result

    buffer, update = write.operands[0], write.operands[_update_position(write)]
    mask = written(build.full(buffer.shape, False, BOOL), build.full(update.shape, True, BOOL))
    return ops.select(mask, written(build.like(buffer, 0), update), buffer)


def _update_position(write: Op) -> int:
    return 1 if write.name == traits.UPDATE_SLICE else 2


def _storage(value: Value) -> Value:
    """The value whose memory this one may share."""
    while (op := value.made_by(*traits.VIEWS)) and op.operands[0].size == value.size:
        value = op.operands[0]
    return value
