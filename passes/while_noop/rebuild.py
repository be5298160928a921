"""What the patterns on whole loops share."""

from collections.abc import Mapping

from hloeval.ir.drafts import close_block, copy_ops, remake
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Block, Op, Value
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.core.rewriter import Rewriter


def open_loop(op: Op) -> Loop:
    loop = Loop(op)
    if loop.is_marked:
        raise Declined("it is marked to be kept")
    return loop


def drop_carried(
    loop: Loop, rewriter: Rewriter, finals: Mapping[int, Value], dead: frozenset[Op] = frozenset()
) -> None:
    """Rebuild the loop without these carried values, which its regions no longer need.

    `finals` replace their results, and may themselves be results that stay.
    """
    op = loop.op
    kept = [position for position in range(len(op.results)) if position not in finals]
    blocks = []
    for old in op.blocks:
        new = Block(old.arguments[position].type for position in kept)
        mapping = dict(zip(old.arguments, op.operands, strict=True))
        mapping |= {old.arguments[p]: own for p, own in zip(kept, new.arguments, strict=True)}
        copies = copy_ops([inner for inner in old.ops if inner not in dead], mapping)
        returns = old.returns if old is loop.condition else [old.returns[p] for p in kept]
        blocks.append(close_block(new, [mapping.get(value, value) for value in returns], copies))
    operands = [op.operands[position] for position in kept]
    smaller = remake(op, operands, [value.type for value in operands], blocks)
    results = dict(zip((op.results[position] for position in kept), smaller.results, strict=True))
    values = [finals.get(result.index, result) for result in op.results]
    rewriter.insert(smaller, before=op)
    rewriter.replace(op, *(results.get(value, value) for value in values))


def in_loop(op: Op) -> bool:
    """Whether a loop that may be changed is around the op, with nothing but branches between."""
    block = op.parent
    while block and block.owner and block.owner.name in ("stablehlo.if", "stablehlo.case"):
        block = block.owner.parent
    owner = block.owner if block else None
    return owner is not None and owner.name == "stablehlo.while" and not Loop(owner).is_marked
