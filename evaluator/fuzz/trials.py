"""Tries one module: make it, rewrite it, prove, and run only if need be. Imports no JAX."""

import re
from dataclasses import dataclass, replace
from math import prod

from hloeval.common.errors import UserError
from hloeval.evaluator.audit.pairing import skipped
from hloeval.evaluator.equivalence.isolated import check_in, prove_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.fuzz import xla
from hloeval.evaluator.fuzz.cases import Coverage, FuzzCase, FuzzInput, FuzzTarget, FuzzTrial
from hloeval.evaluator.fuzz.domains import seed_domains
from hloeval.evaluator.fuzz.generate.kinds import FOR_THE_BACKEND
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps, work
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.recording import failed
from hloeval.passes.outcome import Outcome
from hloeval.programs.subject import Subject

_SHAPE = re.compile(r"tensor<((?:\d+x)+)")
_LARGE = 2048
"""Elements. XLA changes its methods at 4,096, which it can reach by joining two tensors."""


def attempt(worker: Worker, case: FuzzCase) -> FuzzTrial | None:
    """None if there is no module to try: a mutation can fail, give what XLA does not take, or
    give an argument a type that cannot have its domain."""
    job, fuzz_input = case.seed, None
    try:
        if job is None:
            if (fuzz_input := worker.call(_make_input, case)) is None:
                return None
            job = case.job(fuzz_input.text, fuzz_input.domains)
        subject = worker.call(work.load_subject, job)
    except (UserError, WorkerFailure) as error:
        if case.seed is None or case.is_test:
            return None
        return FuzzTrial(case.seed, failed(case.seed.blank_result(), error, "input"))
    fuzz_input = fuzz_input or FuzzInput(
        subject.text, case.kind, domains=seed_domains(job.ref, subject)
    )
    if isinstance(job.optimizer, Xla):
        return xla.tried(worker, case, job, subject, fuzz_input)
    try:
        outcome, coverage_by_pattern = worker.call(_watched, job.optimizer, subject.text)
        done = steps.rewritten_as(job, subject, outcome)
    except Exception as error:
        done, coverage_by_pattern = steps.not_rewritten(job, subject, error), {}
    must_run = case.always_runs or case.kind in FOR_THE_BACKEND or _is_large(done.candidate or "")
    check = _Check(must_run)
    if done.result.rewrites:
        done = steps.checked(worker, job, done, check)
    result = _skipped_as_in_an_audit(done) if case.is_test else done.result
    finding = None if result.status == Status.OK else steps.as_finding(job, done)
    finding = finding and replace(finding, source=None)  # the optimizer saw the loaded module
    return FuzzTrial(
        job, result, fuzz_input, coverage_by_pattern, check.was_run, finding, check.formulas_differ
    )


def _skipped_as_in_an_audit(done: Evaluation) -> Result:
    result = done.result
    if result.failure and result.failure.kind == "other dialect":
        return skipped(result, "other dialect in the output", result.message)
    if result.equivalence == "different" and done.witness is None:
        return skipped(result, "signature changed", result.message)
    return result


def _is_large(text: str) -> bool:
    shapes = (found.split("x")[:-1] for found in set(_SHAPE.findall(text)))
    return any(prod(map(int, shape)) >= _LARGE for shape in shapes)


@dataclass
class _Check:
    """Runs the modules only if need be. Only a proof of `exact` vouches for accuracy."""

    must_run: bool
    was_run: bool = False
    formulas_differ: bool = False

    def __call__(
        self, worker: Worker, subject: Subject, candidate: str, options: CheckOptions
    ) -> Verdict:
        proof = prove_in(worker, subject, candidate, options)
        self.formulas_differ = proof.obstacle is Obstacle.MISMATCH and proof.grade is None
        self.was_run = self.must_run or proof.grade != "exact"
        options = replace(options, proof_only=not self.was_run)
        return check_in(worker, subject, candidate, options, proof=proof)


def targets_of(optimizer: Optimizer) -> list[FuzzTarget]:
    """For a worker to call, like the next two."""
    from hloeval.evaluator.fuzz import targets

    return targets.targets_of(optimizer)


def _make_input(case: FuzzCase) -> FuzzInput | None:
    from hloeval.evaluator.fuzz.making import make_input

    return make_input(case)


def _watched(optimizer: Optimizer, text: str) -> tuple[Outcome, dict[str, Coverage]]:
    from hloeval.evaluator.fuzz.watching import watched

    return watched(optimizer, text)
