"""The pass `loop_to_batch`: trips that do not depend on each other run side by side."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from hloeval.passes.analysis.loops import Loop
from hloeval.passes.batching.lanes import LAYOUTS, Batch, Layout
from hloeval.passes.core import traits
from hloeval.passes.core.drafts import is_unplaced, producers
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Declined, Rewriter
from hloeval.passes.cost.choice import Alternatives, choose
from hloeval.passes.loop_to_batch import fission
from hloeval.passes.loop_to_batch.body import TILED, Body
from hloeval.passes.loop_to_batch.carries import Carry
from hloeval.passes.loop_to_batch.nests import holds_batchable_loop, whole_nest
from hloeval.passes.loop_to_batch.plan import Plan, classify_all
from hloeval.passes.loop_to_batch.tiles import tile_sizes, tiled_plan, widest_bytes

_CACHED_BYTES = 2**24
"""A batch that is no larger stays in the last cache without tiles."""


@dataclass(frozen=True)
class Options:
    memory_budget: int = 64 * 2**20
    """Bytes of temporaries that batching one loop may add. It holds under --force too."""

    def __post_init__(self) -> None:
        if self.memory_budget < 0:
            raise ValueError("memory_budget cannot be negative.")


@matches(traits.WHILE)
def batch_loop(op: Op, rewriter: Rewriter) -> None:
    """for i: y[i] = f(x[i]), s += g(x[i]) -> y = f(x), s = sum(g(x))"""
    budget, is_nest = rewriter.options.memory_budget, holds_batchable_loop(op)
    nest: Alternatives = {}
    if is_nest and not rewriter.force and not Loop(op).is_kept and not op.get(TILED):
        nest["whole nest"] = partial(whole_nest, op, rewriter)
    try:
        # Tiles would stand in the way of batching an inner loop.
        alternatives, long_shots = _alternatives(op, rewriter, with_tiles=not is_nest)
    except Declined:
        if not nest:
            raise
        alternatives, long_shots = {}, set()
    values = choose(op, rewriter, alternatives | nest, budget, long_shots=long_shots)
    rewriter.replace(op, *values)


def _alternatives(op: Op, rewriter: Rewriter, with_tiles: bool) -> tuple[Alternatives, set[str]]:
    """All, and those of them that are long shots."""
    body, carries, batch = _read(op, rewriter)
    budget = rewriter.options.memory_budget
    plan = Plan(body, carries, batch).solve()
    first = _results(plan)
    if _reversals(first) and plan.is_order_free():  # as in the gradient of a map
        turned = copy(body)
        turned.is_turned = True
        if _reversals(other_way := _whole(turned, carries, batch)) < _reversals(first):
            body, first = turned, other_way
    batches = [replace(batch, layout=layout) for layout in _layouts(body)]
    alternatives: Alternatives = {batch.layout: lambda: first}
    alternatives |= {other.layout: partial(_whole, body, carries, other) for other in batches[1:]}
    whole = set(alternatives)
    if with_tiles:
        for tile, other in product(tile_sizes(body, budget), batches):
            name = f"tiles of {tile}, {other.layout}"
            alternatives[name] = partial(_tiled, body, carries, other, tile)
    is_small = widest_bytes(body) * body.lanes <= min(budget // 4, _CACHED_BYTES)
    return alternatives, alternatives.keys() - whole if is_small else set()


@matches(traits.WHILE)
def hoist_independent(op: Op, rewriter: Rewriter) -> None:
    """for i: h = f(h, g(x[i])) -> p = g(x); for i: h = f(h, p[i])"""
    _split(op, rewriter, "hoist", lambda *read: fission.hoisted(_partial_plan(*read)))


@matches(traits.WHILE)
def sink_dependent(op: Op, rewriter: Rewriter) -> None:
    """for i: h = f(h), s += g(h) -> for i: hs[i] = h = f(h); s = sum(g(hs))"""
    _split(op, rewriter, "sink", fission.sunk)


def _read(op: Op, rewriter: Rewriter, whole: bool = True) -> tuple[Body, dict[int, Carry], Batch]:
    body = Body(op)
    carries, reasons = classify_all(body, rewriter.strict_fp)
    if whole and reasons:
        raise Declined(reasons[min(reasons)])
    return body, carries, Batch(body.lanes, strict_fp=rewriter.strict_fp)


def _results(plan: Plan) -> list[Value]:
    if plan.reasons:
        raise Declined(plan.reasons[min(plan.reasons)])
    return [plan.finals[position] for position in range(len(plan.finals))]


def _reversals(values: list[Value]) -> int:
    return sum(op.name == "stablehlo.reverse" for op in producers(values, is_unplaced))


def _layouts(body: Body) -> list[Layout]:
    """Those that differ for the shapes in this body."""
    computed = (op for op in body.loop.op.walk() if op.name in traits.ELEMENTWISE)
    shapes = {(body.lanes, *op.result.shape) for op in computed}
    distinct: dict[object, Layout] = {}
    for layout in LAYOUTS:
        orders = (tuple(Batch(body.lanes, layout).order(shape)) for shape in shapes)
        distinct.setdefault(tuple(orders), layout)
    return list(distinct.values())


def _whole(body: Body, carries: Mapping[int, Carry], batch: Batch) -> list[Value]:
    return _results(Plan(body, carries, batch).solve())


def _tiled(body: Body, carries: Mapping[int, Carry], batch: Batch, tile: int) -> list[Value]:
    return _results(tiled_plan(body, carries, batch, tile))


def _partial_plan(body: Body, carries: Mapping[int, Carry], batch: Batch) -> Plan:
    return Plan(body, carries, batch).solve()


def _split(
    op: Op,
    rewriter: Rewriter,
    name: str,
    split: Callable[[Body, Mapping[int, Carry], Batch], list[Value]],
) -> None:
    try:
        body, carries, batch = _read(op, rewriter, whole=False)
    except Declined:
        return  # batch_loop has said why
    is_whole = len(_partial_plan(body, carries, batch).finals) == len(op.results)
    if is_whole or body.is_active is not None or holds_batchable_loop(op):
        return
    alternatives: Alternatives = {name: partial(split, body, carries, batch)}
    rewriter.replace(op, *choose(op, rewriter, alternatives, rewriter.options.memory_budget))


PASS = Pass(
    "loop_to_batch",
    "Run the independent trips of a loop as whole-tensor ops, and delete the loop if it is empty.",
    (batch_loop, hoist_independent, sink_dependent),
    Options,
    needs=("inline", "simplify", "while_noop"),
    revisits=False,
)
