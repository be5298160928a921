"""`evaluate report`."""

import sys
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
    from hloeval.evaluator.report.history import result_files, runs_of
    from hloeval.evaluator.report.text import printable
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
    documents = {file: read_results(file) for file in files}
    runs = runs_of(documents.values())
    if previous and earlier and chosen != "markdown":  # which compares with any --previous
        documents[previous] = earlier
    shown = runs[-1].context.command
    for file, document in documents.items():
        if document.context.command != shown and chosen != "csv":
            warning = (
                f"{file} is left out: it is from `evaluate {document.context.command}`, and the "
                f"newest is from `evaluate {shown}`. Give it a report of its own."
            )
            print(f"warning: {printable(warning)}", file=sys.stderr)
    write_file(output, render(chosen, runs, earlier))
    return Status.OK
