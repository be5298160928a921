"""The programs that are known by name: the built-in suite, and those of plugins."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from hloeval.common.errors import UserError

if TYPE_CHECKING:
    from hloeval.programs.declare import Program

_SUITE = "hloeval.programs.suite"
_FAMILIES = "slices maps nests scans noops models scalable identities controls"

_built_in: dict[str, "Program"] = {}
_declared: dict[str, "Program"] = {}


def _origin(program: "Program") -> str:
    return str(getattr(program.function, "__module__", ""))


def add(program: "Program") -> None:
    """A user's program hides a built-in one of its name, so that the suite can grow."""
    table = _built_in if _origin(program).startswith(_SUITE) else _declared
    other = table.get(program.name)
    if other is not None and _origin(other) != _origin(program):
        raise UserError(f"two files declare a program {program.name!r}. Rename one with name=.")
    table[program.name] = program


@cache
def _import_suite() -> None:
    import jax

    with jax.enable_x64(False):
        for family in _FAMILIES.split():
            import_module(f"{_SUITE}.{family}")


def programs() -> dict[str, "Program"]:
    _import_suite()
    return _built_in | _declared


@contextmanager
def scope(*, empty: bool = False) -> Iterator[dict[str, "Program"]]:
    """Undo on exit what is declared inside. Yields the users' programs as they stand."""
    before = dict(_declared)
    if empty:
        _declared.clear()
    try:
        yield _declared
    finally:
        _declared.clear()
        _declared.update(before)
