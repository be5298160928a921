"""An annotation for each finding at its line, and one at each pattern that is to blame."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hloeval.evaluator.action.runner import issue
from hloeval.evaluator.report import text
from hloeval.evaluator.report.rows import facts, problem, rank, reasons
from hloeval.evaluator.results.records import Result, Status

_MOST = 10
"""GitHub shows no more annotations of one level for a step."""
_LONGEST_MESSAGE = 2000
_LOCATION = re.compile(r"(.+?):(\d+)(?::\d+)?")


class _Annotation(NamedTuple):
    title: str
    result: Result
    place: dict[str, str]


def annotate(results: Sequence[Result], workspace: Path, undecided_fails: bool) -> None:
    levels: dict[str, list[Result]] = {"error": [], "warning": []}
    for result in sorted(results, key=lambda each: (rank(problem(each) or ""), len(each.needs))):
        if result.status != Status.OK:
            fails = undecided_fails or result.status != Status.UNDECIDED
            levels["error" if fails else "warning"].append(result)
    for level, found in levels.items():
        for title, result, place in islice(_annotations(found, workspace), _MOST):
            issue(level, _message(result), **place, title=title)


def _annotations(results: Sequence[Result], workspace: Path) -> Iterator[_Annotation]:
    """Patterns come first, since the pull request's diff is likely to show them."""
    patterns = set()
    for result in results:
        if result.defined_at not in patterns and (place := _place(result.defined_at, workspace)):
            patterns.add(result.defined_at)
            title = f"{', '.join(result.blamed)} breaks {text.program_name(result.key)}"
            yield _Annotation(title, result, place)
    for result in results:
        op = result.counterexample.location if result.counterexample else None
        function = result.file and f"{result.file}:{result.line or 1}"
        place = _place(op, workspace) or _place(function, workspace)
        yield _Annotation(f"{text.program_name(result.key)}: {problem(result)}", result, place)


def _message(result: Result) -> str:
    lines = [*reasons(result), *(f"{name}: {value}" for name, value in facts(result))]
    whole = "\n".join(lines) or result.equivalence
    return whole if len(whole) <= _LONGEST_MESSAGE else f"{whole[:_LONGEST_MESSAGE]} ..."


def _place(location: str | None, workspace: Path) -> dict[str, str]:
    """Empty unless FILE:LINE lies in the repository."""
    if not (found := _LOCATION.fullmatch(location or "")):
        return {}
    try:
        path = Path(found[1]).resolve()
        if not (path.is_file() and path.is_relative_to(workspace)):
            return {}
    except (OSError, ValueError):  # a module's location may be any text
        return {}
    return {"file": path.relative_to(workspace).as_posix(), "line": found[2]}
