"""Decides how two modules are equal, if they are. docs/equivalence.md describes the method."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hloeval.evaluator.equivalence.proof.attempts import assumed_of
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node
from hloeval.evaluator.equivalence.proof.graph.premises import Premises
from hloeval.evaluator.equivalence.proof.graph.reader import read
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle, Proof
from hloeval.evaluator.equivalence.proof.search import Search
from hloeval.evaluator.equivalence.proof.sweep.sweep import Sweeper
from hloeval.evaluator.results.records import Assumption
from hloeval.programs.subject import Domain

SECONDS = 10.0
MEMORY = 2**31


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
    return Prover(domains, seed, memory, assume).prove(baseline, candidate, seconds / 2, seconds)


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
        self._modules: dict[tuple[str, bool], _Module] = {}

    def prove(self, baseline: str, candidate: str, sweeping: float, searching: float) -> Proof:
        """With so many seconds for the sweep and, if that fails, for the search of the whole.

        Only the search gives hints. Without it the answer is a quick yes or no, and never `real`.
        """
        if baseline == candidate:
            return Proof("exact")
        texts, seconds = (baseline, candidate), (sweeping, searching)
        try:
            with np.errstate(all="ignore"):
                # A barrier changes no value, so it matters only once terms are regrouped.
                proof = self._prove(texts, seconds, keeps_barriers=False)
                has_barriers = self._modules[baseline, False].premises.has_barriers
                if proof.grade == "reordered" and has_barriers:
                    return self._prove(texts, seconds, keeps_barriers=True)
                return proof
        except GaveUp as error:
            return Proof(None, error.obstacle, error.detail)
        except MemoryError:
            return Proof(None, Obstacle.MEMORY)
        except RecursionError:
            return Proof(None, Obstacle.UNSUPPORTED, "it nests too deeply")
        except Exception as error:  # a fault of the prover must not cost the user the test
            return Proof(None, Obstacle.FAILED, f"{type(error).__name__}: {error}"[:500])

    def _prove(
        self, texts: tuple[str, str], seconds: tuple[float, float], keeps_barriers: bool
    ) -> Proof:
        reading = Budget(SECONDS, self._memory)
        ours, theirs = (self._read(text, reading, keeps_barriers) for text in texts)
        if ours.premises.signature != theirs.premises.signature:
            return Proof(None, Obstacle.SIGNATURE)
        pairs = list(zip(ours.results, theirs.results, strict=True))
        if not (goals := [Goal(a, b, False) for a, b in pairs if a is not b]):
            return Proof("exact")
        sweeping, searching = seconds
        assumed = assumed_of(self._assume, ours.premises) if self._assume else None
        swept = self._sweeper.prove(goals, Budget(sweeping, self._memory), assumed, not searching)
        if (swept.holds and not swept.is_conditional) or not searching:
            return swept
        budget = Budget(searching, self._memory)
        found = Search(
            self._graph, goals, budget, self._seed, self._domains, self._assume, ours.premises
        ).run()
        if found.holds or not swept.grade:
            return found
        return swept if swept.holds else replace(swept, hints=found.hints)

    def _read(self, text: str, budget: Budget, keeps_barriers: bool) -> _Module:
        if (key := (text, keeps_barriers)) not in self._modules:
            results = read(self._graph, text, budget, premises := Premises(), keeps_barriers)
            self._modules[key] = _Module(results, premises)
        return self._modules[key]
