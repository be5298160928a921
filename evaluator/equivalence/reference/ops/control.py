"""Loops and branches."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from hloeval.evaluator.equivalence.reference.graph import Block, Node, carried_sources
from hloeval.evaluator.equivalence.reference.state import Endless, Kernel, Machine, implements

_FIRST_LOOK = 64
_LONGEST_CYCLE = 4


@implements("if case")
def _branch(node: Node, machine: Machine) -> Kernel:
    branches, is_if = [machine.function(region) for region in node.regions], node.name == "if"

    def kernel(choice: Any) -> Any:
        index = int(not choice) if is_if else int(choice)
        results = branches[index if 0 <= index < len(branches) else -1]()
        return results[0] if len(results) == 1 else results

    return kernel


@implements("while")
def _while(node: Node, machine: Machine) -> Kernel:
    buffers = dict(_buffers(node.regions[1]))
    machine.in_place.update(update for updates in buffers.values() for update in updates)
    condition, trip = map(machine.function, node.regions)
    state = machine.state
    deciding = cache(lambda: carried_sources(node, set(node.regions[0].results)))

    def kernel(*inits: Any) -> Any:
        values = [np.array(x) if n in buffers else x for n, x in enumerate(inits)]
        trips, look, seen = 0, _FIRST_LOOK, None
        while condition(*values)[0]:
            values = trip(*values)
            trips += 1
            if trips >= look:  # each time the count has doubled, watch a few trips for a cycle
                now = [_bytes(values[position]) for position in deciding()]
                if trips > look and now == seen:
                    raise Endless
                seen = now if trips == look else seen
                look *= 2 if trips == look + _LONGEST_CYCLE else 1
        state.trips = max(state.trips, trips)
        return values[0] if len(values) == 1 else values

    return kernel


def _bytes(value: Any) -> Any:
    return [_bytes(each) for each in value] if isinstance(value, tuple) else value.tobytes()


def _buffers(trip: Block) -> Iterator[tuple[int, list[Node]]]:
    """The carried values that a trip only updates and reads windows of, with their updates.

    The loop copies such a buffer once, and not on each trip. Every read of one of its versions
    must come before the update that overwrites that version.
    """
    readers: dict[int, list[Node]] = {}
    for node in trip.nodes:
        for slot in node.reads:
            readers.setdefault(slot, []).append(node)
    returned = Counter(trip.results)
    for position, slot in enumerate(trip.arguments):
        updates: list[Node] = []
        while True:
            others = [node for node in readers.get(slot, []) if node.name != "dynamic_slice"]
            if slot == trip.results[position] and updates and not others and returned[slot] == 1:
                yield position, updates
            if returned[slot] or others != readers.get(slot, [])[-1:] or not others:
                break
            (update,) = others
            is_update = update.name in ("dynamic_update_slice", "scatter") and update.shape
            if not is_update or len(update.results) > 1 or slot in update.operands[1:]:
                break
            updates.append(update)
            slot = update.results[0]
