"""The steps of an evaluation. They only steer a worker, so whatever goes wrong becomes a result.

Imports no JAX.
"""

import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict, Witness
from hloeval.evaluator.explain import finding as findings
from hloeval.evaluator.explain.finding import Effort, Finding
from hloeval.evaluator.explain.symptoms import Evidence
from hloeval.evaluator.optimizers.optimizer import rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.steps import CannotStart
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.results.records import Phase, Result, Side, Status, bounded_ir, noting
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure, failure_of
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import work
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.verdicts import key_of_pair
from hloeval.evaluator.task.xla_ablation import with_ablation
from hloeval.evaluator.timing.plan import with_timing
from hloeval.evaluator.xla import comparison, explanation
from hloeval.evaluator.xla.reproducer import with_reproducer
from hloeval.evaluator.xla.validation import Validation, validated
from hloeval.passes.outcome import KEEP, Outcome, PassError, PassRun
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class LoadedPair:
    subject: Subject
    candidate: str

    @property
    def texts(self) -> tuple[str, str]:
        return self.subject.text, self.candidate


@dataclass(frozen=True)
class Evaluation:
    """A result so far, with the modules that the next step needs."""

    result: Result
    subject: Subject | None = None
    """None if loading failed."""
    candidate: str | None = None
    """None if rewriting failed too."""
    witness: Witness | None = None
    dumps: tuple[PassRun, ...] = ()
    """What --print-ir-after asked for."""

    @property
    def pair(self) -> LoadedPair | None:
        return LoadedPair(self.subject, self.candidate) if self.subject and self.candidate else None


Announce: TypeAlias = Callable[[Result], None]
Check: TypeAlias = Callable[[Worker, Subject, str, CheckOptions], Verdict]


def evaluate(worker: Worker, job: Job, announce: Announce | None = None) -> Evaluation:
    """Every step: rewrite, check, explain and time. `announce` gets the verdict if slow steps
    follow. If the job's earlier result still stands, only that digest comes back."""
    done, digest = rewrite(worker, job), ""
    forced = forced_rewrite(worker, job, done)
    if job.resumes is not None and done.pair is not None:
        method, other = replace(job.method, failures=None), forced and forced.candidate
        digest = key_of_pair(
            done.pair.subject, done.pair.candidate, method, done.result.fired, other
        )
    if isinstance(job.optimizer, Xla) and (not digest or digest != job.resumes):
        done = timed_by_xla(worker, job, checked_by_xla(worker, job, done, announce), announce)
    elif not digest or digest != job.resumes:
        done = concluded(worker, job, done, announce)
        if forced and job.forced and done.result.passed:
            trial = concluded(worker, job.forced, forced).result
            done = replace(done, result=replace(done.result, forced=trial))
    return Evaluation(replace(done.result, digest=digest), dumps=done.dumps)


def concluded(
    worker: Worker, job: Job, done: Evaluation, announce: Announce | None = None
) -> Evaluation:
    """A rewrite, checked and then explained or timed."""
    will_time = job.method.plan is not None and done.result.candidate.ir is not None
    done = checked(worker, job, done, check_before_timing if will_time else check_in)
    is_timed = done.result.passed and job.method.plan is not None
    if announce and (is_timed or (done.witness and job.candidate is None)):
        announce(done.result)
    return timed(worker, job, explained(worker, job, done))


def check_before_timing(
    worker: Worker, subject: Subject, candidate: str, options: CheckOptions
) -> Verdict:
    """The worker keeps its compilations for the timing, most of whose time goes to compiling."""
    worker.call(work.share_compilations, True)
    is_needed = False
    try:
        verdict = check_in(worker, subject, candidate, options)
        is_needed = verdict.passed and not verdict.same_hlo
    finally:
        if not is_needed:
            worker.call(work.share_compilations, False)
    return verdict


def forced_rewrite(worker: Worker, job: Job, done: Evaluation) -> Evaluation | None:
    """What --force makes of a program in which the passes have declined every rewrite."""
    result, subject, forced = done.result, done.subject, job.forced
    if not (forced and subject) or result.rewrites or not (result.declined or result.declines):
        return None
    try:
        outcome = worker.call(rewritten, forced.optimizer, subject.text, forced.source)
    except Exception as error:
        return not_rewritten(forced, subject, error)
    return rewritten_as(forced, subject, outcome) if outcome.rewrites else None


def rewrite(worker: Worker, job: Job) -> Evaluation:
    """Load the program and make the candidate. The result has no verdict yet."""
    result = job.blank_result()
    try:
        subject = worker.call(work.load_subject, job)
    except Exception as error:
        return Evaluation(failed(result, error, "input"))
    try:
        if job.method.tune is not None:
            outcome = worker.call(work.tune, job, subject)
        elif job.candidate is not None:
            subject, outcome = worker.call(work.load_candidate, job, subject)
        else:
            outcome = worker.call(rewritten, job.optimizer, subject.text, job.source)
    except Exception as error:
        return not_rewritten(job, subject, error)
    return rewritten_as(job, subject, outcome)


def rewritten_as(job: Job, subject: Subject, outcome: Outcome) -> Evaluation:
    result = replace(job.blank_result(), notices=subject.notices + outcome.notices)
    dumps = tuple(run for run in outcome.passes if run.ir is not None)
    return Evaluation(with_outcome(result, subject, outcome), subject, outcome.text, dumps=dumps)


def not_rewritten(job: Job, subject: Subject, error: Exception) -> Evaluation:
    baseline = Side(ir=bounded_ir(subject.text))
    result = replace(job.blank_result(), notices=subject.notices, baseline=baseline)
    return Evaluation(failed(result, error, "pass" if job.candidate is None else "input"), subject)


def checked(worker: Worker, job: Job, done: Evaluation, check: Check | None = None) -> Evaluation:
    """With the verdict on equivalence, if there is a candidate."""
    if (pair := done.pair) is None:
        return done
    own, is_plain = job.optimizer, job.candidate is None and job.method.tune is None
    if check is None and is_plain and isinstance(own, Passes) and own.given is None:
        check = partial(check_in, intermediates=own.intermediates)
    try:
        verdict = (check or check_in)(worker, pair.subject, pair.candidate, job.method.check)
    except Exception as error:
        return replace(done, result=failed(done.result, error, "run"))
    return replace(done, result=judged(done.result, verdict), witness=verdict.witness)


def checked_by_xla(
    worker: Worker, job: Job, done: Evaluation, announce: Announce | None = None
) -> Evaluation:
    """With the verdict on the candidate's compiler if the baseline has another, or else on XLA."""
    options = job.method.check
    if done.subject is None or options.compiles_alike:
        return compiled_by_xla(worker, job, done, announce)
    try:
        found = comparison.compared(worker, done.subject, options)
    except Exception as error:
        return replace(done, result=failed(done.result, error, "run"))
    result = replace(judged(done.result, found.verdict), rewrites=len(found.passes))
    if result.status == Status.FINDING:
        result = with_reproducer(result, found, options, job.optimizer, job.method.failures)
    return replace(done, result=result)


def timed_by_xla(
    worker: Worker, job: Job, done: Evaluation, announce: Announce | None
) -> Evaluation:
    """Plain XLA has no baseline to be timed against, but its passes are worth something even on a
    program that it gets wrong."""
    result, method = done.result, job.method
    if (pair := done.pair) is None or method.plan is None:
        return done
    is_plain = method.check.compiles_alike
    is_timed = result.passed and (method.always_time if is_plain else result.baseline.hlo_digest)
    is_ablated = method.ablate and (is_timed or (is_plain and result.equivalence != "error"))
    if announce and result.passed and (is_timed or is_ablated):
        announce(result)
    if is_timed:
        result = measure(worker, job, pair, result)
    if is_ablated and (is_plain or result.speedup or result.same_hlo):
        try:
            result = with_ablation(worker, job, pair.subject, result)
        except Exception as error:
            result = replace(result, unsettled=True, message=f"not ablated: {described(error)}")
    return replace(done, result=result)


def compiled_by_xla(
    worker: Worker, job: Job, done: Evaluation, announce: Announce | None = None
) -> Evaluation:
    """With the verdict on XLA's compilation of the program, and all about a fault."""
    if done.subject is None:
        return done
    options, dump = job.method.check, job.ref.path if job.is_dump else None
    try:
        found = validated(worker, done.subject, options, dump)
    except Exception as error:
        return replace(done, result=failed(done.result, error, "run"))
    result = with_validation(done.result, found)
    if found.is_finding:
        if announce:
            announce(result)
        result = explanation.explained(
            worker, result, found, options, job.method.failures, job.is_dump
        )
    return replace(done, result=result)


def with_validation(result: Result, found: Validation) -> Result:
    result = replace(judged(result, found.verdict), steps=found.steps, rewrites=len(found.steps))
    return explanation.with_blame(result, found)


def finding_in(job: Job, done: Evaluation) -> Finding | None:
    """A fault of the optimizer's, or a rewrite that XLA gets wrong."""
    is_fault = done.result.status == Status.FINDING or done.result.is_miscompiled
    return as_finding(job, done) if is_fault and done.subject else None


def as_finding(job: Job, done: Evaluation) -> Finding:
    assert done.subject is not None
    evidence, optimizer = Evidence(done.subject, done.candidate, done.witness), job.optimizer
    if job.candidate is not None or (job.method.tune is not None and done.candidate is None):
        return Finding(done.result, evidence, job.method.check, folder=job.method.failures)
    return Finding(
        done.result, evidence, job.method.check, optimizer, job.source, job.method.failures
    )


def explained(
    worker: Worker, job: Job, done: Evaluation, effort: Effort | None = None
) -> Evaluation:
    """With blame, a small module and a reproducer, if there is a finding."""
    if (finding := finding_in(job, done)) is None or done.result.status != Status.FINDING:
        return done
    effort = effort or Effort(Effort.seconds if finding.optimizer else 0)
    return replace(done, result=findings.explained(worker, finding, effort).result)


def rewrite_and_check(worker: Worker, job: Job) -> Evaluation:
    if isinstance(job.optimizer, Xla):
        return checked_by_xla(worker, job, rewrite(worker, job))
    return explained(worker, job, checked(worker, job, rewrite(worker, job)))


def timed(worker: Worker, job: Job, done: Evaluation) -> Evaluation:
    """With all that the job's method measures of a candidate that has passed."""
    if (pair := done.pair) is None or not done.result.passed:
        return done
    result = break_down(worker, job, pair, measure(worker, job, pair, done.result))
    if job.method.ablate and result.speedup is not None:
        result = ablate(worker, job, pair, result)
    return replace(done, result=result)


def measure(worker: Worker, job: Job, pair: LoadedPair, result: Result) -> Result:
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


def ablate(worker: Worker, job: Job, pair: LoadedPair, result: Result) -> Result:
    """Add the speedup without each pattern. Each such module is checked before it is timed."""
    speedups = {pair.subject.text: 1.0, pair.candidate: result.speedup}
    by_hlo = {result.baseline.hlo_digest: 1.0, result.candidate.hlo_digest: result.speedup}
    settings = job.optimizer.settings
    ablation: dict[str, float | None] = {}
    for pattern in result.fired:
        fewer = replace(settings, disabled=settings.disabled | {pattern}, explain=False)
        try:
            text = worker.call(
                rewritten, replace(job.optimizer, settings=fewer), pair.subject.text
            ).text
        except (PassError, WorkerFailure) as error:
            result, ablation[pattern] = noting(result, f"without {pattern}: {error}"), None
            continue
        if text not in speedups:
            other = LoadedPair(pair.subject, text)
            found = checked(worker, job, Evaluation(job.blank_result(), pair.subject, text)).result
            if not found.passed:
                result = noting(result, f"without {pattern}: {found.equivalence}: {found.message}")
            elif found.candidate.hlo_digest not in by_hlo:
                by_hlo[found.candidate.hlo_digest] = measure(worker, job, other, found).speedup
            speedups[text] = by_hlo[found.candidate.hlo_digest] if found.passed else None
        ablation[pattern] = speedups[text]
    return replace(result, ablation=ablation)


def break_down(worker: Worker, job: Job, pair: LoadedPair, result: Result) -> Result:
    """Add where the time goes, if that was asked for."""
    options, grouping = job.method.check, job.method.kernels
    try:
        if job.method.phases:
            result = replace(result, phases=worker.call(work.time_phases, job, pair.subject))
        if grouping is None:
            return result
        kernels = worker.call(work.time_kernels, pair.subject, pair.texts, options, grouping)
    except Exception as error:
        failure = failure_of(error) if isinstance(error, WorkerFailure) else None
        return noting(replace(result, failure=failure), f"not profiled: {described(error)}")
    return replace(result, kernels=kernels) if kernels else noting(result, "no kernel matched")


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
        declined=any(decision.chosen == KEEP for decision in outcome.decisions),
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
