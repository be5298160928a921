"""Proves the steps of a compilation, each against the one before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hloeval.evaluator.equivalence.check import prove
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.xla.dump import Step
from hloeval.programs.files.hlo import as_stablehlo
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class StepProof:
    step: Step
    proof: Proof
    before: str | None = None
    after: str | None = None
    """The StableHLO on both sides of a step whose proof does not hold, unless it is unreadable."""


def as_module(step: Step, trusts_trip_counts: bool = False) -> str | None:
    """The step's module as StableHLO, or None if it cannot be read."""
    try:
        return as_stablehlo(step.hlo, step.path.name, LoadOptions())
    except Refusal:
        return None


def prove_steps(
    subject: Subject, source: str, steps: Sequence[Step], options: CheckOptions
) -> list[StepProof]:
    """One for each step. After an unreadable one, the next is held against the last readable."""
    if steps and (last := as_module(steps[-1])) is not None:
        if (proof := prove(replace(subject, text=source), last, options)).holds:
            return [StepProof(step, proof) for step in steps]
    proofs, before = [], source
    for step in steps:
        try:
            after = as_stablehlo(step.hlo, step.path.name, LoadOptions())
        except Refusal as refusal:
            proofs.append(StepProof(step, Proof(None, Obstacle.UNSUPPORTED, str(refusal))))
            continue
        proof = prove(replace(subject, text=before), after, options)
        proofs.append(StepProof(step, proof, *(() if proof.holds else (before, after))))
        before = after
    return proofs
