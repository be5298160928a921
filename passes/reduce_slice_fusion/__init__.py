"""The pass `reduce_slice_fusion`: a chain of one op over slices of a tensor is a reduce."""

from functools import partial

from hloeval.passes.analysis.arithmetic import is_inexact
from hloeval.passes.analysis.sensitivity import zero_sign_matters
from hloeval.passes.batching import sums
from hloeval.passes.batching.lanes import Batch
from hloeval.passes.batching.siblings import Families, freed_by
from hloeval.passes.batching.workarounds import LIBRARY_ELEMENTS
from hloeval.passes.builders import build, reductions, views
from hloeval.passes.core import traits
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Declined, Rewriter
from hloeval.passes.cost.choice import Alternatives, choose
from hloeval.passes.reduce_slice_fusion import chains
from hloeval.passes.reduce_slice_fusion.chains import Term
from hloeval.passes.reduce_slice_fusion.groups import Group, mapped_groups, slice_groups

_LINKS = (*traits.ASSOCIATIVE, traits.SUBTRACT)


@matches(*_LINKS)
def fuse_slices(op: Op, rewriter: Rewriter) -> None:
    """x[0] + x[1] + sum(x[2:n]) -> sum(x[0:n])"""
    if op.result.type.size and chains.is_root(op):
        terms = chains.terms_of(op)
        _fuse(op, rewriter, terms, slice_groups(terms, chains.combiner_of(op)))


@matches(*_LINKS)
def fuse_mapped_slices(op: Op, rewriter: Rewriter) -> None:
    """f(x[0], y[0]) + f(x[1], y[1]) + ... -> sum(f(x, y))"""
    if op.result.type.size and chains.is_root(op):
        terms, batch = chains.terms_of(op), Batch(0, strict_fp=rewriter.strict_fp)
        _fuse(op, rewriter, terms, mapped_groups(terms, rewriter._share(Families), batch))


def _fuse(op: Op, rewriter: Rewriter, terms: list[Term], groups: list[Group]) -> None:
    if not groups:
        return
    combiner, dtype = chains.combiner_of(op), op.result.dtype
    if rewriter.strict_fp and is_inexact(dtype) and combiner in (traits.ADD, traits.MULTIPLY):
        rewriter.decline("a reduce would reorder the terms, and --strict-fp is set")
    if reductions.identity(combiner, dtype) is None:
        rewriter.decline(f"{dtype} has no identity for {combiner}")
    grouped = {term for group in groups for term in group.terms}
    rest = [term for term in terms if term not in grouped]
    if is_inexact(dtype) and len({term.value for term in rest}) < len(set(rest)):
        # r - (a - a) would become (r - a) + a: that loses r, or XLA folds it and loses a NaN.
        rewriter.decline("a term that is left over is both added and subtracted")
    forms = ("reduce", "dot") if combiner == traits.ADD else ("reduce",)
    alternatives: Alternatives = {form: partial(_draft, op, groups, rest, form) for form in forms}
    rewriter.replace(
        op, *choose(op, rewriter, alternatives, freed=() if rewriter.force else freed_by([op]))
    )


def _draft(op: Op, groups: list[Group], rest: list[Term], form: str) -> list[Value]:
    combiner, shape = chains.combiner_of(op), op.result.shape
    # A term such as the 0 that Python's sum() starts from is where the first reduce starts.
    opening = next(
        (t for t in rest if not t.negated and reductions.may_start(combiner, t.value)), None
    )
    rest = [term for term in rest if term is not opening]
    starts = [reductions.scalar_of(opening.value)] if opening else []
    totals = []
    for group in groups:
        is_negated = group.terms[0].negated
        own = [build.negate(start) if is_negated else start for start in group.starts]
        stacked = build.negate(group.stacked) if is_negated else group.stacked
        start, *others = [*starts, *own] or [None]  # type: ignore[list-item]
        totals.append(Term(_total(op, stacked, range(group.lead), start, form)))
        totals += [Term(views.broadcast(other, shape)) for other in others if other is not start]
        starts = []
    result = views.reshape(totals[0].value, shape)
    for value, is_negated in [*totals[1:], *rest]:
        result = build.apply(
            traits.SUBTRACT if is_negated else combiner, result, views.reshape(value, shape)
        )
    return [result]


def _total(op: Op, stacked: Value, dims: range, start: Value | None, form: str) -> Value:
    """A dot, like a large reduce, sums zeros to +0.0. It stands in where that does no harm."""
    combiner = chains.combiner_of(op)
    keeps_sign = start is None or reductions.is_identity(combiner, start)
    may_contract = combiner == traits.ADD and not (keeps_sign and zero_sign_matters(op.results))
    if combiner == traits.ADD and not may_contract:
        if form == "dot" or stacked.type.size >= LIBRARY_ELEMENTS:
            raise Declined("the sign of a zero sum matters further on, and XLA could lose it")
    if may_contract and (product := sums.contraction(stacked, dims, shared_only=form != "dot")):
        return product
    if form != "dot":
        return sums.total(combiner, stacked, dims, start, contract=False)
    if (product := sums.dot_with_ones(stacked, dims)) is None:
        raise Declined(f"{stacked.dtype} has no dot")
    return product


PASS = Pass(
    "reduce_slice_fusion",
    "Turn a chain of one associative op over slices of a tensor into a reduce.",
    (fuse_slices, fuse_mapped_slices),
    needs=("inline", "simplify"),
    revisits=False,
)
