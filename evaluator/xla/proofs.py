"""Proves the steps of a compilation, in as few and as long stretches as it can."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.equivalence.proof.prover import MEMORY, SECONDS, Prover
from hloeval.evaluator.runtime.inside import memory_limit, stage
from hloeval.evaluator.xla.dump import Step
from hloeval.programs.files.hlo import as_stablehlo
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions
from hloeval.programs.subject import Subject

_SOURCE = -1
_ALGEBRA = "algsimp"
"""Most stretches that fail do so for this pass, and mostly for its first run."""
_TRIP_COUNT = re.compile(r'"known_trip_count":\s*(\{[^}]*\})')
_APPROXIMATED = re.compile(
    r"chlo\.(?:a(?:cos|sin|tan)h?|cosh|sinh|erf(?:c|_inv)?|(?:l|di|poly)gamma|zeta|bessel_i1e)\b"
)
"""The import writes some of these as polynomials, which are close but not equal."""
_LEAST_SECONDS, _LINES_A_SECOND = 15.0, 500
"""For all steps together, by the lines of the longest module."""
_STRETCH, _STEP, _HOPELESS = (3.0, 0.0), (3.0, 0.3), (0.0, 0.2)
"""Seconds for the sweep, and for the search that gives hints."""


@dataclass(frozen=True)
class StepProof:
    step: Step
    proof: Proof
    before: str | None = None
    after: str | None = None
    """The StableHLO on both sides of a step whose proof does not hold, unless it is unreadable."""


def as_module(step: Step, trusts_trip_counts: bool = False) -> str | None:
    """The step's module as StableHLO, or None if it cannot be read."""
    module = _converted(step, trusts_trip_counts)
    return module if isinstance(module, str) else None


def prove_steps(
    subject: Subject, source: str, steps: Sequence[Step], options: CheckOptions
) -> list[StepProof]:
    """One for each step. After an unreadable one, the next is held against the last readable.

    The steps of a stretch that is proved as a whole all get its proof. Those for which no time is
    left are unproved.
    """
    memory = min(MEMORY, memory_limit() // 4)
    lines = max(text.count("\n") for text in (source, *(step.hlo for step in steps)))
    budget = Budget(_LEAST_SECONDS + lines / _LINES_A_SECOND, memory)
    prover = Prover(subject.domains, options.seed, memory, options.assume)
    chain = _Chain(prover, source, steps, budget)
    chain.prove()
    # A wrong count is a miscompilation that no other proof shows, so this has its own time.
    chain.check_trip_counts(Budget(_STRETCH[0] + lines / _LINES_A_SECOND / 8, memory))
    return [chain.proofs[position] for position in range(len(steps))]


def _converted(step: Step, trusts_trip_counts: bool) -> str | Refusal:
    try:
        return as_stablehlo(step.hlo, step.path.name, LoadOptions(), trusts_trip_counts)
    except Refusal as refusal:
        return refusal


class _Chain:
    def __init__(self, prover: Prover, source: str, steps: Sequence[Step], budget: Budget) -> None:
        self._prover, self._source, self._steps, self._budget = prover, source, steps, budget
        self._converted = cache(lambda at, is_trusting: _converted(steps[at], is_trusting))
        late = Proof(None, Obstacle.TIME)
        self.proofs = {at: StepProof(step, late) for at, step in enumerate(steps)}

    def prove(self) -> None:
        """The longest stretch first, since it proves the most steps for its cost."""
        pending = [(_SOURCE, len(self._steps) - 1)]
        while pending and self._budget.seconds_left > 0:
            pending.sort(key=lambda stretch: (stretch[1] - stretch[0], stretch[0]))
            pending += self._prove(*pending.pop())

    def _prove(self, first: int, last: int) -> list[tuple[int, int]]:
        """The steps after `first`, whose module is readable, up to `last`. Gives what is left."""
        before = self._module(first)
        while last > first and self._module(last) is None:
            reason = str(self._converted(last, False))
            self.proofs[last] = StepProof(
                self._steps[last], Proof(None, Obstacle.UNSUPPORTED, reason)
            )
            last -= 1
        if last == first or before is None or (after := self._module(last)) is None:
            return []
        inner = range(first + 1, last)
        if inner and first == _SOURCE and self._approximated(0):
            return [(first, 0), (0, last)]
        if inner and (proof := self._proved(before, after, _STRETCH)).holds:
            self.proofs |= {at: StepProof(self._steps[at], proof) for at in (*inner, last)}
            return []
        if splits := self._splits(first, last):
            return list(pairwise([first, *splits, last]))
        self._record(last, before, after)
        return [(first, last - 1)]  # all that lies between is unreadable

    def _splits(self, first: int, last: int) -> list[int]:
        """Readable steps between the two: around the likeliest culprit, else near the middle."""
        inner = range(first + 1, last)
        suspects = [at for at in (*inner, last) if self._steps[at].name == _ALGEBRA][:1]
        splits = [each for at in suspects for each in (at - 1, at) if each in inner]
        if splits := [at for at in splits if self._module(at) is not None]:
            return splits
        nearest = sorted(inner, key=lambda at: abs(2 * at - first - last))
        return next(([at] for at in nearest if self._module(at) is not None), [])

    def check_trip_counts(self, budget: Budget) -> None:
        """XLA runs some loops by their `known_trip_count` and others by their condition, so the
        two must agree: at the end, and where a count appears that does not last so long."""
        self._budget = budget
        counts = [Counter(_TRIP_COUNT.findall(step.hlo)) for step in self._steps]
        pairs = enumerate(pairwise([Counter[str](), *counts]))
        lost = [at for at, (old, new) in pairs if new.keys() - old.keys() and new - counts[-1]]
        good = _SOURCE
        for bad in [*lost, len(counts) - 1] if counts else []:
            if counts[bad] and not self._has_true_counts(bad):
                while (middle := (good + bad) // 2) > good:
                    is_true = not counts[middle] or self._has_true_counts(middle)
                    good, bad = (middle, bad) if is_true else (good, middle)
                earlier = filter(None, map(self._module, range(bad - 1, _SOURCE - 1, -1)))
                if self.proofs[bad].proof.holds and (after := self._module(bad, True)):
                    self._record(bad, next(earlier), after)
                return
            good = bad

    def _has_true_counts(self, at: int) -> bool:
        plain, trusting = self._module(at), self._module(at, True)
        return not (plain and trusting) or self._proved(plain, trusting, _STRETCH).holds

    def _record(self, at: int, before: str, after: str) -> None:
        approximated = self._approximated(at)
        proof = self._proved(before, after, _HOPELESS if approximated else _STEP)
        if approximated and proof.grade is None:
            proof = Proof(None, Obstacle.MISMATCH, f"XLA approximates {approximated}", proof.hints)
        self.proofs[at] = StepProof(
            self._steps[at], proof, *(() if proof.holds else (before, after))
        )

    def _approximated(self, at: int) -> str:
        """The functions of the source that are gone after this step, if it is the first."""
        used = set(_APPROXIMATED.findall(self._source)) if at == 0 else set()
        after = self._module(at) if used else None
        return ", ".join(sorted(used - set(_APPROXIMATED.findall(after)))) if after else ""

    def _module(self, at: int, trusts_trip_counts: bool = False) -> str | None:
        if at == _SOURCE:
            return self._source
        with stage("reading XLA's steps"):
            module = self._converted(at, trusts_trip_counts)
        return module if isinstance(module, str) else None

    def _proved(self, before: str, after: str, seconds: tuple[float, float]) -> Proof:
        # The prover keeps its own time. This limit is for a solver that does not stop when told to.
        with stage("proving", timeout=12 * SECONDS):
            return self._prover.prove(before, after, *seconds, self._budget)
