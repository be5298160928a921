"""Makes what the fuzzer found small, and explains it. Imports no JAX."""

from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.job import Job


def explained(worker: Worker, job: Job, result: Result) -> Result:
    return steps.evaluate(worker, job).result
