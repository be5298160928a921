"""The pass `batch_last`: work on many small vectors or matrices gets its long dimension last.

XLA vectorizes along rows. `vmap` puts its dimension first, so `[3000, 4, 4]` runs four elements at
a time, and `[4, 4, 3000]` at full width. This is the step from an array of structures to a
structure of arrays, for all the ops that are connected along that dimension.
"""

from hloeval.ir import traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.drafts import is_unplaced, producers
from hloeval.ir.graph import Op, Value
from hloeval.passes import inline, simplify
from hloeval.passes.batch_last.regions import region_of
from hloeval.passes.batch_last.turning import Turner, needs_dots
from hloeval.passes.core.choice import outputs_of
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.sums import choose_over_sums
from hloeval.passes.expand.terms import is_worth_drafting

_SHORT_ROW, _LONG_ROW = 15, 32
"""Rows up to the first length fill no vector, and those from the second on waste little."""
_LEAST_ELEMENTS = 512


class _Tried(set[Op]):
    """A region is priced once, and not from each of its ops."""


@matches(*traits.ELEMENTWISE)
def move_batch_last(op: Op, rewriter: Rewriter) -> None:
    """f(x) on [n, 3] -> transpose(f(transpose(x))), for all connected ops at once"""
    shape, tried = op.result.shape, rewriter.analysis(_Tried)
    if len(shape) < 2 or op in tried or not 1 < (views.squeezed(shape) or (1,))[-1] <= _SHORT_ROW:
        return
    # The innermost long one, since tensors without the short rows then stay as they are.
    dim = max((dim for dim, size in enumerate(shape) if size >= _LONG_ROW), default=None)
    if dim is None:
        return
    if rewriter.target.barrier_call is None or not is_worth_drafting(op, rewriter, _LEAST_ELEMENTS):
        return
    if rewriter.is_partitioned:
        rewriter.decline("the module is sharded")
    region = region_of(op, dim, _LONG_ROW, rewriter)
    tried.update(region)
    if op not in region:
        return
    old, turner = list(region), Turner(rewriter, keeps_dots=False)
    outputs = outputs_of(old)
    for user in (user for value in outputs for user in value.users):
        if _depends_on_layout(user, rewriter):
            rewriter.decline(
                f"the result of a {user.name} after it depends on how its operand lies"
            )

    def draft() -> list[Value]:
        for each, axis in region.items():
            turner.turn(each, axis)
        return list(map(turner.restored, outputs))

    results = choose_over_sums(op, "batch last", draft, old, rewriter)
    if any(needs_dots(each, rewriter) for each in old):
        turner = Turner(rewriter, keeps_dots=True)
        results = draft()
    made = dict(zip(outputs, results, strict=True))
    needed = set(producers(results, is_unplaced))
    for each in old:
        if (new := turner.source_of(each.result)).op in needed:
            rewriter.insert(new, before=each)
        if each.result in made:
            rewriter.insert(made[each.result], before=each)
    for each in reversed(old):
        if each.result in made and not each.erased:
            rewriter.replace(each, made[each.result])
        elif not each.erased and not each.result.user_count:  # nothing else erases a barrier
            rewriter.erase(each)


def _depends_on_layout(op: Op, rewriter: Rewriter) -> bool:
    """XLA sums in blocks, which it picks by the layout. Each starts from the init value."""
    if op.name in (traits.REDUCE, traits.DOT) and not rewriter.may_reassociate(op.results[0].dtype):
        return True
    combiner = reductions.combiner_of(op.blocks[0]) if op.name == traits.REDUCE else None
    return combiner is not None and not reductions.may_be_init(combiner, op.operands[1])


PASS = Pass(
    "batch_last",
    "Put the long dimension last in work on many small vectors or matrices.",
    (move_batch_last,),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
