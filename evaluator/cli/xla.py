"""`evaluate xla`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hloeval.evaluator.cli.options import (
    OUTPUT,
    CheckFlags,
    FileFlags,
    Json,
    Plugins,
    Programs,
    Scheduler,
    SweepFlags,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Status


def command(
    *programs: Programs,
    plugin: Plugins = (),
    sweeping: SweepFlags = SweepFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    timing: TimingFlags = TimingFlags(),
    json: Json = None,
    resume: Annotated[bool, Parameter(group=OUTPUT)] = False,
    workers: WorkerFlags = WorkerFlags(),
    scheduler: Scheduler = None,
) -> Status:
    """Say whether XLA compiles programs right, and which of its passes does not.

    A folder that --xla_dump_to wrote is validated as it is, without compiling anything.

    Args:
        resume: Keep what the --json file holds, and do only the rest.
    """
    from hloeval.evaluator.cli.session import context_of, method_of, open_session
    from hloeval.evaluator.optimizers.xla import Xla

    method = method_of(files, checking, timing)
    method = replace(method, load=replace(method.load, lifts_weights=True))
    specs, dumped = _with_dumps_opened(programs)
    with open_session(workers, json, scheduler) as session:
        context = context_of("xla", checking.seed, sweeping, files, checking, timing)
        jobs = session.jobs(specs, [Xla(plugins=plugin)], method, sweeping.sweep())
        jobs = [replace(job, is_dump=job.ref.path in dumped) for job in jobs]
        document = session.evaluate(jobs, context, resume)
    return session.conclude(document)


def _with_dumps_opened(programs: Sequence[str]) -> tuple[list[str], set[Path]]:
    """A dump folder stands for the first module of each compilation in it."""
    from hloeval.evaluator.xla.dump import compilations_in

    specs, dumped = list[str](), set[Path]()
    for spec in programs:
        compilations = compilations_in(Path(spec)) if Path(spec).is_dir() else {}
        firsts = [steps[0].path for steps in compilations.values()]
        specs += map(str, firsts) if firsts else [spec]
        dumped.update(firsts)
    return specs, dumped
