"""The pass `loop_to_kernel`: a loop over small tensors is compiled as one piece of machine code.

XLA's CPU runtime launches each kernel of each trip by itself, which can take longer than the work.
XLA avoids that only for the very smallest loops. This pass asks for it wherever it pays.
"""

from hloeval.ir import ops, traits
from hloeval.ir.graph import Op
from hloeval.passes import inline, simplify
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter

_ASKED, _OUTLINED = "asked", "outlined"
"""Values of the mark. The piece that --tune measures comes with the first, and is not priced."""


@matches(traits.WHILE)
def outline_loop(op: Op, rewriter: Rewriter) -> None:
    """for i: f(x) -> call @kernel(x), which is compiled as one kernel"""
    calls, mark = rewriter.target.kernel_calls, op.get(traits.ONE_KERNEL)
    if calls is None or mark == _OUTLINED or Loop(op).is_kept:
        return
    if rewriter.is_partitioned:
        rewriter.decline("the module is sharded, and a kernel cannot hold collectives")
    for inner in op.walk():
        if not calls.can_hold(inner):
            rewriter.decline(f"one kernel cannot hold its {inner.name}")
    if mark != _ASKED:
        rewriter.choose(op, {"one kernel": lambda: _marked(op, _ASKED).results})
    rewriter.replace(op, *rewriter.outline(_marked(op, _OUTLINED), "kernel", calls.attributes))


def _marked(loop: Op, mark: str) -> Op:
    return ops.clone(loop, None, None, None, **{traits.ONE_KERNEL: mark})


PASS = Pass(
    "loop_to_kernel",
    "Have the backend compile a whole loop as one kernel.",
    (outline_loop,),
    needs=(inline.PASS, simplify.PASS),
    looks_at="loop nest",
    revisits=False,
    is_lowering=True,
)
