"""The pass `loop_to_kernel`: a loop over small tensors is compiled as one piece of machine code.

XLA's CPU runtime launches each kernel of each trip by itself, which can take longer than the work.
XLA avoids that only for the very smallest loops. This pass asks for it wherever it pays. An op
that a kernel cannot hold is written in other ops. That seldom pays by itself, so the two steps are
one alternative with one price.
"""

from functools import partial

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op, Value
from hloeval.passes import inline, simplify
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.loop_to_kernel import dots, scatters
from hloeval.passes.loop_to_kernel.legalize import Legalizer, Lowerings, unchanged

_ASKED, _OUTLINED = "asked", "outlined"
"""Values of the mark. The piece that --tune measures comes with the first, and is not priced."""

_LOWERINGS: Lowerings = {
    traits.DOT: (dots.as_sum, unchanged, dots.by_rows),
    traits.SCATTER: (scatters.as_gathers, scatters.as_updates),
}
_VARIANTS: dict[str, Lowerings] = {
    "one kernel, dots kept or by rows": {traits.DOT: (unchanged, dots.by_rows)},
    "one kernel, scatters as updates": {traits.SCATTER: (scatters.as_updates,)},
}
"""They differ too little for the cost model to tell, so only --tune takes them."""


@matches(traits.WHILE)
def outline_loop(op: Op, rewriter: Rewriter) -> None:
    """for i: f(x) -> call @kernel(x), which is compiled as one kernel"""
    calls, mark = rewriter.target.kernel_calls, op.get(traits.ONE_KERNEL)
    if calls is None or mark == _OUTLINED or Loop(op).is_kept:
        return
    if rewriter.is_partitioned:
        rewriter.decline("the module is sharded, and a kernel cannot hold collectives")
    for inner in op.walk():
        if not calls.can_hold(inner) and (mark or not inner.plain or inner.name not in _LOWERINGS):
            rewriter.decline(f"one kernel cannot hold its {inner.name}")

    def kernel(changes: Lowerings) -> tuple[Value, ...]:
        legalizer = Legalizer({**_LOWERINGS, **changes}, calls.can_hold, rewriter)
        return legalizer.copy(op, **{traits.ONE_KERNEL: _ASKED}).results

    names = {inner.name for inner in op.walk()}
    variants = {name: partial(kernel, each) for name, each in _VARIANTS.items() if names & {*each}}
    alternatives = {"one kernel": partial(kernel, {})} | variants
    loop = op if mark else rewriter.choose(op, alternatives, tune_only=variants)[0].op
    assert loop is not None
    outlined = ops.clone(loop, None, None, None, **{traits.ONE_KERNEL: _OUTLINED})
    rewriter.replace(op, *rewriter.outline(outlined, "kernel", calls.attributes))


PASS = Pass(
    "loop_to_kernel",
    "Have the backend compile a whole loop as one kernel.",
    (outline_loop,),
    needs=(inline.PASS, simplify.PASS),
    looks_at="loop nest",
    revisits=False,
    is_lowering=True,
)
