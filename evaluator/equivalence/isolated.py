"""A check inside a worker, where a crash or a hang becomes a verdict. Imports no JAX."""

from collections.abc import Sequence

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Intermediates, Obstacle, Proof
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.runtime.errors import WorkerFailure, failure_of
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.subject import Subject

_LIMITS = {"timeout": Obstacle.TIME, "memory": Obstacle.MEMORY}


def check_in(
    worker: Worker,
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    only: Sequence[Array] | None = None,
    proof: Proof | None = None,
    intermediates: Intermediates | None = None,
) -> Verdict:
    """Raises UserError for a missing backend, a module too large, or a bad inputs file."""
    if proof is None:
        proof = (
            prove_in(worker, subject, candidate, options, intermediates)
            if only is None
            else Proof()
        )
    try:
        return worker.call(_check, subject, candidate, options, only, proof)
    except WorkerFailure as failure:
        # A slow compilation or a large buffer is a matter of limits; this is the rewrite's doing.
        is_running = failure.stage == Work(Activity.RUNNING, Role.CANDIDATE)
        is_endless = failure.kind == "timeout" and is_running
        is_broken = failure.kind == "crash" and failure.role is Role.CANDIDATE
        verdict = Verdict(
            "error", str(failure), "pass" if is_endless or is_broken else "run", failure_of(failure)
        )
        return verdict.with_proof(proof)


def prove_in(
    worker: Worker,
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    intermediates: Intermediates | None = None,
) -> Proof:
    """Whatever happens to the prover, the modules can still be tested."""
    try:
        return worker.call(_prove, subject, candidate, options, intermediates)
    except WorkerFailure as failure:
        obstacle = _LIMITS.get(failure.kind)
        detail = "" if obstacle else failure.cause
        return Proof(None, obstacle or Obstacle.FAILED, detail, failure=failure_of(failure))


def _prove(
    subject: Subject, candidate: str, options: CheckOptions, intermediates: Intermediates | None
) -> Proof:
    from hloeval.evaluator.equivalence.check import prove

    return prove(subject, candidate, options, intermediates)


def _check(
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    only: Sequence[Array] | None,
    proof: Proof,
) -> Verdict:
    from hloeval.evaluator.equivalence.check import check

    return check(subject, candidate, options, only, proof)
