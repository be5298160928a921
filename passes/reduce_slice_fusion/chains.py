"""Chains and trees of one associative op, as lists of terms."""

from collections import Counter
from collections.abc import Collection, Hashable
from typing import NamedTuple

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op, Value
from hloeval.passes.batching.siblings import Families

LONGEST_TURN = 8
"""The most terms that one trip of an unrolled loop is taken to have."""


class Term(NamedTuple):
    value: Value
    """As many elements as the chain's result, in the same order."""
    negated: bool = False
    place: int = 0
    """In the chain, from the left."""

    @property
    def signed(self) -> Value:
        return ops.negate(self.value) if self.negated else self.value


def combiner_of(op: Op) -> str:
    return traits.ADD if op.name == traits.SUBTRACT else op.name


def is_root(op: Op) -> bool:
    """Whether it ends a chain, and is not a link in a longer one."""
    user = _only_user(op)
    if user is not None and user.name == traits.RESHAPE:
        user = _only_user(user)
    return user is None or combiner_of(user) != combiner_of(op)


def terms_of(root: Op, whole: Collection[Op] = ()) -> list[Term]:
    """A partial result that something else uses is one term, so no work is ever repeated. So is
    the result of each link in `whole`."""
    combiner, terms = combiner_of(root), list[Term]()
    pending = _operands(root, False)
    while pending:
        value, negated, _ = pending.pop()
        if (link := _link_behind(value, combiner)) is not None and link not in whole:
            pending += _operands(link, negated)
        elif combiner == traits.ADD and (negation := value.made_by(traits.NEGATE)):
            terms.append(Term(negation.operands[0], not negated, len(terms)))
        else:
            terms.append(Term(value, negated, len(terms)))
    return terms


def brackets(root: Op, families: Families) -> set[Op]:
    """The links that a float chain keeps whole: those without any slice, and those of unlike terms
    that recur, as in `(a[0] - b[0]) + (a[1] - b[1])`."""
    combiner, links = combiner_of(root), [root]
    for link in links:
        links += filter(None, (_link_behind(value, combiner) for value in link.operands))
    kinds: dict[Op, list[tuple[Hashable, bool]]] = {}
    for link in reversed(links):
        own = []
        for value, negated, _ in _operands(link, False):
            if (inner := _link_behind(value, combiner)) is not None:
                own += [(kind, sign != negated) for kind, sign in kinds[inner]]
            else:
                own.append((value if (family := families.of(value)) is None else family, negated))
        kinds[link] = own[: LONGEST_TURN + 1]
    sliced = set[Op]()
    for link in reversed(links):
        behind = ((value, _link_behind(value, combiner)) for value in link.operands)
        if any(inner in sliced if inner else _is_sliced(v, families) for v, inner in behind):
            sliced.add(link)
    counts = Counter(families.of(link.result) for link in links)
    counts[None] = 0
    return {
        link
        for link, own in kinds.items()
        if link not in sliced
        or (len(set(own)) == len(own) <= LONGEST_TURN and counts[families.of(link.result)] > 1)
    }


def _is_sliced(value: Value, families: Families) -> bool:
    return families.of(value) is not None or value.made_by(traits.REDUCE) is not None


def _link_behind(value: Value, combiner: str) -> Op | None:
    link = value.op
    if link is not None and link.name == traits.RESHAPE and _only_user(link):
        link = link.operands[0].op
    is_link = link is not None and link.plain and combiner_of(link) == combiner
    return link if link is not None and is_link and _only_user(link) else None


def _operands(op: Op, negated: bool) -> list[Term]:
    """The last first, for a stack."""
    left, right = op.operands
    return [Term(right, negated != (op.name == traits.SUBTRACT)), Term(left, negated)]


def _only_user(op: Op) -> Op | None:
    if op.result.user_count != 1:
        return None
    (user,) = op.result.users
    return user if user.parent is op.parent and user.operands.count(op.result) == 1 else None
