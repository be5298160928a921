"""The two modules of a check, and what differs between them."""

from collections import Counter
from functools import cached_property

import numpy as np

from hloeval.common.dtypes import MLIR_NAMES, integer_limits, kind_of
from hloeval.evaluator.equivalence.elements import epsilon
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.reference.deliberate import deliberate_ops
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.sharing import Shared, shared_by
from hloeval.evaluator.equivalence.reference.watch import accumulates, rounds

_LARGEST_COUNT = 2**31
"""A larger float constant stands for infinity, and counts no trips."""


class Pair:
    def __init__(self, baseline: Module, candidate: Module) -> None:
        self.baseline, self.candidate = baseline, candidate

    @property
    def is_same(self) -> bool:
        return self.baseline is self.candidate

    @cached_property
    def shared(self) -> tuple[Shared, Shared]:
        return shared_by(self.baseline.graph, self.candidate.graph)

    @cached_property
    def deliberate(self) -> tuple[frozenset[Node], frozenset[Node]]:
        """Only the baseline's author meant anything. A rewrite can form such ops by accident."""
        before = deliberate_ops(self.baseline.graph, self.shared[0].numbers)
        after = deliberate_ops(self.candidate.graph, self.shared[1].numbers) if before else before
        return before, after

    @property
    def drops_deliberate(self) -> bool:
        return not self.deliberate[0] <= self.shared[0].nodes or len(self.deliberate[1]) < len(
            self.deliberate[0]
        )

    @cached_property
    def same_outputs(self) -> frozenset[int]:
        """Those that both modules compute by the very same ops."""
        before, after = (
            [shared.numbers[slot] for slot in module.graph.main.results]
            for module, shared in zip((self.baseline, self.candidate), self.shared, strict=True)
        )
        return frozenset(n for n, number in enumerate(before) if number == after[n])

    @cached_property
    def new_constants(self) -> list[Node]:
        """The candidate's float constants that hold a value which the baseline lacks."""
        old = np.array(sorted(self.baseline.facts.floats))
        return [
            node
            for node in self.candidate.graph.main.walk()
            if node.value is not None
            and node.types[0].is_inexact
            and node not in self.shared[1].nodes
            if not np.isin(node.value.flat[: None if any(node.value.strides) else 1], old).all()
        ]

    @cached_property
    def thresholds(self) -> list[int]:
        """Counts of trips beyond which the modules may part: the constants, and the limits of the
        integer types, that only one of them has."""
        before, after = self.baseline.facts, self.candidate.facts
        integers = [
            each for each in before.dtypes | after.dtypes if kind_of(each) in ("signed", "unsigned")
        ]
        ends = {abs(end) for each in integers if each.itemsize > 2 for end in integer_limits(each)}
        counts = {abs(each) for each in before.integers ^ after.integers} - ends
        counts |= {int(abs(x)) for x in before.floats ^ after.floats if abs(x) < _LARGEST_COUNT}
        counts |= {
            integer_limits(each)[1]
            for each in integers
            if each in before.dtypes ^ after.dtypes and each.itemsize < 8
        }
        return sorted(counts)

    @cached_property
    def coarsest(self) -> float:
        """The epsilon of the least precise type in which the baseline computes."""
        nodes = (node for node in self.baseline.graph.main.walk() if rounds(node))
        computed = {
            node.dtype for node in nodes if node.name != "convert" or node.dtype.itemsize > 1
        }
        return max(map(epsilon, computed), default=epsilon(np.dtype(np.float64)))

    @cached_property
    def both_accumulate_doubles(self) -> bool:
        return all(
            any(
                accumulates(node) and epsilon(node.dtype) < 1e-10
                for node in module.graph.main.walk()
            )
            for module in (self.baseline, self.candidate)
        )

    @property
    def downcasts(self) -> list[str]:
        """The candidate's float types that are coarser than any of the baseline's."""
        limit = max(map(epsilon, self.baseline.facts.inexact), default=1.0)
        return sorted(MLIR_NAMES[x] for x in self.candidate.facts.inexact if epsilon(x) > limit)

    @property
    def dropped_round_trips(self) -> list[str]:
        """The 16-bit types through which the baseline passes a value only to widen it again."""
        return list(_round_trips(self.baseline) - _round_trips(self.candidate))


def _round_trips(module: Module) -> Counter[str]:
    found, graph = Counter[str](), module.graph
    for node in graph.main.walk():
        if node.name == "convert" and node.types[0].is_inexact and node.dtype.itemsize > 2:
            source = graph.producers.get(node.operands[0])
            if (
                source
                and source.name == "convert"
                and rounds(source)
                and source.dtype.itemsize == 2
            ):
                found[MLIR_NAMES[source.dtype]] += 1
    return found
