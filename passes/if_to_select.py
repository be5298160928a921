"""The pass `if_to_select`: every branch is computed, and selects pick among the results."""

from hloeval.ir import traits
from hloeval.ir.graph import Op
from hloeval.passes import inline, simplify
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.batching.branches import as_selects
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter


@matches(traits.IF, traits.CASE)
def flatten_branch(op: Op, rewriter: Rewriter) -> None:
    """if p: f(x) else: g(x) -> select(p, f(x), g(x))"""
    ranges = rewriter.analysis(Ranges)
    if not ranges.is_speculatable(op):
        rewriter.decline("a branch has effects, a custom call, or no small bound on its work")
    rewriter.replace(op, *rewriter.choose(op, {"selects": lambda: as_selects(op, ranges)}))


PASS = Pass(
    "if_to_select",
    "Compute both sides of a cheap branch, and select the result.",
    (flatten_branch,),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
