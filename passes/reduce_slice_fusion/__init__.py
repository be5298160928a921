"""The pass `reduce_slice_fusion`: a chain of one op over slices of a tensor is a reduce."""

from collections.abc import Sequence
from functools import partial

from hloeval.ir import ops, traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import is_inexact
from hloeval.passes import inline, simplify
from hloeval.passes.batching import sums, totals
from hloeval.passes.batching.batch import Batch
from hloeval.passes.batching.siblings import Families, freed_by
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.reduce_slice_fusion import chains, order
from hloeval.passes.reduce_slice_fusion.chains import Term
from hloeval.passes.reduce_slice_fusion.groups import Group, mapped_groups, slice_groups

_LINKS = (*traits.ASSOCIATIVE, traits.SUBTRACT)


class _LastChain:
    """The two patterns try one chain in turn, and nothing changes in between."""

    root: Op | None = None
    reading: tuple[list[Term], list[Sequence[Term]]]


def _is_float_sum_or_product(op: Op) -> bool:
    return is_inexact(op.result.dtype) and chains.combiner_of(op) in (traits.ADD, traits.MULTIPLY)


@matches(*_LINKS, reassociates=_is_float_sum_or_product)
def fuse_slices(op: Op, rewriter: Rewriter) -> None:
    """x[0] + x[1] + sum(x[2:n]) -> sum(x[0:n])"""
    if op.result.size and chains.is_root(op):
        terms, turns = _read(op, rewriter)
        if not turns:
            _fuse(op, rewriter, terms, slice_groups(terms, chains.combiner_of(op), rewriter.force))


@matches(*_LINKS, reassociates=_is_float_sum_or_product)
def fuse_mapped_slices(op: Op, rewriter: Rewriter) -> None:
    """f(x[0], y[0]) + f(x[1], y[1]) + ... -> sum(f(x, y))"""
    if op.result.size and chains.is_root(op):
        (terms, turns), families = _read(op, rewriter), rewriter.analysis(Families)
        if turns:
            groups = [order.group_by_turn(op, turns, families, Batch(rewriter))]
        else:
            groups = mapped_groups(terms, families, Batch(rewriter))
        _fuse(op, rewriter, terms, groups)


def _read(op: Op, rewriter: Rewriter) -> tuple[list[Term], list[Sequence[Term]]]:
    """The chain's terms, and the turns in which they must be taken."""
    last = rewriter.analysis(_LastChain)
    if last.root is not op:
        last.root, last.reading = op, _read_anew(op, rewriter)
    return last.reading


def _read_anew(op: Op, rewriter: Rewriter) -> tuple[list[Term], list[Sequence[Term]]]:
    terms = chains.terms_of(op)
    if not _is_float_sum_or_product(op) or len(terms) < 3:
        return terms, []
    families = rewriter.analysis(Families)
    terms = chains.terms_of(op, chains.brackets(op, families))
    return terms, order.turns_of(terms, families)


def _fuse(op: Op, rewriter: Rewriter, terms: list[Term], groups: list[Group]) -> None:
    if not groups:
        return
    combiner, dtype = chains.combiner_of(op), op.result.dtype
    if reductions.identity(combiner, dtype) is None:
        rewriter.decline(f"{dtype} has no identity for {combiner}")
    grouped = {term for group in groups for term in group.terms}
    rest = [term for term in terms if term not in grouped]
    if _is_float_sum_or_product(op):
        order.check_order(op, terms, groups, rewriter.analysis(Families))
    forms = ("reduce", "dot") if combiner == traits.ADD else ("reduce",)
    drafts = {form: partial(_draft, Batch(rewriter), op, groups, rest, form) for form in forms}
    freed = () if rewriter.force else freed_by([op])
    rewriter.replace(op, *rewriter.choose(op, drafts, replaces=freed))


def _draft(batch: Batch, op: Op, groups: list[Group], rest: list[Term], form: str) -> Value:
    combiner, shape = chains.combiner_of(op), op.result.shape
    # A term such as the 0 that Python's sum() starts from becomes the first reduce's init value.
    opening = next(
        (t for t in rest if not t.negated and reductions.may_be_init(combiner, t.value)), None
    )
    rest = [term for term in rest if term is not opening]
    inits = [reductions.scalar_of(opening.value)] if opening else []
    parts = []
    for group in groups:
        inits += [ops.negate(init) if group.negated else init for init in group.inits]
        stacked = ops.negate(group.stacked) if group.negated else group.stacked
        init = inits[0] if inits else None
        parts.append(Term(_total(batch, op, stacked, range(group.lead), init, form)))
        parts += [Term(views.broadcast(other, shape)) for other in inits if other is not init]
        inits = []
    result = views.reshape(parts[0].value, shape)
    for value, is_negated, _ in [*parts[1:], *rest]:
        result = ops.elementwise(
            traits.SUBTRACT if is_negated else combiner, result, views.reshape(value, shape)
        )
    return result


def _total(
    batch: Batch, op: Op, stacked: Value, dims: range, init: Value | None, form: str
) -> Value:
    combiner = chains.combiner_of(op)
    sign_matters = not totals.starts_at_plus_zero(combiner, init) and batch.sign_matters(op.result)
    if combiner == traits.ADD and not sign_matters:
        if product := sums.contraction(
            batch.dot_precision, stacked, dims, shared_only=form != "dot"
        ):
            return product
    if form != "dot":
        return totals.total(batch, combiner, stacked, dims, init, sign_matters, may_contract=False)
    if sign_matters:
        raise Declined("the sign of a zero sum matters further on, and a dot would lose it")
    if (product := sums.dot_with_ones(batch.dot_precision, stacked, dims)) is None:
        raise Declined(f"{stacked.dtype} has no dot")
    return product


PASS = Pass(
    "reduce_slice_fusion",
    "Turn a chain of one associative op over slices of a tensor into a reduce.",
    (fuse_slices, fuse_mapped_slices),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
)
