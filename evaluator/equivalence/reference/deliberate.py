"""Finds rounding that an author relies on. Higher precision would change the module's meaning.

A magic number, TwoSum, Kahan's and Neumaier's sums and Veltkamp's split all add a term and take it
away again, as in `(a + b) - a`. What is left is `b` with the rounding error of the sum. Others
compare, as in `a + b == a`.
"""

import math
from collections.abc import Hashable, Iterator, Sequence

import ml_dtypes

from hloeval.evaluator.equivalence.reference.graph import Block, Graph, Node, carried_sources

_SUMS = ("add", "subtract")


def deliberate_ops(graph: Graph, numbers: Sequence[int]) -> frozenset[Node]:
    """`numbers` is the graph's value numbering."""
    finder, live = _Finder(graph, numbers), _live(graph.main, set(graph.main.results))
    return frozenset(found for node in live for found in finder.behind(node))


def _live(block: Block, wanted: set[int]) -> Iterator[Node]:
    """The ops behind these slots. A loop's carried value that nothing reads is dead too."""
    wanted = set(wanted)
    for node in reversed(block.nodes):
        if not (used := {n for n, slot in enumerate(node.results) if slot in wanted}):
            continue
        yield node
        wanted |= node.reads
        if node.name == "while":
            condition, trip = node.regions
            ends = {*condition.results, *(trip.results[n] for n in used)}
            carried = {trip.results[n] for n in carried_sources(node, ends)}
            yield from _live(condition, ends)
            yield from _live(trip, ends | carried)
        else:
            for region in node.regions:
                yield from _live(region, set(region.results))


class _Finder:
    def __init__(self, graph: Graph, numbers: Sequence[int]) -> None:
        self._graph, self._numbers = graph, numbers

    def behind(self, node: Node) -> Iterator[Node]:
        """The ops whose rounding this one takes up."""
        if node.name == "optimization_barrier":
            for slot, type_ in zip(node.operands, node.operand_types, strict=True):
                if (
                    type_.is_inexact
                    and (source := self._source(slot, 1)[0]) in self._graph.producers
                ):
                    yield self._graph.producers[source]
        if node.name not in (*_SUMS, "compare") or not node.operand_types[0].is_inexact:
            return
        first, second = self._terms(node, 1)
        if node.name in _SUMS and any(self._is_magic(slot, node) for slot, _ in (first, second)):
            yield node
        for (slot, sign), other in ((first, second), (second, first)):
            opposites = set(self._values(other[0], -other[1]))
            if (inner := self._graph.producers.get(slot)) is None:
                continue
            if inner.name in _SUMS:
                terms = self._terms(inner, sign)
                if any(not opposites.isdisjoint(self._values(*term)) for term in terms):
                    yield inner
            conversions = []  # as in `x - bf16(x)`
            while inner is not None and inner.name == "convert":
                conversions.append(inner)
                slot, sign = self._source(inner.operands[0], sign)
                if not opposites.isdisjoint(self._values(slot, sign)):
                    yield from conversions
                inner = self._graph.producers.get(slot)

    def _is_magic(self, slot: int, user: Node) -> bool:
        """Such as 1.5 * 2^23, which leaves a sum few or no bits behind the point. However it is
        taken away later, no one adds it for its value."""
        number = next(self._values(slot, 1))
        if not isinstance(number, float) or not math.isfinite(number):
            return False
        digits = ml_dtypes.finfo(user.dtype).nmant
        fraction, exponent = math.frexp(abs(number))
        return fraction in (0.5, 0.75) and exponent > (digits - 8 if digits > 16 else digits)

    def _terms(self, node: Node, sign: int) -> list[tuple[int, int]]:
        signs = sign, sign if node.name == "add" else -sign
        return [self._source(*term) for term in zip(node.operands, signs, strict=True)]

    def _source(self, slot: int, sign: int) -> tuple[int, int]:
        """Looks through ops that change nothing but the sign or the layout."""
        while (node := self._graph.producers.get(slot)) is not None:
            is_scalar = node.name == "broadcast_in_dim" and node.operand_types[0].size == 1
            is_copy = node.name == "convert" and node.operand_types == node.types
            if node.name == "optimization_barrier":
                slot = node.operands[node.results.index(slot)]
            elif node.name in ("negate", "reshape", "transpose") or is_scalar or is_copy:
                slot, sign = node.operands[0], -sign if node.name == "negate" else sign
            else:
                break
        return slot, sign

    def _values(self, slot: int, sign: int) -> Iterator[Hashable]:
        """Names for what a signed term may be: it, or a term that it chooses."""
        node = self._graph.producers.get(slot)
        if node and node.value is not None and node.value.size and not any(node.value.strides):
            yield sign * node.value.flat[0].item()
            return
        yield self._numbers[slot], sign
        if node and node.name == "select":
            for each, own in (self._source(choice, sign) for choice in node.operands[1:]):
                yield self._numbers[each], own
