"""Programs in a user's Python file. Reading one runs it."""

import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

import jax

from hloeval.common.errors import UserError, unknown_name
from hloeval.programs import registry
from hloeval.programs.declare import Program, program


@contextmanager
def users_code(where: str, doing: str, file: str | None = None) -> Iterator[None]:
    """Turn whatever the user's code raises into a message with its file and line."""
    try:
        with redirect_stdout(sys.stderr):  # standard output may be carrying JSON or a module
            yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, SyntaxError) and error.filename == file:
            lines, cause = [error.lineno], error.msg
        place = f"{file}:{lines[-1]}" if lines and lines[-1] else where
        if isinstance(error, UserError):
            raise UserError(f"{place}: {cause}") from None
        raise UserError(
            f"{place}: {type(error).__name__} while {doing}: {cause.rstrip('.')}. Mend the program."
        ) from None


def source_file(declared: Program) -> str | None:
    code = getattr(inspect.unwrap(declared.function), "__code__", None)
    return getattr(code, "co_filename", None)


@lru_cache(maxsize=16)
def _run(path: Path, source: bytes) -> tuple[dict[str, Any], dict[str, Program]]:
    """The file's globals, and the programs that it declares."""
    folder = str(path.resolve().parent)
    module = ModuleType(f"hloeval_program_{sha256(bytes(path) + source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    if folder not in sys.path:  # so that the file can import its neighbours
        sys.path.append(folder)
    x64 = getattr(jax.config, "jax_enable_x64", False)
    try:
        with registry.scope(empty=True) as declared, users_code(str(path), "loading", str(path)):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
            for name, value in list(vars(module).items()):
                _declare_from_defaults(name, value, module, declared)
            return vars(module), dict(declared)
    finally:
        jax.config.update("jax_enable_x64", x64)  # its programs remember it; others must not


def _declare_from_defaults(
    name: str, value: Any, module: ModuleType, declared: dict[str, Program]
) -> None:
    """A plain function whose parameters all default to arrays needs no decorator."""
    if not inspect.isfunction(inspect.unwrap(value)) or value.__module__ != module.__name__:
        return
    defaults = [each.default for each in inspect.signature(value).parameters.values()]
    leaves = jax.tree.leaves(defaults)
    if name not in declared and leaves and all(hasattr(leaf, "shape") for leaf in leaves):
        program(*defaults, name=name)(value)


def programs_in(path: Path, source: bytes, name: str | None) -> list[Program]:
    """The program of that name or function; without a name, all that the file declares."""
    names, declared = _run(path, source)
    if name in declared:
        return [declared[name]]
    wanted = [each for each in declared.values() if not name or each.function is names.get(name)]
    if wanted:
        return wanted
    remedy = "Give a function its arguments with @hloeval.program(hloeval.Input(4, 8), ...)."
    if not name:
        raise UserError(f"{path}: the file declares no program. {remedy}")
    if name in names:
        line = getattr(getattr(names[name], "__code__", None), "co_firstlineno", None)
        raise UserError(f"{path}{f':{line}' if line else ''}: {name} is no program. {remedy}")
    raise UserError(f"{path}: {unknown_name('program', name, declared)}")
