"""Picks a renderer, and the runs that it shows."""

from collections.abc import Sequence
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.report.benchmark import render_benchmark
from hloeval.evaluator.report.junit import render_junit
from hloeval.evaluator.report.markdown import render_markdown
from hloeval.evaluator.report.page.render import render_page
from hloeval.evaluator.report.spreadsheet import render_csv
from hloeval.evaluator.results.records import Document

_BY_SUFFIX = {
    "": "markdown",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".csv": "csv",
    ".xml": "junit",
    ".json": "benchmark",
}


def format_of(output: Path) -> str:
    if format_ := _BY_SUFFIX.get(output.suffix.lower()):
        return format_
    known = ", ".join(filter(None, _BY_SUFFIX))
    raise UserError(f"the name {output} does not tell the format. Give --format, or use {known}.")


def render(format_: str, runs: Sequence[Document], previous: Document | None = None) -> str:
    """`runs` are oldest first. `previous` comes just before the last, whatever its date."""
    *earlier, current = runs
    if previous:
        earlier.append(previous)
    # The speedups of run, diff and gate have different baselines, and so no common history.
    alike = [run for run in earlier if run.context.command == current.context.command]
    match format_:
        case "html":
            return render_page([*alike, current])
        case "csv":
            return render_csv([*earlier, current])
        case "junit":
            return render_junit(current)
        case "benchmark":
            return render_benchmark(current)
    # A gate has timed its previous version itself, which is better than any stored time.
    if not previous and alike and current.context.command != "gate":
        previous = alike[-1]
    return render_markdown(current, previous)
