"""Picks the way in which a loop is run."""

from collections.abc import Mapping

from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.evaluation import counted
from hloeval.evaluator.equivalence.proof.evaluation.induction import summarize
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import steps_of
from hloeval.evaluator.equivalence.proof.evaluation.regions import RegionEvaluator
from hloeval.evaluator.equivalence.proof.evaluation.trips import Frame, trips_of
from hloeval.evaluator.equivalence.proof.graph.nodes import Loop, Op, walk

_MOST_STEPS = 10_000
_FEW_TRIPS, _LITTLE_WORK = 8, 2**19


def run(
    machine: RegionEvaluator, loop: Loop, arguments: Mapping[int, Tensor], wanted: set[int]
) -> Mapping[int, Tensor]:
    """The final values of the wanted slots."""
    frame = Frame(machine, loop, arguments)
    guard = machine.algebra.settled(arguments[loop.guard])
    if machine.shortcuts.skips_unreached_loops and guard.is_known and not guard.values.any():
        return arguments
    trips = trips_of(frame)
    if trips is None:
        with machine.obligations.discarded() as ledger:
            count = _count_by_stepping(frame)
        if count is not None and not ledger.is_empty:  # those were the real trips after all
            _count_by_stepping(frame)
    elif trips.is_exact or loop in machine.shortcuts.loops:
        count = trips.count if trips.is_exact else None
    else:
        return _masked(frame, wanted, trips.count)
    if count is None or (loop in machine.shortcuts.loops and not _is_brief(loop, count)):
        return summarize(frame, wanted, count)
    return counted.run(frame, loop.closure(wanted), count)


def _is_brief(loop: Loop, count: int) -> bool:
    """Such a loop is cheap to run, and then it matches a copy that was unrolled too."""
    body = list(walk(loop.updates.values()))
    if count > _FEW_TRIPS or any(node.op is Op.LOOP for node in body):
        return count == 0
    return count * sum(node.size for node in body if node.op is Op.MAP) <= _LITTLE_WORK


def _count_by_stepping(frame: Frame) -> int | None:
    """For any other loop that constants alone control, such as one that doubles its counter."""
    machine, loop = frame.machine, frame.loop
    slots = sorted(loop.closure(loop.slots_of(loop.condition)))
    state = {slot: frame.arguments[slot] for slot in slots}
    for count in range(_MOST_STEPS):
        values = frame.at(state)
        goes_on = machine.algebra.settled(machine.evaluate([loop.condition], values)[0])
        if not goes_on.is_known or not goes_on.values.all():
            return count if goes_on.is_known and not goes_on.values.any() else None
        updates = machine.evaluate([loop.updates[slot] for slot in slots], values)
        state = dict(zip(slots, updates, strict=True))
    return None


def _masked(frame: Frame, wanted: set[int], count: int) -> Mapping[int, Tensor]:
    """Predication: the loop makes all the trips that it could, and the late ones change nothing.

    Induction variables run on, so that they stay known. A copy of each keeps its final value.
    """
    g, loop, arguments = frame.machine.graph, frame.loop, dict(frame.arguments)
    updates, places = {}, {slot: slot for slot in wanted}
    for slot in sorted(loop.closure({*wanted, *loop.slots_of(loop.condition)})):
        update = loop.updates[slot]
        if (steps := steps_of(loop, slot)) is None:
            updates[slot] = g.select(loop.condition, update, frame.parameter(slot))
            continue
        updates[slot], copy = update, max(*arguments, *loop.updates) + 1
        places[slot], arguments[copy] = copy, arguments[slot]
        kept = changed = g.parameter(copy, update.shape, update.dtype)
        for step in steps:
            changed = g.map("add", changed, step)
        updates[copy] = g.select(loop.condition, changed, kept)
    guard = frame.parameter(loop.guard)
    narrowed = {guard: g.map("and", guard, loop.condition)}  # a late trip grants nothing
    guarded = g.substitute(list(updates.values()), narrowed, lambda node: not node.uses(loop.guard))
    masked = g.loop(loop.condition, dict(zip(updates, guarded, strict=True)), loop.guard)
    slots = masked.closure(places[slot] for slot in wanted)
    results = counted.run(Frame(frame.machine, masked, arguments), slots, count)
    return {slot: results[places[slot]] for slot in wanted}
