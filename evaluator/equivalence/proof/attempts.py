"""One try at some goals, under given laws and shortcuts."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof import locality
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.algebra.floats import SignNeeded
from hloeval.evaluator.equivalence.proof.algebra.terms import Terms
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts, Values
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node
from hloeval.evaluator.equivalence.proof.graph.premises import Premises
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Hint, Obstacle
from hloeval.evaluator.equivalence.proof.smt.constraints import Assumed
from hloeval.evaluator.equivalence.proof.smt.solver import Solver
from hloeval.evaluator.results.records import Assumption
from hloeval.programs.subject import Domain

LEAST_WORK = 2_000_000
"""What a better grade may cost in any case: some hundredths of a second."""
_MOST_REGRADED_WORK = 10_000_000
"""An attempt that took more, about a second, is not repeated for a better grade."""


@dataclass(frozen=True)
class Attempt:
    goals: Sequence[Goal]
    shortcuts: Shortcuts
    laws: Laws = field(default_factory=Laws)
    asks_solver: bool = False
    cases: Sequence[Mapping[Node, int]] = ({},)
    """It must hold for each."""
    assumed: Assumed | None = None

    def marked(self, goals: Sequence[Goal]) -> set[tuple[Goal, bool, bool]]:
        return {(goal, bool(self.shortcuts.loops), bool(self.shortcuts.symbols)) for goal in goals}


def assumed_of(assume: Collection[Assumption], baseline: Premises) -> Assumed:
    is_straight = not baseline.has_control_flow
    return Assumed(
        finite_arguments="finite" in assume,
        finite_arithmetic="finite" in assume and is_straight,
        no_wrap="no-wrap" in assume and is_straight and not baseline.has_integer_sums,
    )


class Checker:
    """Makes attempts, and keeps what they have shown."""

    def __init__(
        self,
        graph: Graph,
        budget: Budget,
        seed: int,
        domains: Sequence[Domain | None] | None = None,
    ) -> None:
        """Without `domains` it looks for no hints."""
        self._graph, self._budget, self._seed, self._domains = graph, budget, seed, domains
        self._tracks_signs = self.rounded_constants = self._rounds = False
        self.obstacle = Obstacle.MISMATCH
        self.hints: list[Hint] = []
        self.failed: set[tuple[Goal, bool, bool]] = set()
        """Goals that did not hold, with and without each shortcut. Other cut points seldom help."""
        self.work, self.seconds = 0, 0.0
        """Of the last evaluation."""

    def is_exact(self, proved: Attempt) -> bool:
        """The better grade is worth a few times the work that the proof took."""
        if not self._rounds:
            return True
        if self.work > _MOST_REGRADED_WORK:
            return False
        with suppress(GaveUp), self._budget.limited(max(3 * self.work, LEAST_WORK)):
            return self.holds(replace(proved, laws=replace(proved.laws, grade="exact")))
        return False

    def holds(self, attempt: Attempt) -> bool:
        while True:
            tracks_signs = self._tracks_signs or attempt.asks_solver
            tracks_signs &= attempt.laws.has_signed_zeros
            try:
                laws, start = replace(attempt.laws, tracks_signs=tracks_signs), self._budget.work
                seconds = self._budget.seconds_left
                holds = all(self._try(attempt, laws, case) for case in attempt.cases)
                self.work = self._budget.work - start
                self.seconds = seconds - self._budget.seconds_left
                return holds
            except SignNeeded:  # most modules never need signs, and are quicker without
                self._tracks_signs = True

    def _try(self, attempt: Attempt, laws: Laws, case: Mapping[Node, int]) -> bool:
        terms = Terms() if attempt.asks_solver else None
        algebra = Algebra(laws, self._seed, self._budget, terms)
        machine, goals = Machine(self._graph, algebra, attempt.shortcuts), attempt.goals
        values = machine.run(*locality.sides_of(goals), case)
        self.rounded_constants |= algebra.used.rounded_constants
        self._rounds |= algebra.used.rounding
        if terms is None:
            failed = [
                goal
                for goal in goals
                if algebra.differs(values[goal.a], values[goal.b], goal.is_strict).any()
            ]
            self.failed |= attempt.marked(failed)
            is_equal = not failed
        else:
            is_equal = self._solve(algebra, terms, values, attempt)
        if is_equal and (unmet := machine.obligations.unmet()):
            self.obstacle = unmet
            return False
        return is_equal

    def _solve(self, algebra: Algebra, terms: Terms, values: Values, attempt: Attempt) -> bool:
        def numbers(goal: Goal) -> tuple[Array, Array]:
            a, b = np.broadcast_arrays(
                *(algebra.fingerprinted(values[x]).parts[-1] for x in (goal.a, goal.b))
            )
            return a.reshape(-1), b.reshape(-1)

        pairs = list(map(numbers, goals := attempt.goals))
        solver = Solver(terms, self._budget, attempt.assumed or Assumed())
        if all(
            solver.proves(*pair, goal.is_strict) for pair, goal in zip(pairs, goals, strict=True)
        ):
            return True
        if algebra.laws.grade == "reordered" and self._domains is not None:
            self.hints = solver.hints(pairs, self._domains)
        return False
