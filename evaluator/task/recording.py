"""Enters an outcome, a verdict or a failure into a result. Imports no JAX."""

import os
import traceback
from dataclasses import replace
from typing import Literal

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict
from hloeval.evaluator.optimizers.steps import CannotStart
from hloeval.evaluator.results.records import Phase, Result, Side, bounded_ir, noting
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure, failure_of
from hloeval.evaluator.runtime.stages import Role
from hloeval.passes.outcome import KEEP, Outcome, PassError
from hloeval.programs.subject import Subject


def untimed(result: Result, error: Exception) -> Result:
    """A timing that meets a limit decides nothing. One that fails in any other way is an error."""
    if isinstance(error, WorkerFailure) and error.kind != "crash":
        return noting(
            replace(result, speed="inconclusive", failure=failure_of(error)), f"not timed: {error}"
        )
    in_candidate = isinstance(error, WorkerFailure) and error.role is Role.CANDIDATE
    return failed(result, error, "pass" if in_candidate else "run")


def failed(result: Result, error: Exception, suspect: Literal["pass", "input", "run"]) -> Result:
    """`suspect` answers for a crash or a limit. Other errors say themselves whose they are."""
    if isinstance(error, CannotStart):
        raise error
    failure = failure_of(error) if isinstance(error, PassError | WorkerFailure) else None
    if failure is None:
        suspect = "input" if isinstance(error, UserError) else "run"
    message = described(error)
    return replace(result, equivalence="error", message=message, fault=suspect, failure=failure)


def described(error: Exception) -> str:
    if isinstance(error, UserError | PassError | WorkerFailure | BackendError):
        return str(error)
    if os.environ.get("HLOEVAL_TRACEBACK"):
        return "".join(traceback.format_exception(error))
    return f"unexpected {type(error).__name__}: {error}. HLOEVAL_TRACEBACK=1 shows where."


def with_outcome(result: Result, subject: Subject, outcome: Outcome) -> Result:
    changed = outcome.text != subject.text
    return replace(
        result,
        equivalence="inconclusive" if changed else "identical",
        rewrites=outcome.rewrites,
        fired=dict(outcome.fired),
        applied=tuple(sorted({each.pattern for each in outcome.trace if not each.supporting})),
        passes=tuple(Phase(run.name, run.seconds, run.ops_after) for run in outcome.passes),
        remarks=outcome.remarks,
        declined=any(each.chosen == KEEP or not outcome.rewrites for each in outcome.decisions),
        declines={} if outcome.rewrites else outcome.declines,
        baseline=Side(outcome.ops_before, ir=bounded_ir(subject.text)),
        candidate=Side(outcome.ops_after, ir=bounded_ir(outcome.text) if changed else None),
    )


def judged(result: Result, verdict: Verdict) -> Result:
    return replace(
        result,
        equivalence=verdict.equivalence,
        message=verdict.message,
        fault=verdict.fault,
        failure=verdict.failure,
        max_error=verdict.max_error,
        judge=verdict.judge,
        proof=verdict.proof,
        unproved=verdict.unproved,
        needs=verdict.needs,
        notices=result.notices + verdict.notices,
        same_hlo=verdict.same_hlo,
        baseline=replace(compiled(result.baseline, verdict.baseline), error=verdict.errors[0]),
        candidate=replace(compiled(result.candidate, verdict.candidate), error=verdict.errors[1]),
    )


def compiled(side: Side, facts: Compiled | None) -> Side:
    if facts is None:
        return side
    return replace(
        side,
        compile_seconds=facts.seconds,
        memory_bytes=facts.memory_bytes,
        hlo_digest=facts.fingerprint,
    )
