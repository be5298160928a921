"""Sweeping, as in the equivalence checking of circuits.

Both modules are brought into normal form, from the arguments to the results. Where a value of the
candidate is none of the baseline's, a simulation suggests one that it equals. A lemma proves that
from the few ops in which the two differ, and the baseline's value takes its place. All that is
computed alike from there on is one node again, and costs nothing.

Two loops are equal by induction on the trips: their bodies are swept on common symbols.

Three invariants make this sound:

- A value is replaced only by one that is proved equal for all values of the symbols. The sign of a
  zero may differ only if no later op of the candidate sees it.
- Every base in a scope is computed by the baseline there, so its promises are the baseline's own.
  Any other node of the candidate goes away only through a lemma, which checks its promises.
- The grade of the whole is that of the weakest lemma.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import product

from hloeval.evaluator.equivalence.proof import locality
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts
from hloeval.evaluator.equivalence.proof.graph.builder import Graph, inverse
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    ASSOCIATIVE,
    INDEX,
    MOVES,
    Node,
    Op,
    in_order,
    walk,
)
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle, Proof
from hloeval.evaluator.equivalence.proof.smt.constraints import Assumed
from hloeval.evaluator.equivalence.proof.sweep.induction import Induction
from hloeval.evaluator.equivalence.proof.sweep.lemmas import PLAIN_PRECISIONS, Lemmas, Setting
from hloeval.evaluator.equivalence.proof.sweep.matching import Matcher
from hloeval.evaluator.equivalence.proof.sweep.normal import NormalForm
from hloeval.evaluator.equivalence.proof.sweep.reducers import Reducers
from hloeval.evaluator.equivalence.proof.sweep.runs import Counts, Run, after, arguments_of
from hloeval.evaluator.equivalence.proof.sweep.scope import Scope
from hloeval.evaluator.equivalence.proof.sweep.signs import Signs, has_signed_zero
from hloeval.evaluator.equivalence.proof.sweep.simulation import Simulation
from hloeval.evaluator.equivalence.proof.sweep.views import View, composed, whole

_MOST_NODES = 30_000
"""The cones of the nodes take memory that is quadratic in their number."""
_SIMULATED_A_SECOND = 30_000_000
_SUMS, _ENDS_OF_SUMS = (Op.REDUCE, Op.DOT), ASSOCIATIVE | {"select"}


class Sweeper:
    """Keeps what serves more than one pair of modules."""

    def __init__(self, graph: Graph, seed: int, has_signed_zeros: bool) -> None:
        self._graph, self._seed, self._has_signed_zeros = graph, seed, has_signed_zeros
        self._signs = Signs()
        self._answers: dict[Hashable, Proof | None] = {}

    def prove(
        self, goals: Sequence[Goal], budget: Budget, assumed: Assumed | None, is_quick: bool
    ) -> Proof:
        if budget.seconds_left <= 0:
            return Proof(None, Obstacle.TIME)
        sides = [list(locality.everything(roots)) for roots in locality.sides_of(goals)]
        if sum(map(len, sides)) > _MOST_NODES:
            return Proof(None, Obstacle.MEMORY)
        laws = Laws(rounds_constants=False, tracks_signs=True)
        machine = Machine(self._graph, Algebra(laws, self._seed, budget), Shortcuts(precisions=()))
        normal, counts, simulation = NormalForm(machine), Counts(machine), None
        most = min(budget.memory // 16, budget.seconds_left * _SIMULATED_A_SECOND)
        obstacle = Obstacle.MISMATCH
        # A wrong guess often holds for real numbers, as when the rest of a sum is `0 * x`.
        for allows_real, precision in product(
            (False, True)[: 2 - is_quick], _plain_precisions(sides)
        ):
            try:
                if simulation is None and sum(map(_elements, sides[0])) <= most:
                    simulation = Simulation(self._graph, budget, counts.simulated_trips(*sides))
                setting = Setting(self._seed, precision, assumed, self._has_signed_zeros)
                lemmas = Lemmas(
                    self._graph, budget, setting, self._answers, simulation, allows_real
                )
                sweep = _Sweep(lemmas, normal, counts, self._signs, is_quick)
                if sweep.proves(goals):
                    return sweep.matcher.proof
            except GaveUp as error:
                obstacle = error.obstacle
        return Proof(None, obstacle)


class _Sweep:
    def __init__(
        self, lemmas: Lemmas, normal: NormalForm, counts: Counts, signs: Signs, is_quick: bool
    ) -> None:
        self._g, self._counts, self._is_quick = lemmas.graph, counts, is_quick
        self.lemmas, self.normal, self.signs = lemmas, normal, signs
        self.matcher = Matcher(lemmas, normal, signs, is_quick)
        self._induction, self._reducers = Induction(self), Reducers(lemmas)

    def proves(self, goals: Sequence[Goal]) -> bool:
        (ours, theirs), scope = locality.sides_of(goals), Scope()
        a = self.baseline(ours, {}, scope)
        b = self.candidate(theirs, {}, scope, self.signs.seen(theirs))
        return all(self.matcher.equal(x, y, False, scope) for x, y in zip(a, b, strict=True))

    def baseline(
        self, roots: Sequence[Node], given: Mapping[Node, View], scope: Scope
    ) -> list[View]:
        views = dict(given)
        for node in in_order(x for x in walk(roots) if x not in given):
            if node.op in (Op.ROWS, Op.WRITE):
                self._reducers.note(node)
            view = self._view(node, [views[x] for x in node.operands])
            if node.op is Op.LOOP:
                arguments, count = arguments_of(self._g, node, views), self._counts.of(view.base)
                if closed := self._closed_form(node, count):
                    (view,) = self.baseline([closed], arguments, scope)
                elif not any(run.add(node, arguments) for run in scope.runs):
                    scope.runs.append(Run(node.attributes[0], count))
                    scope.runs[-1].add(node, arguments)
            elif node.function == "barrier":
                self.lemmas.held.add(view.base)
            scope.add(view)
            views[node] = view
        return [views[root] for root in roots]

    def candidate(
        self,
        roots: Sequence[Node],
        given: Mapping[Node, View],
        scope: Scope,
        seen: Collection[Node],
    ) -> list[View]:
        """`seen` are the nodes of which a later op sees the sign of a zero."""
        views, order = dict(given), in_order(x for x in walk(roots) if x not in given)
        results = [node for node in order if node.op is Op.LOOP]
        partial_sums = _partial_sums(order, roots)
        induced: dict[Node, View | None] = {}
        for node in order:
            like = self._reducers.renamed(node) if node.op in (Op.ROWS, Op.WRITE) else node
            view = self._view(like, [views[x] for x in node.operands])
            if node.op is Op.LOOP:
                (loop, slot), count = node.attributes, self._counts.of(view.base)
                if closed := self._closed_form(node, count):
                    inside = self.signs.seen_in(loop, slot if node in seen else None)
                    arguments = arguments_of(self._g, node, views)
                    (view,) = self.candidate([closed], arguments, scope, inside)
                elif view.base not in scope.bases and node not in induced:
                    run = Run(loop, count)
                    for each in (node, *(x for x in results if x not in views and x is not node)):
                        if all(x in views for x in each.operands):
                            run.add(each, arguments_of(self._g, each, views))
                    found = self._induction.results(run, scope, seen)
                    if not found and self._is_quick and self._induction.has_counterpart(run, scope):
                        raise GaveUp(Obstacle.MISMATCH)
                    induced |= dict.fromkeys(run.results) | found
                view = view if closed else induced.get(node) or view
            is_new = view.base not in scope.bases and node not in partial_sums
            if is_new and view.base.op not in (Op.CONSTANT, Op.PRECISION):
                view = self._merged_in_any_layout(node, view, node in seen, scope)
            if view.base in scope.bases:
                scope.matched.add(view.base)
            views[node] = view
        return [views[root] for root in roots]

    def _merged_in_any_layout(self, node: Node, view: View, is_strict: bool, scope: Scope) -> View:
        """A sum that is written out may have another of its dimensions last."""
        found, shape = self._merged(view, is_strict, scope), tuple(n for n in node.shape if n > 1)
        if found != view or node.function not in _ENDS_OF_SUMS:
            return found
        others = scope.views.get((view.size, view.base.dtype), ())
        if not any(x.base.op in _SUMS and x.base not in scope.matched for x in others):
            return view
        for to in range(last := len(shape) - 1):
            order = [*range(to), last, *range(to, last)]
            turned = self.normal.transposed(view, shape, order)
            if (other := self.matcher.counterpart(turned, is_strict, scope)) is not None:
                return self.normal.transposed(other, tuple(shape[n] for n in order), inverse(order))
        return view

    def _merged(self, view: View, is_strict: bool, scope: Scope) -> View:
        """The baseline's value, if it has one.

        The layout of the view's base is tried first. A symmetric value agrees in both, and only
        that one keeps what follows alike.
        """
        if (key := (view, is_strict)) not in scope.merged:
            found, base = None, whole(view.base)
            if view != base and view.size == base.size:
                if (other := self._merged(base, is_strict, scope)) != base:
                    found = composed(view, other)
            scope.merged[key] = found or self.matcher.counterpart(*key, scope) or view
        return scope.merged[key]

    def _view(self, node: Node, operands: Sequence[View]) -> View:
        self.lemmas.budget.spend()
        is_plain = node.op is Op.PRECISION and node.attributes[0] == self.lemmas.setting.precision
        if is_plain or node.function == "barrier":
            return operands[0]
        view, counters = self.normal.apply(node, operands), self.lemmas.counters
        if operands and all(x.base in counters or not x.base.level for x in operands):
            counters.add(view.base)
        return view

    def _closed_form(self, result: Node, count: int | None) -> Node | None:
        """A loop's result in terms of its arguments: a counter, or any within one trip."""
        g, (loop, slot) = self._g, result.attributes
        if count is None:
            return None
        if count <= 1:
            return loop.updates[slot] if count else g.parameter(slot, result.shape, result.dtype)
        return after(g, loop, slot, g.full((), count, INDEX))


def _plain_precisions(sides: Sequence[Sequence[Node]]) -> list[str | None]:
    """One at a time counts as plain multiplication. Two would be equal to each other."""
    a, b = (Counter(x.attributes[0] for x in side if x.op is Op.PRECISION) for side in sides)
    used = [each for each in PLAIN_PRECISIONS if a[each] or b[each]] or ["DEFAULT"]
    changed = [each for each in used if a[each] != b[each]] or used[:1]
    if len(changed) == 1:
        return [*changed]
    # The plain one gets rarer as dots are written out, and may be all gone. Another stays in each
    # product.
    rarer = [each for each in changed if b[each] < a[each]]
    gone = [each for each in rarer if not b[each]]
    likeliest = next((each for each in (gone, rarer) if len(each) == 1), [])
    return list(dict.fromkeys([*likeliest, None, *changed]))


def _partial_sums(nodes: Sequence[Node], roots: Sequence[Node]) -> set[Node]:
    """These feed only one longer sum, which they resemble whenever its other terms are small."""
    uses = Counter([*roots, *(x for node in nodes for x in node.operands)])
    sums = {node for node in nodes if node.function == "add" and has_signed_zero(node)}
    inner = {x for node in sums for x in node.operands if x in sums and uses[x] == 1}
    # A sum that ends with 0.0 is a whole reduction or dot, written out.
    return {x for x in inner if x.operands[1].op is not Op.CONSTANT}


def _elements(node: Node) -> int:
    """About the work of simulating it."""
    if node.op is Op.DOT:
        return node.size * (1 + node.operands[0].shape[2] // 64)
    return 0 if node.op in MOVES or node.op is Op.CONSTANT else node.size
