"""The ops that XLA's CPU backend computes again for each element that a later op reads."""

from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.drafts import is_expansion
from hloeval.ir.graph import Op
from hloeval.passes.targets.fusion import SLOW

SINES = frozenset({"stablehlo.sine", "stablehlo.cosine"})
"""XLA takes these for cheap, unlike the other functions."""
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
    if op.name == traits.BROADCAST:
        # LLVM moves what does not change along a row out of the row's loop.
        if views.long_dims(op.result.shape)[-1] not in (views.operand_dims(op) or {}):
            return []
    found, seen = [op], {op}
    for user in found:
        for value in user.operands[:1] if user is op else user.operands:
            maker = value.op
            if maker is None or maker.name not in _CHEAP or not maker.plain:
                continue
            if maker not in seen and maker.parent in (op.parent, None):
                if maker.operands and value.size > 1 and not is_expansion(maker):
                    seen.add(maker)
                    found += [maker] * (len(found) < _MOST_OPS)
    counted = SINES if op.name == traits.BROADCAST else traits.ELEMENTWISE
    return [each for each in found[1:] if each.name in counted]
