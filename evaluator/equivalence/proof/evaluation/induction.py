"""Summarizes a loop without running it, so that loops which step alike get the same results.

The body runs once, on symbols. A result is a hash of all that defines it: the first values, the
updates and the condition. By induction on the trips, equal hashes mean equal values.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import steps_of
from hloeval.evaluator.equivalence.proof.evaluation.trips import Frame
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, INDEX, OPAQUE, Node, splat_of
from hloeval.evaluator.equivalence.proof.outcome import Obstacle


def summarize(frame: Frame, wanted: set[int], count: int | None) -> dict[int, Tensor]:
    """`count` is the number of trips, if that is known."""
    machine = frame.machine
    machine.inductions += 1
    try:
        with machine.obligations.discarded() as ledger:
            summary = _Summary(frame if count is not None else _entered(frame), wanted, count)
            results = summary.closed_forms()
            is_closed = len(results) == len(wanted)
            results |= {slot: summary.final(slot) for slot in wanted - results.keys()}
        if count is None and not is_closed:
            (guard,) = machine.algebra.parts(frame.arguments[frame.loop.guard])
            machine.obligations.add(Obstacle.TERMINATION, summary.definition.ending, guard)
        if not ledger.is_empty:
            summary.record_obligations()
        return results
    finally:
        machine.inductions -= 1


def _entered(frame: Frame) -> Frame:
    """With a guard for the body, which runs only if the condition holds at the start."""
    machine, loop = frame.machine, frame.loop
    if not any(update.uses(loop.guard) for update in loop.updates.values()):
        return frame
    start = frame.at({slot: frame.arguments[slot] for slot in loop.slots_of(loop.condition)})
    (runs,) = machine.evaluate([loop.condition], start)
    guard = machine.algebra.call("and", frame.arguments[loop.guard], runs)
    return replace(frame, arguments={**frame.arguments, loop.guard: guard})


class _Definition(NamedTuple):
    names: Mapping[int, Array]
    updates: Mapping[int, Array]
    """The digest of each named slot's next value."""
    ending: Array
    """Equal for loops that make the same number of trips."""


class _Summary:
    def __init__(self, frame: Frame, wanted: set[int], count: int | None) -> None:
        self._frame, self._wanted, self._count = frame, wanted, count
        self._machine, self._loop, self._algebra = frame.machine, frame.loop, frame.machine.algebra
        self._hash = self._algebra.field.hash
        self._trip = self._algebra.name(("trip", self._machine.inductions))
        """Names the symbol that counts the trips."""
        self._controls = self._loop.slots_of(self._loop.condition) if count is None else set()
        slots = self._loop.closure(wanted | self._controls)
        self._affine = {slot for slot in slots if self._is_affine(slot)}
        """Induction variables that are written as `first + step * trip`, and so need no name."""
        self._slots = sorted(slots - self._affine)
        self._bounds = {slot: self._bounds_in_body(slot) for slot in slots}

    def closed_forms(self) -> dict[int, Tensor]:
        return {slot: final for slot in self._wanted if (final := self._closed_form(slot))}

    @cached_property
    def definition(self) -> _Definition:
        names, updates = self._name_slots()
        ending: Array = np.asarray(self._count or 0)
        if self._count is None:
            values = self._frame.at(self._symbols(names, self._controls, self._trip, in_body=False))
            ending = self._digest(self._machine.evaluate([self._loop.condition], values)[0])
            ending = self._hash("ending", ending, self._recurrence(self._controls, names, updates))
        return _Definition(names, updates, ending)

    def final(self, slot: int) -> Tensor:
        (names, updates, ending), first = self.definition, self._frame.arguments[slot]
        is_affine = slot in self._affine
        own = self._digest(self._at_trip(slot, self._trip, False)) if is_affine else names[slot]
        name = self._hash("final", own, ending, self._recurrence({slot}, names, updates))
        return self._algebra.symbols(np.asarray(name), first.shape, first.dtype)

    def record_obligations(self) -> None:
        """Evaluates the loop once more, for its promises and inner loops.

        A slot's name may recur in a loop that makes other trips. These symbols do not, so what is
        granted of one holds of just the values that the slot takes here.
        """
        with self._machine.obligations.discarded():
            names, updates, ending = self.definition
        slots = {*names, *self._affine}
        parts = [(True, [self._loop.updates[slot] for slot in slots])]
        parts += [(False, [self._loop.condition])] if self._count is None else []
        for in_body, nodes in parts:
            trip = np.asarray(self._hash("trips", self._trip, ending, int(in_body)))
            own = {
                slot: np.asarray(
                    self._hash("values", name, trip, self._recurrence({slot}, names, updates))
                )
                for slot, name in names.items()
            }
            self._machine.evaluate(nodes, self._frame.at(self._symbols(own, slots, trip, in_body)))

    def _is_affine(self, slot: int) -> bool:
        first, steps = self._frame.arguments[slot], steps_of(self._loop, slot) or ()
        is_fixed = first.is_known and first.values.size == 1
        return is_fixed and len(steps) == 1 and splat_of(steps[0]) is not None

    def _at_trip(self, slot: int, name: Array, in_body: bool) -> Tensor:
        algebra, first = self._algebra, self._frame.arguments[slot]
        trip = algebra.symbols(name, (), INDEX)
        if in_body and (last := self._last_trip()) is not None:
            trip = algebra.within(trip, 0, last)
        times = algebra.call("convert", trip, dtype=first.dtype).broadcast(first.shape)
        (step,) = self._machine.evaluate(steps_of(self._loop, slot) or (), {})
        return algebra.call("add", first, algebra.call("multiply", step, times))

    def _last_trip(self) -> int | None:
        """A bound on the number of trips before the current one."""
        if self._count is not None:
            return self._count - 1
        bounds = filter(None, (self._bounds[slot] for slot in self._affine))
        return min((high - low for low, high in bounds), default=None)

    def _closed_form(self, slot: int) -> Tensor | None:
        """The final value of an induction variable, or of a slot that is set to an invariant."""
        frame, algebra, first = self._frame, self._algebra, self._frame.arguments[slot]
        if self._is_set_to_invariant(slot):
            start = frame.at({each: frame.arguments[each] for each in self._controls})
            (value,) = self._machine.evaluate([self._loop.updates[slot]], start)
            if self._count is not None:
                return value
            (runs,) = self._machine.evaluate([self._loop.condition], start)
            return algebra.call("select", runs.broadcast(first.shape), value, first)
        if (steps := steps_of(self._loop, slot)) is None:
            return None
        if self._count is not None:
            return frame.after(first, steps, self._count)
        if (trips := self._trips()) is None:
            return None
        times = algebra.call("convert", trips, dtype=first.dtype).broadcast(first.shape)
        for step in self._machine.evaluate(steps, frame.invariants()):
            first = algebra.call("add", first, algebra.call("multiply", step, times))
        return first

    def _is_set_to_invariant(self, slot: int) -> bool:
        """In a loop that ends. One that may not has no closed form: its ending must be compared."""
        update = self._loop.updates[slot]
        if self._loop.slots_of(update) or update.dtype == OPAQUE:
            return False
        return self._count is not None or self._trips() is not None

    def _trips(self) -> Tensor | None:
        """Of `for i in range(start, limit)`, or of one that counts down, modulo 2^64."""
        frame, algebra, test = self._frame, self._algebra, self._loop.condition
        counter = min(self._controls, default=None)
        if test.function != "lt" or counter is None:
            return None
        steps = [splat_of(step) for step in steps_of(self._loop, counter) or ()]
        if steps not in ([1], [-1]):
            return None
        way = 1 if steps == [1] else -1
        moving, fixed = test.operands[::way]
        if moving is not frame.parameter(counter) or self._loop.slots_of(fixed):
            return None
        (other,) = self._machine.evaluate([fixed], frame.invariants())
        ends = (frame.arguments[counter], other)[::way]
        start, limit = (algebra.call("convert", each, dtype=INDEX) for each in ends)
        span = algebra.call("add", limit, algebra.call("negate", start))
        runs = algebra.call("lt", *ends, dtype=BOOL)
        return algebra.call("select", runs, span, Tensor.known(np.zeros((), INDEX), ()))

    def _name_slots(self) -> tuple[dict[int, Array], dict[int, Array]]:
        """A name for each slot that does not depend on its position, and its update's digest.

        This is partition refinement: slots that start alike share a name until their updates
        differ. Each round but the first and the last splits a group, so it ends.
        """
        names = {}
        for slot in self._slots:
            first = self._frame.arguments[slot]
            kind = self._algebra.name((self._machine.inductions, first.shape, first.dtype))
            names[slot] = np.asarray(self._hash("slot", kind, self._digest(first)))
        splits: dict[int, Array] = dict.fromkeys(names, np.asarray(True))
        updates = self._updates(names)
        while any(each.any() for each in splits.values()):
            for slot, is_split in splits.items():
                renamed = self._hash("slot", names[slot], updates[slot])
                names[slot] = np.where(is_split, renamed, names[slot])
            updates, splits = self._updates(names), dict.fromkeys(names, np.asarray(False))
            for a, b in combinations(names, 2):
                is_split = (names[a] == names[b]) & (updates[a] != updates[b])
                splits |= {a: splits[a] | is_split, b: splits[b] | is_split}
        return names, updates

    def _updates(self, names: Mapping[int, Array]) -> dict[int, Array]:
        values = self._frame.at(self._symbols(names, {*names, *self._affine}, self._trip, True))
        tensors = self._machine.evaluate([self._loop.updates[slot] for slot in names], values)
        return {slot: self._digest(each) for slot, each in zip(names, tensors, strict=True)}

    def _symbols(
        self, names: Mapping[int, Array], slots: set[int], trip: Array, in_body: bool
    ) -> dict[int, Tensor]:
        symbols = {slot: self._at_trip(slot, trip, in_body) for slot in slots & self._affine}
        for slot in slots - self._affine:
            first = self._frame.arguments[slot]
            symbols[slot] = self._algebra.symbols(names[slot], first.shape, first.dtype)
            if in_body and (bounds := self._bounds[slot]):
                symbols[slot] = self._algebra.within(symbols[slot], *bounds)
        return symbols

    def _digest(self, x: Tensor) -> Array:
        return self._algebra.digest(x, is_strict=self._algebra.laws.tracks_signs)

    def _recurrence(
        self, slots: set[int], names: Mapping[int, Array], updates: Mapping[int, Array]
    ) -> Array:
        """Of these slots and all that they depend on. Slots of one name count once."""
        total, seen = np.asarray(np.int64(0)), list[Array]()
        for slot in self._loop.closure(slots) - self._affine:
            is_new = np.asarray(sum((names[slot] == other for other in seen), 0) == 0)
            total = total + is_new * self._hash("update", names[slot], updates[slot])
            seen.append(names[slot])
        return total

    def _bounds_in_body(self, slot: int) -> tuple[int, int] | None:
        """Of an induction variable, while the loop goes on."""
        frame, algebra = self._frame, self._algebra
        steps = steps_of(self._loop, slot)
        if not steps or len(steps) > 1 or (step := splat_of(steps[0])) is None:
            return None
        low, high = algebra.bounds(frame.arguments[slot])
        if self._count is not None:
            way = int(step) * (self._count - 1)
            return low + min(way, 0), high + max(way, 0)
        for test in _conjuncts(self._loop.condition) if int(step) == 1 else ():
            if test.function == "lt" and self._is_twin(test.operands[0], slot):
                if not self._loop.slots_of(limit := test.operands[1]):
                    (tensor,) = self._machine.evaluate([limit], frame.invariants())
                    return low, algebra.bounds(tensor)[1] - 1
        return None

    def _is_twin(self, node: Node, slot: int) -> bool:
        """Whether `node` is an induction variable that always equals this one."""
        other = min(self._loop.slots_of(node), default=None)
        if other is None or node is not self._frame.parameter(other):
            return False
        a, b = (self._frame.arguments[each] for each in (slot, other))
        is_alike = steps_of(self._loop, other) == steps_of(self._loop, slot) and a.shape == b.shape
        return is_alike and not self._algebra.differs(a, b, is_strict=False).any()


def _conjuncts(condition: Node) -> list[Node]:
    if condition.function != "and":
        return [condition]
    return [each for operand in condition.operands for each in _conjuncts(operand)]
