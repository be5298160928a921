"""What an output may replace: an earlier output of its kind, and never an input."""

import json
import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.common.text import text_of
from hloeval.evaluator.results.files import check_writable, is_stream


class Kind(StrEnum):
    """What a file holds, in the words of a message."""

    NOTHING = "nothing"
    RESULTS = "results"
    COMPARISON = "a comparison"
    LISTING = "a list of passes or programs"
    REPORT = "a report"
    MODULE = "a module"
    BASELINE = "the index of a baseline"
    FAILURE = "the record of a failure"
    TRACE = "a CSV trace"
    OTHER_JSON = "other JSON"
    UNKNOWN = "something else"


_HEAD_BYTES = 2**16
_STARTS = {
    Kind.RESULTS: r'\{"format": \d+,\s*"context"',
    Kind.REPORT: r"### hloeval:|program,size,|<\?xml[^>]*>\s*<testsuites"
    r"|(?is:<!doctype html.*<title>hloeval)",
    Kind.MODULE: r'(?:\s*+(?://|[#!]\w+ = ).*+)*+\s*+"?(?:(?:builtin\.)?module|func\.func)\b',
    Kind.TRACE: r"(?is:(?![{\[]).*kernel.name)",
}
_FIELDS = {
    "results": Kind.RESULTS,
    "changes": Kind.COMPARISON,
    "modules": Kind.BASELINE,
    "failure": Kind.FAILURE,
    **dict.fromkeys(("passes", "pipelines", "programs"), Kind.LISTING),
}
_SUFFIXES = {
    Kind.REPORT: (".md", ".html", ".htm", ".csv", ".xml", ".json"),
    Kind.MODULE: (".mlir",),
}


def check_output(path: Path, kind: Kind, inputs: Iterable[Path] = ()) -> None:
    """Raise UserError now if writing `kind` to `path` would fail, or would lose something."""
    check_writable(path)
    check_not_inputs([path], inputs)
    if is_stream(path):
        return
    found = kind_of(path)
    # Content that says nothing, such as that of a damaged file, is judged by the name.
    is_named_so = path.suffix.lower() in _SUFFIXES.get(kind, (".json",))
    if found not in (kind, Kind.NOTHING) and not (found == Kind.UNKNOWN and is_named_so):
        raise UserError(
            f"cannot write {path}: it holds {found}, not {kind}. "
            "Choose another path, or remove the file first."
        )


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = set(map(_identity, inputs)) - {None}
    for path in outputs:
        if _identity(path) in taken:
            raise UserError(f"cannot write {path}: it is an input. Choose another path.")


def kind_of(path: Path) -> Kind:
    try:
        with path.open("rb") as file:
            head = text_of(file.read(_HEAD_BYTES)).lstrip()
        if not head:
            return Kind.NOTHING
        for kind, start in _STARTS.items():
            if re.match(start, head):
                return kind
        return _kind_of_json(json.loads(path.read_bytes())) if head[0] in "{[" else Kind.UNKNOWN
    except FileNotFoundError:
        return Kind.NOTHING
    except (OSError, ValueError, RecursionError):
        return Kind.UNKNOWN


def _kind_of_json(content: dict[str, object] | list[object]) -> Kind:
    if isinstance(content, list):
        is_benchmark = all(isinstance(entry, dict) and "unit" in entry for entry in content)
        return Kind.REPORT if is_benchmark else Kind.OTHER_JSON
    if "format" not in content:
        return Kind.OTHER_JSON if content else Kind.NOTHING
    return next((kind for name, kind in _FIELDS.items() if name in content), Kind.OTHER_JSON)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file, links included."""
    try:
        status = path.stat()
    except OSError:
        return None
    return None if is_stream(path) else (status.st_dev, status.st_ino)
