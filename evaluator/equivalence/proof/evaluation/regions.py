"""Evaluates the nodes of a region, which is all that the handling of a loop needs."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.evaluation.obligations import Obligations
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import Recurrence
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Loop, Node, Op, in_order, walk

Values: TypeAlias = dict[Node, Tensor]


@dataclass(frozen=True)
class Shortcuts:
    """What is taken as it is, without a look inside. Only the last can make a proof wrong."""

    symbols: Collection[Node] = frozenset()
    """Nodes that both modules have, and that stand for any value (cut points)."""
    loops: Collection[Loop] = frozenset()
    """Counted loops that are compared by induction, not trip by trip."""
    precisions: Collection[str] = ("DEFAULT",)
    """The precisions of a dot that count as plain multiplication."""
    skips_unreached_loops: bool = True
    """Such a loop then gets any values, so this is only for goals that are a module's results."""
    last_starts: Mapping[Node, int] = field(default_factory=dict)
    """Indices that are assumed to lie between 0 and a number."""


class RegionEvaluator(ABC):
    def __init__(self, graph: Graph, algebra: Algebra, shortcuts: Shortcuts) -> None:
        self.graph, self.algebra, self.shortcuts = graph, algebra, shortcuts
        self.obligations = Obligations(algebra)
        self.lanes: tuple[int, ...] = ()
        """The trips that are being computed at once, innermost loop first."""
        self.inductions = 0
        """How many loops around the current node are being summarized."""
        self.plans: dict[Hashable, tuple[list[Recurrence], int]] = {}
        """For some slots of a loop, their recurrences and the size of a trip."""
        self._constants: Values = {}

    @contextmanager
    def across(self, trips: int) -> Iterator[None]:
        outer, self.lanes = self.lanes, (trips, *self.lanes)
        try:
            yield
        finally:
            self.lanes = outer

    def schedule(self, targets: Iterable[Node], given: Collection[Node]) -> list[Node]:
        """What a region must compute for these targets."""
        reached = walk(targets, lambda node: node in given or node in self._constants)
        return in_order(node for node in reached if node not in given)

    def execute(self, schedule: Sequence[Node], values: Values) -> None:
        siblings = loop_results(schedule)
        for node in schedule:
            if node in self._constants:
                values[node] = self._constants[node]
            elif node not in values:
                peers = siblings.get(node.attributes[0], []) if node.op is Op.LOOP else []
                self._compute(node, values, peers)
                if node.level == 0:
                    self._constants[node] = values[node]

    def evaluate(self, targets: Sequence[Node], values: Values) -> list[Tensor]:
        """Within a region, whose parameters are in `values`. All that is computed stays there."""
        self.execute(self.schedule(targets, values), values)
        return [values[target] for target in targets]

    @abstractmethod
    def _compute(self, node: Node, values: Values, peers: Sequence[Node]) -> None:
        """Put the node's tensor into `values`. `peers` are the other results of its loop."""


def loop_results(nodes: Iterable[Node]) -> dict[Loop, list[Node]]:
    results = defaultdict(list)
    for node in nodes:
        if node.op is Op.LOOP:
            results[node.attributes[0]].append(node)
    return results
