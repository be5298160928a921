"""The pass `loop_to_batch`: trips that do not depend on each other run side by side."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from hloeval.ir import traits
from hloeval.ir.drafts import is_unplaced, producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes import while_noop
from hloeval.passes.analysis.loops import MASKED, Loop
from hloeval.passes.batching.batch import LAYOUTS, Batch, Layout
from hloeval.passes.core.choice import Alternatives
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.loop_to_batch import fission
from hloeval.passes.loop_to_batch.body import TILED, Body
from hloeval.passes.loop_to_batch.carries import Carry
from hloeval.passes.loop_to_batch.nests import holds_batchable_loop, whole_nest
from hloeval.passes.loop_to_batch.solver import CarrySolver, classify_all
from hloeval.passes.loop_to_batch.tiles import solve_in_tiles, tile_sizes, widest_bytes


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
    nest = {}
    if is_nest and not rewriter.force and not Loop(op).is_kept and not op.get(TILED):
        nest["whole nest"] = partial(whole_nest, op, rewriter)
    try:
        alternatives, tune_only = _alternatives(op, rewriter, is_nest)
    except Declined:
        if not nest:
            raise
        alternatives, tune_only = {}, set()
    values = rewriter.choose(
        op, {**alternatives, **nest}, memory_budget=budget, tune_only=tune_only
    )
    rewriter.replace(op, *values)


def _alternatives(op: Op, rewriter: Rewriter, is_nest: bool) -> tuple[Alternatives, set[str]]:
    """All, and those left to --tune: small tiles seldom pay, and the model cannot tell when."""
    body, carries, reasons = rewriter.analysis(_Readings).classified(op, rewriter)
    if reasons:
        raise Declined(reasons[min(reasons)])
    batch = Batch(rewriter, body.lanes)
    budget = rewriter.options.memory_budget
    solver = rewriter.analysis(_Readings).solved(op, rewriter)
    first = _results(solver)
    if (
        is_nest
        and rewriter.force
        and any(each.get(MASKED) for each in producers(first, is_unplaced))
    ):
        raise Declined("an inner loop is batched first, so that it needs no mask")
    if _reversals(first) and solver.is_order_free():  # as in the gradient of a map
        backward = copy(body)
        backward.is_reversed = True
        if _reversals(other_way := _whole(backward, carries, batch)) < _reversals(first):
            body, first = backward, other_way
    batches = [replace(batch, layout=layout) for layout in _layouts(body, batch)]
    alternatives: dict[str, Callable[[], list[Value]]] = {batch.layout: lambda: first}
    alternatives |= {other.layout: partial(_whole, body, carries, other) for other in batches[1:]}
    is_small = widest_bytes(body) * body.lanes <= min(budget // 4, rewriter.target.cache_bytes)
    # Tiles would stand in the way of batching an inner loop.
    tiles, tune_only = [] if is_nest else tile_sizes(body, budget, rewriter.target), set()
    for tile, other in product(tiles, batches):
        name = f"tiles of {tile}, {other.layout}"
        alternatives[name] = partial(_tiled, body, carries, other, tile)
        if is_small or tile != tiles[0]:
            tune_only.add(name)
    return alternatives, tune_only


@matches(traits.WHILE)
def hoist_independent(op: Op, rewriter: Rewriter) -> None:
    """for i: h = f(h, g(x[i])) -> p = g(x); for i: h = f(h, p[i])"""
    _split(op, rewriter, "hoist", fission.hoisted)


@matches(traits.WHILE)
def sink_dependent(op: Op, rewriter: Rewriter) -> None:
    """for i: h = f(h), s += g(h) -> for i: hs[i] = h = f(h); s = sum(g(hs))"""
    _split(
        op, rewriter, "sink", lambda solver: fission.sunk(solver.body, solver.carries, solver.batch)
    )


class _Readings:
    """The three patterns try one loop in turn, and nothing changes in between. They share this."""

    def __init__(self) -> None:
        self._op: Op | None = None
        self._classified: tuple[Body, dict[int, Carry], dict[int, str]]
        self._solved: CarrySolver | None = None

    def classified(
        self, op: Op, rewriter: Rewriter
    ) -> tuple[Body, dict[int, Carry], dict[int, str]]:
        if op is not self._op:
            body = Body(op)
            self._classified = body, *classify_all(body, rewriter.may_reassociate)
            self._op, self._solved = op, None
        return self._classified

    def solved(self, op: Op, rewriter: Rewriter) -> CarrySolver:
        body, carries, _ = self.classified(op, rewriter)
        if self._solved is None:
            self._solved = CarrySolver(body, carries, Batch(rewriter, body.lanes)).solve()
        return self._solved


def _results(solver: CarrySolver) -> list[Value]:
    if solver.reasons:
        raise Declined(solver.reasons[min(solver.reasons)])
    return [solver.finals[position] for position in range(len(solver.finals))]


def _reversals(values: list[Value]) -> int:
    return sum(op.name == "stablehlo.reverse" for op in producers(values, is_unplaced))


def _layouts(body: Body, batch: Batch) -> list[Layout]:
    """Those that differ for the shapes in this body."""
    computed = (op for op in body.loop.op.walk() if op.name in traits.ELEMENTWISE)
    shapes = {(body.lanes, *op.result.shape) for op in computed}
    distinct: dict[object, Layout] = {}
    for layout in LAYOUTS:
        orders = (tuple(replace(batch, layout=layout).order(shape)) for shape in shapes)
        distinct.setdefault(tuple(orders), layout)
    return list(distinct.values())


def _whole(body: Body, carries: Mapping[int, Carry], batch: Batch) -> list[Value]:
    return _results(CarrySolver(body, carries, batch).solve())


def _tiled(body: Body, carries: Mapping[int, Carry], batch: Batch, tile: int) -> list[Value]:
    return _results(solve_in_tiles(body, carries, batch, tile))


def _split(
    op: Op, rewriter: Rewriter, name: str, split: Callable[[CarrySolver], list[Value]]
) -> None:
    try:
        solver = rewriter.analysis(_Readings).solved(op, rewriter)
    except Declined:
        return  # batch_loop has said why
    is_whole = len(solver.finals) == len(op.results)
    if is_whole or solver.body.is_active is not None or holds_batchable_loop(op):
        return
    budget = rewriter.options.memory_budget
    rewriter.replace(op, *rewriter.choose(op, {name: partial(split, solver)}, memory_budget=budget))


PASS = Pass(
    "loop_to_batch",
    "Run the independent trips of a loop as whole-tensor ops, and delete the loop if it is empty.",
    (batch_loop, hoist_independent, sink_dependent),
    Options,
    needs=(while_noop.PASS,),
    looks_at="loop nest",
    revisits=False,
)
