"""The steps of an evaluation. They only steer a worker, so whatever goes wrong becomes a result.

Imports no JAX.
"""

from dataclasses import replace
from functools import partial

from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Intermediates
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.explain import finding as findings
from hloeval.evaluator.explain.finding import Effort, Finding
from hloeval.evaluator.explain.symptoms import Evidence
from hloeval.evaluator.optimizers.optimizer import rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.results.records import Result, Side, Status, bounded_ir, noting
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import work
from hloeval.evaluator.task.evaluation import Announce, Check, Evaluation, LoadedPair
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.measuring import break_down, measure
from hloeval.evaluator.task.recording import failed, judged, with_outcome
from hloeval.evaluator.task.verdicts import key_of_pair
from hloeval.evaluator.task.xla_steps import checked_by_xla, timed_by_xla
from hloeval.passes.outcome import Outcome, PassError
from hloeval.programs.subject import Subject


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
    check = partial(check_before_timing if will_time else check_in, intermediates=_way(job, done))
    done = checked(worker, job, done, check)
    is_timed = done.result.passed and job.method.plan is not None
    if announce and (is_timed or (done.witness and job.candidate is None)):
        announce(done.result)
    return timed(worker, job, explained(worker, job, done))


def check_before_timing(
    worker: Worker,
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    intermediates: Intermediates | None = None,
) -> Verdict:
    """The worker keeps its compilations for the timing, most of whose time goes to compiling."""
    worker.call(work.share_compilations, True)
    is_needed = False
    try:
        verdict = check_in(worker, subject, candidate, options, intermediates=intermediates)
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
    result = with_outcome(result, subject, outcome)
    return Evaluation(result, subject, outcome.text, dumps=dumps, choices=outcome.choices)


def not_rewritten(job: Job, subject: Subject, error: Exception) -> Evaluation:
    baseline = Side(ir=bounded_ir(subject.text))
    result = replace(job.blank_result(), notices=subject.notices, baseline=baseline)
    return Evaluation(failed(result, error, "pass" if job.candidate is None else "input"), subject)


def checked(worker: Worker, job: Job, done: Evaluation, check: Check | None = None) -> Evaluation:
    """With the verdict on equivalence, if there is a candidate."""
    if (pair := done.pair) is None:
        return done
    check = check or partial(check_in, intermediates=_way(job, done))
    try:
        verdict = check(worker, pair.subject, pair.candidate, job.method.check)
    except Exception as error:
        return replace(done, result=failed(done.result, error, "run"))
    return replace(done, result=judged(done.result, verdict), witness=verdict.witness)


def _way(job: Job, done: Evaluation) -> Intermediates | None:
    """What gives the modules that our own passes went through, so that proofs can be chained."""
    own = job.optimizer
    if job.candidate is not None or not isinstance(own, Passes) or own.given is not None:
        return None
    if sum(done.result.fired.values()) < 2:  # nothing lies in between
        return None
    return (own if job.method.tune is None else own.choosing(done.choices)).intermediates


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
