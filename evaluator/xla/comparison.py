"""The verdict on one compiler against another. It only steers a worker, and imports no JAX.

Each side is held against the reference interpreter, so it is known which of the two is wrong.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.verdict import Verdict, Witness
from hloeval.evaluator.results.records import Failure
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure, failure_of
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.runtime.xla_options import Compiler
from hloeval.evaluator.xla.target import Target
from hloeval.evaluator.xla.validation import in_worker, scratch
from hloeval.programs.subject import Subject

_UNPROVED = "only a run shows what a compiler made of the module"


@dataclass(frozen=True)
class SideCheck:
    compiler: Compiler
    role: Role = Role.CANDIDATE
    baseline: Compiler | None = None
    """Whose faults this side may share."""
    suspect: Sequence[Array] | None = None
    """An input on which the baseline is wrong."""
    run_seconds: float | None = None
    """The limit for one run; None is the worker's."""


@dataclass(frozen=True)
class SideResult:
    verdict: Verdict
    outputs_digest: str = ""
    """Of all its outputs, on all inputs tried."""
    shared: Witness | None = None
    """A fault that the baseline has too."""
    passes: tuple[str, ...] = ()
    """The steps that changed the module, in order."""
    run_seconds: float = 0.0
    """Of the longest run."""


@dataclass(frozen=True)
class Comparison:
    subject: Subject
    """As it was compiled: with stand-ins for callbacks and random numbers."""
    verdict: Verdict
    passes: tuple[str, ...]


def compared(worker: Worker, subject: Subject, options: CheckOptions) -> Comparison:
    subject, (old, new) = self_contained(worker, subject, options), options.compilers
    before = checked_side(worker, subject, options, SideCheck(old, Role.BASELINE), aims=True)
    witness, runs = before.verdict.witness, before.verdict.equivalence != "error"
    check = SideCheck(
        new, baseline=old if runs else None, suspect=witness.inputs if witness else None
    )
    after = checked_side(worker, subject, options, check, aims=True)
    verdict = after.verdict
    if verdict.equivalence == "error" and not runs:  # so the candidate has changed nothing
        verdict = before.verdict
    elif verdict.passed:
        is_same = before.outputs_digest == after.outputs_digest
        verdict = replace(verdict, equivalence="identical" if is_same else "equivalent")
    verdict = replace(
        verdict,
        baseline=before.verdict.candidate,
        errors=(before.verdict.errors[1], None if after.shared else after.verdict.errors[1]),
        max_error=0.0 if verdict.equivalence == "identical" else None,
        unproved=_UNPROVED,
        notices=(*verdict.notices, *filter(None, [_on_baseline(before.verdict, after)])),
    )
    return Comparison(subject, verdict, after.passes)


def self_contained(worker: Worker, subject: Subject, options: CheckOptions) -> Subject:
    with scratch() as folder:
        target: Target = worker.call(in_worker, "self_contained", Target(subject, options, folder))
    return target.subject


def checked_side(
    worker: Worker, subject: Subject, options: CheckOptions, check: SideCheck, aims: bool = False
) -> SideResult:
    """With `aims`, inputs are also aimed at the steps that the prover doubts."""
    try:
        with scratch() as folder:
            target, hints = Target(subject, options, folder), ()
            found = worker.call(_checked, target, check, None)
            if aims and found.verdict.passed and found.passes:
                with suppress(WorkerFailure):  # the run has been judged all the same
                    hints = worker.call(in_worker, "proved_steps", target)[1]
            if hints:
                aimed = worker.call(_checked, target, replace(check, suspect=None), hints)
                verdict = aimed.verdict if aimed.verdict.witness else found.verdict
                found = replace(found, verdict=verdict, shared=found.shared or aimed.shared)
    except (BackendError, WorkerFailure) as error:
        found = SideResult(_failed(error, check.role))
    if found.shared or not found.verdict.passed:
        worker.restart()  # wrong code may have written anywhere
    return found


def _checked(target: Target, check: SideCheck, hints: Sequence[Hint] | None) -> SideResult:
    from hloeval.evaluator.xla.sides import judged

    return judged(target, check, hints)


def _failed(error: BackendError | WorkerFailure, role: Role) -> Verdict:
    """A slow compilation or a large buffer is a matter of limits, and nobody's fault."""
    fault: Literal["pass", "input", "run"]
    if isinstance(error, BackendError):
        fault = "pass" if role is Role.CANDIDATE else "input"
        message = f"XLA fails on the {role.value}: {error}"
        return Verdict(
            "error", message, fault, Failure("error", str(Work(Activity.COMPILING, role)))
        )
    is_endless = error.kind == "timeout" and error.stage == Work(Activity.RUNNING, Role.CANDIDATE)
    is_broken = error.kind == "crash" and error.role is Role.CANDIDATE
    return Verdict(
        "error", str(error), "pass" if is_endless or is_broken else "run", failure_of(error)
    )


def _on_baseline(before: Verdict, after: SideResult) -> str | None:
    if after.shared:
        return (
            f"XLA miscompiles both sides alike: {after.shared}. That is not held against the "
            "candidate; plain `evaluate xla` finds the cause"
        )
    if before.equivalence == "error":
        return f"only the baseline fails: {before.message}" if after.verdict.passed else None
    if before.witness is None:
        return None
    fault = before.message + (f", unless {', '.join(before.needs)} is assumed" * bool(before.needs))
    if after.verdict.passed:
        return f"the candidate cures a miscompilation: the baseline is wrong, as {fault}"
    return f"the baseline is wrong too: {fault}"
