"""Finds a wrong rewrite in the user's own file. Runs in a worker."""

from dataclasses import replace

from hloeval.evaluator.results.records import Counterexample
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.work import load_subject


def placed(job: Job, text: str, found: Counterexample) -> Counterexample:
    """`found.location` is a line of `text`, the module as loaded, which the user never sees.

    So the passes run again on the module with its source locations, and the traces are aligned.
    """
    if found.location is None or job.method.load.locations:
        return found
    method = replace(job.method, load=replace(job.method.load, locations=True))
    located = job.optimizer(load_subject(replace(job, method=method)).text).trace
    for plain, same in zip(job.optimizer(text).trace, located, strict=False):
        if plain.location == found.location and plain.pattern == same.pattern == found.pattern:
            return replace(found, location=same.location)
    return found
