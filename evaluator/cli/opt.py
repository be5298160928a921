"""`evaluate opt`."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import (
    OUTPUT,
    PASSES,
    ExplainFlags,
    FileFlags,
    Json,
    PassFlags,
    Programs,
    SweepFlags,
    TuneFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Document, Key, Result, Status, worst

if TYPE_CHECKING:
    from hloeval.evaluator.task.job import Job


def command(
    *programs: Programs,
    passes: PassFlags = PassFlags(),
    tuning: TuneFlags = TuneFlags(),
    assume: Annotated[tuple[str, ...], Parameter(group=PASSES, metavar="NAME")] = (),
    explaining: ExplainFlags = ExplainFlags(),
    sweeping: SweepFlags = SweepFlags(),
    files: FileFlags = FileFlags(),
    output: Annotated[Path | None, Parameter(alias="-o", group=OUTPUT, metavar="FILE")] = None,
    out_dir: Annotated[Path | None, Parameter(group=OUTPUT, metavar="DIR")] = None,
    json: Json = None,
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Write the rewritten modules, without checking them unless --tune is given.

    Args:
        assume: Let the patterns fire that need this assumption. Repeat it for several.
        output: Write here, not to standard output. `// -----` separates several modules.
        out_dir: Write each module into this folder, under its input's file name.
    """
    from hloeval.evaluator.cli.session import context_of, explain_context, inputs_of, open_session
    from hloeval.evaluator.equivalence.options import CheckOptions, assumptions
    from hloeval.evaluator.report.progress import tracked
    from hloeval.evaluator.report.terminal import print_dumps
    from hloeval.evaluator.results.files import STANDARD, is_stream, write_file
    from hloeval.evaluator.results.outputs import Kind, check_not_inputs, check_output
    from hloeval.evaluator.results.store import write_results
    from hloeval.evaluator.task.job import Method
    from hloeval.evaluator.task.steps import rewrite

    if not programs:
        raise UserError("opt needs a PROGRAM: a file, a folder, a built-in name, or - for stdin.")
    _check_outputs(output, out_dir, json)
    optimizer = explaining.applied_to(passes.optimizer())
    load = replace(files.load_options(), runnable=False, locations=explaining.explain)
    check = CheckOptions(strict_fp=passes.strict_fp, assume=assumptions(assume))
    method = Method(load, check, tune=tuning.budget(passes))
    results: dict[Key, Result] = {}
    modules: dict[Key, str] = {}
    context = context_of("opt", 0, passes, tuning, sweeping, files)
    if explaining.explain:
        explain_context(context)
    with open_session(workers, json) as session:
        jobs = session.jobs(programs, [optimizer], method, sweeping.sweep(), compiles=tuning.tune)
        names = _file_names(jobs)
        targets = [out_dir / name for name in names.values()] if out_dir else [output or STANDARD]
        check_not_inputs(targets, inputs_of(jobs))
        for target, count in Counter(targets).items():
            check_output(target, Kind.MODULE)
            if count > 1:
                raise UserError(f"{count} programs would be written to {target}. Rename one.")
        for job, done in tracked(session.local.map(rewrite, jobs), len(jobs), "Rewriting"):
            print_dumps(job.ref.name, done.dumps)
            _tell(done.result)
            results[job.key] = done.result
            if done.pair is not None:
                text = done.pair.candidate.rstrip("\n") + "\n"
                if out_dir is None:
                    modules[job.key] = text
                else:
                    write_file(out_dir / names[job.key], text)
        target = output or STANDARD
        # A part of the modules must not pass for all of them.
        if modules and (len(modules) == len(jobs) or is_stream(target)):
            write_file(target, "// -----\n".join(modules[key] for key in names if key in modules))
        if json is not None:
            write_results(json, Document(context, tuple(results[key] for key in names)))
    return worst(result.status for result in results.values() if result.equivalence == "error")


def _check_outputs(output: Path | None, out_dir: Path | None, json: Path | None) -> None:
    from hloeval.evaluator.results.files import STANDARD, check_writable, check_writable_folder

    if output is not None and out_dir is not None:
        raise UserError("give only one of -o and --out-dir.")
    if out_dir is not None:
        check_writable_folder(out_dir)
    elif json is not None and json.resolve() == (output or STANDARD).resolve():
        raise UserError("the modules and --json would go to one place. Give -o or --out-dir.")
    elif output is not None:
        check_writable(output)


def _file_names(jobs: list["Job"]) -> dict[Key, str]:
    """The input's name. A program that is swept adds its size, mode and backend."""
    counts = Counter(job.ref.name for job in jobs)
    return {
        job.key: job.ref.file_name.replace("/", "_") if counts[job.ref.name] == 1 else job.file_name
        for job in jobs
    }


def _tell(result: Result) -> None:
    from hloeval.evaluator.report.terminal import remark_lines
    from hloeval.evaluator.report.text import printable_lines

    for line in [*remark_lines(result), *filter(None, [result.message])]:
        is_named = result.fault == "input" and result.program in line.partition("\n")[0]
        print(printable_lines(line if is_named else f"{result.program}: {line}"), file=sys.stderr)
