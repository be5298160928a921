"""`evaluate report`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.results.records import Status

_RESULTS = (
    "Files that --json wrote, or folders of them. The newest is the current run, and the others "
    "are its history."
)


def command(
    *results: Annotated[Path, Parameter(help=_RESULTS)],
    output: Annotated[
        Path | None, Parameter(alias="-o", help="Write the report here instead of printing it.")
    ] = None,
    format: Annotated[
        Literal["markdown", "html", "csv", "junit", "benchmark"] | None,
        Parameter(help="By default what the output's name says, else markdown."),
    ] = None,
    previous: Annotated[
        Path | None, Parameter(help="The run before the current one, whatever its date.")
    ] = None,
) -> Status:
    """Render stored results as Markdown, HTML, CSV, JUnit XML or benchmark JSON."""
    from hloeval.evaluator.report.formats import format_of, render
    from hloeval.evaluator.report.history import read_runs, result_files
    from hloeval.evaluator.results.files import STANDARD, write_file
    from hloeval.evaluator.results.outputs import Kind, check_output
    from hloeval.evaluator.results.store import read_results

    if not results:
        raise UserError("name a result file. `evaluate --json FILE` writes one.")
    output = output or STANDARD
    chosen = format or format_of(output)
    files = result_files(results)
    check_output(output, Kind.REPORT, files)
    if previous:  # it may lie in a folder that was named, and be the newest there
        files = [file for file in files if file.resolve() != previous.resolve()]
        if not files:
            raise UserError(f"{previous} is both the current run and the previous. Name another.")
    earlier = read_results(previous) if previous else None
    write_file(output, render(chosen, read_runs(files), earlier))
    return Status.OK
