"""One call of the Python API, made of the same steps as the commands.

Patterns run in the caller's process, so that they can be defined in a notebook or a test and
debugged there. Modules, commands and module passes run in a worker, since they can crash.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from hloeval.common.errors import UserError
from hloeval.evaluator.api.isolation import isolated, pass_error
from hloeval.evaluator.api.options import Options
from hloeval.evaluator.api.programs import Args, ProgramLike, loaded
from hloeval.evaluator.api.result import Result
from hloeval.evaluator.api.worker import borrowed_worker
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.explain.finding import Effort
from hloeval.evaluator.optimizers.optimizer import Optimizer, rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.evaluator.optimizers.steps import NAME
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Limits
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.xla_steps import compiled_by_xla
from hloeval.ir.raw import count_ops
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.outcome import Outcome, PassError
from hloeval.passes.pipeline import PipelineLike
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class Task:
    job: Job
    subject: Subject
    limits: Limits

    @classmethod
    def of(
        cls,
        program: ProgramLike,
        role: str,
        pipeline: "PipelineLike | None",
        args: Args,
        options: Options,
    ) -> Self:
        load_plugins()  # installed packages may define the pipeline, or the program
        optimizer = _optimizer(pipeline, options)
        return cls(*loaded(program, role, args, optimizer, options.method), options.limits)

    def rewrite(self) -> Outcome:
        """Raises PassError."""
        job, text = self.job, self.subject.text
        if isinstance(job.optimizer, Passes):
            return rewritten(job.optimizer, text, job.source)
        try:
            with borrowed_worker("cpu", self.limits) as worker:
                return worker.call(rewritten, job.optimizer, text, job.source)
        except WorkerFailure as failure:
            raise pass_error(NAME, None, failure) from None

    def failure(self, error: PassError, shrinks: bool = True) -> Result:
        return self._concluded(steps.not_rewritten(self.job, self.subject, error), shrinks)

    def judge(self, outcome: Outcome, shrinks: bool = True) -> Result:
        """Check the candidate, and time it if it passes and the method has a plan."""
        return self._concluded(steps.rewritten_as(self.job, self.subject, outcome), shrinks)

    def _concluded(self, done: Evaluation, shrinks: bool) -> Result:
        job = self.job
        with borrowed_worker(job.method.check.backend, self.limits) as worker:
            done = steps.checked(worker, job, done)
            done = steps.explained(worker, job, done, None if shrinks else Effort(seconds=0))
            result = steps.timed(worker, job, done).result
        if result.fault == "input":
            raise UserError(result.message)
        return Result(**vars(result))


def _optimizer(pipeline: "PipelineLike | None", options: Options) -> Optimizer:
    if options.command is not None:
        if pipeline not in (None, "default"):
            raise UserError("opt_cmd takes the place of the pipeline. Give only one of the two.")
        return replace(options.command, settings=options.settings)
    if pipeline is None:
        raise UserError("there is nothing to run. Give a pipeline, or opt_cmd.")
    passes = Passes.of(pipeline, options.settings)
    # `hloeval.rewrite` judges nothing, and is the place to debug a module pass.
    return isolated(passes, options.limits) if options.method.load.runnable else passes


def validated_by_xla(program: ProgramLike, args: Args, options: Options) -> Result:
    load_plugins()
    job, subject = loaded(program, "program", args, Xla(), options.method)
    done = steps.rewritten_as(job, subject, job.optimizer.rewrite(subject.text))
    with borrowed_worker(job.method.check.backend, options.limits) as worker:
        result = compiled_by_xla(worker, job, done).result
    if result.fault == "input":
        raise UserError(result.message)
    return Result(**vars(result))


def verified(rule: Pattern, options: Options) -> Result:
    """The rule is proved in this process. A module that refutes it runs in the worker."""
    from hloeval.evaluator.verify.results import result_of  # the solver takes a while to load

    with borrowed_worker("cpu", options.limits) as worker:
        return Result(**vars(result_of(rule, options.method.check, partial(check_in, worker))))


def compared(baseline: ProgramLike, candidate: ProgramLike, args: Args, options: Options) -> Result:
    (job, first), (other, second) = (
        loaded(program, role, args, Passes(), options.method)
        for program, role in ((baseline, "baseline"), (candidate, "candidate"))
    )
    check = replace(job.method.check, candidate_xla_options=other.method.check.xla_options)
    job = replace(job, candidate=other.ref, method=replace(job.method, check=check))
    task = Task(job, first, options.limits)
    return task.judge(Outcome(second.text, count_ops(first.text), count_ops(second.text)))
