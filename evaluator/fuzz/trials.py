"""Tries one module: make it, rewrite it, prove, and run only if need be. Imports no JAX."""

import re
from dataclasses import replace
from math import prod

from hloeval.common.errors import UserError
from hloeval.evaluator.audit.pairing import skipped
from hloeval.evaluator.equivalence.isolated import check_in, prove_in
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.fuzz.cases import Case, Sighting, Specimen, Target, Trial
from hloeval.evaluator.fuzz.generate.kinds import FOR_THE_BACKEND
from hloeval.evaluator.optimizers.opt_cmd import is_foreign_output
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.records import Side, bounded_ir
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps, work
from hloeval.evaluator.task.job import Job
from hloeval.passes.outcome import Outcome
from hloeval.programs.subject import Subject

_SHAPE = re.compile(r"tensor<((?:\d+x)+)")
_LARGE = 2048
"""Elements. XLA changes its methods at 4,096, which it can reach by joining two tensors."""


def attempt(worker: Worker, case: Case) -> Trial | None:
    """None if there is no module to try: a mutation can fail, or give what XLA does not take."""
    job, specimen = case.seed, None
    try:
        if job is None:
            if (specimen := worker.call(_made, case)) is None:
                return None
            job = case.job(specimen.text)
        subject = worker.call(work.load_subject, job)
    except (UserError, WorkerFailure) as error:
        if case.seed is None or case.is_test:
            return None
        return Trial(case.seed, steps.failed(case.seed.blank_result(), error, "input"))
    specimen = specimen or Specimen(subject.text, case.kind)
    result = replace(job.blank_result(), baseline=Side(ir=bounded_ir(subject.text)))
    try:
        outcome, sightings = worker.call(_watched, job.optimizer, subject.text)
    except Exception as error:
        result = steps.failed(result, error, "pass")
        if is_foreign_output(result.message):
            result = skipped(result, "other dialect in the output", result.message)
        return Trial(job, result, specimen)
    trial = Trial(job, steps.with_outcome(result, subject, outcome), specimen, sightings)
    if not outcome.rewrites:
        return trial
    must_run = case.always_runs or case.kind in FOR_THE_BACKEND or _is_large(outcome.text)
    try:
        verdict, was_run = _judged(worker, job, subject, outcome.text, must_run)
    except Exception as error:
        return replace(trial, result=steps.failed(trial.result, error, "run"))
    result = steps.judged(trial.result, verdict)
    if case.is_test and verdict.equivalence == "different" and verdict.witness is None:
        result = skipped(result, "signature changed", result.message)
    pair = steps.Pair(subject, outcome.text) if verdict.witness else None
    return Trial(job, result, specimen, sightings, was_run, pair, verdict.witness)


def _is_large(text: str) -> bool:
    shapes = (found.split("x")[:-1] for found in set(_SHAPE.findall(text)))
    return any(prod(map(int, shape)) >= _LARGE for shape in shapes)


def _judged(
    worker: Worker, job: Job, subject: Subject, candidate: str, must_run: bool
) -> tuple[Verdict, bool]:
    """The verdict, and whether it took a run. Only a proof of `exact` vouches for accuracy."""
    options = job.method.check
    proof = prove_in(worker, subject, candidate, options)
    if proof.grade == "exact" and not must_run:
        verdict = check_in(
            worker, subject, candidate, replace(options, proof_only=True), proof=proof
        )
        if verdict.passed:
            return verdict, False
    return check_in(worker, subject, candidate, options, proof=proof), True


def targets_of(optimizer: Optimizer) -> list[Target]:
    """For a worker to call, like the next two."""
    from hloeval.evaluator.fuzz import watching

    return watching.targets_of(optimizer)


def _made(case: Case) -> Specimen | None:
    from hloeval.evaluator.fuzz.making import made

    return made(case)


def _watched(optimizer: Optimizer, text: str) -> tuple[Outcome, dict[str, Sighting]]:
    from hloeval.evaluator.fuzz.watching import watched

    return watched(optimizer, text)
