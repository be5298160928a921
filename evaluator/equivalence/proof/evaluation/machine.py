"""Gives each node its tensor."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod
from typing import TypeAlias

import numpy as np

from hloeval.evaluator.equivalence.proof.algebra import reductions
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.algebra.terms import ARGUMENT
from hloeval.evaluator.equivalence.proof.evaluation import loops, moves, reads, writes
from hloeval.evaluator.equivalence.proof.evaluation.barriers import Barriers
from hloeval.evaluator.equivalence.proof.evaluation.obligations import Obligations
from hloeval.evaluator.equivalence.proof.evaluation.recurrences import Recurrence
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import MOVES, Loop, Node, Op, in_order, walk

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
    last_starts: Mapping[Node, int] = field(default_factory=dict)
    """Indices that are assumed to lie between 0 and a number."""


class Machine:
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
        self._barriers = Barriers(algebra)

    @contextmanager
    def across(self, trips: int) -> Iterator[None]:
        outer, self.lanes = self.lanes, (trips, *self.lanes)
        try:
            yield
        finally:
            self.lanes = outer

    def run(
        self,
        baseline: Sequence[Node],
        candidate: Sequence[Node],
        case: Mapping[Node, int] | None = None,
    ) -> Values:
        """The tensors of these nodes. Any other is dropped after its last use.

        `case` gives values to assume for some integers.
        """
        roots, values = {*baseline, *candidate}, Values()
        for node, number in (case or {}).items():
            values[node] = Tensor.known(np.asarray(number).astype(node.dtype), node.shape)
        order = in_order(walk(roots, self._is_leaf))
        theirs = set(walk(baseline, self._is_leaf))
        uses = Counter(operand for node in order for operand in node.operands)
        siblings = _loop_results(order)
        for node in order:
            self.obligations.in_candidate = node not in theirs
            if node in self.shortcuts.symbols:
                values[node] = self.algebra.symbols(self.algebra.name(node), node.shape, node.dtype)
            elif node not in values:
                peers = siblings.get(node.attributes[0], []) if node.op is Op.LOOP else []
                peers = [each for each in peers if (each in theirs) == (node in theirs)]
                self._compute(node, values, peers)
            if (last := self.shortcuts.last_starts.get(node)) and not values[node].is_known:
                values[node] = self.algebra.within(values[node], 0, last)
            for operand in node.operands:
                uses[operand] -= 1
                if not uses[operand] and operand not in roots:
                    values.pop(operand, None)
        return values

    def _is_leaf(self, node: Node) -> bool:
        return node in self.shortcuts.symbols

    def schedule(self, targets: Iterable[Node], given: Collection[Node]) -> list[Node]:
        """What a region must compute for these targets."""
        reached = walk(targets, lambda node: node in given or node in self._constants)
        return in_order(node for node in reached if node not in given)

    def execute(self, schedule: Sequence[Node], values: Values) -> None:
        siblings = _loop_results(schedule)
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

    def _compute(self, node: Node, values: Values, peers: Sequence[Node]) -> None:
        if node.op is Op.LOOP:
            self._loop(node, values, peers)
        else:
            values[node] = self._tensor(node, [values[operand] for operand in node.operands])

    def _loop(self, first: Node, values: Values, peers: Sequence[Node]) -> None:
        """One run serves all results of the loop whose operands are ready."""
        loop: Loop = first.attributes[0]
        given: dict[int, Node] = {}
        wanted: dict[int, Node] = {}
        for node in (first, *peers):
            needs = dict(zip(loop.needs(node.attributes[1]), node.operands, strict=True))
            is_ready = node not in values and all(each in values for each in node.operands)
            if is_ready and all(given.get(place, each) is each for place, each in needs.items()):
                given.update(needs)
                wanted[node.attributes[1]] = node
        arguments = {place: values[operand] for place, operand in given.items()}
        results = loops.run(self, loop, arguments, set(wanted))
        values.update({node: results[slot] for slot, node in wanted.items()})

    def _tensor(self, node: Node, operands: Sequence[Tensor]) -> Tensor:
        algebra, attributes = self.algebra, node.attributes
        if node.function == "barrier":
            return self._barriers.apply(operands[0], self.obligations.in_candidate)
        if node.op is Op.MAP:
            return algebra.apply(attributes, operands, node.dtype)
        if node.op in MOVES:
            return moves.move(algebra, node, operands)
        match node.op:
            case Op.CONSTANT:
                return Tensor.known(attributes[0].array, node.shape)
            case Op.ARGUMENT:
                return algebra.symbols(
                    algebra.name(node), node.shape, node.dtype, (ARGUMENT, *attributes)
                )
            case Op.READ if self.shortcuts.last_starts:
                x, starts = reads.narrowed(algebra, operands[0], operands[1:], node.shape)
                return reads.read(algebra, x, starts, node.shape)
            case Op.READ:
                return reads.read(algebra, operands[0], operands[1:], node.shape)
            case Op.WRITE:
                return writes.write(
                    algebra, operands[0], writes.Write(operands[1], operands[2:], *attributes)
                )
            case Op.PROMISE:
                self.obligations.promise(attributes[0], *operands)
                return operands[0]
            case Op.REDUCE:
                return reductions.reduce(algebra, attributes[0], *operands)
            case Op.SCAN:
                return reductions.scan(algebra, attributes[0], *operands)
            case Op.DOT:
                return reductions.dot(algebra, *operands)
            case Op.PRECISION if attributes[0] in self.shortcuts.precisions:
                return operands[0]
            case Op.PRECISION:
                return algebra.at_precision(operands[0], attributes[0])
        key, batch = attributes
        algebra.budget.spend(prod(self.lanes))
        digests = (algebra.digest(operand, batch) for operand in operands)
        name = np.asarray(algebra.field.hash("rows", algebra.name(key), *digests))
        return algebra.symbols(name, node.shape, node.dtype, batch=batch)


def _loop_results(nodes: Iterable[Node]) -> dict[Loop, list[Node]]:
    results = defaultdict(list)
    for node in nodes:
        if node.op is Op.LOOP:
            results[node.attributes[0]].append(node)
    return results
