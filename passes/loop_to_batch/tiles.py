"""The arithmetic of a batched loop, done a tile of trips at a time so that it stays in cache."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import is_unplaced, producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Value
from hloeval.passes.analysis.accesses import READS, WRITES
from hloeval.passes.batching import totals
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.batching.batcher import Batcher
from hloeval.passes.core.target import Target
from hloeval.passes.loop_to_batch.body import TILED, Body
from hloeval.passes.loop_to_batch.carries import Argmax, Buffer, Carry, Reduction, sparse_term
from hloeval.passes.loop_to_batch.solver import CarrySolver

_FREE = traits.VIEWS | {traits.SLICE, "stablehlo.reverse"}


def widest_bytes(body: Body) -> int:
    """Of the values that one trip computes."""
    ops = (op for inner in body.block.ops for op in inner.walk())
    results = (r for op in ops if op.name not in traits.MOVES | WRITES for r in op.results)
    return max((result.type.bytes for result in results), default=0) or 1


def tile_sizes(body: Body, memory_budget: int, target: Target) -> list[int]:
    """Powers of two, the largest first, at which the widest value fills a cache or the budget."""
    fitting = (min(room, memory_budget // 4) // widest_bytes(body) for room in target.tile_bytes)
    sizes = {1 << (size.bit_length() - 1) for size in fitting if size >= 2}
    return sorted((size for size in sizes if 2 * size <= body.lanes), reverse=True)


def solve_in_tiles(
    body: Body, carries: Mapping[int, Carry], batch: Batch, tile: int
) -> CarrySolver:
    """Declines where the arithmetic needs more than counters, invariants and first reads."""
    solver = CarrySolver(body, carries, batch)
    stacked, summed = _demands(solver)
    sources = _sources(solver, [*stacked, *(term for _, term, _ in summed)])
    stacked = [value for value in stacked if value not in sources]
    if not stacked and not summed:
        raise Declined("there is no arithmetic to tile")

    def run(size: int, first: Value | int, carried: Sequence[Value]) -> list[Value]:
        batcher = Batcher(replace(batch, size=size), body.block)
        for value, (lanes, varies) in sources.items():
            if varies:  # XLA would copy a whole argument only to give it a dimension of size 1
                row = views.squeezed(value.shape)
                lanes = views.reshape(lanes, (batch.size, *row))
                lanes = slices.dynamic_slice(lanes, [first, *[0] * len(row)], (size, *row))
                lanes = views.reshape(lanes, (size, *value.shape))
            batcher.give(value, Batched(lanes, varies))
        results = [
            slices.update_slice(stack, batcher.spread(value), [first, *[0] * value.rank])
            for value, stack in zip(stacked, carried, strict=False)
        ]
        for (combiner, term, signed), so_far in zip(summed, carried[len(stacked) :], strict=True):
            part = totals.total(batch, combiner, batcher.spread(term), [0], None, signed)
            results.append(ops.elementwise(combiner, so_far, part))
        return results

    def step(trip: Value, *carried: Value) -> list[Value]:
        return run(tile, build.multiply(trip, build.like(trip, tile)), carried)

    initial = [build.full((batch.size, *value.shape), 0, value.dtype) for value in stacked]
    initial += [build.like(term, reductions.neutral(c, term.dtype)) for c, term, _ in summed]
    tiles, rest = divmod(batch.size, tile)
    results = list(build.counted_loop(tiles, initial, step, {TILED: True}))
    if rest:
        results = run(rest, tiles * tile, results)
    for value, result in zip(stacked, results, strict=False):
        solver.batcher.give(value, Batched(result))
    for (combiner, term, _), result in zip(summed, results[len(stacked) :], strict=True):
        solver.totals[combiner, term] = result
    return solver.solve()


def _demands(solver: CarrySolver) -> tuple[list[Value], list[tuple[str, Value, bool]]]:
    """The values needed for every trip, and the terms needed only in total."""
    stacked, summed = [], []
    for position, carry in solver.carries.items():
        if isinstance(carry, Buffer):
            stacked += [write.update for write in carry.writes.values()]
        elif isinstance(carry, Reduction):
            for term in carry.terms:
                if (write := sparse_term(carry.combiner, term)) is not None:
                    stacked.append(write.update)
                else:
                    summed.append((carry.combiner, term, solver.sign_matters(position)))
        else:
            stacked.append(carry.candidate if isinstance(carry, Argmax) else carry.value)
    sources = (views.view_of(value).source for value in stacked)
    return [v for v in dict.fromkeys(sources) if solver.batcher.of(v).varies], summed


def _sources(solver: CarrySolver, values: Sequence[Value]) -> dict[Value, Batched]:
    """Where the tiles start from: what is there for all trips without any arithmetic."""
    whole, sources = solver.batcher, {}
    given = set(whole.lanes) & {*solver.body.block.arguments, solver.body.is_active}

    def is_computed(value: Value) -> bool:
        if not whole.is_inside(value):
            return False
        op = value.op
        is_read = op is not None and op.name in READS
        from_buffer = is_read and op is not None and op.operands[0] in states
        if value in given or from_buffer or (is_read and _is_free(whole.of(value).value)):
            sources[value] = whole.of(value)
            return False
        return True

    states = {s for c in solver.carries.values() if isinstance(c, Buffer) for s in c.states}
    producers(values, is_computed)
    for value in given:
        assert value is not None
        sources[value] = whole.of(value)
    return sources


def _is_free(lanes: Value) -> bool:
    while is_unplaced(lanes) and (op := lanes.made_by(*_FREE)):
        lanes = op.operands[0]
    return not is_unplaced(lanes)
