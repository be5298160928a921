"""`evaluate compare`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hloeval.evaluator.results.records import Status


def command(
    old: Path,
    new: Path,
    /,
    *,
    ignore: Annotated[tuple[str, ...], Parameter(metavar="COLUMN")] = (),
    decimal: Literal["point", "comma"] | None = None,
    json: Path | None = None,
) -> Status:
    """Compare the times in two result files, or in two CSV traces.

    Parameters
    ----------
    old
        A file that --json wrote, or a CSV file with a row for each sample: config.* columns,
        kernel_name and duration_us.
    new
        A file of the same kind.
    ignore
        Leave this column out of the key, as with `pipeline` to compare two pipelines.
    decimal
        The decimal mark of traces whose numbers leave it open.
    json
        Write the comparison here. With -, print it and nothing else.
    """
    from hloeval.evaluator.compare.files import compare_files
    from hloeval.evaluator.report.changes import changes_json, print_changes
    from hloeval.evaluator.report.outputs import check_output
    from hloeval.evaluator.report.text import printable
    from hloeval.evaluator.results.files import STANDARD, write_file

    check_output(json or STANDARD, inputs=[old, new])
    mark: Literal[".", ","] = "," if decimal == "comma" else "."
    comparison = compare_files(old, new, ignore, mark if decimal else None)
    for warning in comparison.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if json:
        write_file(json, changes_json(comparison))
    if json != STANDARD:
        print_changes(comparison)
    return Status.OK if comparison.changes else Status.UNDECIDED
