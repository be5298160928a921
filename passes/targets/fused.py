"""What XLA's CPU backend fuses into a gather, a broadcast or a concatenation, to its own harm.

Behind the first two it computes an op again for each element that is read. The pieces of a
concatenation become branches of one loop, which LLVM often leaves scalar.
"""

from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.drafts import is_expansion
from hloeval.ir.graph import Op, Value
from hloeval.passes.targets.fusion import SLOW

SINES = frozenset({"stablehlo.sine", "stablehlo.cosine"})
"""XLA takes these for cheap, unlike the other functions."""
BRANCHING = frozenset({traits.CONCATENATE, "stablehlo.pad"})
"""Where elements are read in any order, each has to be tested for the part that it lies in."""
_CHEAP = (
    (traits.ELEMENTWISE - traits.TRANSCENDENTAL - SLOW)
    | (traits.MOVES - {traits.UPDATE_SLICE})
    | SINES
)
_MOST_OPS = 64
"""Further back it no longer matters how many there are."""


def repeated_ops(op: Op) -> list[Op]:
    """Those behind a gather that gives more than its buffer holds, or behind repeated rows.

    Of the latter only sines count, since the rest is vectorized and hides behind the memory.
    """
    if op.name not in (traits.GATHER, traits.BROADCAST) or op.result.size <= op.operands[0].size:
        return []
    if op.name == traits.GATHER:
        return _behind(op.operands[0], op)
    # LLVM moves what does not change along a row out of the row's loop.
    if views.long_dims(op.result.shape)[-1] not in (views.operand_dims(op) or {}):
        return []
    return [each for each in _behind(op.operands[0], op) if each.name in SINES]


def has_transposed_indices(op: Op) -> bool:
    """A gather runs as one flat loop, and so may divide to find each of these."""
    if op.name != traits.GATHER:
        return False
    source, origins, _ = views.view_of(op.operands[1])
    order = [dim for dim in origins if dim is not None]
    return source.size == op.operands[1].size and order != sorted(order)


def ops_of_piece(piece: Value, concatenation: Op) -> list[Op]:
    """None for a piece that has other users, which is taken to be stored."""
    while (view := piece.made_by(*traits.VIEWS)) and piece.user_count <= 1:
        piece = view.operands[0]
    if piece.user_count > 1 or piece.op is None:
        return []
    is_reduce = piece.op.name == traits.REDUCE and len(piece.op.results) == 1
    return _behind(piece.op.operands[0] if is_reduce else piece, concatenation)


def _behind(start: Value, user: Op) -> list[Op]:
    """The ops that do some work, by breadth-first search."""
    values, found = [start], dict[Op, None]()
    for value in values:
        op = value.op
        if op is None or op in found or op.name not in _CHEAP or not op.plain or value.size == 1:
            continue
        is_near = op.parent is user.parent or None in (op.parent, user.parent)
        if is_near and op.operands and not is_expansion(op) and len(found) < _MOST_OPS:
            found[op] = None
            values += op.operands
    return [op for op in found if op.name in traits.ELEMENTWISE or op.name in BRANCHING]
