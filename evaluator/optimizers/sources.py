"""The files that make up a user's code, found without running it. Imports no JAX."""

import ast
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path


def with_local_imports(path: Path) -> list[Path]:
    """A Python file, and what it imports from its own folder, directly or not. All resolved."""
    found = [path.resolve()]
    for file in found:  # grows as it is walked
        imported = dict.fromkeys(_imported(file, found[0].parent))
        found += [other for other in imported if other not in found]
    return found


def files_of_command(command: str) -> list[Path]:
    """Its program, and the files that it names, also after `=` and within `sh -c '...'`."""
    words = shlex.split(command)
    pieces = [piece for word in words for piece in re.split(r"""[\s=|&;()'"]+""", word)]
    found = []
    for word in dict.fromkeys(words + pieces):
        for name in filter(None, (word, shutil.which(word))):
            if os.path.isfile(name):  # noqa: PTH113 (any word, however long)
                found += with_local_imports(Path(name)) if _is_python(name) else [Path(name)]
    return found


def _is_python(name: str) -> bool:
    try:
        with Path(name).open("rb") as file:
            return name.endswith(".py") or bool(re.match(rb"#!.*python", file.read(200)))
    except OSError:
        return False


def _imported(file: Path, root: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):  # running it reports that
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            start, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[min(node.level, len(file.parents)) - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            stem = start
            for part in filter(None, name.split(".")):
                stem /= part
                options = (stem.with_suffix(".py"), stem / "__init__.py")
                yield from (
                    each for each in options if each.is_relative_to(root) and each.is_file()
                )
