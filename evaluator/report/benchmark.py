"""The `customSmallerIsBetter` JSON of github-action-benchmark."""

import json
from statistics import median

from hloeval.common.errors import UserError
from hloeval.evaluator.compare.statistics import summarize
from hloeval.evaluator.report import text
from hloeval.evaluator.results.records import Document, Result


def render_benchmark(run: Document) -> str:
    """An entry for each result that was timed, with the candidate's time.

    The action rejects an empty list, so a run that timed nothing gives its op counts instead.
    """
    entries = [
        _entry(result, seconds)
        for result in run.results
        if (seconds := result.candidate.seconds) and text.is_positive(seconds)
    ] or [
        {"name": f"{_name(result)} (ops)", "unit": "ops", "value": result.candidate.ops}
        for result in run.results
        if result.candidate.ops is not None
    ]
    if not entries:
        raise UserError("no result has a time or an op count, and benchmark JSON cannot be empty.")
    return json.dumps(entries, indent=2) + "\n"


def _name(result: Result) -> str:
    return text.printable(text.full_name(result.key))


def _entry(result: Result, seconds: float) -> dict[str, object]:
    entry: dict[str, object] = {
        "name": _name(result),
        "unit": "us",
        "value": float(f"{seconds * 1e6:.6g}"),
    }
    compilations = [median(samples) for samples in result.candidate.samples if samples]
    if len(compilations) > 1:
        entry["range"] = f"± {summarize(compilations).deviation * 1e6:.3g}"
    entry["extra"] = (
        f"baseline: {text.duration(result.baseline.seconds)}\n"
        f"speedup: {text.figure(result.speedup)} ({text.span(result.interval)}), {result.speed}"
    )
    return entry
