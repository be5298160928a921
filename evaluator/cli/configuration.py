"""Settings from `[tool.hloeval]` in the nearest pyproject.toml. Flags win over them.

A key is the name of a flag. `[tool.hloeval.COMMAND]` holds keys for one command, and
`[tool.hloeval.passes.NAME]` the options of a pass. `listed.py` and `known.py` read the rest.
"""

import os
import sys
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Argument, ArgumentCollection, CycloptsError, Token

from hloeval.common.errors import UserError, unknown_name
from hloeval.common.text import text_of
from hloeval.evaluator.report.text import printable

_PASSES, MODULES, KNOWN = _TABLES = "passes", "modules", "known"
_PATHS = ("plugin", "inputs", "json", "output", "out-dir", "failures", "save", "previous")
_REPOSITORY_MARKS = (".git", ".hg", ".jj")
_RECORDING = ("run", "diff", "audit", "gate")
_READ_NO_TABLES = ("compare", "report")
_MAYBE_PATHS = ("programs", "paths", "patterns", "baseline")
# Whichever source names one of a set of rivals overrules the others too.
_RIVALS = (
    {"pass", "pipeline", "mlir-pipeline", "opt-cmd"},
    {"no-timing", "always-time"},
    {"output", "out-dir"},
)


@dataclass(frozen=True)
class Configuration:
    path: Path
    table: dict[str, Any]

    def error(self, section: str, cause: object) -> UserError:
        return UserError(f"{self.path}: [tool.hloeval{section and '.'}{section}]: {cause}")


def find_configuration() -> Configuration | None:
    """From the first pyproject.toml in or above the working directory, within its repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (path := folder / "pyproject.toml").is_file():
            return _read(Path(os.path.relpath(path)))
        if any(os.path.lexists(folder / name) for name in _REPOSITORY_MARKS):
            break
    return None


def _read(path: Path) -> Configuration | None:
    try:
        tools = tomllib.loads(text_of(path.read_bytes())).get("tool")
    except OSError as error:
        raise UserError(f"{path}: cannot read it: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid TOML: {error}. Mend the file.") from None
    table = tools.get("hloeval") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise UserError(f"{path}: tool.hloeval must be a table. Write [tool.hloeval].")
    return Configuration(path, table) if table else None


def pass_options() -> dict[str, dict[str, object]]:
    found = find_configuration()
    if found is None:
        return {}
    tables = found.table.get(_PASSES, {})
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise found.error(
            "", "`passes` holds options, as in [tool.hloeval.passes.NAME]. To choose, use `pass`."
        )
    return {name.replace("-", "_"): dict(options) for name, options in tables.items()}


def configure(
    command: str,
    arguments: ArgumentCollection,
    all_arguments: Callable[[], Mapping[str, ArgumentCollection]],
) -> None:
    """Give configured values to those of a command's arguments that the flags left open."""
    found = find_configuration()
    if found is None:
        return
    by_key = _by_key(arguments)
    if not set(map(_key, found.table)) <= {*by_key, *_TABLES}:  # the other commands' take time
        _check_keys(found, {name: set(_by_key(each)) for name, each in all_arguments().items()})
    is_used = any(name in found.table for name in _TABLES) and command not in _READ_NO_TABLES
    for section, table in ((command, found.table.get(command, {})), ("", found.table)):
        given = {key for key, argument in by_key.items() if argument.tokens}
        given.update(*(rivals for rivals in _RIVALS if rivals & given))
        if not section and command not in _RECORDING:
            given.add("json")  # `list` or `opt` must not replace the results that it names
        for written, value in table.items():
            if (key := _key(written)) in by_key and key not in given:
                is_used = True
                try:
                    _assign(by_key[key], key, value, found.path.parent)
                except (CycloptsError, UserError) as error:
                    if isinstance(error, CycloptsError):
                        error.verbose = False
                    raise found.error(section, error) from None
    if is_used:  # before any plugin that it names is run
        print(f"Using the settings in {printable(str(found.path))}.", file=sys.stderr)


def _key(written: str) -> str:
    return written.removeprefix("--").lower().replace("_", "-")


def _by_key(arguments: ArgumentCollection) -> dict[str, Argument]:
    leaves = [argument for argument in arguments if not argument.children and argument.parse]
    return {_key(argument.name): argument for argument in leaves}


def _check_keys(found: Configuration, keys: Mapping[str, set[str]]) -> None:
    shared = set().union(*keys.values())
    for written, value in found.table.items():
        if written in keys and isinstance(value, dict):
            for inner in value:
                if _key(inner) not in keys[written]:
                    where = f"evaluate {written} --help"
                    raise found.error(written, unknown_name("key", inner, keys[written], where))
        elif written in keys:
            raise found.error("", f"{written} must be a table. Write [tool.hloeval.{written}].")
        elif _key(written) not in {*shared, *_TABLES}:
            known = {*keys, *_TABLES} if isinstance(value, dict) else shared
            raise found.error("", unknown_name("key", written, known, "evaluate --help"))


def _assign(argument: Argument, key: str, value: object, folder: Path) -> None:
    values = value if isinstance(value, list) else [value]
    takes_many = argument.token_count()[1] or argument.is_var_positional()
    if len(values) > 1 and not takes_many:
        raise UserError(f"{key} takes one value, not a list.")
    for each in values:
        if not isinstance(each, str | int | float) or isinstance(each, bool) != argument.is_flag():
            wanted = "true or false" if argument.is_flag() else "a string or a number"
            raise UserError(f"{key} must be {wanted}, not {each!r}.")
        text = _located(key, str(each), folder)
        argument.append(Token(keyword=key, value=text, source="configuration"))
    if values:
        argument.convert_and_validate()


def _located(key: str, text: str, folder: Path) -> str:
    """Paths are relative to the file that names them."""
    start = text.partition(":")[0].partition("*")[0]
    names_file = key in _MAYBE_PATHS and start and os.path.lexists(folder / start)
    return str(folder / text) if text != "-" and (key in _PATHS or names_file) else text
