"""`evaluate run`."""

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import (
    CheckFlags,
    FileFlags,
    Json,
    PassFlags,
    Programs,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Status


def command(
    *programs: Programs,
    passes: PassFlags = PassFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    timing: TimingFlags = TimingFlags(),
    json: Json = None,
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Rewrite programs, check the results, and time them."""
    raise UserError(f"run is not written yet: {locals()}")
