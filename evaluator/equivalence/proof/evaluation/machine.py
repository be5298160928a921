"""Gives each node its tensor."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from hloeval.evaluator.equivalence.proof.algebra import reductions
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.algebra.terms import ARGUMENT
from hloeval.evaluator.equivalence.proof.evaluation import loops, moves, reads, writes
from hloeval.evaluator.equivalence.proof.evaluation.barriers import Barriers
from hloeval.evaluator.equivalence.proof.evaluation.regions import (
    RegionEvaluator,
    Shortcuts,
    Values,
    loop_results,
)
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import MOVES, Loop, Node, Op, in_order, walk


class Machine(RegionEvaluator):
    def __init__(self, graph: Graph, algebra: Algebra, shortcuts: Shortcuts) -> None:
        super().__init__(graph, algebra, shortcuts)
        self._barriers = Barriers(algebra)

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
        siblings = loop_results(order)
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
        results = self._run(loop, arguments, set(wanted))
        values.update({node: results[slot] for slot, node in wanted.items()})

    def _run(
        self, loop: Loop, arguments: Mapping[int, Tensor], wanted: set[int]
    ) -> Mapping[int, Tensor]:
        return loops.run(self, loop, arguments, wanted)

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
