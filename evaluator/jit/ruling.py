"""Whether `optimize` may use a rewrite. These functions run in a worker, which has the checker."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from hloeval.common.dtypes import Array
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Intermediates, Obstacle, Proof
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.results.records import Grade
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.timing.brief import BriefTiming
from hloeval.programs.subject import Subject

_LEAST_PROOF_SECONDS, _OPS_A_PROOF_SECOND = 3.0, 400


@dataclass(frozen=True)
class Ruling:
    objection: str | None
    """None if the rewrite has passed."""
    proof: Grade | None = None
    obstacle: Obstacle | None = None
    is_wrong: bool = False
    """Some input shows a difference, so it is of no use for other arguments either."""
    is_lasting: bool = True
    """No limit or crash has cut the check short."""
    miscompile: str | None = None
    """XLA gets the function wrong on these arguments, and not because of the rewrite."""
    timing: BriefTiming | None = None

    @property
    def is_slower(self) -> bool:
        """The rewrite is right, and the original is measurably faster."""
        return self.timing is not None and self.timing.is_slower


def by_proof(baseline: str, candidate: str, why_not_run: str) -> Ruling:
    """Where nothing can be run. A proof of `reordered` says nothing about accuracy."""
    from hloeval.evaluator.equivalence.proof import prover

    return _ruled_by_proof(prover.prove(baseline, candidate), why_not_run)


def by_running(
    baseline: str,
    candidate: str,
    options: CheckOptions,
    arguments: Sequence[Array | None],
    is_timed: bool,
    earlier: Ruling | None,
    intermediates: Intermediates,
) -> Ruling:
    """`earlier` is a pass of the same modules with other arguments, whose timing stands."""
    from hloeval.evaluator.equivalence.check import check
    from hloeval.evaluator.jit.timing import timing_of
    from hloeval.evaluator.runtime.executable import shared_compilations
    from hloeval.evaluator.runtime.starts import with_safe_starts

    try:
        subject = _loaded(baseline, options)
    except UserError as error:
        return by_proof(baseline, candidate, f"it cannot be run apart ({error})")
    after = _loaded(candidate, options).text
    if with_safe_starts(after)[0] != after:  # the check would run that form, and JAX this one
        return Ruling("it has an index that this jaxlib may miscompile (see docs/passes.md).")
    given = [array for array in arguments if array is not None]
    if earlier is not None and len(given) == len(arguments):
        proof = Proof(earlier.proof, earlier.obstacle)
        verdict = check(subject, after, options, given, proof)
        if verdict.passed or verdict.equivalence == "different":  # one input may not settle it
            return replace(_ruled(verdict, proof), timing=earlier.timing)
    pairs = zip(subject.arguments, arguments, strict=True)
    subject = replace(subject, arguments=tuple(replace(a, example=x) for a, x in pairs))
    with shared_compilations():
        with ThreadPoolExecutor(1) as threads, Worker() as prover:  # while XLA compiles
            proving = threads.submit(_prove_in, prover, subject.text, after, intermediates)
            verdict = check(subject, after, options, proof=proving.result)
        is_new = is_timed and earlier is None
        timing = timing_of(subject, after, options, verdict) if is_new else None
    if verdict.fault == "input":
        return _ruled_by_proof(proving.result(), f"it cannot be run apart ({verdict.message})")
    return replace(_ruled(verdict, proving.result()), timing=timing)


def _loaded(text: str, options: CheckOptions) -> Subject:
    from hloeval.programs.load import load_text
    from hloeval.programs.ref import LoadOptions

    return load_text(text, "the module", LoadOptions(backend=options.backend))


def _prove_in(worker: Worker, baseline: str, candidate: str, intermediates: Intermediates) -> Proof:
    """Within about the time that the two compilations take. Without a proof, more inputs run."""
    from hloeval.evaluator.equivalence.proof import prover

    seconds = max(_LEAST_PROOF_SECONDS, baseline.count("\n") / _OPS_A_PROOF_SECOND)
    try:
        return worker.call(
            prover.prove,
            baseline,
            candidate,
            seconds=min(seconds, prover.SECONDS),
            intermediates=intermediates,
        )
    except WorkerFailure as failure:
        return Proof(None, Obstacle.FAILED, failure.cause)


def _ruled(verdict: Verdict, proof: Proof) -> Ruling:
    if verdict.passed:
        return Ruling(None, proof.grade, proof.obstacle, miscompile=verdict.miscompile)
    return Ruling(
        f"the check says {verdict.equivalence}: {verdict.message}",
        is_wrong=verdict.equivalence == "different",
        is_lasting=verdict.equivalence != "error",
    )


def _ruled_by_proof(proof: Proof, why_not_run: str) -> Ruling:
    if proof.grade == "exact":
        return Ruling(None, proof.grade)
    found = f"it is proved only {proof.grade}" if proof.grade else proof.unproved
    return Ruling(
        f"{why_not_run}, so only a proof of exact will do, and {found}.",
        is_lasting=proof.obstacle not in (Obstacle.MEMORY, Obstacle.FAILED),
    )
