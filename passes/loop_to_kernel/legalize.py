"""Copies a loop, with other ops in place of those that a kernel cannot hold."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

from hloeval.ir import traits
from hloeval.ir.drafts import close_block, copy_ops, is_unplaced, producers, remake
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Block, Op, Value, tick
from hloeval.passes.core.rewriter import Rewriter

Lowering: TypeAlias = Callable[[Op, Rewriter], Value]
"""Drafts what an op of one result computes, or declines."""
Lowerings: TypeAlias = Mapping[str, Sequence[Lowering]]
"""By the name of the op. The first whose drafts a kernel can hold is taken."""


def unchanged(op: Op, rewriter: Rewriter) -> Value:
    return op.results[0]


class Legalizer:
    def __init__(
        self, lowerings: Lowerings, can_hold: Callable[[Op], bool], rewriter: Rewriter
    ) -> None:
        self._lowerings, self._can_hold, self._rewriter = lowerings, can_hold, rewriter
        self._mapping: dict[Value, Value] = {}

    def copy(self, op: Op, **attributes: str) -> Op:
        """Of a loop or a branch."""
        operands = [self._mapping.get(value, value) for value in op.operands]
        new = remake(op, operands, None, [self._block(each) for each in op.blocks], **attributes)
        self._mapping.update(zip(op.results, new.results, strict=True))
        return new

    def _block(self, old: Block) -> Block:
        new, since, copies = Block(value.type for value in old.arguments), tick(), []
        self._mapping.update(zip(old.arguments, new.arguments, strict=True))
        for op in old.ops:
            if op.name in traits.CONTROL_FLOW:
                copies.append(self.copy(op))
            elif op.name in self._lowerings:
                self._mapping[op.results[0]] = self._lowered(op)
            else:
                copies += copy_ops([op], self._mapping)
        returns = [self._mapping.get(value, value) for value in old.returns]
        return close_block(new, returns, copies, since)

    def _lowered(self, old: Op) -> Value:
        earlier = set(self._mapping.values())
        (op,) = copy_ops([old], self._mapping)

        def is_new(value: Value) -> bool:
            return is_unplaced(value) and value not in earlier

        for lowering in self._lowerings[op.name]:
            with suppress(Declined):
                value = lowering(op, self._rewriter)
                made = (inner for new in producers([value], is_new) for inner in new.walk())
                if all(map(self._can_hold, made)):
                    return value
        raise Declined(f"one kernel cannot hold its {op.name}")
