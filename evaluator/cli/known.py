"""The findings that a project accepts, from `[tool.hloeval.known]` in its pyproject.toml.

"tests/reduce.mlir:sum" = { reason = "its init is scaled too", kind = "different", needs = [] }
"tests/fast_math/*" = "a bare reason accepts only a difference that needs an assumption"
"""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import msgspec

from hloeval.common.assumptions import Assumption
from hloeval.common.errors import unknown_name
from hloeval.evaluator.cli.configuration import KNOWN, find_configuration
from hloeval.evaluator.cli.listed import matches, table_in
from hloeval.evaluator.report.text import printable
from hloeval.evaluator.results.records import FailureKind, RegressionKind, Result, Status
from hloeval.programs.ref import ProgramRef

_KINDS = ("different", "inconclusive", *get_args(FailureKind), *get_args(RegressionKind))
_EXAMPLE = 'Write "GLOB" = { reason = "...", kind = "different" }, as `evaluate audit` prints it.'


class _Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What it leaves out may be anything."""

    reason: str
    kind: str | None = None
    needs: frozenset[Assumption] | None = None
    pattern: str | frozenset[str] | None = None

    def accepts(self, result: Result) -> bool:
        patterns = {self.pattern} if isinstance(self.pattern, str) else self.pattern
        if self.kind is None and self.needs is None and not result.needs:
            return False
        return (
            _kinds(result) == {self.kind or "different"}
            and self.needs in (None, frozenset(result.needs))
            and patterns in (None, frozenset(result.blamed))
        )


def _kinds(result: Result) -> set[str]:
    if result.regressions:
        return {each.kind for each in result.regressions}
    if result.equivalence == "error":
        return {result.failure.kind if result.failure else "error"}
    return {"different" if result.equivalence == "different" else "inconclusive"}


class KnownFindings:
    def __init__(self) -> None:
        """Reads the list, so that a mistake in it shows before any work."""
        self._found = find_configuration()
        self._entries = {
            glob: [
                self._entry(glob, each) for each in (given if isinstance(given, list) else [given])
            ]
            for glob, given in table_in(self._found, KNOWN, _EXAMPLE).items()
        }

    def _entry(self, glob: str, given: object) -> _Entry:
        assert self._found is not None
        try:
            entry = msgspec.convert({"reason": given} if isinstance(given, str) else given, _Entry)
        except msgspec.ValidationError as error:
            raise self._found.error(
                KNOWN, f"{glob!r} has no reason, or is amiss: {error}. {_EXAMPLE}"
            ) from None
        if not entry.reason.strip():
            raise self._found.error(KNOWN, f"{glob!r} has no reason. {_EXAMPLE}")
        if entry.kind not in (None, *_KINDS):
            raise self._found.error(
                KNOWN, unknown_name("kind", str(entry.kind), _KINDS, "docs/audit.md")
            )
        return entry

    def mark(self, refs: Sequence[ProgramRef], results: Sequence[Result]) -> tuple[Result, ...]:
        """Give each entry's reason to the findings it accepts. If its programs have no finding
        left, give it to them, to say that it has gone."""
        marked, unused = list(results), []
        for glob, entries in self._entries.items():
            assert self._found is not None
            named = [k for k, ref in enumerate(refs) if matches(glob, ref, self._found)]
            judged = [k for k in named if not results[k].skipped and results[k].fault != "input"]
            findings = [k for k in judged if results[k].unexcused_status != Status.OK]
            for k in findings or judged:
                accepting = (x for x in entries if not findings or _accept(entries, x, results[k]))
                if (entry := next(accepting, None)) and not marked[k].known:
                    marked[k] = replace(marked[k], known=entry.reason.strip())
            unused += [] if judged else [glob]
        if unused:
            shown = printable(", ".join(unused[:5])) + (", ..." if unused[5:] else "")
            print(f"evaluate: known findings that this run did not judge: {shown}", file=sys.stderr)
        return tuple(marked)

    def suggestion(self, refs: Sequence[ProgramRef], results: Sequence[Result]) -> str:
        """The entries that would accept just these findings, ready to paste. Empty without any."""
        root = self._found.path.parent if self._found else "."
        entries: dict[str, dict[str, None]] = defaultdict(dict)
        for ref, result in zip(refs, results, strict=True):
            if result.status == Status.FINDING:
                place = os.path.relpath(ref.path, root) if ref.path else ref.name
                place += f":{ref.entry}" if ref.path and ref.entry else ""
                entries[place].update(
                    dict.fromkeys(_spelt(result, kind) for kind in sorted(_kinds(result)))
                )
        lists = {place: ", ".join(each) for place, each in entries.items()}
        lines = [
            f"{_string(place)} = {each if len(entries[place]) == 1 else f'[{each}]'}"
            for place, each in lists.items()
        ]
        head = [
            "",
            "To accept these findings, give each a reason in pyproject.toml:",
            "[tool.hloeval.known]",
        ]
        return "\n".join([*head, *lines]) if lines else ""


def _accept(entries: Sequence[_Entry], entry: _Entry, result: Result) -> bool:
    """A result with several regressions needs an entry for each."""
    parts = [replace(result, regressions=(each,)) for each in result.regressions] or [result]
    is_covered = all(any(each.accepts(part) for each in entries) for part in parts)
    return is_covered and entry.accepts(parts[0])


def _spelt(result: Result, kind: str) -> str:
    words = ['reason = "..."', f'kind = "{kind}"']
    words += [f"needs = {json.dumps(list(result.needs))}"] if kind == "different" else []
    if result.blamed:
        names = ", ".join(map(_string, result.blamed))
        words.append(f"pattern = {names if len(result.blamed) == 1 else f'[{names}]'}")
    return f"{{ {', '.join(words)} }}"


def _string(text: str) -> str:
    """In TOML, whose strings are JSON's."""
    return json.dumps(text, ensure_ascii=not text.isprintable())
