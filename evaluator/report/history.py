"""Stored result files as a sequence of runs."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.results.outputs import Kind, kind_of
from hloeval.evaluator.results.records import Document

_OTHER_OUTPUTS = (Kind.REPORT, Kind.COMPARISON, Kind.LISTING, Kind.BASELINE, Kind.FAILURE)


def result_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the .json files in and below it. A file named twice counts once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [f for f in sorted(path.rglob("*.[jJ][sS][oO][nN]")) if not _is_other_output(f)]
        if not found:
            raise UserError(
                f"{path} holds no .json file of results. `evaluate --json FILE` writes one."
            )
        files |= {file.absolute(): file for file in found}
    return list(files.values())


def _is_other_output(file: Path) -> bool:
    """What hloeval writes besides results, or the still empty file of `report DIR > DIR/x.json`."""
    try:
        is_printed_to = os.path.samestat(file.stat(), os.fstat(sys.stdout.fileno()))
    except (OSError, ValueError):
        is_printed_to = False
    return is_printed_to or kind_of(file) in _OTHER_OUTPUTS


def runs_of(documents: Iterable[Document]) -> list[Document]:
    """Oldest first. Files that hold different parts of one commit's results make one run."""
    runs: list[Document] = []
    latest: dict[object, int] = {}
    for document in sorted(documents, key=_date):
        context = document.context
        origin = (context.commit, context.dirty, context.command, *sorted(context.versions.items()))
        if (at := latest.get(origin)) is not None and _are_disjoint(runs[at], document):
            runs[at] = _joined(runs[at], document)
        else:
            latest[origin] = len(runs)
            runs.append(document)
    return runs


def _date(document: Document) -> datetime:
    try:
        date = datetime.fromisoformat(document.context.date)
    except ValueError:
        date = datetime.min
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _are_disjoint(first: Document, second: Document) -> bool:
    return {result.key for result in first.results}.isdisjoint(r.key for r in second.results)


def _joined(first: Document, second: Document) -> Document:
    added, machine = second.results, str(second.context.hardware)
    if machine != str(first.context.hardware):
        added = tuple(replace(result, machine=result.machine or machine) for result in added)
    return replace(first, results=first.results + added)
