"""Gives an outside optimizer a program as its file spells it, and explains what goes wrong.

Imports no JAX.
"""

import re
import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.verdict import Witness, show
from hloeval.evaluator.explain import counterexample
from hloeval.evaluator.explain.blame import fewest_patterns
from hloeval.evaluator.explain.reproducer import folder_for, write_reproducer
from hloeval.evaluator.explain.shrink.failures import shrink, shrink_pair
from hloeval.evaluator.explain.shrink.search import minimize
from hloeval.evaluator.optimizers.opt_cmd import Command
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.records import Result, bounded_ir
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job
from hloeval.passes.outcome import Outcome, PassError
from hloeval.programs.subject import Subject

_SHRINK_SECONDS = 6.0
_SHOWN_OPS = 30
_HANG_SECONDS = 10.0
"""A search runs the optimizer many times, so it takes one for hung sooner than --timeout does."""
_CHECK = re.compile(r"check\.(?:expect_|eq\b)")
_EMPTY = "func.func @main() {\n  return\n}\n"
_KINDS = {
    "hang": "no end after",
    "crash": "the command crashed",
    "error": "the command exited",
    "no output": "the command printed no module",
}

Disabled = Collection[str] | None


def rewrite(
    job: Job, baseline: str, disabled: Disabled = None, timeout: float | None = None
) -> Outcome:
    """Runs in a worker. `baseline` is the job's program as it was loaded."""
    command = _command(job)
    if disabled is None:
        disabled = job.optimizer.settings.disabled or None
    written = _written(job)
    options = replace(job.method.load, entry=job.ref.entry) if written else None
    with stage("rewriting", timeout):
        return command.rewrite(baseline, disabled, written, options)


def _command(job: Job) -> Command:
    command = job.optimizer.outside
    assert command is not None
    return command


def _written(job: Job) -> str | None:
    from hloeval.programs.load import as_written

    options = job.method.load
    text = None if job.ref.private else as_written(job.ref, options)  # a tool may drop it as dead
    # Loading turned the constants of StableHLO's own tests into arguments.
    is_lifted = text and options.runnable and options.lifts_inputs and _CHECK.search(text)
    return None if is_lifted else text


def explain(
    worker: Worker,
    job: Job,
    subject: Subject,
    candidate: str,
    witness: Witness,
    result: Result,
    shrinks: bool = True,
    suspects: Collection[str] = (),
) -> Result:
    """Add a reproducer, the patterns to blame and a small module to a wrong result.

    `suspects` are tried first, as one faulty pattern often shows in many programs.
    """
    options = job.method.check

    @cache
    def differs(text: str) -> bool:
        if text in (subject.text, candidate):
            return text == candidate
        value = worker.call(_value_at, text, witness, options.backend)
        if value in (witness.baseline, witness.candidate):  # which spares a full check
            return value == witness.candidate
        return check_in(worker, subject, text, options, witness.inputs).equivalence == "different"

    def goes_wrong(disabled: Disabled) -> bool:
        with suppress(PassError, WorkerFailure):  # each would be another fault
            outcome = worker.call(rewrite, job, subject.text, disabled, _patience(worker))
            return differs(outcome.text)
        return False

    found = counterexample.explain(worker, subject, candidate, witness, options)
    try:
        # Then a shrunk module and a reproducer, which are plain StableHLO, can show the fault.
        is_plain = _attempt(lambda: differs(worker.call(job.optimizer, subject.text).text))
        if job.method.failures is not None:
            texts = subject.text, candidate
            folder = folder_for(job.method.failures, subject.name, *texts)
            stored = _storable(job.optimizer) if is_plain else None
            command = write_reproducer(folder, subject.name, texts, witness, options, stored)
            found = replace(found, folder=str(folder), command=command)
        result, narrowed = _with_blame(worker, job, subject, result, goes_wrong, suspects)
        found = replace(found, pattern=", ".join(result.blamed) or None)
        if shrinks:
            if is_plain:
                small = shrink(worker, subject, narrowed, witness, options, _SHRINK_SECONDS)
            else:
                small = shrink_pair(worker, subject, candidate, witness, options)
            module = counterexample.annotated(small) if small.ops <= _SHOWN_OPS else None
            found = replace(found, module=module)
        if not is_plain:
            result = _noting(result, "the fault needs what loading drops from the file as written")
    except (PassError, UserError, WorkerFailure) as error:  # what is known so far still stands
        result = _noting(result, f"the failure could not be explained in full: {error}")
    return replace(result, counterexample=found)


def _value_at(text: str, witness: Witness, backend: str) -> str | None:
    """Runs in a worker: what the module gives in the place where the witness shows a difference."""
    from hloeval.evaluator.runtime.executable import Executable

    with suppress(BackendError, UserError, IndexError), stage("running a module for blame"):
        return show(Executable(text, backend)(witness.inputs)[witness.output][witness.index])
    return None


def explain_failure(
    worker: Worker, job: Job, subject: Subject, result: Result, shrinks: bool = True
) -> Result:
    """Add the patterns to blame and a small module to a crash, a hang or invalid IR."""

    def failure(job: Job, text: str, disabled: Disabled) -> str | None:
        try:
            worker.call(rewrite, job, text, disabled, _patience(worker))
        except (PassError, WorkerFailure) as error:
            return _kind(error.cause)
        return None

    def fails(disabled: Disabled) -> bool:
        return failure(job, subject.text, disabled) == wanted

    wanted = _kind(result.message)
    with suppress(UserError, WorkerFailure):
        result, narrowed = _with_blame(worker, job, subject, result, fails, ())
        plain = replace(job, optimizer=narrowed, ref=replace(job.ref, written=None))

        def still_fails(smaller: Subject) -> Subject | None:
            return smaller if failure(plain, smaller.text, None) == wanted else None

        is_worth_it = shrinks and wanted != "hang" and failure(plain, _EMPTY, None) != wanted
        if is_worth_it and still_fails(subject):
            small = minimize(worker, subject, still_fails, _SHRINK_SECONDS)
            result = replace(result, shrunk=bounded_ir(small.text))
    return result


def _kind(cause: str) -> str:
    """Messages name values and types, which change while a module shrinks."""
    return next((kind for kind, words in _KINDS.items() if words in cause), "invalid IR")


def _with_blame(
    worker: Worker,
    job: Job,
    subject: Subject,
    result: Result,
    fails: Callable[[Disabled], bool],
    suspects: Collection[str],
) -> tuple[Result, Optimizer]:
    """Also the optimizer with only the patterns to blame, so that shrinking keeps to this fault."""
    optimizer, off = job.optimizer, job.optimizer.settings.disabled
    names = [name for name in _patterns(worker, job, subject) if name not in off]
    if not names:
        return result, optimizer

    def fails_with(enabled: Sequence[str]) -> bool:
        return fails(off | (set(names) - set(enabled)))

    likely = [name for name in names if name in suspects]
    blamed = fewest_patterns(likely, fails_with) if likely else None
    blamed = fewest_patterns(names, fails_with) if blamed is None else blamed
    if blamed is None:
        return _noting(result, "no blame: the fault is gone once patterns can be chosen"), optimizer
    if not blamed:
        return _noting(result, "no blame: the fault stays with every pattern off"), optimizer
    settings = replace(optimizer.settings, disabled=off | (set(names) - set(blamed)))
    return replace(result, blamed=tuple(blamed)), replace(optimizer, settings=settings)


def _patterns(worker: Worker, job: Job, subject: Subject) -> list[str]:
    """Those of --patterns, or else those that the command writes down before it starts work."""
    command = _command(job)
    if command.patterns:
        return list(command.patterns)
    with tempfile.NamedTemporaryFile(prefix="hloeval-") as offer:
        with suppress(PassError, WorkerFailure):
            worker.call(_ask, job, subject.text, Path(offer.name), _patience(worker))
        return list(dict.fromkeys(Path(offer.name).read_text(errors="replace").split()))


def _ask(job: Job, baseline: str, offer: Path, timeout: float) -> None:
    command = _command(job)
    with stage("rewriting", timeout):
        command.run(_written(job) or baseline, offer=offer)


def _patience(worker: Worker) -> float:
    return min(worker.limits.timeout, max(_HANG_SECONDS, worker.limits.timeout / 6))


def _storable(optimizer: Optimizer) -> Optimizer | None:
    """A reproducer remembers one command line."""
    if optimizer.steps is None:
        return optimizer
    line = optimizer.steps.line(optimizer.settings.disabled)
    return replace(optimizer, command=line, steps=None) if line else None


def _attempt(question: Callable[[], bool]) -> bool:
    with suppress(PassError, WorkerFailure):
        return question()
    return False


def _noting(result: Result, notice: str) -> Result:
    return replace(result, notices=(*result.notices, notice))
