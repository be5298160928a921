"""`evaluate xla`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.compilers import CompilerFlags
from hloeval.evaluator.cli.options import (
    OUTPUT,
    XLA,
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
    compilers: CompilerFlags = CompilerFlags(),
    ablate: Annotated[bool, Parameter(group=XLA)] = False,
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
        ablate: Check and time XLA without each pass that changed the module.
        resume: Keep what the --json file holds, and do only the rest.
    """
    from hloeval.evaluator.cli.session import context_of, method_of, open_session

    method = method_of(files, checking, timing)
    method, sweep = replace(method, ablate=ablate), sweeping.sweep()
    specs, dumped = _with_dumps_opened(programs)
    if ablate and timing.no_timing:
        raise UserError("--ablate times XLA without each pass, so it does not take --no-timing.")
    if dumped and (ablate or compilers.is_given):
        raise UserError(
            "a dump folder is validated without compiling, so it takes none of --option, "
            "--against and --ablate. Name its file before_optimizations instead."
        )
    with open_session(workers, json, scheduler) as session:
        context = context_of(
            "xla", checking.seed, compilers, sweeping, files, checking, timing, ablate=ablate
        )
        xla, method, context = compilers.resolved(session, method, context, sweep)
        jobs = session.jobs(specs, [replace(xla, plugins=plugin)], method, sweep)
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
