"""Work that is not needed, or is done twice."""

from hloeval.ir import ops
from hloeval.ir.drafts import is_expansion, signature
from hloeval.ir.graph import CONSTANT, Block, Op
from hloeval.ir.traits import CONTROL_FLOW, DOT, is_simple
from hloeval.passes.analysis.zero_signs import ZeroSigns
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter


@matches(any_types=True)
def dead_code(op: Op, rewriter: Rewriter) -> None:
    """an op that nothing uses -> nothing"""
    for result in op.results:
        if result.user_count:
            return
    if is_simple(op):
        rewriter.erase(op)


@matches(CONSTANT)
def hoist_constant(op: Op, rewriter: Rewriter) -> None:
    """a constant in a loop or a branch -> the same in front of it"""
    outermost = _with_ancestors(op)[-1]
    if outermost is not op:
        rewriter.move(op, before=outermost)


class _Seen(dict[object, dict[Block | None, Op]]):
    """Ops by what they compute, and then by their block."""

    def __missing__(self, key: object) -> dict[Block | None, Op]:
        return self.setdefault(key, {})


@matches()
def common_subexpression(op: Op, rewriter: Rewriter) -> None:
    """f(x), f(x) -> f(x)"""
    if op.name in CONTROL_FLOW or not is_simple(op):
        return
    twins = rewriter.analysis(_Seen)[op.operands, signature(op)]
    for ancestor in _with_ancestors(op) if twins and not is_expansion(op) else [op]:
        twin = twins.get(ancestor.parent)
        if twin is None or twin is op or twin.parent is not ancestor.parent:
            continue
        if twin.operands != op.operands:
            continue
        if twin.is_before(ancestor):
            rewriter.replace(op, *twin.results)
            return
        if ancestor is op:
            rewriter.replace(twin, *op.results)
    twins[op.parent] = op


@matches(DOT, reassociates=True)
def negated_dot(op: Op, rewriter: Rewriter) -> None:
    """(-a) @ b -> -(a @ b), where a is in other dots too"""
    for position, operand in enumerate(op.operands):
        negation = operand.made_by("stablehlo.negate")
        if negation is None or operand.dtype != op.result.dtype or operand.dtype.kind != "f":
            continue
        (source,) = negation.operands
        if op.result.size <= source.size and any(user.name == DOT for user in source.users):
            if not ZeroSigns().matter(op.result):
                operands = [*op.operands[:position], source, *op.operands[position + 1 :]]
                rewriter.replace(op, ops.negate(ops.clone(op, operands).result))
                return


def _with_ancestors(op: Op) -> list[Op]:
    """The op, and the loops and branches around it. Other regions take nothing from outside."""
    chain = [op]
    while (block := chain[-1].parent) and block.owner and block.owner.name in CONTROL_FLOW:
        chain.append(block.owner)
    return chain


SHARING = (negated_dot, common_subexpression, hoist_constant)
