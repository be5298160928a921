"""One call of the Python API, made of the same steps as the commands.

Passes run in the caller's process, so that they can be defined in a notebook or a test and debugged
there. Modules run in a worker, which is kept for the next call.

Only one process can hold a TPU. If JAX has taken it in the caller, as it does to lower a function,
modules run there. Otherwise the worker gives it back after each call.
"""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ParamSpec, Self, TypeVar

from hloeval.common import backends
from hloeval.common.errors import UserError
from hloeval.evaluator.api.options import Options
from hloeval.evaluator.api.programs import Args, ProgramLike, loaded
from hloeval.evaluator.api.result import Result
from hloeval.evaluator.explain.finding import Effort
from hloeval.evaluator.optimizers.optimizer import Optimizer, rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.job import Job
from hloeval.ir.raw import count_ops
from hloeval.passes.outcome import Outcome, PassError
from hloeval.passes.pipeline import PipelineLike
from hloeval.programs.subject import Subject

P = ParamSpec("P")
T = TypeVar("T")


class _ModuleWorker(Worker):
    """Keeps in this process the calls that involve the passes, which may not pickle."""

    def __init__(self) -> None:
        super().__init__()
        self.in_use = threading.Lock()
        self.runs_in_caller = False

    def call(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        has_passes = any(isinstance(each, Optimizer | Job) for each in (function, *arguments))
        if has_passes or self.runs_in_caller:
            return function(*arguments, **keywords)
        return super().call(function, *arguments, **keywords)


_workers: dict[int, _ModuleWorker] = {}
"""By process id: a forked process that used its parent's worker would get its verdicts too."""


@atexit.register
def _close_worker() -> None:
    if worker := _workers.get(os.getpid()):
        worker.close()


@contextmanager
def _borrowed_worker(backend: str, limits: Limits) -> Iterator[Worker]:
    worker = _workers.setdefault(os.getpid(), _ModuleWorker())
    with worker.in_use:
        worker.limits = limits
        worker.runs_in_caller = backend == "tpu" and backends.is_started(backend)
        try:
            yield worker
        finally:
            if backend == "tpu":
                worker.restart()


@dataclass(frozen=True)
class Task:
    job: Job
    subject: Subject
    limits: Limits

    @classmethod
    def of(
        cls, program: ProgramLike, role: str, pipeline: PipelineLike, args: Args, options: Options
    ) -> Self:
        load_plugins()  # installed packages may define the pipeline, or the program
        optimizer = Passes.of(pipeline, options.settings)
        return cls(*loaded(program, role, args, optimizer, options.method), options.limits)

    def rewrite(self) -> Outcome:
        """Raises PassError."""
        return rewritten(self.job.optimizer, self.subject.text)

    def failure(self, error: PassError, shrinks: bool = True) -> Result:
        return self._concluded(steps.not_rewritten(self.job, self.subject, error), shrinks)

    def judge(self, outcome: Outcome, shrinks: bool = True) -> Result:
        """Check the candidate, and time it if it passes and the method has a plan."""
        return self._concluded(steps.rewritten_as(self.job, self.subject, outcome), shrinks)

    def _concluded(self, done: steps.Evaluation, shrinks: bool) -> Result:
        job = self.job
        with _borrowed_worker(job.method.check.backend, self.limits) as worker:
            done = steps.checked(worker, job, done)
            done = steps.explained(worker, job, done, None if shrinks else Effort(seconds=0))
            result = steps.timed(worker, job, done).result
        if result.fault == "input":
            raise UserError(result.message)
        return Result(**vars(result))


def validated_by_xla(program: ProgramLike, args: Args, options: Options) -> Result:
    load_plugins()
    job, subject = loaded(program, "program", args, Xla(), options.method)
    done = steps.rewritten_as(job, subject, job.optimizer.rewrite(subject.text))
    with _borrowed_worker(job.method.check.backend, options.limits) as worker:
        result = steps.compiled_by_xla(worker, job, done).result
    if result.fault == "input":
        raise UserError(result.message)
    return Result(**vars(result))


def compared(baseline: ProgramLike, candidate: ProgramLike, args: Args, options: Options) -> Result:
    (job, first), (other, second) = (
        loaded(program, role, args, Passes(), options.method)
        for program, role in ((baseline, "baseline"), (candidate, "candidate"))
    )
    check = replace(job.method.check, candidate_xla_options=other.method.check.xla_options)
    job = replace(job, candidate=other.ref, method=replace(job.method, check=check))
    task = Task(job, first, options.limits)
    return task.judge(Outcome(second.text, count_ops(first.text), count_ops(second.text)))
