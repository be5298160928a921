"""Splits a loop that holds a true recurrence: the rest of its work goes before or after it."""

from collections.abc import Mapping, Sequence

from hloeval.ir import traits
from hloeval.ir.builders import build, slices, views
from hloeval.ir.drafts import inputs_of, producers, substitute
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.arithmetic import is_discrete
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.loop_to_batch.body import Body
from hloeval.passes.loop_to_batch.carries import Carry, is_compensated
from hloeval.passes.loop_to_batch.solver import CarrySolver

_REARRANGES = traits.VIEWS | {traits.SLICE, traits.CONCATENATE}


def hoisted(solver: CarrySolver) -> list[Value]:
    """The loop's results, with all that does not depend on the recurrence computed beforehand."""
    body = solver.body
    staying = [p for p in range(len(body.yields)) if p not in solver.finals]
    ready: dict[Value, Value] = {}

    def stays(value: Value) -> bool:
        if value.op is None or value.defining_block is not body.block or value in ready:
            return False
        if value in worthwhile and value.op.name not in traits.VIEWS:
            try:
                lanes = solver.batcher.of(body.flat.get(value, value))
            except Declined:
                return True
            if lanes.varies:
                ready[value] = lanes.value
        return value not in ready

    worthwhile = _after_arithmetic(body, body.block.ops)
    for position in staying:  # grows by the carried values that are needed and cannot be had
        new = body.block.returns[position]
        for value in [new, *(v for op in producers([new], stays) for v in inputs_of(op))]:
            is_carry = value.block is body.block and value.index in solver.carries
            if is_carry and value.index not in staying:
                try:
                    ready[value] = solver.batcher.spread(value)
                except Declined:
                    staying.append(value.index)
    leaves = [p for p in solver.finals if p in solver.carries and p not in staying]
    if not leaves and not ready:
        raise Declined("all of its arithmetic depends on the recurrence")
    finals, _ = _residual(body, staying, ready, [])
    return [(solver.finals | finals)[position] for position in range(len(body.yields))]


def sunk(body: Body, carries: Mapping[int, Carry], batch: Batch) -> list[Value]:
    """The loop's results, with what only follows from the recurrence computed afterwards."""
    positions = range(len(body.yields))
    if any(is_compensated(body, p) for p in positions if p not in carries):
        raise Declined("a sum would be parted from the work that takes up its rounding")
    read_by = {p: body.carried_behind(body.yields[p]) & ~(1 << p) for p in positions}
    tail = [p for p in carries if not any(mask >> p & 1 for mask in read_by.values())]
    while tail:
        core = [p for p in positions if p not in tail and p not in body.loop.induction_variables]
        core_ops = set(body.ops_behind([body.block.returns[p] for p in core]))
        behind = {p: body.ops_behind([body.block.returns[p]]) for p in tail}
        own = {p: [op for op in ops if op not in core_ops] for p, ops in behind.items()}
        if idle := [p for p in tail if not any(_is_arithmetic(op) for op in own[p])]:
            tail = [p for p in tail if p not in idle]
            continue
        changing = sum(1 << p for p in core if body.yields[p] is not body.block.arguments[p])
        used = (value for p in tail for op in own[p] for value in inputs_of(op))
        frontier = [
            value
            for value in dict.fromkeys(used)
            if (value.op in core_ops or (value.block is body.block and value.index in core))
            and body.carried_behind(value) & changing
        ]
        frontier = _without_rearranged(frontier, body.block.ops)
        finals, stacks = _residual(body, core, {}, frontier)
        solver = CarrySolver(body, {p: carries[p] for p in tail}, batch)
        for value, stack in zip(frontier, stacks, strict=True):
            solver.batcher.give(body.flat.get(value, value), Batched(stack))
        if not solver.solve().reasons:
            return [(solver.finals | finals)[position] for position in positions]
        tail = [p for p in tail if p not in solver.reasons]
    raise Declined("no arithmetic merely follows from the recurrence")


def _without_rearranged(recorded: Sequence[Value], ops: Sequence[Op]) -> list[Value]:
    """Rematerialization: where the loop records `a` and `b`, it need not record `[a, b]` too."""
    known, rearranged = set(recorded), set[Value]()
    for op in ops:
        if op.name in _REARRANGES and known.issuperset(op.operands):
            known.add(op.result)
            rearranged.add(op.result)
    return [value for value in recorded if value not in rearranged]


def _is_arithmetic(op: Op) -> bool:
    """Not data movement, and not arithmetic on a single index."""
    if op.name in traits.MOVES or op.name == traits.SCATTER:
        return False
    return not all(is_discrete(v.dtype) and v.size == 1 for v in (*op.operands, *op.results))


def _after_arithmetic(body: Body, ops: Sequence[Op]) -> set[Value]:
    found: set[Value] = set()
    for op in ops:
        if _is_arithmetic(op) or any(value in found for value in inputs_of(op)):
            found.update(result for result in op.results if body.carried_behind(result))
    return found


def _residual(
    body: Body, staying: Sequence[int], ready: Mapping[Value, Value], stacked: Sequence[Value]
) -> tuple[dict[int, Value], Sequence[Value]]:
    """A loop of the carried values that stay. It reads `ready` by trip, and records `stacked`."""
    loop, arguments = body.loop, body.block.arguments
    kept = list(dict.fromkeys([*staying, *loop.induction_variables]))

    def step(trip: Value, *carried: Value) -> list[Value]:
        mapping = dict(zip(arguments, loop.op.operands, strict=True))
        mapping |= {arguments[p]: value for p, value in zip(kept, carried, strict=False)}
        for value, lanes in ready.items():
            row = slices.dynamic_slice(lanes, [trip, *[0] * value.rank], (1, *value.shape))
            mapping[value] = views.reshape(row, value.shape)
        wanted = [*(body.block.returns[p] for p in kept), *stacked]
        values = substitute(wanted, mapping, body.block)
        for index in range(len(kept), len(values)):
            row = views.insert_dim(values[index], 0)
            values[index] = slices.update_slice(carried[index], row, [trip, *[0] * (row.rank - 1)])
        return values

    initial = [loop.op.operands[p] for p in kept]
    initial += [build.full((body.lanes, *value.shape), 0, value.dtype) for value in stacked]
    results = build.counted_loop(body.lanes, initial, step)
    return {p: results[i] for i, p in enumerate(kept) if p in staying}, results[len(kept) :]
