"""The steps of an evaluation in which XLA is the optimizer. Imports no JAX."""

from dataclasses import replace

from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.evaluation import Announce, Evaluation
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.measuring import measure
from hloeval.evaluator.task.recording import described, failed, judged
from hloeval.evaluator.task.xla_ablation import with_ablation
from hloeval.evaluator.xla import comparison, explanation
from hloeval.evaluator.xla.reproducer import with_reproducer
from hloeval.evaluator.xla.validation import Validation, validated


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
