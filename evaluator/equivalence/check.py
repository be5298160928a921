"""Gives the verdict on two modules: prove first, then compile and run."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import prod

from jaxlib.mlir import ir

from hloeval.evaluator.equivalence.backend.compiled import Arrays, Device, ModuleError
from hloeval.evaluator.equivalence.effects import without_callbacks
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.pair import Pair
from hloeval.evaluator.equivalence.proof import prover
from hloeval.evaluator.equivalence.proof.outcome import Intermediates, Obstacle, Proof
from hloeval.evaluator.equivalence.reference.graph import read_graph
from hloeval.evaluator.equivalence.sampling.comparison import compare
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict
from hloeval.evaluator.results.records import Failure
from hloeval.evaluator.runtime.inside import memory_limit, stage
from hloeval.evaluator.runtime.stages import Role
from hloeval.ir.raw import normalized
from hloeval.programs.subject import Subject

_MODEL_SIZE, _MODEL_SECONDS = 2**25, 1.0
"""With so many elements in its arguments, a pair is proved at once from what the modules share,
or not in any time that a user would wait."""
_LINES_A_SECOND = 5000


def prove(
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    intermediates: Intermediates | None = None,
) -> Proof:
    # The prover keeps its own time. This limit is for a solver that does not stop when told to.
    with stage("proving", timeout=12 * prover.SECONDS):
        memory = min(prover.MEMORY, memory_limit() // 4)
        is_model = sum(prod(each.type.shape) for each in subject.arguments) > _MODEL_SIZE
        reading = (subject.text.count("\n") + candidate.count("\n")) / _LINES_A_SECOND
        seconds = _MODEL_SECONDS if is_model else prover.SECONDS * (2 if intermediates else 1)
        return prover.prove(
            subject.text,
            candidate,
            subject.domains,
            options.seed,
            seconds=reading + seconds,
            memory=memory,
            assume=options.assume,
            intermediates=None if is_model else intermediates,
        )


def check(
    subject: Subject,
    candidate: str,
    options: CheckOptions | None = None,
    only: Arrays | None = None,
    proof: Proof | Callable[[], Proof] | None = None,
) -> Verdict:
    """With `only`, the modules just run on this input. `proof` is one that is at hand already,
    or a function that waits for one, which is called once both modules are compiled.

    Runs in this process, which XLA can crash or hang; `isolated.check_in` contains that.
    """
    options = options or CheckOptions()
    if proof is None:
        proof = prove(subject, candidate, options) if only is None else Proof()
    if options.proof_only:
        proof = proof if isinstance(proof, Proof) else proof()
        return _by_proof(subject, candidate, options, proof).with_proof(proof)
    awaited = cache(lambda: proof if isinstance(proof, Proof) else proof())
    try:
        verdict = _by_running(subject, candidate, options, awaited, only)
    except ModuleError as error:
        verdict = Verdict("error", str(error), error.fault, Failure("error", str(error.work)))
    return _with_proof(verdict, awaited(), options)


def _with_proof(verdict: Verdict, proof: Proof, options: CheckOptions) -> Verdict:
    # A proof of `reordered` says nothing about accuracy, so a loss of it contradicts nothing.
    is_denied = proof.grade == "exact" or (proof.holds and not verdict.is_loss)
    if is_denied and verdict.equivalence == "different" and options.allows_reordering:
        proof = Proof(None, Obstacle.CONTRADICTED)
    return verdict.with_proof(proof)


def _by_proof(subject: Subject, candidate: str, options: CheckOptions, proof: Proof) -> Verdict:
    before, after = (read_graph(text).signature for text in (subject.text, candidate))
    if before != after:
        return Verdict("different", f"the signature {before} became {after}")
    if not options.compiles_alike:
        message = "nothing was run, and only a run shows what other compiler options change"
        return Verdict("inconclusive", message)
    if proof.grade == "exact":
        return Verdict("identical" if candidate == subject.text else "equivalent", judge="proof")
    if proof.grade == "reordered" and options.allows_reordering:
        notice = "the order of sums or products changed, and only a run measures what that costs"
        return Verdict("equivalent", judge="proof", notices=(notice,))
    reasons = {
        "reordered": "only a run can tell whether another order is within your rules for floats",
        "real": "the modules are proved equal only over the real numbers",
        None: proof.unproved,
    }
    return Verdict("inconclusive", f"nothing was run, and {reasons[proof.grade]}")


def _by_running(
    subject: Subject,
    candidate: str,
    options: CheckOptions,
    proof: Callable[[], Proof],
    only: Arrays | None,
) -> Verdict:
    subject, candidate = without_callbacks(subject, candidate)
    device = Device(options.backend, options.xla_options)
    first = second = Module(Role.BASELINE, subject.text, device)
    if not options.compiles_alike:
        own = Device(options.backend, options.compilers[1].options)
        second = Module(Role.CANDIDATE, candidate, own)
    elif not _is_same(subject.text, candidate):
        second = Module(Role.CANDIDATE, candidate, device)
    # XLA comes first, so that it is the one to refuse a bad module.
    compiled = [_compiled(module) for module in (first, second)]
    if first.facts.random_values != second.facts.random_values:
        message = "the modules draw their random numbers differently, so no run can compare them"
        verdict = Verdict("inconclusive", message)
    elif (before := first.graph.signature) != (after := second.graph.signature):
        return Verdict("different", f"the signature {before} became {after}")
    else:
        verdict = compare(subject, Pair(first, second), options, proof(), only)
    notices = tuple(
        f"the {module.role.value} ran with wider indices: as it is, this jaxlib miscompiles one "
        "of its writes (narrow_start_wraps in docs/passes.md)"
        for module in dict.fromkeys((first, second))
        if module.compiled.executable.has_widened_starts
    )
    return replace(
        verdict, baseline=compiled[0], candidate=compiled[1], notices=notices + verdict.notices
    )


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


def _compiled(module: Module) -> Compiled:
    executable = module.compiled.executable
    return Compiled(executable.compile_seconds, executable.memory_bytes, executable.fingerprint)
