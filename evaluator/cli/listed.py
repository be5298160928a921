"""What pyproject.toml says of single programs: assumptions, domains and known findings.

[tool.hloeval.modules."tests/fast_math/*"]
assume = ["finite"]
domains = { x = "positive" }

[tool.hloeval.known]
"tests/reduce.mlir:sum_of_broadcast" = "the init value is scaled too"
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from hloeval.common.assumptions import assumptions
from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.cli.configuration import KNOWN, MODULES, Configuration, find_configuration
from hloeval.evaluator.report.text import printable
from hloeval.evaluator.results.records import Result, Status
from hloeval.programs.domains import parse_rule
from hloeval.programs.ref import ProgramRef

_EXAMPLES = {
    MODULES: 'Write [tool.hloeval.modules."GLOB"], and under it `assume` or `domains`.',
    KNOWN: 'Under [tool.hloeval.known], write "GLOB" = "the reason", with the quotes.',
}


def configured(refs: Sequence[ProgramRef]) -> list[ProgramRef]:
    """With what the configuration adds. A comment's domain wins over a configured one."""
    found, refs = find_configuration(), list(refs)
    for glob, table in reversed(_table(found, MODULES).items()):
        assert found is not None
        section = f'{MODULES}."{glob}"'
        try:
            given = _settings(table, f"{found.path}: [tool.hloeval.{section}]")
        except UserError as error:
            raise found.error(section, error) from None
        refs = [
            replace(ref, assume=ref.assume | given.assume, domains=given.domains + ref.domains)
            if _matches(glob, ref, found)
            else ref
            for ref in refs
        ]
    return refs


def _settings(table: object, origin: str) -> ProgramRef:
    if not isinstance(table, dict):
        raise UserError(_EXAMPLES[MODULES])
    for key in table.keys() - {"assume", "domains"}:
        raise UserError(f"{unknown_name('key', key, ('assume', 'domains'))} Quote the glob.")
    names, domains = table.get("assume", []), table.get("domains", {})
    if not isinstance(names, str | list):
        raise UserError('assume must be a list, as in assume = ["finite"].')
    if not isinstance(domains, dict):
        raise UserError('domains must be a table, as in domains = { x = "positive" }.')
    return ProgramRef(
        "",
        "module",
        assume=assumptions(names if isinstance(names, str) else map(str, names)),
        domains=tuple(parse_rule(name, str(words), origin) for name, words in domains.items()),
    )


class KnownFindings:
    def __init__(self) -> None:
        """Reads the list, so that a mistake in it shows before any work."""
        self._found = find_configuration()
        self._reasons: dict[str, str] = {}
        for glob, reason in _table(self._found, KNOWN).items():
            if not (isinstance(reason, str) and reason.strip()):
                assert self._found is not None
                raise self._found.error(KNOWN, f"{glob!r} has no reason. {_EXAMPLES[KNOWN]}")
            self._reasons[glob] = reason.strip()

    def mark(self, refs: Sequence[ProgramRef], results: Sequence[Result]) -> tuple[Result, ...]:
        """Give each entry's reason to its findings. If it has none left, to what passes now."""
        marked, unused = list(results), []
        for glob, reason in self._reasons.items():
            assert self._found is not None
            named = [k for k, ref in enumerate(refs) if _matches(glob, ref, self._found)]
            judged = [k for k in named if not results[k].skipped and results[k].fault != "input"]
            findings = [k for k in judged if results[k].unexcused_status != Status.OK]
            for k in findings or judged:
                marked[k] = replace(marked[k], known=marked[k].known or reason)
            unused += [] if judged else [glob]
        if unused:
            shown = printable(", ".join(unused[:5])) + (", ..." if unused[5:] else "")
            print(f"evaluate: known findings that this run did not judge: {shown}", file=sys.stderr)
        return tuple(marked)


def _table(found: Configuration | None, name: str) -> dict[str, object]:
    table = found.table.get(name, {}) if found else {}
    if found and not isinstance(table, dict):
        raise found.error("", f"{name} must be a table. {_EXAMPLES[name]}")
    return dict(table)


def _matches(glob: str, ref: ProgramRef, found: Configuration) -> bool:
    """By the program's name, its file, a folder above that, or FILE:FUNCTION. * spans folders."""
    names = [ref.name]
    glob = glob.replace("\\", "/").removeprefix("./").removesuffix("/")
    if ref.path is not None:
        root = found.path.parent
        path = ref.path.absolute() if glob[:1] == "/" else Path(os.path.relpath(ref.path, root))
        names += [str(path), f"{path}:{ref.entry}", f"{path}:@{ref.entry}", *map(str, path.parents)]
    return any(name == glob or fnmatchcase(name, glob.replace("**/", "*")) for name in names)
