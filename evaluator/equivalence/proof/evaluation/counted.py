"""Runs a loop of a known trip count, many trips at once."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

from hloeval.evaluator.equivalence.proof.algebra import reductions
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.evaluation import recurrences
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import Form, Recurrence
from hloeval.evaluator.equivalence.proof.evaluation.regions import Values
from hloeval.evaluator.equivalence.proof.evaluation.trips import Frame, Trips, trips_of
from hloeval.evaluator.equivalence.proof.evaluation.writes import Write, write
from hloeval.evaluator.equivalence.proof.graph.nodes import Loop, Node, Op, walk

_ELEMENTS_AT_ONCE = 2**20


class _NotCounted(Exception):
    """An inner loop's writes cannot be listed."""


def run(frame: Frame, slots: set[int], count: int) -> dict[int, Tensor]:
    """The final values of these slots, which must include all that they depend on."""
    return _Run(frame, slots).finish(count)


class _Run:
    def __init__(self, frame: Frame, slots: set[int], logged: int | None = None) -> None:
        """The writes to the slot `logged` are listed in `log`, and not carried out."""
        self._frame, self._machine, self._loop = frame, frame.machine, frame.loop
        self._algebra, self._logged = frame.machine.algebra, logged
        if (key := (frame.loop, frozenset(slots))) not in self._machine.plans:
            found = recurrences.recurrences(frame.loop, slots)
            self._machine.plans[key] = found, recurrences.size_of_a_trip(frame.loop, found)
        self._recurrences, self._size = self._machine.plans[key]
        self._state = {slot: frame.arguments[slot] for slot in slots if slot != logged}
        self._depth = len(self._machine.lanes) + 1
        self.log: list[Write] = []

    def finish(self, count: int) -> dict[int, Tensor]:
        most = max(1, _ELEMENTS_AT_ONCE // (self._size * prod(self._machine.lanes)))
        for done in self._algebra.budget.paced(range(0, count, most)):
            values, trips = self._frame.invariants(), min(most, count - done)
            for recurrence in self._recurrences:
                self._solve(recurrence, values, trips)
        return self._state

    def _solve(self, recurrence: Recurrence, values: Values, trips: int) -> None:
        slot, form = recurrence.slots[0], recurrence.form
        update = self._loop.updates[slot]
        if form is Form.FRESH:
            (after,) = self._on_each_trip([update], values, trips)
            self._advance(slot, after, values, recurrence.is_read)
        elif steps := recurrences.steps_of(self._loop, slot):
            self._state[slot], before = self._frame.progression(self._state[slot], steps, trips)
            values[self._frame.parameter(slot)] = before.dimension_as_lane(self._depth)
        elif form is Form.ACCUMULATED and self._may_regroup(update.function, update):
            self._accumulate(recurrence, values, trips)
        elif not (form is Form.WRITTEN and self._write_at_once(slot, values, trips)):
            self._step(recurrence, values, trips)

    def _may_regroup(self, function: str | None, update: Node) -> bool:
        return function is None or self._algebra.is_associative(function, update.dtype)

    def _on_each_trip(self, nodes: Sequence[Node], values: Values, trips: int) -> list[Tensor]:
        """With the trips along dimension 0."""
        with self._machine.across(trips):
            tensors = self._machine.evaluate(nodes, values)
        return [each.lane_as_dimension(trips, self._depth) for each in tensors]

    def _advance(self, slot: int, after: Tensor, values: Values, is_read: bool) -> None:
        """`after` holds the slot's value after each trip."""
        if is_read:
            first = self._state[slot].reshape((1, *after.shape[1:]))
            before = self._algebra.concatenate([first, after[:-1]]) if after.shape[0] > 1 else first
            values[self._frame.parameter(slot)] = before.dimension_as_lane(self._depth)
        self._state[slot] = after[-1]

    def _accumulate(self, recurrence: Recurrence, values: Values, trips: int) -> None:
        (slot,), algebra = recurrence.slots, self._algebra
        update = self._loop.updates[slot]
        name, init = str(update.function), self._state[slot]
        terms, *others = self._on_each_trip(recurrences.terms_of(update, slot) or [], values, trips)
        for other in others:
            terms = algebra.call(name, terms, other)
        if recurrence.is_read:
            after = reductions.scan(algebra, name, terms, init.broadcast(terms.shape))
            self._advance(slot, after, values, is_read=True)
        else:
            self._state[slot] = reductions.reduce(algebra, name, terms, init)

    def _write_at_once(self, slot: int, values: Values, trips: int) -> bool:
        combiner, _ = recurrences.kind_of_writes(self._loop, slot) or (None, None)
        if not self._may_regroup(combiner.operator if combiner else None, self._loop.updates[slot]):
            return False
        try:
            with self._machine.across(trips):
                listed = list(self._writes(slot, values))
        except _NotCounted:
            if slot == self._logged:
                raise
            return False
        if listed:
            columns = zip(*((each.updates, *each.starts) for each in listed), strict=True)
            updates, *starts = (self._in_order(each, trips) for each in columns)
            if slot == self._logged:
                self.log.append(Write(updates, starts, combiner))
            else:
                self._state[slot] = write(
                    self._algebra, self._state[slot], Write(updates, starts, combiner)
                )
        return True

    def _in_order(self, tensors: Sequence[Tensor], trips: int) -> Tensor:
        """The windows of the first trip, then those of the second, and so on."""
        joined = self._algebra.concatenate(tensors).lane_as_dimension(trips, self._depth)
        return joined.reshape((trips * joined.shape[1], *joined.shape[2:]))

    def _writes(self, slot: int, values: Values) -> Iterator[Write]:
        for node in recurrences.writes_to(self._loop, slot) or ():
            given = [each for each in node.operands if not each.uses(slot)]
            tensors = self._machine.evaluate(given, values)
            if node.op is Op.WRITE:
                yield Write(tensors[0], tensors[1:], node.attributes[0])
            else:
                inner, result = node.attributes
                places = [place for place in inner.needs(result) if place != result]
                yield from self._inner_writes(
                    inner, result, dict(zip(places, tensors, strict=True))
                )

    def _inner_writes(self, loop: Loop, slot: int, arguments: Mapping[int, Tensor]) -> list[Write]:
        frame = Frame(self._machine, loop, arguments)
        trips: Trips | None = trips_of(frame)
        if trips is None or not trips.is_exact or loop in self._machine.shortcuts.loops:
            raise _NotCounted
        inner = _Run(frame, loop.closure([slot]), logged=slot)
        inner.finish(trips.count)
        return inner.log

    def _step(self, recurrence: Recurrence, values: Values, trips: int) -> None:
        """One trip after another. What the recurrence takes from outside is still done at once."""
        machine, slots = self._machine, recurrence.slots
        mask, updates = sum(1 << slot for slot in slots), [self._loop.updates[s] for s in slots]
        inputs = [
            n for n in walk(updates, lambda n: not n.parameters & mask) if not n.parameters & mask
        ]
        with machine.across(trips):
            machine.evaluate(inputs, values)
        moving = [node for node in inputs if len(values[node].lanes) == self._depth]
        fixed = {node: values[node] for node in inputs}
        parameters = [self._frame.parameter(slot) for slot in slots]
        schedule = machine.schedule(updates, {*inputs, *parameters})
        states = [[self._state[slot] for slot in slots]]
        for trip in self._algebra.budget.paced(range(trips)):
            now = fixed | {node: values[node].at_lane(trip, self._depth) for node in moving}
            now.update(zip(parameters, states[-1], strict=True))
            machine.execute(schedule, now)
            states[len(states) if recurrence.is_read else 0 :] = [[now[each] for each in updates]]
        for position, slot in enumerate(slots):
            rows = [state[position] for state in (states[1:] if recurrence.is_read else states)]
            after = self._algebra.concatenate([row.reshape((1, *row.shape)) for row in rows])
            self._advance(slot, after, values, recurrence.is_read)
