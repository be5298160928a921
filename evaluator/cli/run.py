"""`evaluate run`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from hloeval.evaluator.cli.options import (
    OUTPUT,
    CheckFlags,
    ExplainFlags,
    FileFlags,
    Json,
    PassFlags,
    Programs,
    Scheduler,
    SweepFlags,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Status


def command(
    *programs: Programs,
    passes: PassFlags = PassFlags(),
    explaining: ExplainFlags = ExplainFlags(),
    sweeping: SweepFlags = SweepFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    timing: TimingFlags = TimingFlags(),
    json: Json = None,
    resume: Annotated[bool, Parameter(group=OUTPUT)] = False,
    workers: WorkerFlags = WorkerFlags(),
    scheduler: Scheduler = None,
) -> Status:
    """Rewrite programs, check the results, and time them.

    Without PROGRAMS, it takes the built-in programs that concern the passes.

    Args:
        resume: Keep what the --json file holds, and do only the rest.
    """
    from hloeval.evaluator.cli.session import context_of, method_of, open_session

    optimizers = [explaining.applied_to(optimizer) for optimizer in passes.optimizers()]
    method, sweep = method_of(files, checking, timing, passes.strict_fp), sweeping.sweep()
    method = replace(method, load=replace(method.load, locations=explaining.explain))
    with open_session(workers, json, scheduler) as session:
        context = context_of("run", checking.seed, passes, sweeping, files, checking, timing)
        jobs = session.jobs(programs, optimizers, method, sweep)
        document = session.evaluate(jobs, context, resume)
    return session.conclude(document)
