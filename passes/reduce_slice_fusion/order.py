"""What of its order a float sum or product must keep.

Totals of terms with opposite signs are large and cancel, where the chain itself stayed small. So
terms that take turns, as in `a[0] - b[0] + a[1] - b[1]`, are first combined turn by turn.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import product

from hloeval.ir import ops, traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import CONSTANT, Op
from hloeval.passes.analysis import deliberate
from hloeval.passes.analysis.rounding import is_extreme_factor
from hloeval.passes.batching.batch import Batch
from hloeval.passes.batching.siblings import Families, Stacker, in_slice_order
from hloeval.passes.reduce_slice_fusion import chains
from hloeval.passes.reduce_slice_fusion.chains import LONGEST_TURN, Term
from hloeval.passes.reduce_slice_fusion.groups import STENCIL, Group

_DELIBERATE = "a term is both added and subtracted, so its rounding may be wanted"


def turns_of(terms: Sequence[Term], families: Families) -> list[Sequence[Term]]:
    """The longest run in which unlike terms repeat in a cycle, cut into its turns."""

    def kind(term: Term) -> Hashable:
        own = term.value.type if term.value.made_by(CONSTANT) else term.value
        return own if (family := families.of(term.value)) is None else family, term.negated

    kinds, best, covered = list(map(kind, terms)), list[Sequence[Term]](), 0
    if len(set(kinds)) > len(kinds) - 2:  # two turns repeat two terms
        return best
    for start, length in product(range(LONGEST_TURN), range(2, LONGEST_TURN + 1)):
        turn, end = kinds[start : start + length], start + length
        sliced = (families.of(term.value) is not None for term in terms[start:end])
        if len(set(turn)) < 2 or not any(sliced):
            continue
        while kinds[end : end + length] == turn:
            end += length
        if end - start >= 2 * length and end - start > covered:
            best = [terms[at : at + length] for at in range(start, end, length)]
            covered = end - start
    return best


def group_by_turn(
    root: Op, turns: Sequence[Sequence[Term]], families: Families, batch: Batch
) -> Group:
    combiner, shape = chains.combiner_of(root), (len(turns), *root.result.shape)
    if any(deliberate.have_inverses(combiner, (term.signed for term in turn)) for turn in turns):
        raise Declined(_DELIBERATE)
    lead = next(at for at, term in enumerate(turns[0]) if families.of(term.value) is not None)
    order = in_slice_order([turn[lead].value for turn in turns], families)
    places = {value: place for place, value in enumerate(order)}
    columns = zip(*sorted(turns, key=lambda turn: places[turn[lead].value]), strict=True)
    stacker, parts = Stacker(replace(batch, size=len(turns), as_stored=True), False), []
    for column in columns:
        stacked = views.reshape(stacker.stack([term.value for term in column]), shape)
        parts.append(ops.negate(stacked) if column[0].negated else stacked)
    if stacker.met_stencil:
        raise Declined(STENCIL)
    members = [term for turn in turns for term in turn]
    return Group(members, deliberate.in_order(combiner, parts), 1)


def check_order(
    root: Op, terms: Sequence[Term], groups: Sequence[Group], families: Families
) -> None:
    """Declines unless the totals of the groups may be taken first, and the other terms after."""
    combiner = chains.combiner_of(root)
    others = (term for term in chains.terms_of(root) if families.of(term.value) is None)
    if deliberate.have_inverses(combiner, (term.signed for term in others)):
        raise Declined(_DELIBERATE)
    places = [[term.place for term in group.terms] for group in groups]
    if combiner == traits.MULTIPLY:
        if any(is_extreme_factor(term.value) for term in terms[: max(map(max, places))]):
            raise Declined("without the constant before them, the slices' product may overflow")
        if any(max(own) - min(own) >= len(own) for own in places):
            raise Declined("other factors lie between the slices, whose product may overflow")
        return
    grouped = {place for own in places for place in own}
    passed = [
        term
        for term in terms[: max(grouped)]
        if term.place not in grouped and not reductions.may_be_init(combiner, term.value)
    ]
    signs = [{term.negated for term in group.terms} for group in groups]
    if len({term.negated for term in passed}.union(*(s for s in signs if len(s) == 1))) > 1:
        raise Declined("terms of opposite sign would be summed apart, and their totals may cancel")
    if passed and any(_reduces_range(passed[0], group) for group in groups):
        raise Declined("it may reduce a range piece by piece, which needs its order")


def _reduces_range(start: Term, group: Group) -> bool:
    products = [views.view_of(term.value).source.op for term in group.terms]
    shared = set.intersection(*(set(op.operands if op else ()) for op in products))
    return deliberate.reduces_range(start.value, group.terms[0].signed, shared, len(group.terms))
