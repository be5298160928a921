"""One run of a loop, and how many trips it makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import steps_of
from hloeval.evaluator.equivalence.proof.evaluation.regions import RegionEvaluator, Values
from hloeval.evaluator.equivalence.proof.graph.nodes import Loop, Node, Op, walk

_FIRST_LOOK = 128
_MOST_AT_ONCE = 2**18
_MOST_MASKED = 2**11
_MOST_COUNTED = 2**26


@dataclass(frozen=True)
class Frame:
    machine: RegionEvaluator
    loop: Loop
    arguments: Mapping[int, Tensor]
    """For each parameter that is needed; for a slot, its first value."""

    def parameter(self, position: int) -> Node:
        like = self.loop.updates.get(position) or self.arguments[position]
        return self.machine.graph.parameter(position, like.shape, like.dtype)

    def invariants(self) -> Values:
        places = (place for place in self.arguments if place not in self.loop.updates)
        return {self.parameter(place): self.arguments[place] for place in places}

    def at(self, state: Mapping[int, Tensor]) -> Values:
        return self.invariants() | {self.parameter(slot): each for slot, each in state.items()}

    def after(self, first: Tensor, steps: Sequence[Node], trips: int) -> Tensor:
        """An induction variable after so many trips."""
        return self._advanced(first, steps, np.array([trips]))[0]

    def progression(
        self, first: Tensor, steps: Sequence[Node], trips: int
    ) -> tuple[Tensor, Tensor]:
        """The same, and along dimension 0 its value before each trip."""
        values = self._advanced(first, steps, np.arange(trips + 1))
        return values[-1], values[:-1]

    def _advanced(self, first: Tensor, steps: Sequence[Node], trips: Array) -> Tensor:
        algebra, shape = self.machine.algebra, (len(trips), *first.shape)
        times = Tensor.known(trips.astype(first.dtype).reshape(-1, *[1] * len(first.shape)), shape)
        result = first.broadcast(shape)
        for step in self.machine.evaluate(steps, self.invariants()):
            result = algebra.call(
                "add", result, algebra.call("multiply", step.broadcast(shape), times)
            )
        return result


@dataclass(frozen=True)
class Trips:
    count: int
    is_exact: bool
    """If not, it is a bound, and the condition stays false once it has been false."""


def trips_of(frame: Frame) -> Trips | None:
    """For a loop whose condition reads only induction variables, by trying it on each trip."""
    machine, loop = frame.machine, frame.loop
    steps = {slot: steps_of(loop, slot) or [] for slot in loop.slots_of(loop.condition)}
    # Trips that are never made get tried too, so nothing here may promise anything, or hang.
    tried = walk([loop.condition, *(step for each in steps.values() for step in each)])
    if not all(steps.values()) or any(node.op in (Op.PROMISE, Op.LOOP) for node in tried):
        return None
    state = {slot: frame.arguments[slot] for slot in steps}
    depth, done, look, is_exact = len(machine.lanes) + 1, 0, _FIRST_LOOK, True
    while done < (_MOST_COUNTED if is_exact else _MOST_MASKED):
        histories = {}
        for slot in steps:
            state[slot], before = frame.progression(state[slot], steps[slot], look)
            histories[slot] = before.dimension_as_lane(depth)
        with machine.across(look):
            (goes_on,) = machine.evaluate([loop.condition], frame.at(histories))
        (truth,) = machine.algebra.parts(goes_on.lane_as_dimension(look, depth))
        truth = np.broadcast_to(truth, (*truth.shape[:-1], look)).reshape(-1, look)
        ends = np.flatnonzero((truth == 0).all(0))
        is_exact &= bool((truth[:, : ends[0] if len(ends) else look] == 1).all())
        if len(ends):
            count = done + int(ends[0])
            return Trips(count, is_exact) if is_exact or _is_monotonic(frame, count) else None
        done, look = done + look, max(look, min(look * 8, _MOST_AT_ONCE // prod(machine.lanes)))
    return None


def _is_monotonic(frame: Frame, count: int) -> bool:
    """Whether the condition compares a limit with a known sequence that never turns back."""
    loop, condition = frame.loop, frame.loop.condition
    comparison = condition.operands[0] if condition.function == "not" else condition
    moving = [operand for operand in comparison.operands if loop.slots_of(operand)]
    if count > _MOST_MASKED or comparison.function != "lt" or len(moving) != 1:
        return False
    slot = min(loop.slots_of(moving[0]))
    if moving[0] is not frame.parameter(slot):
        return False
    _, values = frame.progression(frame.arguments[slot], steps_of(loop, slot) or [], count + 1)
    if not (values := frame.machine.algebra.settled(values)).is_known:
        return False
    numbers = exact(values.spread(values.values))
    before, after = numbers[..., :-1], numbers[..., 1:]
    return bool(((before <= after).all(-1) | (before >= after).all(-1)).all())
