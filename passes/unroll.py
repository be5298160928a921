"""The pass `unroll`: a loop of a few trips becomes straight code, which XLA can fuse."""

from dataclasses import dataclass

from hloeval.ir import traits
from hloeval.ir.builders import build
from hloeval.ir.drafts import copy_ops
from hloeval.ir.graph import Op
from hloeval.passes import while_noop
from hloeval.passes.analysis.folding import Copier
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.trips import U64, induction_value
from hloeval.passes.core.choice import UNPROFITABLE
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.loop_to_batch.body import TILED

_REARRANGING = traits.op_names("stablehlo", "concatenate gather pad reverse slice transpose")
_FUSING = traits.ELEMENTWISE | {traits.RESHAPE, traits.BROADCAST, "stablehlo.bitcast_convert"}
_FEW_ELEMENTS = 16
"""With fewer, LLVM computes each element once however often it is asked for."""


@dataclass(frozen=True)
class Options:
    max_trips: int = 8
    max_unrolled_ops: int = 500
    """Of all trips together. Both limits hold under --force too."""


@matches(traits.WHILE)
def unroll_loop(op: Op, rewriter: Rewriter) -> None:
    """for i in range(3): x = f(x, i) -> f(f(f(x, 0), 1), 2)"""
    loop, options = Loop(op), rewriter.options
    trips = loop.trip_count
    if trips is None or not 2 <= trips <= options.max_trips or op.get(TILED):
        return
    if loop.is_kept or loop.has_effects:
        rewriter.decline("it is marked to be kept, or has effects")
    inside = op.walk()[1:]
    if any(inner.name == traits.WHILE for inner in inside):
        rewriter.decline("it holds another loop")
    if (size := trips * len(inside)) > options.max_unrolled_ops:
        rewriter.decline(f"it would take {size:,} ops, which is more than max_unrolled_ops")
    if not rewriter.force and (move := _rearranging(loop)):
        rewriter.decline(
            f"XLA would compute the earlier trips again inside each {move.name}, so {UNPROFITABLE}"
        )

    carried, copier = list(op.operands), Copier()
    for trip in range(1, trips + 1):
        mapping = dict(zip(loop.body.arguments, carried, strict=True))
        copier.copy(loop.body.ops, mapping)
        carried = [mapping.get(value, value) for value in loop.body.returns]
        for position in loop.induction_variables:
            carried[position] = induction_value(loop, position, build.full((), trip, U64))
    old = [op, *_joining(op)]
    mapping = dict(zip(op.results, carried, strict=True))
    copy_ops(old[1:], mapping)
    outputs = [new for value, new in mapping.items() if not set(old).issuperset(value.users)]
    rewriter.choose(op, {"unroll": lambda: outputs}, replaces=old)
    rewriter.replace(op, *carried)


def _rearranging(loop: Loop) -> Op | None:
    """An op that moves the elements of a carried tensor, as the shifts of a stencil do.

    The loop stores that tensor. Without it XLA fuses the ops behind it into each such op, and the
    work multiplies from trip to trip. The cost model does not see that.
    """
    arguments = enumerate(loop.body.arguments)
    fused = {v for at, v in arguments if v.size >= _FEW_ELEMENTS and not loop.is_unchanged(at)}
    for op in loop.body.ops:
        if op.name in _REARRANGING and not fused.isdisjoint(op.operands):
            return op
        if op.name in _FUSING and not fused.isdisjoint(op.operands):
            fused.update(op.results)
    return None


def _joining(loop: Op) -> list[Op]:
    """Elementwise ops on its results alone. With them the trips may fuse into one kernel."""
    users = dict.fromkeys(user for result in loop.results for user in result.users)
    return [
        user
        for user in users
        if user.name in traits.ELEMENTWISE and all(value.op is loop for value in user.operands)
    ]


PASS = Pass(
    "unroll",
    "Write out the trips of a short loop.",
    (unroll_loop,),
    Options,
    needs=(while_noop.PASS,),
    looks_at="loop nest",
    revisits=False,
    is_lowering=True,
)
