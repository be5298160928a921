"""Decides how two modules are equal, if they are. docs/equivalence.md describes the method."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hloeval.evaluator.equivalence.proof.attempts import assumed_of
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.chain import by_links
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node
from hloeval.evaluator.equivalence.proof.graph.premises import Premises
from hloeval.evaluator.equivalence.proof.graph.reader import PLAIN, Reading, read
from hloeval.evaluator.equivalence.proof.locality import Goal, calls_in, precisions_in, sides_of
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Intermediates, Obstacle, Proof
from hloeval.evaluator.equivalence.proof.search import Search
from hloeval.evaluator.equivalence.proof.sweep.sweep import Sweeper
from hloeval.evaluator.results.records import Assumption
from hloeval.programs.subject import Domain

SECONDS = 10.0
MEMORY = 2**31
_SWEEPING, _SEARCHING = 0.7, 0.4
"""The most that the sweep gets of the time, and the search if a chain can follow."""
_DIVISIBLE = (Obstacle.MISMATCH, Obstacle.TIME, Obstacle.MEMORY)
"""What may stand in the way of many rewrites together, but of none alone."""
_BEFORE_CHAINING = 12.0, 8.0
"""The most seconds for the sweep and the search of the whole, if a chain can follow."""
_HOPELESS = 0.5


def prove(
    baseline: str,
    candidate: str,
    domains: Sequence[Domain | None] = (),
    seed: int = 0,
    seconds: float = SECONDS,
    memory: int = MEMORY,
    assume: Collection[Assumption] = (),
    intermediates: Intermediates | None = None,
) -> Proof:
    """The `domains` only steer the hints: a proof holds for all inputs that `assume` leaves."""
    budget, prover = Budget(seconds, memory), Prover(domains, seed, memory, assume)
    sweeping, searching = seconds * _SWEEPING, seconds
    if intermediates:
        sweeping, searching = map(min, (sweeping, seconds * _SEARCHING), _BEFORE_CHAINING)
    proof = prover.prove(baseline, candidate, sweeping, searching, budget)
    if proof.holds or intermediates is None or proof.obstacle not in _DIVISIBLE:
        return proof
    # An assumption speaks of the baseline's run, and says nothing of the later modules' runs.
    prover = Prover(domains, seed, memory) if assume else prover
    return prover.chained(baseline, candidate, intermediates, budget) or proof


class _Module(NamedTuple):
    results: list[Node]
    premises: Premises


class Prover:
    """For many versions of one program. It reads each once, and proves no local edit twice."""

    def __init__(
        self,
        domains: Sequence[Domain | None] = (),
        seed: int = 0,
        memory: int = MEMORY,
        assume: Collection[Assumption] = (),
    ) -> None:
        self._domains, self._seed, self._memory, self._assume = domains, seed, memory, assume
        self._graph = Graph()
        self._sweeper = Sweeper(self._graph, seed, "no-signed-zeros" not in assume)
        self._modules: dict[tuple[str, Reading], _Module] = {}

    def prove(
        self,
        baseline: str,
        candidate: str,
        sweeping: float,
        searching: float,
        budget: Budget | None = None,
    ) -> Proof:
        """With so many seconds for the sweep and, if that fails, for the search of the whole.
        Everything together, the reading included, stays within the `budget`, or else their sum.

        Only the search gives hints. Without it the answer is a quick yes or no, and never `real`.
        """
        if baseline == candidate:
            return Proof("exact")
        texts, seconds = (baseline, candidate), (sweeping, searching)
        budget = budget or Budget(sweeping + searching, self._memory)
        try:
            with np.errstate(all="ignore"):
                ours, theirs = (self._read(text, budget, PLAIN).premises for text in texts)
                reading = Reading(
                    writes_out_argmax=bool(ours.pair_reductions - theirs.pair_reductions),
                    writes_out_solves=ours.small_solves > theirs.small_solves,
                )
                # A barrier changes no value, so it matters only once terms are regrouped.
                proof = self._prove(texts, seconds, budget, reading)
                if proof.grade == "reordered" and ours.has_barriers:
                    reading = reading._replace(keeps_barriers=True)
                    proof = self._prove(texts, seconds, budget, reading)
                return proof
        except GaveUp as error:
            return Proof(None, error.obstacle, error.detail)
        except MemoryError:
            return Proof(None, Obstacle.MEMORY)
        except RecursionError:
            return Proof(None, Obstacle.UNSUPPORTED, "it nests too deeply")
        except Exception as error:  # a fault of the prover must not cost the user the test
            return Proof(None, Obstacle.FAILED, f"{type(error).__name__}: {error}"[:500])

    def chained(
        self, baseline: str, candidate: str, intermediates: Intermediates, budget: Budget
    ) -> Proof | None:
        """A proof that holds, by way of other modules."""
        used: set[str] = set()

        def link(before: str, after: str, is_divisible: bool) -> Proof:
            if (seconds := budget.seconds_left) <= 0:
                raise GaveUp(Obstacle.TIME)
            limits = seconds / 3, 0.0 if is_divisible else seconds
            if (proof := self.prove(before, after, *limits, budget)).holds:
                used.update((before, after))
            return proof

        try:
            if budget.seconds_left <= 0 or not (between := intermediates(baseline)):
                return None
            proof = by_links([baseline, *between, candidate], link)
            return proof if proof.holds and self._carries_over(proof, baseline, used) else None
        except Exception:  # the optimizer may fail in any way when it runs again
            return None

    def _carries_over(self, proof: Proof, baseline: str, used: Collection[str]) -> bool:
        """One link could drop a barrier, and the next regroup across its place. Or one could write
        out a dot, and the next make it a dot of another precision."""
        modules = {text: self._read(text, Budget(SECONDS, self._memory), PLAIN) for text in used}
        precisions = precisions_in(x for module in modules.values() for x in module.results)
        may_regroup = proof.grade == "reordered" and modules[baseline].premises.has_barriers
        return len(precisions) <= 1 and not may_regroup

    def _prove(
        self,
        texts: tuple[str, str],
        seconds: tuple[float, float],
        budget: Budget,
        reading: Reading,
    ) -> Proof:
        ours, theirs = (self._read(text, budget, reading) for text in texts)
        if ours.premises.signature != theirs.premises.signature:
            return Proof(None, Obstacle.SIGNATURE)
        pairs = list(zip(ours.results, theirs.results, strict=True))
        goals = [Goal(a, b, False) for a, b in pairs if a is not b]
        proof = self._of_goals(goals, ours.premises, seconds, budget) if goals else Proof("exact")
        is_reordered = proof.grade == "exact" and reading.writes_out_solves
        return replace(proof, grade="reordered") if is_reordered else proof

    def _of_goals(
        self,
        goals: Sequence[Goal],
        premises: Premises,
        seconds: tuple[float, float],
        budget: Budget,
    ) -> Proof:
        before, after = map(calls_in, sides_of(goals))
        if gone := {target for target, _ in before - after}:
            # Nothing is known of a call, so there is a proof only if it is never needed.
            proof = self._proved(goals, premises, seconds, budget.part(_HOPELESS))
            names = ", ".join(sorted(gone))
            return proof if proof.grade else replace(proof, obstacle=Obstacle.CALL, detail=names)
        return self._proved(goals, premises, seconds, budget)

    def _proved(
        self,
        goals: Sequence[Goal],
        premises: Premises,
        seconds: tuple[float, float],
        budget: Budget,
    ) -> Proof:
        sweeping, searching = seconds
        assumed = assumed_of(self._assume, premises) if self._assume else None
        swept = self._sweeper.prove(goals, budget.part(sweeping), assumed, not searching)
        if (swept.holds and not swept.is_conditional) or not searching:
            return swept
        found = Search(
            self._graph,
            goals,
            budget.part(searching),
            self._seed,
            self._domains,
            self._assume,
            premises,
        ).run()
        if found.holds or not swept.grade:
            return found
        return swept if swept.holds else replace(swept, hints=found.hints)

    def _read(self, text: str, budget: Budget, reading: Reading) -> _Module:
        if (key := (text, reading)) not in self._modules:
            results = read(self._graph, text, budget, premises := Premises(), reading)
            self._modules[key] = _Module(results, premises)
        return self._modules[key]
