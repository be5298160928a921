"""What pyproject.toml says of single programs: assumptions and domains.

[tool.hloeval.modules."tests/fast_math/*"]
assume = ["finite"]
domains = { x = "positive" }
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from hloeval.common.assumptions import assumptions
from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.cli.configuration import MODULES, Configuration, find_configuration
from hloeval.programs.domains import parse_rule
from hloeval.programs.ref import ProgramRef

_EXAMPLE = 'Write [tool.hloeval.modules."GLOB"], and under it `assume` or `domains`.'


def configured(refs: Sequence[ProgramRef]) -> list[ProgramRef]:
    """With what the configuration adds. A comment's domain wins over a configured one."""
    found, refs = find_configuration(), list(refs)
    for glob, table in reversed(table_in(found, MODULES, _EXAMPLE).items()):
        assert found is not None
        section = f'{MODULES}."{glob}"'
        try:
            given = _settings(table, f"{found.path}: [tool.hloeval.{section}]")
        except UserError as error:
            raise found.error(section, error) from None
        refs = [
            replace(ref, assume=ref.assume | given.assume, domains=given.domains + ref.domains)
            if matches(glob, ref, found)
            else ref
            for ref in refs
        ]
    return refs


def _settings(table: object, origin: str) -> ProgramRef:
    if not isinstance(table, dict):
        raise UserError(_EXAMPLE)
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


def table_in(found: Configuration | None, name: str, example: str) -> dict[str, object]:
    table = found.table.get(name, {}) if found else {}
    if found and not isinstance(table, dict):
        raise found.error("", f"{name} must be a table. {example}")
    return dict(table)


def matches(glob: str, ref: ProgramRef, found: Configuration) -> bool:
    """By the program's name, its file, a folder above that, or FILE:FUNCTION. * spans folders."""
    names = [ref.name]
    glob = glob.replace("\\", "/").removeprefix("./").removesuffix("/")
    if ref.path is not None:
        root = found.path.parent
        path = ref.path.absolute() if glob[:1] == "/" else Path(os.path.relpath(ref.path, root))
        names += [str(path), f"{path}:{ref.entry}", f"{path}:@{ref.entry}", *map(str, path.parents)]
    return any(name == glob or fnmatchcase(name, glob.replace("**/", "*")) for name in names)
