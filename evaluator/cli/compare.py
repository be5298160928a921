"""`evaluate compare`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hloeval.evaluator.results.records import Status

_OLD = (
    "A file that --json wrote, or a CSV trace with a row for each sample: config.* columns, "
    "kernel_name and duration_us."
)


def command(
    old: Annotated[Path, Parameter(help=_OLD)],
    new: Annotated[Path, Parameter(help="A file of the same kind.")],
    /,
    *,
    ignore: Annotated[
        tuple[str, ...],
        Parameter(metavar="COLUMN", help="Leave this out of the key, such as pipeline."),
    ] = (),
    kernels: Annotated[bool, Parameter(help="Also list the kernels in result files.")] = False,
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Parameter(help="The decimal mark of traces whose numbers leave it open."),
    ] = None,
    json: Annotated[
        Path | None, Parameter(help="Write the comparison here. With -, print nothing else.")
    ] = None,
) -> Status:
    """Compare the times in two result files, or in two CSV traces."""
    from hloeval.evaluator.compare.files import compare_files
    from hloeval.evaluator.report.changes import changes_json, print_changes
    from hloeval.evaluator.report.text import printable
    from hloeval.evaluator.results.files import STANDARD, write_file
    from hloeval.evaluator.results.outputs import Kind, check_output

    check_output(json or STANDARD, Kind.COMPARISON, [old, new])
    mark: Literal[".", ","] = "," if decimal == "comma" else "."
    comparison = compare_files(old, new, ignore, mark if decimal else None, kernels)
    for warning in comparison.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if json:
        write_file(json, changes_json(comparison))
    if json != STANDARD:
        print_changes(comparison)
    return Status.OK if comparison.changes else Status.UNDECIDED
