"""The files that make up a user's code, found without running it. Imports no JAX."""

import ast
from collections.abc import Iterator
from pathlib import Path


def with_local_imports(path: Path) -> list[Path]:
    """A Python file, and what it imports from its own folder, directly or not. All resolved."""
    found = [path.resolve()]
    for file in found:  # grows as it is walked
        imported = dict.fromkeys(_imported(file, found[0].parent))
        found += [other for other in imported if other not in found]
    return found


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
