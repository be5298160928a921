"""The programs that are known by name: the built-in suite, and those of plugins."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hloeval.common.errors import UserError

if TYPE_CHECKING:
    from hloeval.programs.declare import Program

_SUITE = "hloeval.programs.suite"
_FAMILIES = (
    "slices maps nests scans noops models scalable identities controls applications libraries"
)
_LIBRARIES = ("diffrax", "equinox", "flax", "lineax", "optax")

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
    """Without those whose libraries are missing."""
    _import_suite()
    known = _built_in | _declared
    if missing_libraries():
        return {name: program for name, program in known.items() if not needs_libraries(program)}
    return known


def needs_libraries(program: "Program") -> bool:
    return _origin(program) == f"{_SUITE}.libraries"


def missing_libraries() -> list[str]:
    """Of the extra `models`."""
    return [name for name in _LIBRARIES if find_spec(name) is None]


def check_installed(name: str) -> None:
    """Raise UserError if `name` is a program, or the family, that lacks its libraries."""
    _import_suite()
    optional = filter(needs_libraries, _built_in.values())
    is_optional = any(name in (program.name, program.family) for program in optional)
    if is_optional and (missing := missing_libraries()):
        raise UserError(
            f"{name} needs {', '.join(missing)}. Install the extra: pip install 'hloeval[models]', "
            "or pip install '.[models]' in a checkout."
        )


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
