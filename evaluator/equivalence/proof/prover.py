"""Decides how two modules are equal, if they are. docs/equivalence.md describes the method."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof import locality
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.algebra.floats import SignNeeded
from hloeval.evaluator.equivalence.proof.algebra.terms import Terms
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.cases import cases
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts, Values
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op
from hloeval.evaluator.equivalence.proof.graph.premises import Premises
from hloeval.evaluator.equivalence.proof.graph.reader import read
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Hint, Obstacle, Proof
from hloeval.evaluator.equivalence.proof.smt.constraints import Assumed
from hloeval.evaluator.equivalence.proof.smt.solver import Solver
from hloeval.evaluator.results.records import Assumption, Grade
from hloeval.programs.subject import Domain

SECONDS = 10.0
MEMORY = 2**31
_LEAST_WORK = 2_000_000
"""What a better grade may cost in any case: some hundredths of a second."""
_MOST_REGRADED_WORK, _MOST_WEAKENED_WORK = 10_000_000, 20_000_000
"""An attempt that took more, a second or several, is not repeated for a better or weaker grade."""
_MOST_TRACED_WORK = 12_000_000
_MOST_CASES = 128


def prove(
    baseline: str,
    candidate: str,
    domains: Sequence[Domain | None] = (),
    seed: int = 0,
    seconds: float = SECONDS,
    memory: int = MEMORY,
    assume: Collection[Assumption] = (),
) -> Proof:
    """The `domains` only steer the hints: a proof holds for all inputs that `assume` leaves."""
    if baseline == candidate:
        return Proof("exact")
    budget = Budget(seconds, memory)

    def search(premises: Premises, keeps_barriers: bool) -> Proof:
        graph, of_candidate = Graph(), Premises()
        ours = read(graph, baseline, budget, premises, keeps_barriers)
        theirs = read(graph, candidate, budget, of_candidate, keeps_barriers)
        if premises.signature != of_candidate.signature:
            return Proof(None, Obstacle.SIGNATURE)
        goals = [Goal(a, b, False) for a, b in zip(ours, theirs, strict=True) if a is not b]
        if not goals:
            return Proof("exact")
        return _Search(graph, goals, budget, seed, domains, assume, premises).run()

    try:
        with np.errstate(all="ignore"):
            # A barrier changes no value, so it matters only once terms turn out to be regrouped.
            proof = search(premises := Premises(), keeps_barriers=False)
            if proof.grade == "reordered" and premises.has_barriers:
                return search(Premises(), keeps_barriers=True)
            return proof
    except GaveUp as error:
        return Proof(None, error.obstacle, error.detail)
    except MemoryError:
        return Proof(None, Obstacle.MEMORY)
    except RecursionError:
        return Proof(None, Obstacle.UNSUPPORTED, "it nests too deeply")
    except Exception as error:  # a fault of the prover must not cost the user the test
        return Proof(None, Obstacle.FAILED, f"{type(error).__name__}: {error}"[:500])


@dataclass(frozen=True)
class _Attempt:
    goals: Sequence[Goal]
    shortcuts: Shortcuts
    laws: Laws = field(default_factory=Laws)
    asks_solver: bool = False
    cases: Sequence[Mapping[Node, int]] = ({},)
    """It must hold for each."""
    assumed: Assumed | None = None

    def marked(self, goals: Sequence[Goal]) -> set[tuple[Goal, bool, bool]]:
        return {(goal, bool(self.shortcuts.loops), bool(self.shortcuts.symbols)) for goal in goals}


class _Search:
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
        self._seed, self._domains = seed, domains
        self._precisions = [
            {node.attributes[0] for node in locality.everything(roots) if node.op is Op.PRECISION}
            for roots in locality.sides_of(goals)
        ]
        self._tracks_signs = self._rounded_constants = self._rounds = False
        self._obstacle = Obstacle.MISMATCH
        self._hints: list[Hint] = []
        self._failed: set[tuple[Goal, bool, bool]] = set()
        """Goals that did not hold, with and without each shortcut. Other cut points seldom help."""
        self._work, self._seconds = 0, 0.0
        """Of the last evaluation."""

    def run(self) -> Proof:
        attempts = list(self._attempts())
        for attempt in self._with_variations(attempts):
            if self._seconds > self._budget.seconds_left:  # no later attempt is cheaper
                return self._unproved(Obstacle.TIME)
            try:
                if self._holds(attempt):
                    grade: Grade = "exact" if self._is_exact(attempt) else "reordered"
                    return Proof(grade, is_conditional=attempt.assumed is not None)
            except GaveUp as error:
                if error.obstacle is Obstacle.TIME or attempt is attempts[-1]:
                    return self._unproved(error.obstacle)
        with suppress(GaveUp):
            return self._weaker(attempts[-1])
        return self._unproved(self._obstacle)

    def _attempts(self) -> Iterator[_Attempt]:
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
                yield _Attempt(goals, replace(nothing, symbols=symbols, loops=loops))
            if loops and is_short and set(goals) == set(careful):
                stepped = _Attempt(goals, replace(nothing, symbols=symbols))
        if loops and symbols:  # a cut point hides that it equals a node of another form
            yield _Attempt(self._goals, replace(nothing, loops=loops))
        if stepped:  # running loops trip by trip is slow, so it comes late
            yield stepped
        yield _Attempt(self._goals, nothing)

    def _with_variations(self, attempts: Sequence[_Attempt]) -> Iterator[_Attempt]:
        *shorter, whole = attempts
        for attempt in shorter:
            if self._failed.isdisjoint(attempt.marked(attempt.goals)):
                yield attempt
        yield whole
        work = self._work
        if self._rounded_constants:
            yield replace(whole, laws=Laws(rounds_constants=False))
        if {"DEFAULT", "HIGHEST"} <= self._precisions[0] | self._precisions[1]:
            yield replace(whole, shortcuts=Shortcuts(precisions=("DEFAULT",)))
        if work <= _MOST_TRACED_WORK:
            if found := self._cases(min(_MOST_CASES, 2 * _MOST_TRACED_WORK // max(work, 1))):
                yield replace(whole, cases=found)
            yield replace(whole, asks_solver=True)
        if self._assume:
            yield replace(self._under_assumptions(whole), asks_solver=work <= _MOST_TRACED_WORK)

    def _under_assumptions(self, attempt: _Attempt) -> _Attempt:
        assume, premises = self._assume, self._premises
        is_straight = not premises.has_control_flow
        last_starts = premises.last_starts if "in-bounds" in assume else {}
        return replace(
            attempt,
            shortcuts=replace(attempt.shortcuts, last_starts=last_starts),
            laws=Laws(has_signed_zeros="no-signed-zeros" not in assume),
            assumed=Assumed(
                finite_arguments="finite" in assume,
                finite_arithmetic="finite" in assume and is_straight,
                no_wrap="no-wrap" in assume and is_straight and not premises.has_integer_sums,
            ),
        )

    def _cases(self, most: int) -> list[dict[Node, int]]:
        algebra = Algebra(Laws(tracks_signs=True), self._seed, self._budget)
        return cases(Machine(self._graph, algebra, Shortcuts()), self._goals, most)

    def _is_exact(self, proved: _Attempt) -> bool:
        """The better grade is worth a few times the work that the proof took."""
        if not self._rounds:
            return True
        if self._work > _MOST_REGRADED_WORK:
            return False
        with suppress(GaveUp), self._budget.limited(max(3 * self._work, _LEAST_WORK)):
            return self._holds(replace(proved, laws=replace(proved.laws, grade="exact")))
        return False

    def _weaker(self, whole: _Attempt) -> Proof:
        """What can be said of a pair that is not proved."""
        ours, theirs = self._precisions
        if self._work > _MOST_WEAKENED_WORK:
            return self._unproved(self._obstacle)
        if self._obstacle is Obstacle.MISMATCH and len(ours | theirs) > 1:
            if self._holds(replace(whole, shortcuts=Shortcuts(precisions=ours | theirs))):
                self._obstacle = Obstacle.PRECISION
        for rounds in (True, False) if self._rounded_constants else (True,):
            if self._obstacle is Obstacle.MISMATCH and self._holds(
                replace(whole, laws=Laws("real", rounds))
            ):
                return Proof("real", Obstacle.MISMATCH, hints=tuple(self._hints))
        return self._unproved(self._obstacle)

    def _unproved(self, obstacle: Obstacle) -> Proof:
        ours, theirs = self._precisions
        if (
            ours
            and theirs
            and ours != theirs
            and not (ours < theirs and theirs - ours == {"HIGHEST"})
        ):
            obstacle = Obstacle.PRECISION
        return Proof(None, obstacle, hints=tuple(self._hints))

    def _holds(self, attempt: _Attempt) -> bool:
        while True:
            tracks_signs = self._tracks_signs or attempt.asks_solver
            tracks_signs &= attempt.laws.has_signed_zeros
            try:
                laws, start = replace(attempt.laws, tracks_signs=tracks_signs), self._budget.work
                seconds = self._budget.seconds_left
                holds = all(self._try(attempt, laws, case) for case in attempt.cases)
                self._work = self._budget.work - start
                self._seconds = seconds - self._budget.seconds_left
                return holds
            except SignNeeded:  # most modules never need signs, and are quicker without
                self._tracks_signs = True

    def _try(self, attempt: _Attempt, laws: Laws, case: Mapping[Node, int]) -> bool:
        terms = Terms() if attempt.asks_solver else None
        algebra = Algebra(laws, self._seed, self._budget, terms)
        machine, goals = Machine(self._graph, algebra, attempt.shortcuts), attempt.goals
        values = machine.run(*locality.sides_of(goals), case)
        self._rounded_constants |= algebra.used.rounded_constants
        self._rounds |= algebra.used.rounding
        if terms is None:
            failed = [
                goal
                for goal in goals
                if algebra.differs(values[goal.a], values[goal.b], goal.is_strict).any()
            ]
            self._failed |= attempt.marked(failed)
            is_equal = not failed
        else:
            is_equal = self._solve(algebra, terms, values, attempt)
        if is_equal and (unmet := machine.obligations.unmet()):
            self._obstacle = unmet
            return False
        return is_equal

    def _solve(self, algebra: Algebra, terms: Terms, values: Values, attempt: _Attempt) -> bool:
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
        if algebra.laws.grade == "reordered":
            self._hints = solver.hints(pairs, self._domains)
        return False
