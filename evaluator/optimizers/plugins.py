"""Users' patterns, passes and programs. Loading a plugin runs its code."""

import sys
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from hloeval.common.errors import UserError
from hloeval.programs.python_file import users_code

ENTRY_POINT_GROUP = "hloeval.plugins"


def load_plugins(paths: Iterable[Path | str] = ()) -> None:
    """Run the installed plugins and these files, each once in a process."""
    _load_installed()
    for path in map(Path, paths):
        try:
            source = path.read_bytes()
        except OSError as error:
            raise UserError(
                f"{path}: cannot read the plugin: {error.strerror}. --plugin takes a Python file."
            ) from None
        _run(path, source)


def _run(path: Path, source: bytes) -> None:
    resolved = path.resolve()
    name = f"hloeval_plugin_{sha256(bytes(resolved) + source).hexdigest()[:12]}"
    if name in sys.modules:
        return
    module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up
    module.__file__ = str(path)
    if (folder := str(resolved.parent)) not in sys.path:  # so that it can import its neighbours
        sys.path.append(folder)
    try:
        with users_code(str(path), "loading the plugin", str(path)):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except UserError:
        del sys.modules[name]
        raise


@cache
def _load_installed() -> None:
    for point in entry_points(group=ENTRY_POINT_GROUP):
        where = f"the installed plugin {point.name} ({point.value})"
        with users_code(where, "looking for it"):
            spec = find_spec(point.module)
        with users_code(where, "loading the plugin", spec.origin if spec else None):
            point.load()
