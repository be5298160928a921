"""The steps of an evaluation. They only steer a worker, so whatever goes wrong becomes a result.

Imports no JAX.
"""

import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict
from hloeval.evaluator.explain.counterexample import explain
from hloeval.evaluator.results.records import Phase, Result, Side, bounded_ir
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import outside, work
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.places import placed
from hloeval.evaluator.timing.plan import with_timing
from hloeval.passes.outcome import KEEP, Outcome, PassError, PassRun
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class Pair:
    subject: Subject
    candidate: str

    @property
    def texts(self) -> tuple[str, str]:
        return self.subject.text, self.candidate


@dataclass(frozen=True)
class Evaluation:
    result: Result
    pair: Pair | None = None
    """None if loading or rewriting failed, or if the modules are no longer needed."""
    dumps: tuple[PassRun, ...] = ()
    """What --print-ir-after asked for."""


Announce: TypeAlias = Callable[[Result], None]


def evaluate(worker: Worker, job: Job, announce: Announce | None = None) -> Evaluation:
    """Every step: rewrite, check, and time. `announce` gets the verdict if slow steps follow."""
    checked = rewrite_and_check(worker, job, announce)
    result = checked.result
    if checked.pair is not None and result.passed:
        if announce and job.method.plan is not None:
            announce(result)
        result = break_down(worker, job, checked.pair, measure(worker, job, checked.pair, result))
        if job.method.ablate and result.speedup is not None:
            result = ablate(worker, job, checked.pair, result)
    return Evaluation(result, dumps=checked.dumps)


def rewrite(worker: Worker, job: Job) -> Evaluation:
    """Load the program and make the candidate. The result has no verdict yet."""
    result = job.blank_result()
    try:
        subject = worker.call(work.load_subject, job)
    except Exception as error:
        return Evaluation(failed(result, error, "input"))
    result = replace(result, notices=subject.notices)
    try:
        if job.method.tune is not None:
            outcome = worker.call(work.tune, job, subject)
        elif job.candidate is not None:
            subject, outcome = worker.call(work.load_candidate, job, subject)
        elif job.optimizer.command is not None:
            outcome = worker.call(outside.rewrite, job, subject.text)
        else:
            outcome = worker.call(job.optimizer, subject.text)
    except Exception as error:
        result = replace(result, baseline=Side(ir=bounded_ir(subject.text)))
        return Evaluation(failed(result, error, "pass" if job.candidate is None else "input"))
    result = replace(result, notices=result.notices + outcome.notices)
    dumps = tuple(run for run in outcome.passes if run.ir is not None)
    return Evaluation(with_outcome(result, subject, outcome), Pair(subject, outcome.text), dumps)


def rewrite_and_check(worker: Worker, job: Job, announce: Announce | None = None) -> Evaluation:
    rewritten = rewrite(worker, job)
    if rewritten.pair is None:
        if job.optimizer.command is None or rewritten.result.fault != "pass":
            return rewritten
        subject = worker.call(work.load_subject, job)
        return Evaluation(outside.explain_failure(worker, job, subject, rewritten.result))
    result = judge(worker, job, rewritten.pair, rewritten.result, announce=announce)
    return replace(rewritten, result=result)


def judge(
    worker: Worker,
    job: Job,
    pair: Pair,
    result: Result,
    shrinks: bool = True,
    announce: Announce | None = None,
    explains: bool = True,
) -> Result:
    """Add the verdict on equivalence and, for a wrong candidate, what shows it."""
    options = job.method.check
    try:
        verdict = check_in(worker, pair.subject, pair.candidate, options)
    except Exception as error:
        return failed(result, error, "run")
    result = judged(result, verdict)
    if verdict.equivalence != "different" or verdict.witness is None or not explains:
        return result
    optimizer, folder = None if job.candidate else job.optimizer, job.method.failures
    if announce and optimizer is not None:
        announce(result)
    try:
        if optimizer is not None and optimizer.command is not None:
            return outside.explain(
                worker, job, pair.subject, pair.candidate, verdict.witness, result
            )
        found = explain(
            worker,
            pair.subject,
            pair.candidate,
            verdict.witness,
            options,
            optimizer,
            folder,
            shrinks,
        )
    except Exception as error:  # the finding stands without its explanation
        return noting(result, f"the failure could not be explained: {described(error)}")
    with suppress(UserError, PassError, WorkerFailure):
        found = worker.call(placed, job, pair.subject.text, found)
    return replace(result, counterexample=found)


def measure(worker: Worker, job: Job, pair: Pair, result: Result) -> Result:
    """Add the verdict on speed."""
    method = job.method
    if method.plan is None:
        return result
    if result.same_hlo and not method.always_time:
        return replace(result, speed="same")
    try:
        replicas = worker.call(work.time_pair, pair.subject, pair.texts, method.check, method.plan)
    except Exception as error:
        return untimed(result, error)
    return with_timing(result, replicas)


def ablate(worker: Worker, job: Job, pair: Pair, result: Result) -> Result:
    """Add the speedup without each pattern. Each such module is checked before it is timed."""
    speedups = {pair.subject.text: 1.0, pair.candidate: result.speedup}
    by_hlo = {result.baseline.hlo_digest: 1.0, result.candidate.hlo_digest: result.speedup}
    settings = job.optimizer.settings
    ablation: dict[str, float | None] = {}
    for pattern in result.fired:
        fewer = replace(settings, disabled=settings.disabled | {pattern}, explain=False)
        try:
            text = worker.call(replace(job.optimizer, settings=fewer), pair.subject.text).text
        except (PassError, WorkerFailure) as error:
            result, ablation[pattern] = noting(result, f"without {pattern}: {error}"), None
            continue
        if text not in speedups:
            other = Pair(pair.subject, text)
            found = judge(worker, job, other, job.blank_result(), explains=False)
            if not found.passed:
                result = noting(result, f"without {pattern}: {found.equivalence}: {found.message}")
            elif found.candidate.hlo_digest not in by_hlo:
                by_hlo[found.candidate.hlo_digest] = measure(worker, job, other, found).speedup
            speedups[text] = by_hlo[found.candidate.hlo_digest] if found.passed else None
        ablation[pattern] = speedups[text]
    return replace(result, ablation=ablation)


def break_down(worker: Worker, job: Job, pair: Pair, result: Result) -> Result:
    """Add where the time goes, if that was asked for."""
    options, grouping = job.method.check, job.method.kernels
    try:
        if job.method.phases:
            result = replace(result, phases=worker.call(work.time_phases, job, pair.subject))
        if grouping is None:
            return result
        kernels = worker.call(work.time_kernels, pair.subject, pair.texts, options, grouping)
    except Exception as error:
        return noting(result, f"not profiled: {described(error)}")
    return replace(result, kernels=kernels) if kernels else noting(result, "no kernel matched")


def untimed(result: Result, error: Exception) -> Result:
    """A timing that meets a limit decides nothing. One that fails in any other way is an error."""
    if isinstance(error, WorkerFailure) and error.kind != "crash":
        return noting(replace(result, speed="inconclusive"), f"not timed: {error}")
    in_candidate = isinstance(error, WorkerFailure) and error.role is Role.CANDIDATE
    return failed(result, error, "pass" if in_candidate else "run")


def failed(result: Result, error: Exception, suspect: Literal["pass", "input", "run"]) -> Result:
    """`suspect` answers for a crash or a limit. Other errors say themselves whose they are."""
    if isinstance(error, UserError):
        suspect = "input"
    elif not isinstance(error, PassError | WorkerFailure):
        suspect = "run"
    return replace(result, equivalence="error", message=described(error), fault=suspect)


def noting(result: Result, notice: str) -> Result:
    return replace(result, notices=(*result.notices, notice))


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
        declined=any(decision.chosen == KEEP for decision in outcome.decisions),
        baseline=Side(outcome.ops_before, ir=bounded_ir(subject.text)),
        candidate=Side(outcome.ops_after, ir=bounded_ir(outcome.text) if changed else None),
    )


def judged(result: Result, verdict: Verdict) -> Result:
    return replace(
        result,
        equivalence=verdict.equivalence,
        message=verdict.message,
        fault=verdict.fault,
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
