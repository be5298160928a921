"""A check inside a worker, where a crash or a hang becomes a verdict. Imports no JAX."""

from hloeval.evaluator.check.options import CheckOptions
from hloeval.evaluator.check.verdict import Verdict
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.subject import Subject


def check_in(worker: Worker, subject: Subject, candidate: str, options: CheckOptions) -> Verdict:
    """Raises UserError for a missing backend, a module too large, or a bad inputs file."""
    try:
        return worker.call(_check, subject, candidate, options)
    except WorkerFailure as failure:
        return Verdict("error", str(failure), "pass" if "candidate" in failure.stage else "run")


def _check(subject: Subject, candidate: str, options: CheckOptions) -> Verdict:
    from hloeval.evaluator.check.equivalence import check

    return check(subject, candidate, options)
