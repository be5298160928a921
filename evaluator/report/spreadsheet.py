"""CSV with a row for each result of each run."""

import csv
import io
import re
from collections.abc import Callable, Iterable

from hloeval.evaluator.report.rows import against_baseline, loosened, reasons
from hloeval.evaluator.report.text import printable
from hloeval.evaluator.results.records import Context, Document, Result

_COLUMNS: dict[str, Callable[[Context, Result], object]] = {
    "program": lambda _, r: r.program,
    "size": lambda _, r: r.size,
    "pipeline": lambda _, r: r.pipeline,
    "backend": lambda _, r: r.backend,
    "mode": lambda _, r: r.mode,
    "family": lambda _, r: r.family,
    "verdict": lambda _, r: against_baseline(r).verdict,
    "rewrites": lambda _, r: r.rewrites,
    "equivalence": lambda _, r: r.equivalence,
    "max_error": lambda _, r: r.max_error,
    "speed": lambda _, r: r.speed,
    "speedup": lambda _, r: r.speedup,
    "speedup_low": lambda _, r: r.interval and r.interval[0],
    "speedup_high": lambda _, r: r.interval and r.interval[1],
    "baseline_seconds": lambda _, r: r.baseline.seconds,
    "candidate_seconds": lambda _, r: r.candidate.seconds,
    "baseline_compile_seconds": lambda _, r: r.baseline.compile_seconds,
    "candidate_compile_seconds": lambda _, r: r.candidate.compile_seconds,
    "baseline_memory_bytes": lambda _, r: r.baseline.memory_bytes,
    "candidate_memory_bytes": lambda _, r: r.candidate.memory_bytes,
    "baseline_ops": lambda _, r: r.baseline.ops,
    "candidate_ops": lambda _, r: r.candidate.ops,
    "message": lambda _, r: " ".join(reasons(r)),
    "command": lambda c, _: c.command,
    "commit": lambda c, _: c.commit,
    "ref": lambda c, _: c.ref,
    "dirty": lambda c, _: c.dirty,
    "date": lambda c, _: c.date,
    "jax_version": lambda c, _: c.versions.get("jax"),
    "hardware": lambda c, r: r.machine or (str(c.hardware) if c.hardware.cpu else None),
    "proof": lambda _, r: r.proof,
    "unproved": lambda _, r: r.unproved,
    "needs": lambda _, r: " ".join(r.needs),
    "assumed": lambda _, r: " ".join(r.assumed),
    "file": lambda _, r: r.file,
    "line": lambda _, r: r.line,
    "blamed": lambda _, r: " ".join(r.blamed),
    "skipped": lambda _, r: r.skipped,
    "known": lambda _, r: r.known,
    "baseline_error": lambda _, r: r.baseline.error,
    "candidate_error": lambda _, r: r.candidate.error,
    "judge": lambda _, r: r.judge,
    "loosened": lambda _, r: loosened(r),
    "configuration": lambda c, _: c.configuration,
    "cures": lambda _, r: " ".join(r.cures),
}
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def render_csv(runs: Iterable[Document]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for run in runs:
        for result in run.results:
            writer.writerow(_cell(value(run.context, result)) for value in _COLUMNS.values())
    return output.getvalue()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from evaluating what looks like a formula."""
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
