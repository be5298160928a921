"""An annotation for each finding, at its line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hloeval.evaluator.action.runner import issue
from hloeval.evaluator.report import text
from hloeval.evaluator.report.rows import facts, problem, rank, reasons
from hloeval.evaluator.results.records import Result, Status

_MOST = 10
"""GitHub shows no more annotations of one level for a step."""
_LONGEST_MESSAGE = 2000
_LOCATION = re.compile(r"(.+?):(\d+)(?::\d+)?")


def annotate(results: Sequence[Result], workspace: Path, undecided_fails: bool) -> None:
    levels: dict[str, list[Result]] = {"error": [], "warning": []}
    for result in sorted(results, key=lambda each: (rank(problem(each) or ""), len(each.needs))):
        if result.status != Status.OK:
            fails = undecided_fails or result.status != Status.UNDECIDED
            levels["error" if fails else "warning"].append(result)
    for level, found in levels.items():
        for result in found[:_MOST]:
            title = f"{text.program_name(result.key)}: {problem(result)}"
            issue(level, _message(result), **_place(result, workspace), title=title)


def _message(result: Result) -> str:
    lines = [*reasons(result), *(f"{name}: {value}" for name, value in facts(result))]
    whole = "\n".join(lines) or result.equivalence
    return whole if len(whole) <= _LONGEST_MESSAGE else f"{whole[:_LONGEST_MESSAGE]} ..."


def _place(result: Result, workspace: Path) -> dict[str, object]:
    """The most exact place in the repository. A built-in program has none."""
    for file, line in _places(result):
        try:
            path = Path(file).resolve()
            if path.is_file() and path.is_relative_to(workspace):
                return {"file": path.relative_to(workspace).as_posix(), "line": line}
        except (OSError, ValueError):  # a module's location may be any text
            continue
    return {}


def _places(result: Result) -> Iterator[tuple[str, int]]:
    """The op that was rewritten wrongly, then the program's function."""
    found = result.counterexample
    if found and (location := _LOCATION.fullmatch(found.location or "")):
        yield location[1], int(location[2])
    if result.file:
        yield result.file, result.line or 1
