"""`evaluate shrink`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import (
    OUTPUT,
    WORKERS,
    Backend,
    CheckFlags,
    FileFlags,
    PassFlags,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.cli.values import POSITIVE
from hloeval.evaluator.results.records import Status

if TYPE_CHECKING:
    from hloeval.evaluator.cli.session import Session
    from hloeval.evaluator.task.job import Job, Method


def command(
    program: str,
    candidate: str | None = None,
    /,
    *,
    passes: PassFlags = PassFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    output: Annotated[Path | None, Parameter(alias="-o", group=OUTPUT, metavar="FILE")] = None,
    seconds: Annotated[float, POSITIVE, Parameter(group=WORKERS)] = 60.0,
    backend: Backend = "cpu",
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Cut a module down while the passes still get it wrong, or still fail on it.

    Args:
        program: A program, or the folder of a failure, which remembers its passes and inputs.
        candidate: A rewritten module, in place of passes. Then only outputs are cut.
        output: Write the small module here, not to standard output.
        seconds: Stop searching after this long.
    """
    from hloeval.evaluator.cli.session import inputs_of, method_of, open_session
    from hloeval.evaluator.report.text import printable_lines
    from hloeval.evaluator.results.files import STANDARD, write_file
    from hloeval.evaluator.results.outputs import Kind, check_not_inputs, check_output
    from hloeval.evaluator.task.shrinking import shrink_job

    check_output(output or STANDARD, Kind.MODULE)
    method = method_of(files, checking, TimingFlags(no_timing=True), passes.strict_fp).on(backend)
    with open_session(workers) as session:
        job, *others = _jobs(session, program, candidate, passes, method)
        if others:
            raise UserError(f"{program} holds {1 + len(others)} programs, and shrink takes one.")
        check_not_inputs([output or STANDARD], inputs_of([job]))
        ((_, found),) = session.local.map(lambda worker, _: shrink_job(worker, job, seconds), [job])
    print(printable_lines(found.summary), file=sys.stderr)
    if found.module is not None:
        write_file(output or STANDARD, found.module)
    return found.status


def _jobs(
    session: "Session", program: str, candidate: str | None, passes: PassFlags, method: "Method"
) -> list["Job"]:
    from hloeval.evaluator.cli.pairs import paired_jobs
    from hloeval.evaluator.explain.reproducer import BASELINE, CANDIDATE, MANIFEST, read_manifest
    from hloeval.evaluator.task.sweep import Sweep

    optimizer, folder, name = passes.optimizer(), Path(program), None
    if candidate is None and (folder / MANIFEST).exists():
        manifest = read_manifest(folder)
        program, name = str(folder / BASELINE), manifest.program
        method = replace(method, check=manifest.check_options(folder))
        if not passes.choices:
            if stored := manifest.optimizer(folder):
                optimizer = replace(stored, plugins=passes.plugin or stored.plugins)
            else:
                candidate = str(folder / CANDIDATE)
    if candidate is None:
        jobs = session.jobs([program], [optimizer], method, Sweep(backends=(method.check.backend,)))
    else:
        jobs = paired_jobs(session, program, candidate, passes.plugin, method)
    return [replace(job, ref=replace(job.ref, name=name or job.ref.name)) for job in jobs]
