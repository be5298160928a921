"""The verdict on one compilation by XLA. It only steers a worker, and imports no JAX."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from hloeval.common.dtypes import Array
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict, Witness
from hloeval.evaluator.results.records import Failure, Grade, XlaStep
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure, failure_of
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.xla.dump import CODEGEN, failing_pass
from hloeval.evaluator.xla.target import Culprit, Target
from hloeval.programs.subject import Subject

NO_VALUE = "a result"
"""What a witness expects of code that crashes."""
COMPILING, RUNNING = (Work(each, Role.CANDIDATE) for each in (Activity.COMPILING, Activity.RUNNING))
_WEAKEST_FIRST: tuple[Grade | None, ...] = (None, "real", "reordered", "exact")
_OWN_FAULT = re.compile(
    r"RET_CHECK|INTERNAL: (?!.*(?:custom.call|FFI))|Check failed", re.IGNORECASE
)
"""XLA's words for a broken invariant of its own, and not for a module that it does not support."""


@dataclass(frozen=True)
class Validation:
    subject: Subject
    """As it was compiled: with stand-ins for callbacks and random numbers."""
    verdict: Verdict
    steps: tuple[XlaStep, ...] = ()
    culprit: Culprit | None = None

    @property
    def is_finding(self) -> bool:
        return self.verdict.witness is not None or self.verdict.fault == "pass"

    @property
    def blamed(self) -> tuple[str, ...]:
        return self.culprit.blamed if self.culprit else ()


def in_worker(name: str, *arguments: Any) -> Any:
    """Calls a function of `compilation`, which imports JAX."""
    return getattr(import_module("hloeval.evaluator.xla.compilation"), name)(*arguments)


@contextmanager
def scratch() -> Iterator[Path]:
    """For a dump. It belongs to this process, so it goes even if XLA takes the worker down."""
    with tempfile.TemporaryDirectory(prefix="hloeval-") as folder:
        yield Path(folder)


def validated(
    worker: Worker,
    subject: Subject,
    options: CheckOptions,
    dump: Path | None = None,
    *,
    work: float = Target.work,
    proves: bool = True,
    only: Sequence[Array] | None = None,
) -> Validation:
    """`dump` is the first file of a user's dump, from which the subject was loaded."""
    with scratch() as folder:
        target = Target(subject, options, dump.parent if dump else folder, dump, work)
        if target.is_given and len(target.steps) < 2:
            message = "the dump has only one form of this module, so there is no step to validate"
            return Validation(subject, Verdict("inconclusive", message))
        target = worker.call(in_worker, "self_contained", target)
        try:
            return _validated(worker, target, proves, only)
        except (BackendError, WorkerFailure) as error:
            return _failed(worker, target, error)


def _validated(
    worker: Worker, target: Target, proves: bool, only: Sequence[Array] | None
) -> Validation:
    verdict: Verdict = worker.call(in_worker, "verdict_on", target, None, only)
    if verdict.witness is None and proves:
        verdict, steps = _with_proofs(worker, target, verdict)
    else:
        steps = tuple(XlaStep(step.name) for step in target.steps[target.is_given :])
    if verdict.witness is None:
        return Validation(target.subject, verdict, steps)
    culprit = None
    with suppress(BackendError, WorkerFailure):
        culprit = worker.call(in_worker, "culprit_of", target, verdict.witness)
    return Validation(target.subject, replace(verdict, proof=None), steps, culprit)


def _with_proofs(
    worker: Worker, target: Target, verdict: Verdict
) -> tuple[Verdict, tuple[XlaStep, ...]]:
    try:
        steps, hints = worker.call(in_worker, "proved_steps", target)
    except WorkerFailure as failure:  # the run has been judged all the same
        names = [step.name for step in target.steps[target.is_given :]]
        steps, hints = tuple(XlaStep(name, unproved=str(failure)) for name in names), ()
    if hints:
        aimed: Verdict = worker.call(in_worker, "verdict_on", target, hints)
        verdict = aimed if aimed.witness else verdict
    grades = {step.proof for step in steps} | {_WEAKEST_FIRST[-1]}
    grade = next(each for each in _WEAKEST_FIRST if each in grades)
    first = next((step for step in steps if step.proof is None), None)
    unproved = first and f"the step {first.name} is not proved: {first.unproved}"
    verdict = replace(verdict, proof=grade, unproved=unproved)
    if (
        target.is_given
        and verdict.equivalence == "inconclusive"
        and grade in ("exact", "reordered")
    ):
        # A dump has no code to run, so the proofs say all that there is to say.
        return replace(verdict, equivalence="equivalent", message="", judge="proof"), steps
    if verdict.passed and verdict.judge == "backend" and first:
        message = f"the module takes too long to interpret, and {unproved}"
        return replace(verdict, equivalence="inconclusive", message=message), steps
    return verdict, steps


def _failed_running(target: Target, verdict: Verdict, is_crash: bool) -> Validation:
    """No HLO can crash by what it means, so a crash is the generated code's. A hang may be any
    step's, and looking into it would take the time limit again and again."""
    if not is_crash:
        return Validation(target.subject, verdict)
    with suppress(UserError):
        inputs = tuple(read_inputs(target.last_inputs, target.subject))
        verdict = replace(verdict, witness=Witness(inputs, 0, (), NO_VALUE, "a crash"))
    steps = target.steps
    records = tuple(XlaStep(step.name) for step in steps)
    return Validation(target.subject, verdict, records, Culprit((CODEGEN,), steps[-1].hlo))


def _failed(worker: Worker, target: Target, error: BackendError | WorkerFailure) -> Validation:
    """XLA is at fault if it crashes, breaks a check of its own, or makes code that never ends."""
    if isinstance(error, WorkerFailure):
        is_own = (error.kind == "crash" and error.stage in (COMPILING, RUNNING)) or (
            error.kind == "timeout" and error.stage == RUNNING
        )
        message = str(error).replace("the candidate", "the module")
        verdict = Verdict("error", message, "pass" if is_own else "run", failure_of(error))
    else:
        is_own = bool(_OWN_FAULT.search(str(error)))
        failure = Failure("error", str(COMPILING))
        message = f"XLA cannot compile or run the module: {error}"
        verdict = Verdict("error", message, "pass" if is_own else "input", failure)
    if not is_own:
        return Validation(target.subject, verdict)
    if isinstance(error, WorkerFailure) and error.stage == RUNNING:
        return _failed_running(target, verdict, error.kind == "crash")
    with scratch() as folder:
        with suppress(BackendError, WorkerFailure):
            worker.call(in_worker, "compile_dumping_all", replace(target, folder=folder))
        name, before = failing_pass(folder)
        culprit = Culprit((name or CODEGEN,), before)
    return Validation(target.subject, verdict, culprit=culprit)
