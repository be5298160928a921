"""Finds the ops that two modules have in common, by value numbering.

Rounding in such an op happens alike on both sides, so it can explain no difference between them.
The judge lets these ops round as written, and starts at the first values that differ.
"""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hloeval.evaluator.equivalence.reference.graph import Block, Graph, Node, carried_sources
from hloeval.evaluator.equivalence.reference.watch import rounds


class Numbering:
    """Gives equal numbers to slots that hold the same value, also across graphs."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._attributes: dict[Node, Hashable] = {}

    def of(self, graph: Graph) -> list[int]:
        """By slot."""
        numbers = [-1] * len(graph.types)
        arguments = [self._number("argument", n) for n in range(len(graph.main.arguments))]
        self._block(graph.main, arguments, numbers, 0, enters=True)
        return numbers

    def _number(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _block(
        self, block: Block, arguments: Sequence[int], numbers: list[int], depth: int, enters: bool
    ) -> tuple[int, ...]:
        for slot, number in zip(block.arguments, arguments, strict=True):
            numbers[slot] = number
        for node in block.nodes:
            operands = [numbers[slot] for slot in node.operands]
            if node.name in ("add", "multiply"):
                operands.sort()
            # First each region's formula, with placeholders for its arguments.
            regions = tuple(
                self._block(region, self._placeholders(region, depth), numbers, depth + 1, False)
                for region in node.regions
            )
            whole = self._number(node.name, node.types, self._described(node), regions, *operands)
            for position, slot in enumerate(node.results):
                numbers[slot] = self._number(whole, position)
            if enters and node.regions:
                self._enter(node, whole, regions, numbers, depth)
        return tuple(numbers[slot] for slot in block.results)

    def _placeholders(self, region: Block, depth: int) -> list[int]:
        return [self._number("placeholder", depth, n) for n in range(len(region.arguments))]

    def _enter(
        self,
        node: Node,
        whole: int,
        formulas: tuple[tuple[int, ...], ...],
        numbers: list[int],
        depth: int,
    ) -> None:
        """Numbers what is inside the regions by the values that they really get."""
        count = len(node.regions[0].arguments)
        arguments = [self._number("parameter", whole, n) for n in range(count)]
        if node.name == "while":  # one carried value can be the same while another has changed
            condition, trip = node.regions
            inits = [numbers[slot] for slot in node.operands]
            for n, slot in enumerate(trip.arguments):
                if trip.results[n] == slot:
                    arguments[n] = inits[n]
                    continue
                sources = carried_sources(node, {slot, *condition.results})
                history = tuple((k, inits[k], formulas[1][k]) for k in sources)
                arguments[n] = self._number("carried", n, formulas[0], history)
        for region in node.regions:
            self._block(region, arguments[: len(region.arguments)], numbers, depth + 1, True)

    def _described(self, node: Node) -> Hashable:
        if node not in self._attributes:
            if node.value is None:
                attributes = node.op.attributes
                self._attributes[node] = tuple((name, str(attributes[name])) for name in attributes)
            else:
                is_splat = node.value.size and not any(node.value.strides)
                data = np.ascontiguousarray(node.value.flat[0] if is_splat else node.value)
                self._attributes[node] = hashlib.sha256(data.data).digest()
        return self._attributes[node]


@dataclass(frozen=True)
class Shared:
    """Of one of the two modules."""

    numbers: Sequence[int]
    nodes: frozenset[Node]
    """The ops that the other module has too, and whose rounding reaches both alike."""
    skipped: frozenset[Node]
    """Those of them that stand in `@main` itself."""
    frontier: frozenset[int]
    """The results of `skipped` that the rest of the module reads."""
    rounded_outputs: frozenset[int]
    """The outputs that depend on the rounding of an op that is not shared."""


def shared_by(baseline: Graph, candidate: Graph) -> tuple[Shared, Shared]:
    numbering = Numbering()
    sides = [(graph, numbering.of(graph)) for graph in (baseline, candidate)]
    common = set(sides[0][1]) & set(sides[1][1])
    # Take `a*b + a*c` as `a*(b + c)`, where both sides compute `a*c` for another use. Its rounding
    # reaches the sum on one side only. That shows in what the two sides' own ops read.
    reads = [_read_by_own_ops(graph, numbers, common) for graph, numbers in sides]
    bypassed = set[int]().union(
        *(
            _bypassed(graph, numbers, reads[0] ^ reads[1], reads[0] & reads[1])
            for graph, numbers in sides
        )
    )
    first, second = (_shared(graph, numbers, common - bypassed) for graph, numbers in sides)
    return first, second


def _is_among(node: Node, numbers: Sequence[int], common: set[int]) -> bool:
    return numbers[node.results[0]] in common


def _read_by_own_ops(graph: Graph, numbers: Sequence[int], common: set[int]) -> set[int]:
    """The shared floats, other than constants, that the ops which are not shared read."""
    own = (node for node in graph.main.walk() if not _is_among(node, numbers, common))
    return {
        numbers[slot]
        for node in own
        for slot in node.operands
        if numbers[slot] in common and graph.types[slot].is_inexact
        if slot not in graph.producers or graph.producers[slot].name != "constant"
    }


def _bypassed(
    graph: Graph, numbers: Sequence[int], by_one: set[int], by_both: set[int]
) -> Iterable[int]:
    """The values computed from those that one side alone reads, and those they come from."""
    nodes, later, earlier = list(graph.main.walk()), set(by_one), set(by_one)
    for node in nodes:
        if any(numbers[slot] in later for slot in node.reads):
            later.update(numbers[slot] for slot in _all_results(node))
    for node in reversed(nodes):
        if any(numbers[slot] in earlier for slot in node.results):
            earlier.update(numbers[slot] for slot in _all_results(node))
            earlier.update(numbers[slot] for slot in node.reads if numbers[slot] not in by_both)
    return later | earlier


def _all_results(node: Node) -> list[int]:
    inner = (slot for region in node.regions for each in region.walk() for slot in each.results)
    return [*node.results, *inner]


def _shared(graph: Graph, numbers: Sequence[int], common: set[int]) -> Shared:
    main = graph.main
    nodes = frozenset(node for node in main.walk() if _is_among(node, numbers, common))
    skipped, rounded = set[Node](), set[int]()
    for node in main.nodes:
        whole = [node, *(each for region in node.regions for each in region.walk())]
        is_rounded = not rounded.isdisjoint(node.reads)
        if is_rounded or any(rounds(each) and each not in nodes for each in whole):
            rounded.update(node.results)
        elif node in nodes and node.name != "constant":
            skipped.add(node)
    read = set(main.results).union(*(node.reads for node in main.nodes if node not in skipped))
    return Shared(
        numbers,
        nodes,
        frozenset(skipped),
        frozenset(slot for node in skipped for slot in node.results if slot in read),
        frozenset(position for position, slot in enumerate(main.results) if slot in rounded),
    )
