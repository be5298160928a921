"""The pass `unroll`: a loop of a few trips becomes straight code, which XLA can fuse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hloeval.ir import ops, traits
from hloeval.ir.builders import build
from hloeval.ir.drafts import copy_ops, inputs_of, producers
from hloeval.ir.graph import Op, Value
from hloeval.passes import while_noop
from hloeval.passes.analysis.folding import Copier
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.trips import U64, induction_value
from hloeval.passes.barriers import FEW_ELEMENTS, store_for_users
from hloeval.passes.core.choice import UNPROFITABLE, outputs_of
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.loop_to_batch.body import TILED

_LONG_CHAIN = 64
"""Its small results are stored, as its price assumes. That takes no time to speak of, and XLA would
else compile the chain again in each user, and one random key's chain within that of the next."""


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

    moves = _moves_elements(op)
    before, after = _feeding(op) if moves else [], _joining(op)
    old, copies = [*before, op, *after], dict[Value, Value]()
    copy_ops(before, copies)

    def in_place(results: Sequence[Value]) -> list[Value]:
        mapping = copies | dict(zip(op.results, results, strict=True))
        copy_ops(after, mapping)
        return [mapping[value] for value in outputs_of(old)]

    carried = _unrolled(loop, trips, copies)
    outputs = in_place(carried)
    alternatives = {"unroll": lambda: outputs}
    calls = rewriter.target.kernel_calls
    if moves and calls and not rewriter.force and all(map(calls.can_hold, op.walk())):
        # The loop can still become one kernel, which repeats nothing and compiles sooner.
        (copy,) = copy_ops([op], dict(copies))
        kernel = ops.clone(copy, None, None, None, **{traits.ONE_KERNEL: "priced"})
        alternatives = {"one kernel": lambda: in_place(kernel.results)} | alternatives
    if rewriter.choose(op, alternatives, replaces=old, context=before) is not outputs:
        rewriter.decline(f"it would gain as much as one kernel, so {UNPROFITABLE}")
    carried = _unrolled(loop, trips, {}) if before else carried
    if size >= _LONG_CHAIN and rewriter.target.barrier_call is not None:
        for value in outputs_of([op, *after]):
            if value.size <= FEW_ELEMENTS:
                store_for_users(value, rewriter)
    rewriter.replace(op, *carried)


def _unrolled(loop: Loop, trips: int, outside: Mapping[Value, Value]) -> list[Value]:
    """The loop's results. `outside` has other values in place of those that it uses."""
    carried, copier = [outside.get(value, value) for value in loop.op.operands], Copier()
    for trip in range(1, trips + 1):
        mapping = {**outside, **dict(zip(loop.body.arguments, carried, strict=True))}
        copier.copy(loop.body.ops, mapping)
        carried = [mapping.get(value, value) for value in loop.body.returns]
        for position in loop.induction_variables:
            carried[position] = induction_value(loop, position, build.full((), trip, U64))
    return carried


def _moves_elements(loop: Op) -> bool:
    """As a stencil or a search does. Unrolled, each move would compute the earlier trips again."""
    moves = (op for op in loop.walk() if op.name in traits.MOVES - traits.VIEWS and op.operands)
    return any(op.plain and op.result.size > 1 for op in moves)


def _feeding(loop: Op) -> list[Op]:
    """The elementwise ops before it. The loop stores their results, but its trips would not."""

    def is_fused(value: Value) -> bool:
        op = value.made_by(*traits.ELEMENTWISE, *traits.VIEWS, "stablehlo.bitcast_convert")
        return op is not None and op.parent is loop.parent and value.size > 1

    return producers(inputs_of(loop), is_fused)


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
