"""Makes what the fuzzer found small, and explains it. It only steers a worker."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.verdict import Verdict, Witness
from hloeval.evaluator.explain.counterexample import annotated, blame, explain
from hloeval.evaluator.explain.reproducer import BASELINE, folder_for, write_reproducer
from hloeval.evaluator.explain.shrink.failures import shrink, shrink_error
from hloeval.evaluator.explain.shrink.search import minimize
from hloeval.evaluator.fuzz.cases import Trial, is_miscompiled
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Result, Side, bounded_ir
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import outside, steps, work
from hloeval.evaluator.task.job import Job
from hloeval.passes.outcome import PassError
from hloeval.programs.ref import ProgramRef
from hloeval.programs.subject import Subject

_SHRINK_SECONDS = 30.0
_MOST_UNDECIDED_SAVED = 20


def explained(worker: Worker, trial: Trial, earlier: Sequence[Result] = ()) -> Result:
    """The same finding, on a smaller module, which is saved under the job's folder of failures.

    Shrinking is slow, so it is left out where an `earlier` finding has the same pattern to blame.
    """
    job, result = trial.job, trial.result
    subject = worker.call(work.load_subject, job)
    known = {name for each in earlier for name in _culprits(each)}
    try:
        if trial.pair and trial.witness:
            return _wrong_result(worker, trial, trial.pair, trial.witness, known)
        if (verdict := _verdict(worker, job, subject)) is None:
            if job.optimizer.command is not None:
                result = outside.explain_failure(worker, job, subject, result, shrinks=False)
            if not (result.blamed and known.issuperset(result.blamed)):
                subject = shrink_error(worker, subject, job.optimizer, _SHRINK_SECONDS)
        elif not verdict.passed:
            subject = _unusable_output(worker, job, subject, verdict)
        else:
            result = steps.noting(result, "it did not happen again: is the pass deterministic?")
    except (PassError, WorkerFailure) as error:
        found = as_found(worker, replace(trial, result=result))
        return steps.noting(found, f"it could not be shrunk: {error}")
    return _saved(job, subject.text, result)


def _culprits(result: Result) -> Sequence[str]:
    found = result.counterexample
    return result.blamed or ([found.pattern] if found and found.pattern else [])


def as_found(worker: Worker, trial: Trial) -> Result:
    """The finding saved as it is, which takes no time."""
    job, result, pair = trial.job, trial.result, trial.pair
    if pair is None or trial.witness is None:
        return _saved(job, trial.specimen.text, result) if trial.specimen else result
    options, texts = job.method.check, pair.texts
    found = explain(worker, pair.subject, pair.candidate, trial.witness, options)
    if (parent := job.method.failures) is not None:
        folder = folder_for(parent, job.ref.name, *texts)
        command = write_reproducer(
            folder, job.ref.name, texts, trial.witness, options, job.optimizer
        )
        found = replace(found, folder=str(folder), command=command)
    return steps.noting(replace(result, counterexample=found), "`evaluate shrink` can shrink it")


def with_modules(undecided: Sequence[Trial]) -> list[Trial]:
    """The first of them get their module saved, and so do all that XLA miscompiles: a bred module
    cannot be made again by its name."""
    return [
        replace(trial, result=_saved(trial.job, trial.specimen.text, trial.result))
        if trial.specimen and (index < _MOST_UNDECIDED_SAVED or is_miscompiled(trial.result))
        else trial
        for index, trial in enumerate(undecided)
    ]


def _saved(job: Job, text: str, result: Result) -> Result:
    if (parent := job.method.failures) is not None:
        path = folder_for(parent, job.ref.name, text, "") / BASELINE
        write_file(path, text)
        result = steps.noting(result, f"the module is in {path}")
    return replace(result, baseline=Side(ir=bounded_ir(text)))


def _verdict(worker: Worker, job: Job, subject: Subject) -> Verdict | None:
    """None if the pass itself fails."""
    with suppress(PassError, UserError, WorkerFailure):
        candidate = worker.call(job.optimizer, subject.text).text
        return check_in(worker, subject, candidate, job.method.check)
    return None


def _wrong_result(
    worker: Worker, trial: Trial, pair: steps.Pair, witness: Witness, known: set[str]
) -> Result:
    job, result, subject = trial.job, trial.result, pair.subject
    optimizer, options, pattern = job.optimizer, job.method.check, None
    if optimizer.command is not None:
        unsaved = replace(job, method=replace(job.method, failures=None))
        result = outside.explain(
            worker, unsaved, subject, pair.candidate, witness, result, False, known
        )
        culprits = result.blamed
    else:
        culprit = blame(worker, subject, optimizer, witness, options)
        pattern = culprit.pattern if culprit else None
        culprits = (pattern,) if pattern else ()
    if culprits and known.issuperset(culprits):
        result = as_found(worker, replace(trial, result=result))
        assert result.counterexample is not None
        return replace(
            result, counterexample=replace(result.counterexample, pattern=", ".join(culprits))
        )
    small = shrink(worker, subject, optimizer, witness, options, _SHRINK_SECONDS, pattern)
    result = replace(
        trial.result,
        message=str(small.witness),
        baseline=Side(small.ops, ir=bounded_ir(small.subject.text)),
        candidate=Side(ir=bounded_ir(small.candidate)),
    )
    evidence = small.subject, small.candidate, small.witness
    if optimizer.command is None:
        found = explain(worker, *evidence, options, optimizer, job.method.failures)
        return replace(result, counterexample=found)
    job = replace(job, ref=ProgramRef(job.ref.name, "module", data=small.subject.text.encode()))
    result = outside.explain(worker, job, *evidence, result, False, culprits)
    assert result.counterexample is not None
    return replace(result, counterexample=replace(result.counterexample, module=annotated(small)))


def _unusable_output(worker: Worker, job: Job, subject: Subject, first: Verdict) -> Subject:
    """The rewritten module has another signature, or XLA cannot compile or run it, or errs."""

    def symptoms(verdict: Verdict) -> object:
        return verdict.equivalence, verdict.fault, is_miscompiled(verdict)

    def still_fails(smaller: Subject) -> Subject | None:
        found = _verdict(worker, job, smaller)
        return smaller if found and symptoms(found) == symptoms(first) else None

    return minimize(worker, subject, still_fails, _SHRINK_SECONDS)
