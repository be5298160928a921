"""Proves two modules equal as a whole, or finds hints at where they are not."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from hloeval.evaluator.equivalence.proof import locality
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.attempts import Attempt, Checker, assumed_of
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.cases import cases
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node
from hloeval.evaluator.equivalence.proof.graph.premises import Premises
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle, Proof
from hloeval.evaluator.results.records import Assumption, Grade
from hloeval.programs.subject import Domain

_MOST_WEAKENED_WORK = 20_000_000
"""An attempt that took more, several seconds, is not repeated for a weaker grade."""
_MOST_TRACED_WORK = 12_000_000
_MOST_CASES = 128


class Search:
    """Tries ways to a proof, the cheapest first. Any one of them is sound by itself."""

    def __init__(
        self,
        graph: Graph,
        goals: Sequence[Goal],
        budget: Budget,
        seed: int,
        domains: Sequence[Domain | None],
        assume: Collection[Assumption],
        premises: Premises,
    ) -> None:
        self._assume, self._premises = assume, premises
        self._graph, self._goals, self._budget = graph, goals, budget
        self._seed = seed
        self._precisions = list(map(locality.precisions_in, locality.sides_of(goals)))
        self._checker = Checker(graph, budget, seed, domains)

    def run(self) -> Proof:
        attempts = list(self._attempts())
        for attempt in self._with_variations(attempts):
            if self._checker.seconds > self._budget.seconds_left:  # no later attempt is cheaper
                return self._unproved(Obstacle.TIME)
            try:
                if self._checker.holds(attempt):
                    grade: Grade = "exact" if self._checker.is_exact(attempt) else "reordered"
                    return Proof(grade, is_conditional=attempt.assumed is not None)
            except GaveUp as error:
                if error.obstacle is Obstacle.TIME or attempt is attempts[-1]:
                    return self._unproved(error.obstacle)
        with suppress(GaveUp):
            return self._weaker(attempts[-1])
        return self._unproved(self._checker.obstacle)

    def _attempts(self) -> Iterator[Attempt]:
        """The last one takes no shortcut."""
        plain = (
            ("HIGHEST",) if any("HIGHEST" in each for each in self._precisions) else ("DEFAULT",)
        )
        nothing = Shortcuts(precisions=plain)
        bold, careful = (locality.peeled(self._goals, is_bold) for is_bold in (True, False))
        stepped = None
        for goals in {frozenset(goals): goals for goals in (bold, careful, self._goals)}.values():
            symbols, loops = locality.cut_points(goals), locality.matching_loops(goals)
            is_short = bool(symbols) or goals is not self._goals
            if loops or is_short:
                yield Attempt(goals, replace(nothing, symbols=symbols, loops=loops))
            if loops and is_short and set(goals) == set(careful):
                stepped = Attempt(goals, replace(nothing, symbols=symbols))
        if loops and symbols:  # a cut point hides that it equals a node of another form
            yield Attempt(self._goals, replace(nothing, loops=loops))
        if stepped:  # running loops trip by trip is slow, so it comes late
            yield stepped
        yield Attempt(self._goals, nothing)

    def _with_variations(self, attempts: Sequence[Attempt]) -> Iterator[Attempt]:
        *shorter, whole = attempts
        for attempt in shorter:
            if self._checker.failed.isdisjoint(attempt.marked(attempt.goals)):
                yield attempt
        yield whole
        work = self._checker.work
        if self._checker.rounded_constants:
            yield replace(whole, laws=Laws(rounds_constants=False))
        if {"DEFAULT", "HIGHEST"} <= self._precisions[0] | self._precisions[1]:
            yield replace(whole, shortcuts=Shortcuts(precisions=("DEFAULT",)))
        if work <= _MOST_TRACED_WORK:
            if found := self._cases(min(_MOST_CASES, 2 * _MOST_TRACED_WORK // max(work, 1))):
                yield replace(whole, cases=found)
            yield replace(whole, asks_solver=True)
        if self._assume:
            yield replace(self._under_assumptions(whole), asks_solver=work <= _MOST_TRACED_WORK)

    def _under_assumptions(self, attempt: Attempt) -> Attempt:
        assume, premises = self._assume, self._premises
        last_starts = premises.last_starts if "in-bounds" in assume else {}
        return replace(
            attempt,
            shortcuts=replace(attempt.shortcuts, last_starts=last_starts),
            laws=Laws(has_signed_zeros="no-signed-zeros" not in assume),
            assumed=assumed_of(assume, premises),
        )

    def _cases(self, most: int) -> list[dict[Node, int]]:
        algebra = Algebra(Laws(tracks_signs=True), self._seed, self._budget)
        return cases(Machine(self._graph, algebra, Shortcuts()), self._goals, most)

    def _weaker(self, whole: Attempt) -> Proof:
        """What can be said of a pair that is not proved."""
        ours, theirs = self._precisions
        if self._checker.work > _MOST_WEAKENED_WORK:
            return self._unproved(self._checker.obstacle)
        if self._checker.obstacle is Obstacle.MISMATCH and len(ours | theirs) > 1:
            if self._checker.holds(replace(whole, shortcuts=Shortcuts(precisions=ours | theirs))):
                self._checker.obstacle = Obstacle.PRECISION
        for rounds in (True, False) if self._checker.rounded_constants else (True,):
            if self._checker.obstacle is Obstacle.MISMATCH and self._checker.holds(
                replace(whole, laws=Laws("real", rounds))
            ):
                return Proof("real", Obstacle.MISMATCH, hints=tuple(self._checker.hints))
        return self._unproved(self._checker.obstacle)

    def _unproved(self, obstacle: Obstacle) -> Proof:
        ours, theirs = self._precisions
        if (
            ours
            and theirs
            and ours != theirs
            and not (ours < theirs and theirs - ours == {"HIGHEST"})
        ):
            obstacle = Obstacle.PRECISION
        return Proof(None, obstacle, hints=tuple(self._checker.hints))
