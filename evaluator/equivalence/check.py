"""Gives the verdict on two modules: prove first, then compile and run."""

from dataclasses import replace

from jaxlib.mlir import ir

from hloeval.common.modules import normalized
from hloeval.evaluator.equivalence.effects import without_callbacks
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof import prover
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.equivalence.sampling.comparison import compare
from hloeval.evaluator.equivalence.sampling.facts import facts_of
from hloeval.evaluator.equivalence.sampling.pair import Pair
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, ModuleError, Runnable, Runner
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict
from hloeval.evaluator.runtime.inside import memory_limit, stage
from hloeval.evaluator.runtime.stages import Role
from hloeval.programs.subject import Subject


def prove(subject: Subject, candidate: str, options: CheckOptions) -> Proof:
    # The prover keeps its own time. This limit is for a solver that does not stop when told to.
    with stage("proving", timeout=12 * prover.SECONDS):
        memory = min(prover.MEMORY, memory_limit() // 4)
        return prover.prove(
            subject.text,
            candidate,
            subject.domains,
            options.seed,
            memory=memory,
            assume=options.assume,
        )


def check(
    subject: Subject,
    candidate: str,
    options: CheckOptions | None = None,
    only: Arrays | None = None,
    proof: Proof | None = None,
) -> Verdict:
    """With `only`, the modules just run on this input. `proof` is one that is at hand already.

    Runs in this process, which XLA can crash or hang; `isolated.check_in` contains that.
    """
    options = options or CheckOptions()
    if proof is None:
        proof = prove(subject, candidate, options) if only is None else Proof()
    if options.proof_only:
        return _by_proof(subject, candidate, options, proof).with_proof(proof)
    try:
        verdict = _by_running(subject, candidate, options, proof, only)
    except ModuleError as error:
        verdict = Verdict("error", str(error), error.fault)
    if proof.holds and verdict.equivalence == "different" and options.allows_reordering:
        proof = Proof(None, Obstacle.CONTRADICTED)
    return verdict.with_proof(proof)


def _by_proof(subject: Subject, candidate: str, options: CheckOptions, proof: Proof) -> Verdict:
    if proof.grade == "exact":
        return Verdict("identical" if candidate == subject.text else "equivalent")
    if proof.grade == "reordered" and options.allows_reordering:
        return Verdict("equivalent")
    before, after = (facts_of(text).signature for text in (subject.text, candidate))
    reasons = {
        "reordered": "only a run can tell whether another order is within your rules for floats",
        "real": "the modules are proved equal only over the real numbers",
        None: proof.unproved if before == after else f"the signature {before} became {after}",
    }
    return Verdict("inconclusive", f"nothing was run, and {reasons[proof.grade]}")


def _by_running(
    subject: Subject, candidate: str, options: CheckOptions, proof: Proof, only: Arrays | None
) -> Verdict:
    subject, candidate = without_callbacks(subject, candidate)
    runner = Runner(options.backend)
    first = second = Runnable.compiled(Role.BASELINE, subject.text, runner)
    if not _is_same(subject.text, candidate):
        second = Runnable.compiled(Role.CANDIDATE, candidate, runner)
    if first.facts.random_values != second.facts.random_values:
        message = "the modules draw their random numbers differently, so no run can compare them"
        verdict = Verdict("inconclusive", message)
    elif (before := first.facts.signature) != (after := second.facts.signature):
        return Verdict("different", f"the signature {before} became {after}")
    else:
        verdict = compare(subject, Pair(first, second), options, proof, only)
    return replace(verdict, baseline=_compiled(first), candidate=_compiled(second))


def _is_same(baseline: str, candidate: str) -> bool:
    """Whether only the printing differs, so that one compilation serves both."""
    if baseline == candidate:
        return True
    try:
        first, second = (
            normalized(text).replace(" public @", " @") for text in (baseline, candidate)
        )
    except ir.MLIRError:
        return False
    return first == second


def _compiled(module: Runnable) -> Compiled:
    executable = module.executable
    return Compiled(executable.compile_seconds, executable.memory_bytes, executable.fingerprint)
