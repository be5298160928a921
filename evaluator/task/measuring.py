"""The steps that time a pair which has passed its check. Imports no JAX."""

from dataclasses import replace

from hloeval.evaluator.results.records import Result, noting
from hloeval.evaluator.runtime.errors import WorkerFailure, failure_of
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import work
from hloeval.evaluator.task.evaluation import LoadedPair
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.recording import described, untimed
from hloeval.evaluator.timing.plan import with_timing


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
