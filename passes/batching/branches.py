"""If-conversion: branches become selects, which unlike branches can differ from lane to lane."""

from collections.abc import Sequence

from hloeval.ir import ops, traits
from hloeval.ir.builders import build
from hloeval.ir.drafts import copy_ops, inputs_of
from hloeval.ir.graph import Block, Op, Value
from hloeval.passes.analysis.ranges import Ranges


def without_branches(block: Block) -> dict[Value, Value]:
    """Drafts for those values of the block that are, or follow from, results of branches."""
    mapping: dict[Value, Value] = {}
    _flatten(block.ops, mapping, Ranges(), copy_all=False)
    return mapping


def as_selects(branch: Op, ranges: Ranges) -> list[Value]:
    """Drafts for the results of one branch, which must be speculatable."""
    mapping: dict[Value, Value] = {}
    _flatten([branch], mapping, ranges, copy_all=False)
    return [mapping[result] for result in branch.results]


def _flatten(
    body: Sequence[Op], mapping: dict[Value, Value], ranges: Ranges, copy_all: bool
) -> None:
    for op in body:
        if op.name in (traits.IF, traits.CASE) and op.plain and ranges.is_speculatable(op):
            for branch in op.blocks:
                _flatten(branch.ops, mapping, ranges, copy_all=True)
            selector = mapping.get(op.operands[0], op.operands[0])
            tests = [selector] if op.name == traits.IF else _case_tests(selector, len(op.blocks))
            for result in op.results:
                *arms, chosen = (branch.returns[result.index] for branch in op.blocks)
                chosen = mapping.get(chosen, chosen)
                for test, arm in zip(tests, arms, strict=True):
                    arm = mapping.get(arm, arm)
                    chosen = chosen if arm is chosen else ops.select(test, arm, chosen)
                mapping[result] = chosen
        elif copy_all or (mapping and any(value in mapping for value in inputs_of(op))):
            copy_ops([op], mapping)


def _case_tests(index: Value, branches: int) -> list[Value]:
    """Whether each branch but the last is taken. The last also takes every index out of range."""
    widened = index.made_by(traits.CONVERT)
    if branches == 2 and widened and widened.operands[0].dtype.kind == "b":
        return [ops.not_(widened.operands[0])]
    return [ops.compare("EQ", index, build.like(index, k)) for k in range(branches - 1)]
