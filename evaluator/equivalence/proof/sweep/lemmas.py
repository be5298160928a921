"""Proves two nodes equal from the smallest region that shows it."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice

from hloeval.evaluator.equivalence.proof import locality
from hloeval.evaluator.equivalence.proof.algebra.algebra import Laws
from hloeval.evaluator.equivalence.proof.attempts import LEAST_WORK, Attempt, Checker
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import MOVES, Node, Op, walk
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle, Proof
from hloeval.evaluator.equivalence.proof.smt.constraints import Assumed
from hloeval.evaluator.equivalence.proof.sweep import cuts
from hloeval.evaluator.equivalence.proof.sweep.constants import with_constants_gathered
from hloeval.evaluator.equivalence.proof.sweep.elements import of_one_element
from hloeval.evaluator.equivalence.proof.sweep.signs import has_signed_zero
from hloeval.evaluator.equivalence.proof.sweep.simulation import Simulation, is_scalar
from hloeval.evaluator.equivalence.proof.sweep.starts import with_wide_starts

PLAIN_PRECISIONS = ("DEFAULT", "HIGHEST")
_WIDENINGS = ((False, 1), (False, 3), (True, 1), (True, 2), (True, 5))
"""An edit may rely on where its inputs come from. So a region is widened by some ops, at first only
where just one side is cut, and then also where both are."""
_OPENED = (Op.MAP, Op.PROMISE, Op.READ, Op.WRITE, Op.REDUCE, Op.PRECISION, Op.DOT)
_MOST_REGIONS = 3
_ELEMENTS_A_SECOND = 4_000_000
_WORK_AN_ELEMENT, _GROWTH = 30, 10
"""For a wider region, if the smallest is false. Then the guess is mostly wrong."""
_MOST_CASUAL_WORK, _MOST_TRACED_WORK, _MOST_WORK_IN_LOOPS = 200_000, 1_000_000, 4_000_000


class _Method(Enum):
    FINGERPRINTS = auto()
    SOLVER = auto()
    REALS = auto()


@dataclass(frozen=True)
class Setting:
    """All that a lemma's truth depends on, beside its region."""

    seed: int
    precision: str | None
    """That of a dot which counts as plain multiplication. With None any does, but only in a region
    where the candidate has no dot, so that no precision can turn into another."""
    assumed: Assumed | None
    has_signed_zeros: bool


@dataclass
class Lemmas:
    graph: Graph
    budget: Budget
    setting: Setting
    answers: dict[Hashable, Proof | None]
    """For each region that was tried. It outlasts one pair of modules."""
    simulation: Simulation | None
    allows_real: bool
    cones: cuts.Cones = field(default_factory=cuts.Cones)
    held: set[Node] = field(default_factory=set)
    """Behind a barrier of the baseline. No region reaches into one, so nothing is regrouped."""
    counters: set[Node] = field(default_factory=set)
    """Computed from the number of a trip alone. They are never cut, so that they have bounds."""

    def prove(
        self, goal: Goal, matched: Collection[Node], wants_exact: bool, is_likely: bool = True
    ) -> Proof | None:
        """Both modules compute the `matched` nodes. An unlikely goal gets only one region."""
        start, most, tried = (
            self.budget.work,
            None if is_likely else _MOST_CASUAL_WORK,
            list[Goal](),
        )
        for region in islice(self._regions(goal, matched), None if is_likely else 1):
            nodes = list(walk(region[:2]))
            if _size(nodes) > (most or self.budget.seconds_left * _ELEMENTS_A_SECOND):
                break
            if has_loops := any(node.op is Op.LOOP for node in nodes):
                if not is_likely:
                    break
                if locality.matching_loops([region]):  # induction has failed on them already
                    most = most or _MOST_WORK_IN_LOOPS
            if region in tried:
                continue
            if not has_loops and self.simulation and self.simulation.refutes(region):
                most = most or max(
                    _WORK_AN_ELEMENT * goal.a.size, _GROWTH * _size(nodes), LEAST_WORK
                )
                continue
            tried.append(region)
            if proof := self._answer(region, _Method.FINGERPRINTS, wants_exact, most):
                return proof
            most = most or max(3 * (self.budget.work - start), LEAST_WORK)
            if len(tried) == _MOST_REGIONS or (has_loops and self.budget.work - start > LEAST_WORK):
                break
        methods = [(_Method.SOLVER, _MOST_TRACED_WORK), (_Method.REALS, most)]
        for method, limit in methods if is_likely and self.allows_real else methods[:1]:
            for region in (x for x in tried[:2] if is_likely or is_scalar(walk(x[:2]))):
                if proof := self._answer(region, method, wants_exact, limit):
                    return proof
        return None

    def size_of(self, goal: Goal, matched: Collection[Node]) -> int:
        """Of its smallest region."""
        return _size(walk(next(self._regions(goal, matched))[:2]))

    def is_doubtful(self, goal: Goal, matched: Collection[Node]) -> bool:
        """Whether its smallest region is false, so that it holds only for some inputs of that."""
        region = next(self._regions(goal, matched))
        has_loops = any(node.op is Op.LOOP for node in walk(region[:2]))
        return not has_loops and self.simulation is not None and self.simulation.refutes(region)

    def _regions(self, goal: Goal, matched: Collection[Node]) -> Iterator[Goal]:
        """From the smallest."""
        shared, opened = self.cones.of(goal.a) & self.cones.of(goal.b), set[Node]()
        root = next(x for x in walk([goal.a]) if x.op not in (Op.RESHAPE, Op.VIEW))

        def is_cut(node: Node) -> bool:
            if node in self.held and node is not root:
                return True
            if node.op in MOVES or node in opened or node in self.counters or not node.level:
                return False
            return node in matched or self.cones.holds(shared, node)

        def leaves(is_on_both: bool) -> set[Node]:
            a, b = (set(cuts.leaves_of([side], is_cut)) for side in goal[:2])
            return a | b if is_on_both else a ^ b

        def region() -> Goal:
            scalar = of_one_element(self.graph, goal, is_cut)
            if scalar is None or (self.simulation and self.simulation.refutes(scalar)):
                return cuts.of_tensors(self.graph, goal, is_cut)
            return scalar

        loops = {x for x in leaves(False) if x.op is Op.LOOP}
        opened.update(cuts.derived(leaves(True)))
        yield region()
        for is_on_both, depth in _WIDENINGS:
            count = len(opened)
            for _ in range(depth):
                opened.update([x for x in leaves(is_on_both) if x.op in _OPENED])
            if len(opened) > count:
                yield region()
        if loops:  # one may only stack a value that the other side has as it is
            opened.clear()
            opened.update(loops)
            yield region()

    def _answer(
        self, region: Goal, method: _Method, wants_exact: bool, most: int | None
    ) -> Proof | None:
        key = region, method, wants_exact, self.setting
        if key not in self.answers:
            try:
                with self.budget.limited(most or 2**62):
                    self.answers[key] = self._attempted(region, method, wants_exact)
            except GaveUp:
                if self.budget.seconds_left <= 0:
                    raise
                return None
        return self.answers[key]

    def _attempted(self, region: Goal, method: _Method, wants_exact: bool) -> Proof | None:
        checker = Checker(self.graph, self.budget, self.setting.seed)
        for attempt in self._attempts(region, method, checker):
            if checker.holds(attempt):
                if method is _Method.REALS:
                    return Proof("real", Obstacle.MISMATCH)
                is_rounded = attempt.goals not in ([region], [with_wide_starts(self.graph, region)])
                is_exact = wants_exact and not is_rounded and checker.is_exact(attempt)
                is_conditional = attempt.assumed is not None
                return Proof("exact" if is_exact else "reordered", is_conditional=is_conditional)
        return None

    def _attempts(self, region: Goal, method: _Method, checker: Checker) -> Iterator[Attempt]:
        symbols = {node for node in walk(region[:2]) if node.op is Op.PLACEHOLDER}
        if (precision := self.setting.precision) is not None:
            precisions: Collection[str] = (precision,)
        else:
            precisions = () if locality.precisions_in([region.b]) else PLAIN_PRECISIONS
        shortcuts = Shortcuts(symbols, (), precisions, skips_unreached_loops=False)
        plain = Attempt(
            [region], shortcuts, Laws("real" if method is _Method.REALS else "reordered")
        )
        if method is _Method.SOLVER:
            # To the solver all NaNs are one, and an op that sees signs may see those of NaNs too.
            if may_ask := not (region.is_strict and has_signed_zero(region.a)):
                yield replace(plain, asks_solver=True)
            if (assumed := self.setting.assumed) is not None:
                laws = Laws(has_signed_zeros=self.setting.has_signed_zeros)
                yield replace(plain, laws=laws, asks_solver=may_ask, assumed=assumed)
            return
        if loops := locality.matching_loops([region]):
            yield replace(plain, shortcuts=replace(shortcuts, loops=loops))
        if (widened := with_wide_starts(self.graph, region)) != region:
            yield replace(plain, goals=[widened])
        yield plain
        if checker.rounded_constants:
            yield replace(plain, laws=replace(plain.laws, rounds_constants=False))
        if (
            gathered := with_constants_gathered(self.graph, region, method is _Method.REALS)
        ) != region:
            yield replace(plain, goals=[gathered])


def _size(nodes: Iterable[Node]) -> int:
    return sum(x.size for x in nodes if x.level and x.op not in (Op.RESHAPE, Op.VIEW))
