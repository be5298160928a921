"""The runs of loops, and how many trips each makes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import steps_of
from hloeval.evaluator.equivalence.proof.evaluation.trips import Frame, trips_of
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Loop, Node, Op
from hloeval.evaluator.equivalence.proof.sweep.views import View

FEW_TRIPS, _SHORT = 2, 6
_CHEAP_TRIPS, _CHEAP_SIZE = 64, 256


@dataclass(eq=False)
class Run:
    loop: Loop
    count: int | None
    arguments: dict[Node, View] = field(default_factory=dict)
    """For each parameter that the results need; for a slot, its first value."""
    parameters: dict[int, Node] = field(default_factory=dict)
    results: list[Node] = field(default_factory=list)

    def add(self, result: Node, arguments: Mapping[Node, View]) -> bool:
        """Takes in a result of the same loop, unless that has other arguments."""
        fits = all(self.arguments.get(x, view) == view for x, view in arguments.items())
        if fits := fits and result.attributes[0] is self.loop:
            self.arguments.update(arguments)
            self.parameters.update({node.attributes[0]: node for node in arguments})
            self.results.append(result)
        return fits

    @property
    def slots(self) -> list[int]:
        return sorted(self.parameters.keys() & self.loop.updates.keys())


def arguments_of(g: Graph, result: Node, views: Mapping[Node, View]) -> dict[Node, View]:
    loop, slot = result.attributes
    given = zip(loop.needs(slot), result.operands, strict=True)
    return {g.parameter(position, x.shape, x.dtype): views[x] for position, x in given}


def after(g: Graph, loop: Loop, slot: int, trips: Node) -> Node | None:
    """An induction variable after so many trips, in terms of the loop's arguments."""
    steps, like = steps_of(loop, slot), loop.updates[slot]
    if not steps or any(step.op not in (Op.CONSTANT, Op.PARAMETER) for step in steps):
        return None
    times = g.spread(g.convert(trips, like.dtype), like.shape)
    value = g.parameter(slot, like.shape, like.dtype)
    for step in steps:
        value = g.map("add", value, g.map("multiply", times, step))
    return value


def _is_cheap(count: int | None, size: int) -> bool:
    return count is not None and count <= _CHEAP_TRIPS and size <= _CHEAP_SIZE


class Counts:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._counts: dict[tuple[object, ...], int | None] = {}

    def of(self, result: Node) -> int | None:
        """The trips of the loop that gives this result, if constants alone decide them."""
        loop, slot = result.attributes
        mask = loop.condition.parameters
        for each in loop.slots_of(loop.condition):
            mask |= loop.updates[each].parameters
        given = zip(loop.needs(slot), result.operands, strict=True)
        controls = {position: x for position, x in given if mask >> position & 1}
        if any(x.op is not Op.CONSTANT for x in controls.values()):
            return None
        if (key := (loop, *controls.values())) not in self._counts:
            arguments = {
                n: Tensor.known(x.attributes[0].array, x.shape) for n, x in controls.items()
            }
            trips = trips_of(Frame(self._machine, loop, arguments))
            self._counts[key] = trips.count if trips and trips.is_exact else None
        return self._counts[key]

    def simulated_trips(self, ours: Iterable[Node], theirs: Iterable[Node]) -> dict[Loop, int]:
        """All trips of a short loop. Few of one whose trips are unknown, or that has a counterpart:
        a loop on the other side with as many trips and a result of the same type."""
        a, b = (
            {(x.attributes[0], (self.of(x), x.size, x.dtype)) for x in nodes if x.op is Op.LOOP}
            for nodes in (ours, theirs)
        )
        counts = [Counter(kind for _, kind in side) for side in (a, b)]
        # Where one side has more of a kind, some have no counterpart, as when a scatter is a loop.
        common = {
            kind
            for kind in counts[0] & counts[1]
            if counts[0][kind] == counts[1][kind] or not _is_cheap(*kind[:2])
        }
        trips = {loop: FEW_TRIPS for loop, kind in a | b if kind in common or kind[0] is None}
        return trips | {loop: n for loop, (n, _, _) in a | b if n is not None and n <= _SHORT}
