"""Chains and trees of one associative op, as lists of terms."""

from typing import NamedTuple

from hloeval.passes.core import traits
from hloeval.passes.core.graph import Op, Value


class Term(NamedTuple):
    value: Value
    """As many elements as the chain's result, in the same order."""
    negated: bool = False


def combiner_of(op: Op) -> str:
    return traits.ADD if op.name == traits.SUBTRACT else op.name


def is_root(op: Op) -> bool:
    """Whether it ends a chain, and is not a link in a longer one."""
    user = _only_user(op)
    if user is not None and user.name == traits.RESHAPE:
        user = _only_user(user)
    return user is None or combiner_of(user) != combiner_of(op)


def terms_of(root: Op) -> list[Term]:
    """A partial result that something else uses is one term, so no work is ever repeated."""
    combiner, terms = combiner_of(root), []
    pending = _operands(root, False)
    while pending:
        term = pending.pop()
        link = term.value.op
        if link is not None and link.name == traits.RESHAPE and _only_user(link):
            link = link.operands[0].op
        if link is not None and link.plain and combiner_of(link) == combiner and _only_user(link):
            pending += _operands(link, term.negated)
        elif combiner == traits.ADD and (negation := term.value.made_by("stablehlo.negate")):
            terms.append(Term(negation.operands[0], not term.negated))
        else:
            terms.append(term)
    return terms


def _operands(op: Op, negated: bool) -> list[Term]:
    """The last first, for a stack."""
    left, right = op.operands
    return [Term(right, negated != (op.name == traits.SUBTRACT)), Term(left, negated)]


def _only_user(op: Op) -> Op | None:
    if op.result.user_count != 1:
        return None
    (user,) = op.result.users
    return user if user.parent is op.parent and user.operands.count(op.result) == 1 else None
