"""A check inside a worker, where a crash or a hang becomes a verdict. Imports no JAX."""

from collections.abc import Sequence

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.subject import Subject


def check_in(
    worker: Worker,
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    only: Sequence[Array] | None = None,
) -> Verdict:
    """Raises UserError for a missing backend, a module too large, or a bad inputs file."""
    try:
        return worker.call(_check, subject, candidate, options, only)
    except WorkerFailure as failure:
        # A slow compilation or a large buffer is a matter of limits; this is the rewrite's doing.
        is_endless = failure.kind == "timeout" and failure.stage == "running the candidate"
        is_broken = failure.kind == "crash" and failure.stage.endswith("the candidate")
        return Verdict("error", str(failure), "pass" if is_endless or is_broken else "run")


def _check(
    subject: Subject, candidate: str, options: CheckOptions, only: Sequence[Array] | None
) -> Verdict:
    from hloeval.evaluator.equivalence.check import check

    return check(subject, candidate, options, only)
